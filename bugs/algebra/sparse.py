"""Factoring a sparse symmetric matrix of nodes as L D L', so that the factor is itself nodes.

Each round eliminates many rows of low degree that do not touch. A chain therefore takes a number of rounds that is
logarithmic in its length (cyclic reduction), and every round is wide enough for vector instructions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Mask, Nodes, by_key, spans, where
from bugs.algebra.primitives import frozen, maximum, require_positive
from bugs.native.jit import compiled

MAX_ROUNDS = 40
NOISE = 1e-13  # of its row's first diagonal entry: a smaller pivot is lost to rounding, and is raised to this


class Entries(NamedTuple):
    """Of one triangle, with the diagonal. Repeated places add up."""

    rows: Nodes
    columns: Nodes
    nodes: Nodes


class _Round(NamedTuple):
    pivots: Nodes
    below: Entries  # the columns of L under the pivots


@dataclass(frozen=True, eq=False)
class Factor:
    builder: Builder
    diagonal: Expr
    rounds: list[_Round]
    regular: Expr  # 0, or -inf if a pivot was raised: solutions then still serve, but the determinant does not

    def forward(self, right: Expr) -> Expr:
        """Solve L y = right."""
        values = right.array.copy()
        for _, below in self.rounds:
            self._subtract(values, below.rows, below.nodes, below.columns)
        return Expr(values, self.builder)

    def backward(self, right: Expr) -> Expr:
        """Solve L' x = right."""
        values = right.array.copy()
        for _, below in reversed(self.rounds):
            self._subtract(values, below.columns, below.nodes, below.rows)
        return Expr(values, self.builder)

    def _subtract(self, values: Nodes, targets: Nodes, factors: Nodes, sources: Nodes) -> None:
        changed, owner = np.unique(targets, return_inverse=True)
        products = Expr(factors, self.builder) * Expr(values[sources], self.builder)
        lost = Expr(self.builder.sums(len(changed), owner, products.array), self.builder)
        values[changed] = (Expr(values[changed], self.builder) - lost).array


def factorise(builder: Builder, size: int, entries: Entries, most_products: float) -> Factor | None:
    """None if it would take more products than that. Every row must have its diagonal entry."""
    diagonal, left, rounds = np.zeros(size, np.int32), np.ones(size, bool), list[_Round]()
    weights, margins = np.ones(len(entries.nodes)), list[Nodes]()
    while left.any():
        rows, columns, nodes = _merged(builder, entries, weights)
        off = rows != columns
        diagonal[rows[~off]] = nodes[~off]
        ends, others, links = flat([rows[off], columns[off]]), flat([columns[off], rows[off]]), np.tile(nodes[off], 2)
        start, order = by_key(ends, size)
        degrees, others, links = np.diff(start), others[order], links[order]
        chosen = left & (degrees <= 1.5 * degrees[left].min() + 1)
        _keep_apart(start, others, chosen)
        pivots = where(chosen)
        most_products -= (degrees[pivots] * (degrees[pivots] + 1.0) / 2).sum()
        if most_products < 0 or len(rounds) == MAX_ROUNDS:
            return None

        if not rounds:
            least = frozen(NOISE * Expr(diagonal.copy(), builder))
        else:
            margins.append((Expr(diagonal[pivots], builder) - least[pivots]).array)
            diagonal[pivots] = maximum(Expr(diagonal[pivots], builder), least[pivots]).array
        pivot, places = spans(start[pivots], degrees[pivots])
        ratios = Expr(links[places], builder) * (1 / Expr(diagonal[pivots], builder))[pivot]
        rounds.append(_Round(pivots, Entries(others[places], pivots[pivot], ratios.array)))
        first, second = spans(start[pivots][pivot], places - start[pivots][pivot] + 1)
        fill = ratios[first] * Expr(links[second], builder)
        kept, left = ~chosen[rows] & ~chosen[columns], left & ~chosen
        entries = Entries(
            flat([rows[kept], others[places[first]]]),
            flat([columns[kept], others[second]]),
            flat([nodes[kept], fill.array]),
        )
        weights = np.repeat([1.0, -1.0], [kept.sum(), len(first)])
    return Factor(builder, Expr(diagonal, builder), rounds, require_positive(Expr(flat(margins), builder)).sum())


def _merged(builder: Builder, entries: Entries, weights: np.ndarray) -> Entries:
    high, low = np.maximum(entries.rows, entries.columns), np.minimum(entries.rows, entries.columns)
    places, owner = np.unique(high.astype(np.int64) << 32 | low, return_inverse=True)
    return Entries(
        flat([places >> 32]), flat([places & 0xFFFFFFFF]), builder.sums(len(places), owner, entries.nodes, weights)
    )


@compiled
def _keep_apart(start: Nodes, neighbours: Nodes, chosen: Mask) -> None:
    for row in range(len(chosen)):
        for place in range(start[row], start[row + 1] if chosen[row] else 0):
            chosen[neighbours[place]] = False

"""Identities that make a log density cheaper, safer from overflow, and plainer to the conjugacy detector.

Each rule looks at a finished graph and yields nodes with their replacements. Rules may assume that every leaf
is inside its support, so whoever evaluates the result must keep it there.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bugs.algebra import primitives
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, select
from bugs.algebra.graph import (
    CONSTANT,
    DIVIDE,
    ELEMENT,
    IFELSE,
    LEAF,
    LINEAR,
    LOG,
    MULTIPLY,
    PICK,
    SQUARE,
    Graph,
    Mask,
    Nodes,
    Values,
    grouped,
    where,
)
from bugs.algebra.ops import OPS
from bugs.algebra.primitives import exp, ifelse, log, sqrt, square
from bugs.algebra.ranges import Ranges, is_constant, ranges
from bugs.algebra.simplify import rounding_matters

MAX_ROUNDS = 12
LARGE = 500_000


class Supports(NamedTuple):
    """What is known of each cell of the state."""

    ranges: Ranges
    simplex: Nodes  # the first cell of the simplex that a cell belongs to, or -1


@dataclass(frozen=True)
class Round:
    """A graph that is being rewritten."""

    graph: Graph
    builder: Builder
    ranges: Ranges
    supports: Supports

    def of(self, nodes: Nodes, position: int | None = None) -> Expr:
        return Expr(nodes if position is None else self.graph.arg(nodes, position), self.builder)

    def nonnegative(self, nodes: Nodes, position: int) -> Mask:
        return self.ranges.lower[self.graph.arg(nodes, position)] >= 0

    def affine(self, nodes: Nodes) -> tuple[Values, Values, Nodes]:
        """Each node as `offset + slope * inner`."""
        graph, offset, slope, inner = self.graph, np.zeros(nodes.shape), np.ones(nodes.shape), nodes.copy()
        single = (graph.op[nodes] == LINEAR) & (graph.arity(nodes) == 1)
        offset[single], slope[single] = graph.value[nodes[single]], graph.weights[graph.start[nodes[single]]]
        inner[single] = graph.arg(nodes[single])
        return offset, slope, inner


Replacements = Iterator[tuple[Nodes, Expr]]


def rewrite(graph: Graph, roots: list[Nodes], supports: Supports) -> tuple[Graph, list[Nodes]]:
    for _ in range(MAX_ROUNDS):
        now = Round(graph, Builder(graph), ranges(graph, supports.ranges), supports)
        changed = 0
        for rule in (_proved_requirements, _powers, _squared_roots, _totals, _logarithms, _arrays):
            for nodes, replacement in rule(now):
                now.builder.redirect(nodes, replacement.nodes(now.builder))
                changed += len(nodes)
        if changed <= graph.size // LARGE * 200:  # a pass over a large graph must be worth its time
            break
        graph, roots = now.builder.finish(*roots, keep=False)
    return graph, roots


def _proved_requirements(now: Round) -> Replacements:
    for op, proved in (
        (primitives.require_nonnegative, now.ranges.lower >= 0),
        (primitives.require_positive, now.ranges.lower > 0),
        (primitives.require_probability, (now.ranges.lower >= 0) & (now.ranges.upper <= 1)),
        (primitives.require_whole, now.ranges.whole),
    ):
        nodes = now.graph.having(op.code)
        yield nodes[proved[now.graph.arg(nodes)]], Expr(0.0)


SIMPLE_POWERS: dict[float, Callable[[Expr], Expr]] = {
    0: lambda x: Expr(1.0),
    1: lambda x: x,
    2: square,
    3: lambda x: x * square(x),
    0.5: sqrt,
    -0.5: lambda x: 1 / sqrt(x),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / square(x),
}


def _powers(now: Round) -> Replacements:
    nodes = now.graph.having(primitives.power.code)
    if len(nodes):
        nodes = nodes[~rounding_matters(now.graph)[nodes]]
        for exponent, formula in SIMPLE_POWERS.items():
            simple = is_constant(now.graph, now.graph.arg(nodes, 1), exponent)
            if simple.any():
                yield nodes[simple], formula(now.of(nodes[simple], 0))
                nodes = nodes[~simple]
        nodes = nodes[now.nonnegative(nodes, 0)]
        yield nodes, exp(now.of(nodes, 1) * log(now.of(nodes, 0)))


def _squared_roots(now: Round) -> Replacements:
    """Distances are often written with a root, and then squared."""
    nodes = now.graph.having(SQUARE)
    nodes = nodes[now.graph.op[now.graph.arg(nodes)] == sqrt.code]
    if len(nodes):
        nodes = nodes[now.nonnegative(now.graph.arg(nodes), 0) & ~rounding_matters(now.graph)[nodes]]
        yield nodes, now.of(now.graph.arg(nodes), 0)


def _totals(now: Round) -> Replacements:
    """The total of a simplex is 1, and the total of a row chosen at random is a choice among totals."""
    graph, simplex = now.graph, np.append(now.supports.simplex, -1)
    totals = graph.having(primitives.total.code)
    for group in grouped(graph.arity(totals)):
        nodes, args = totals[group], graph.arg_table(totals[group])
        family = simplex[
            np.where(graph.op[args] == LEAF, np.minimum(graph.value[args], len(simplex) - 1), -1).astype(int)
        ]
        own = family.max(axis=1)
        ordered = np.sort(np.where(family >= 0, args, -1), axis=1)
        distinct = (np.diff(ordered, axis=1, prepend=-1) > 0).sum(axis=1)
        complete = (
            (own >= 0) & (distinct == np.bincount(simplex + 1)[own + 1]) & (distinct == (family >= 0).sum(axis=1))
        )
        complete &= ((family == own[:, None]) | is_constant(graph, args, 0)).all(axis=1)
        yield nodes[complete], Expr(1.0)

        chosen = (graph.op[args] == PICK).all(axis=1)
        picks = args[chosen]
        alike = (graph.arg(picks) == graph.arg(picks[:, :1])) & (graph.arity(picks) == graph.arity(picks[:, :1]))
        chosen[chosen] = alike.all(axis=1)
        for part in grouped(graph.arity(args[chosen, 0])):
            picks = args[chosen][part]
            table = now.of(graph.arg_table(picks.ravel()).reshape(*picks.shape, -1).swapaxes(1, 2))
            yield nodes[chosen][part], select(table[:, 0, 0], primitives.total(table[:, 1:]))
        yield nodes[~complete & ~chosen], now.of(args[~complete & ~chosen]).sum()


def _arrays(now: Round) -> Replacements:
    """Array operations on constants, and the identities that an operation declares."""
    graph, elements = now.graph, now.graph.having(ELEMENT)
    heads, lane = np.unique(graph.arg(elements), return_inverse=True)
    for group in grouped(graph.op[heads] + len(OPS) * graph.arity(heads).astype(np.int64)):
        op, args = OPS[graph.op[heads[group[0]]]], graph.arg_table(heads[group])
        fixed = (graph.op[args] == CONSTANT).all(axis=1) & (not op.random)
        found = [(group[fixed], op(graph.value[args[fixed]]))] if fixed.any() else []
        if op.identities and not fixed.all():
            found += [(group[~fixed][chosen], values) for chosen, values in op.identities(now, args[~fixed])]
        for lanes, values in found:
            own = np.isin(lane, lanes)
            yield elements[own], values[np.searchsorted(lanes, lane[own]), graph.cells(elements[own])]


def _logarithms(now: Round) -> Replacements:
    """Rules for log(offset + slope * inner)."""
    graph = now.graph
    logs = graph.having(LOG)
    offset, slope, inner = now.affine(graph.arg(logs))
    scaled = (inner != graph.arg(logs)) & (offset == 0) & (slope > 0)
    yield logs[scaled], log(now.of(inner[scaled])) + np.log(slope[scaled])
    rest = where(~scaled & (graph.op[inner] > LINEAR))
    for group in grouped(graph.op[inner[rest]] + len(OPS) * graph.arity(inner[rest]).astype(np.int64)):
        k = rest[group]
        for applies, replacement in _logarithm_of(now, inner[k], offset[k], slope[k]):
            yield logs[k[applies]], replacement


def _logarithm_of(now: Round, inner: Nodes, offset: np.ndarray, slope: np.ndarray) -> Iterator[tuple[Mask, Expr]]:
    op, args = OPS[now.graph.op[inner[0]]], now.graph.arg_table(inner)
    plain, complement = (offset == 0) & (slope == 1), (offset > 0) & (slope == -offset)

    def columns(lanes: Mask) -> list[Expr]:
        return [now.of(column) for column in args[lanes].T]

    both = plain & np.isin(inner, inner[complement]) & bool(op.logarithm_beside_complement)
    for lanes, formula in ((both, op.logarithm_beside_complement), (plain & ~both, op.logarithm)):
        if formula and lanes.any():
            yield lanes, formula(*columns(lanes))
    if op.log_complement and complement.any():
        yield complement, op.log_complement(*columns(complement)) + np.log(offset[complement])
    if op.code in (PICK, IFELSE):
        test, options = now.of(args[:, 0]), log(now.of(args[:, 1:]) * slope[:, None] + offset[:, None])
        yield plain | True, select(test, options) if op.code == PICK else ifelse(test, options[:, 0], options[:, 1])
    if op.code in (MULTIPLY, DIVIDE, SQUARE, sqrt.code):
        split = plain & (now.ranges.lower[args] >= 0).all(axis=1)
        powers = {MULTIPLY: [1, 1], DIVIDE: [1, -1], SQUARE: [2], sqrt.code: [0.5]}[op.code]
        yield split, log(now.of(args[split])).sum(powers)
    if op.code == MULTIPLY:  # log(1 + w z p) = z log(1 + w p) for an indicator z
        indicator = now.ranges.whole[args] & (now.ranges.lower[args] >= 0) & (now.ranges.upper[args] <= 1)
        switched = (offset == 1) & indicator.any(axis=1)
        ordered = np.where(indicator[:, :1], args, args[:, ::-1])[switched]
        yield switched, now.of(ordered[:, 0]) * log(1 + now.of(ordered[:, 1]) * slope[switched])


def factor(graph: Graph, roots: list[Nodes]) -> tuple[Graph, list[Nodes]]:
    """Turn sums of `t * u[i]` into `t * sum(u)`. Flattening then often leaves only sufficient statistics."""
    uses = graph.uses() + graph.mask(np.concatenate([part.ravel() for part in roots]))
    sums = where((graph.op == LINEAR) & (np.diff(graph.start) > 2) & ~rounding_matters(graph))
    user, edges = graph.edges(sums)
    terms = graph.args[edges]
    products = where((graph.op[terms] == MULTIPLY) & (uses[terms] == 1))
    a, b = graph.arg(terms[products], 0), graph.arg(terms[products], 1)
    first = (uses[a] >= uses[b]) & (graph.op[a] != CONSTANT)
    common, rest = np.where(first, a, b), np.where(first, b, a)
    pairs, pair, counts = np.unique(
        user[products].astype(np.int64) << 32 | common, return_inverse=True, return_counts=True
    )
    shared = counts > 2
    if counts[shared].sum() <= graph.size // LARGE * LARGE // 10:
        return graph, roots
    moved = shared[pair]
    builder = Builder(graph)
    inner = builder.sums(
        shared.sum(), np.cumsum(shared)[pair[moved]] - 1, rest[moved], graph.weights[edges[products[moved]]]
    )
    outer = Expr(pairs[shared] & 0xFFFFFFFF, builder) * Expr(inner, builder)
    weights = graph.weights[edges]
    weights[products[moved]] = 0
    owner = np.concatenate([user, pairs[shared] >> 32])
    new = builder.sums(len(sums), owner, np.append(terms, outer.array), np.append(weights, np.ones(len(inner))))
    builder.redirect(sums, (Expr(new, builder) + graph.value[sums]).array)
    return builder.finish(*roots, keep=False)

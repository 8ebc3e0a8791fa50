"""Remove equality constraints by substitution, so that every cell that is sampled can move on its own.

An observed sum, a multinomial's total or a partly observed simplex determines one of its terms. That term becomes
a function of the others and keeps its density. Effects that sum to zero become free effects less their mean.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.graph import CONSTANT, LEAF, LINEAR, Graph, Nodes, Values
from bugs.algebra.primitives import square
from bugs.algebra.ranges import Ranges
from bugs.errors import BugsError
from bugs.graph.dag import Dag
from bugs.graph.stochastics import Stochastics, expression


@dataclass
class Constraints:
    """Cell `determined[k]` equals node `formulas[k]` of `graph`."""

    graph: Graph | None = None
    determined: Nodes = field(default_factory=lambda: np.zeros(0, np.int32))
    formulas: Nodes = field(default_factory=lambda: np.zeros(0, np.int32))
    centred: list[Stochastics] = field(default_factory=list)

    def substitute(self, dag: Dag) -> tuple[Builder, list[Expr]]:
        """A builder on the model's graph with the substitutions made, and the density terms that they add."""
        builder, extra = Builder(dag.graph.cut()), []
        if self.graph is not None:
            first, leaves = builder.include(self.graph), self.graph.having(LEAF)
            builder.redirect(first + leaves, dag.graph.leaves_of(self.graph.cells(leaves)))
            builder.redirect(dag.graph.leaves_of(self.determined), first + self.formulas)
        for nodes in self.centred:
            free = nodes.cells >= 0
            raw = Expr(builder.leaves(np.maximum(nodes.cells, 0)), builder)
            total, count = raw.sum(free), free.sum(axis=1)
            builder.redirect(nodes.value[free], (raw - (total * (1 / count))[:, None]).array[free])
            extra.append(square(total) * (-0.5 / count))  # any proper density for the mean will do
        return builder, extra


def is_sum(nodes: Stochastics) -> bool:
    return bool(nodes.distribution.observable and not nodes.distribution.interval)


def find_constraints(dag: Dag, factors: list[Stochastics], supports: Ranges) -> Constraints:
    centred = [nodes for nodes in factors if nodes.distribution.space == "sum_to_zero" and not nodes.observed]
    scalar, builder = np.zeros(dag.size, bool), Builder(dag.graph.cut())
    sources, gaps = [], []
    for nodes in factors:
        space, value = nodes.distribution.space, expression(nodes.value, builder)
        if space in ("real", "integer", "fixed_total"):
            scalar[nodes.cells[nodes.cells >= 0]] = True
        if (nodes.cells >= 0).any() and (space == "fixed_total" or (space == "simplex" and nodes.observed)):
            scalar[nodes.cells[nodes.cells >= 0]] = True
            gaps.append(
                value.sum() - (1.0 if space == "simplex" else nodes.distribution.total(*nodes.arguments(builder)))
            )
        elif is_sum(nodes):
            gaps.append(nodes.distribution.centre(*nodes.arguments(builder)) - value)
        else:
            continue
        sources.append(nodes)
    if not sources:
        return Constraints(centred=centred)

    graph, roots = builder.finish(*(gap.nodes(builder) for gap in gaps))
    room, empty = _room(graph, flattened_sums(graph, [flat(roots)], [1]), supports)
    typical, never = _typical(dag, factors)
    room, empty = room + typical / (2 + 2 * typical), np.union1d(empty, graph.leaves_of(never))
    determined: list[Nodes] = []
    formulas: list[Nodes] = []
    for k, nodes in enumerate(sources):
        own = np.flatnonzero(scalar) if is_sum(nodes) else nodes.cells[nodes.cells >= 0]
        while len(empty) or len((pending := _pending(graph, roots[k], nodes)).offsets):
            builder = Builder(graph)
            if len(empty):
                leaves, solutions, empty = empty, builder.constants(np.zeros(len(empty))), empty[:0]
            else:
                leaves, solutions = _solve(graph, builder, pending, own, supports, room, nodes)
            determined.append(graph.cells(leaves))
            builder.redirect(leaves, solutions)
            graph, found = builder.finish(*roots, *formulas, solutions)
            roots, formulas = found[: len(roots)], found[len(roots) :]
    if not determined:
        return Constraints(centred=centred)
    graph, (solved,) = Builder(graph).finish(np.concatenate(formulas))
    return Constraints(graph, np.concatenate(determined), solved, centred)


class Sums(NamedTuple):
    """Sum k is `offsets[k]` plus `weights * terms` where `owner` is k. No term is itself a sum, or occurs twice."""

    offsets: Values
    owner: np.ndarray
    terms: Nodes
    weights: Values


def flattened_sums(graph: Graph, parts: list[Nodes], signs: list[float]) -> Sums:
    """Sum k is that of node k of each part, in order. The simplifier keeps a shared sum whole, hiding its terms."""
    count = len(parts[0])
    offsets, owner, terms = np.zeros(count), np.tile(np.arange(count), len(parts)), flat(parts)
    weights, merged = np.repeat(np.array(signs, float), count), len(parts) == 1
    while (inner := np.isin(graph.op[terms], (LINEAR, CONSTANT))).any() or not merged:
        merged = True
        offsets += np.bincount(owner[inner], weights[inner] * graph.value[terms[inner]], count)
        parent, edges = graph.edges(terms[inner])
        owner = np.append(owner[~inner], owner[inner][parent])
        weights = np.append(weights[~inner], weights[inner][parent] * graph.weights[edges])
        pairs, pair = np.unique(owner << 32 | np.append(terms[~inner], graph.args[edges]), return_inverse=True)
        sizes, weights = np.bincount(pair, abs(weights)), np.bincount(pair, weights).astype(float)
        left = abs(weights) > 1e-12 * sizes  # the others have cancelled
        pairs, weights = pairs[left], weights[left]
        owner, terms = pairs >> 32, (pairs & 0xFFFFFFFF).astype(np.int32)
    return Sums(offsets, owner, terms, weights)


def _cells_of(graph: Graph, terms: Nodes) -> Nodes:
    """Cell 0, which is reserved, for a term that is not a leaf."""
    return np.where(graph.op[terms] == LEAF, graph.value[terms], 0).astype(np.int32)


def _room(graph: Graph, gaps: Sums, supports: Ranges) -> tuple[np.ndarray, Nodes]:
    """For each cell, the totals that it shares in, added up; and the leaves that a total of 0 leaves no room at all.

    The other terms of a sum move only by trading with the determined one, so that should be the one with most room.
    """
    cells, totals = _cells_of(graph, gaps.terms), -gaps.offsets[gaps.owner]
    shares = (np.bincount(gaps.owner, (supports.lower[cells] < 0) | (gaps.weights < 0)) == 0)[gaps.owner]
    room = np.bincount(cells, totals * shares, len(supports.lower))
    return room, np.unique(gaps.terms[shares & (totals == 0) & supports.whole[cells]])


def _typical(dag: Dag, factors: list[Stochastics]) -> tuple[Values, Nodes]:
    """The prior centre of each count (1 if it is random), and the cells of multinomials that have a weight of 0."""
    builder, typical = Builder(dag.graph.cut()), np.zeros(dag.size)
    counts = [s for s in factors if s.distribution.space in ("integer", "fixed_total") and (s.cells >= 0).any()]
    vectors = [nodes for nodes in counts if nodes.distribution.space == "fixed_total"]
    wanted = [(nodes, nodes.distribution.centre(*nodes.arguments(builder))) for nodes in counts]
    wanted += [(nodes, nodes.arguments(builder)[0]) for nodes in vectors]
    graph, roots = builder.finish(*(v.broadcast_to(s.cells.shape)[s.cells >= 0].nodes(builder) for s, v in wanted))
    cells, found = flat(nodes.cells[nodes.cells >= 0] for nodes, _ in wanted), flat(roots)
    values = np.where(graph.op[found] == CONSTANT, np.nan_to_num(abs(graph.value[found]), posinf=1), 1)
    split = sum(root.size for root in roots[: len(counts)])
    typical[cells[:split]] = values[:split]
    return typical, cells[split:][values[split:] == 0]


def _pending(graph: Graph, gaps: Nodes, nodes: Stochastics) -> Sums:
    """The constraints that do not hold by themselves yet."""
    sums = flattened_sums(graph, [gaps.ravel()], [1])
    open_ = np.bincount(sums.owner, minlength=gaps.size) > 0
    if (broken := ~open_ & ~(abs(sums.offsets) <= 1e-8 * (1 + np.abs(nodes.value).max() * is_sum(nodes)))).any():
        lane = int(broken.argmax()) * len(gaps) // gaps.size
        raise BugsError(
            f"{nodes.node_name(lane)} is impossible: the terms of its {nodes.distribution.name} cannot add up to it",
            nodes.relation.target.position,
            label=nodes.lanes.label(lane),
            hint=f"the other data put them {abs(sums.offsets[broken][0]):g} away; check the totals",
        )
    return Sums(sums.offsets[open_], (np.cumsum(open_) - 1)[sums.owner], sums.terms, sums.weights)


def _solve(
    graph: Graph,
    builder: Builder,
    gaps: Sums,
    candidates: np.ndarray,
    supports: Ranges,
    room: np.ndarray,
    nodes: Stochastics,
) -> tuple[Nodes, Nodes]:
    """Solve some of `gaps = 0`, that share no unknown, each for one leaf that enters it only as a term."""
    offsets, owner, terms, weights = gaps
    count, cells, leaf = len(offsets), _cells_of(graph, terms), graph.op[terms] == LEAF
    counts = supports.whole[cells]
    any_real = np.bincount(owner, leaf & ~counts) > 0
    hidden = graph.ancestors(graph.mask(terms[~leaf]))
    usable = graph.reading(candidates)[terms] & ~hidden[terms] & (~counts | (~any_real[owner] & (abs(weights) == 1)))
    chosen, width = np.full(count, -1), supports.upper[cells] - supports.lower[cells]
    preference = np.lexsort((width, room[cells], -np.bincount(terms)[terms], width > 0))
    preference = preference[usable[preference]]
    chosen[owner[preference]] = preference  # the term shared by the fewest, then the roomiest, then the last
    if (chosen < 0).any():
        raise BugsError(
            f"{nodes.name} cannot be sampled: no term of its sum is free to make up the total",
            nodes.relation.target.position,
            hint="at least one term must be an unobserved stochastic node that is used in the sum only once",
        )
    first_user = np.zeros(graph.size, int)
    first_user[terms[::-1]] = owner[::-1]
    ready = first_user[terms[chosen]] == np.arange(count)  # so no solution needs a later one's unknown in turn
    rest = weights / -weights[chosen][owner]
    rest[chosen] = 0
    solved = Expr(builder.sums(count, owner, terms, rest), builder) - offsets / weights[chosen]
    return terms[chosen][ready], solved.array[ready]

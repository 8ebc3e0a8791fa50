"""Remove equality constraints by substitution, so that every cell that is sampled can move on its own.

An observed sum, a multinomial's total or a partly observed simplex determines one of its terms. That term becomes
a function of the others and keeps its density. Effects that sum to zero become free effects less their mean.
"""

from dataclasses import dataclass, field

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.graph import CONSTANT, LEAF, LINEAR, Graph, Mask, Nodes
from bugs.algebra.primitives import square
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


def find_constraints(dag: Dag, factors: list[Stochastics], whole: Mask) -> Constraints:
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
    determined, formulas = [], []
    builder = Builder(graph)
    for k, nodes in enumerate(sources):
        while len(pending := _pending(graph, roots[k], nodes)):
            own = nodes.cells[nodes.cells >= 0] if not is_sum(nodes) else np.flatnonzero(scalar)
            leaves, solutions = _solve(graph, builder, pending, own, whole, nodes)
            determined.append(graph.cells(leaves))
            builder.redirect(leaves, solutions)
            graph, found = builder.finish(*roots, *formulas, solutions)
            roots, formulas, builder = found[: len(roots)], found[len(roots) :], Builder(graph)
    if not determined:
        return Constraints(centred=centred)
    graph, (nodes_,) = builder.finish(np.concatenate(formulas))
    return Constraints(graph, np.concatenate(determined), nodes_, centred)


def _pending(graph: Graph, gaps: Nodes, nodes: Stochastics) -> Nodes:
    """The constraints that do not hold by themselves yet."""
    fixed = graph.op[gaps] == CONSTANT
    if (broken := fixed & ~(abs(graph.value[gaps]) <= 1e-8 * (1 + np.abs(nodes.value).max() * is_sum(nodes)))).any():
        lane = int(np.argwhere(broken)[0][0])
        message = (
            f"{nodes.node_name(lane)} is impossible: the terms of its {nodes.distribution.name} cannot add up to it"
        )
        raise BugsError(message, nodes.relation.target.position, label=nodes.lanes.label(lane), hint="check the data")
    return np.unique(gaps[~fixed])


def _solve(
    graph: Graph, builder: Builder, gaps: Nodes, candidates: np.ndarray, whole: Mask, nodes: Stochastics
) -> tuple[Nodes, Nodes]:
    """Solve some of `gaps = 0`, that share no unknown, each for one leaf that enters it only as a term."""
    alone, sums = gaps[graph.op[gaps] == LEAF], gaps[graph.op[gaps] == LINEAR]
    if len(alone):
        return alone, builder.constants(np.zeros(len(alone)))
    owner, edges = graph.edges(sums)
    terms, weights = graph.args[edges], graph.weights[edges]
    leaf = graph.op[terms] == LEAF
    counts = leaf & whole[np.where(leaf, graph.cells(terms * leaf), 0)]
    any_real = np.bincount(owner, leaf & ~counts) > 0
    hidden = graph.ancestors(graph.mask(terms[~leaf]))
    usable = graph.reading(candidates)[terms] & ~hidden[terms] & (~counts | (~any_real[owner] & (abs(weights) == 1)))
    chosen = np.full(len(sums), -1)
    preference = np.flatnonzero(usable)[np.argsort(-np.bincount(terms)[terms[usable]], kind="stable")]
    chosen[owner[preference]] = preference  # the term shared by the fewest, and of those the last
    if len(sums) < len(gaps) or (chosen < 0).any():
        raise BugsError(
            f"{nodes.node_name(0)} cannot be sampled: no term of its sum is free to make up the total",
            nodes.relation.target.position,
            hint="at least one term must be an unobserved stochastic node that is used in the sum only once",
        )
    first_user = np.zeros(graph.size, int)
    first_user[terms[::-1]] = owner[::-1]
    ready = first_user[terms[chosen]] == np.arange(len(sums))  # so no solution needs a later one's unknown in turn
    ready[0] = True
    rest = weights / -weights[chosen][owner]
    rest[chosen] = 0
    solved = Expr(builder.sums(len(sums), owner, terms, rest), builder) - graph.value[sums] / weights[chosen]
    builder.redirect(sums[ready], builder.constants(np.zeros(ready.sum())))  # the simplifier need not see the cancelling
    return terms[chosen][ready], solved.array[ready]

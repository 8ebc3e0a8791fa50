"""What there is to sample: the log density, as a sum of terms, of the nodes that something observed depends on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import CONSTANT, LINEAR, Graph, Mask, Nodes, Values
from bugs.algebra.rewrite import Supports, rewrite
from bugs.graph.censoring import with_censoring
from bugs.graph.constraints import Constraints, find_constraints, is_sum
from bugs.graph.dag import Dag
from bugs.graph.indices import check_indices
from bugs.graph.lanes import are_nodes
from bugs.graph.spikes import check_counts, has_infinite_slope
from bugs.graph.squares import with_fewer_squares
from bugs.graph.stochastics import Stochastics
from bugs.graph.supports import find_supports
from bugs.library.special import loggam, sampled_loggam


@dataclass(frozen=True, eq=False)
class Density:
    """The log density is `sum(weights * terms)`, up to a constant, while every cell is within its support."""

    graph: Graph
    terms: Nodes
    weights: Values

    def keeping(self, chosen: Mask) -> "Density":
        """Only some of the terms, and only the nodes that they need."""
        graph, (terms,) = Builder(self.graph).finish(self.terms[chosen], flatten=False)
        terms, same = np.unique(terms, return_inverse=True)
        return Density(graph, terms, np.bincount(same, self.weights[chosen]).astype(float))


@dataclass(frozen=True, eq=False)
class Posterior:
    dag: Dag
    factors: list[Stochastics]  # observed, or with an observed descendant
    integrated: list[Stochastics]  # censored and childless: they add a probability, and are then drawn forward
    forward: list[Stochastics]
    constraints: Constraints
    free: Mask  # by cell: what the samplers update
    supports: Supports
    density: Density
    possible: bool  # False if the data rule out every state

    def builder(self) -> Builder:
        """On the model's graph, with determined nodes substituted."""
        return self.constraints.substitute(self.dag)[0]

    def simulator(self) -> Builder:
        """The same, where nodes that are not sampled are drawn from their parents."""
        builder = self.builder()
        for nodes in (*self.integrated, *self.forward):
            drawn = nodes.cells >= 0
            builder.redirect(nodes.value[drawn], nodes.draw(builder).broadcast_to(drawn.shape).nodes(builder)[drawn])
        return builder

    def log_factors(self, builder: Builder) -> list[tuple[Stochastics, Expr]]:
        return _log_factors(self.factors, self.integrated, builder)

    def latents(self) -> list[Stochastics]:
        return [nodes for nodes in self.factors if (nodes.cells >= 0).any()]


def find_posterior(dag: Dag, without: Collection[str]) -> Posterior:
    stochastics = with_censoring(dag)
    factors, integrated, forward = _sort_by_role(dag, stochastics, without)
    supports, enumerable = find_supports(Builder(dag.graph.cut()), stochastics, dag.size)
    check_indices(dag, supports.ranges, enumerable)
    check_counts(dag, supports.ranges.whole)
    constraints = find_constraints(dag, factors, supports.ranges)
    for nodes in constraints.centred:  # the free effects are not the nodes themselves
        cells = nodes.cells[nodes.cells >= 0]
        supports.ranges.lower[cells], supports.ranges.upper[cells] = -np.inf, np.inf
    free = np.zeros(dag.size, bool)
    free[flat(nodes.cells[nodes.cells >= 0] for nodes in factors)] = True
    free[constraints.determined] = False

    builder, extra = constraints.substitute(dag)
    parts = [term for _, term in _log_factors(factors, integrated, builder)]
    total = concatenate([Expr([0.0]), *parts, *extra]).sum().nodes(builder)
    graph, (total,) = rewrite(*builder.finish(total, keep=False), supports)
    if "squares" not in without:
        graph, total = with_fewer_squares(graph, total)
    graph.op[graph.op == loggam.code] = sampled_loggam.code
    possible = bool(graph.op[total] != CONSTANT or np.isfinite(graph.value[total]))
    density = as_density(graph, total)
    possible &= not has_infinite_slope(density.graph, density.terms, supports.ranges.whole)
    return Posterior(dag, factors, integrated, forward, constraints, free, supports, density, possible)


def as_density(graph: Graph, total: Nodes) -> Density:
    """The terms of the graph's last node."""
    if graph.op[total] == CONSTANT:
        return Density(graph, np.zeros(0, np.int32), np.zeros(0))
    if graph.op[total] != LINEAR:
        return Density(graph, total.reshape(1), np.ones(1))
    first = graph.start[total]
    rest = Graph(graph.op[:-1], graph.value[:-1], graph.start[:-1], graph.args[:first], graph.weights[:first])
    return Density(rest, graph.args[first:], graph.weights[first:])


def _log_factors(
    factors: list[Stochastics], integrated: list[Stochastics], builder: Builder
) -> list[tuple[Stochastics, Expr]]:
    densities = [(nodes, nodes.log_density(builder)) for nodes in factors if not is_sum(nodes)]
    return densities + [(nodes, nodes.log_mass(builder)) for nodes in integrated]


def _sort_by_role(
    dag: Dag, stochastics: list[Stochastics], without: Collection[str]
) -> tuple[list[Stochastics], list[Stochastics], list[Stochastics]]:
    def informs(nodes: Stochastics) -> bool:
        confined = nodes.censored or nodes.ordered
        return nodes.observed or confined or not nodes.distribution.proper or "forward" in without

    inputs = [part for nodes in stochastics if informs(nodes) for part in nodes.inputs() if are_nodes(part)]
    needed = dag.graph.ancestors(dag.graph.mask(flat(inputs)))
    factors: list[Stochastics] = []
    integrated: list[Stochastics] = []
    forward: list[Stochastics] = []
    for nodes in stochastics:
        entry = nodes.distribution
        integrable = nodes.censored and entry.truncatable and entry.proper and "censoring" not in without
        if nodes.observed or nodes.ordered or (informs(nodes) and not integrable):
            factors.append(nodes)
            continue
        has_children = (needed[nodes.value] & (nodes.cells >= 0)).reshape(nodes.count, -1).any(axis=1)
        factors += nodes.take(has_children)
        (integrated if integrable else forward).extend(nodes.take(~has_children))
    return factors, integrated, forward

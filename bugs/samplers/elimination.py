"""Finite discrete nodes: summed out by variable elimination, and drawn jointly by going back through its tables.

On a chain this is forward filtering and backward sampling; on a lone node, enumeration. It is exact for any density.
Every node that depends on the variables is copied for each joint value of its scope. Simplifying the copies
then drops the impossible values, and merges the individuals that have the same data.
"""

from dataclasses import dataclass

import numpy as np

from bugs import library
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, select
from bugs.algebra.graph import CONSTANT, LEAF, Graph, Nodes, grouped, offsets, spans
from bugs.algebra.primitives import log_sum_exp, mass, peak
from bugs.algebra.rewrite import Supports, rewrite
from bugs.graph.posterior import Density, as_density
from bugs.samplers.elimination_order import Elimination
from bugs.samplers.update import Setting, Update, assignment


@dataclass(frozen=True, eq=False)
class Tables:
    """Table t has a node for each joint value of `scopes[t]`, first variable fastest, from `nodes[first[t]]` on."""

    scopes: Nodes
    first: Nodes
    nodes: Nodes

    def lookup(self, tables: Nodes, scopes: Nodes, digits: Nodes, counts: Nodes) -> Nodes:
        """The node of each table where the variables of `scopes` have the values numbered by `digits`."""
        own, position, stride = self.scopes[tables], self.first[tables], 1
        for column in own.T:
            position = position + stride * ((scopes == column[:, None]) * digits).sum(axis=1, dtype=np.int32)
            stride = stride * counts[column]
        return self.nodes[position]


@dataclass(frozen=True, eq=False)
class SummedOut:
    plan: Elimination
    graph: Graph
    total: Nodes  # the marginal log density
    drawn: Nodes

    def marginal(self) -> Density:
        graph, (total,) = Builder(self.graph).finish(self.total)
        return as_density(graph, total)

    def update(self, setting: Setting) -> Update:
        code, cost = assignment(Builder(self.graph), self.drawn, self.plan.cells, setting.layout)
        if (self.plan.neighbours >= 0).any():
            reason = "they have few values and few neighbours, so they are drawn jointly and exactly"
            return Update("forward filtering, backward sampling", reason, self.plan.cells, code, cost)
        return Update(
            "enumeration", "each has finitely many values, so it is drawn exactly", self.plan.cells, code, cost
        )


def sum_out(density: Density, plan: Elimination, supports: Supports) -> SummedOut:
    builder, counts, variables = Builder(density.graph), plan.counts, len(plan.cells)
    place = np.full(density.graph.size, -1, np.int32)
    place[plan.dependent] = np.arange(len(plan.dependent))
    copies = _copy_dependents(density.graph, builder, plan, place)
    first = offsets(counts[plan.neighbours].prod(axis=1))
    messages = Tables(plan.neighbours, first, builder.placeholders(first[-1]))

    # A term or message goes to the first of its variables to be summed out, whose joint table adds them up.
    scopes = np.column_stack([np.arange(variables, dtype=np.int32), plan.neighbours])
    joint_first, _, digits = _joint_values(scopes, counts)
    term_tables = place[density.terms]
    affected, passed_on = term_tables >= 0, plan.neighbours[:, 0] >= 0
    owners, parts, weights = [], [], []
    for tables, chosen, weight in (
        (copies, term_tables[affected], density.weights[affected]),
        (messages, np.flatnonzero(passed_on), np.ones(passed_on.sum())),
    ):
        bucket = np.where(tables.scopes[chosen] >= 0, tables.scopes[chosen], variables).min(axis=1, initial=variables)
        item, entry = spans(joint_first[bucket], np.diff(joint_first)[bucket])
        owners.append(entry)
        parts.append(tables.lookup(chosen[item], scopes[bucket[item]], digits[entry], counts))
        weights.append(weight[item])
    joint = builder.sums(joint_first[-1], np.concatenate(owners), np.concatenate(parts), np.concatenate(weights))

    numbers = builder.placeholders(variables)  # of the values drawn, from 1
    for group in grouped(np.diff(joint_first).astype(np.int64) << 32 | counts[:-1]):
        count, size = counts[group[0]], joint_first[group[0] + 1] - joint_first[group[0]]
        table = Expr(joint[joint_first[group, None] + np.arange(size)].reshape(len(group), -1, count), builder)
        builder.redirect(messages.nodes[first[group, None] + np.arange(size // count)], log_sum_exp(table).array)
        others = plan.neighbours[group]
        strides = np.cumprod(counts[others], axis=1) // counts[others] * (others >= 0)
        row = Expr(numbers[others], builder).sum(strides) + (1 - strides.sum(axis=1))
        chances = mass(table - peak(table)[..., None]).rearrange(np.swapaxes, 1, 2)
        builder.redirect(numbers[group], library.categorical(select(row[:, None], chances)).array)

    left = np.concatenate([density.terms[~affected], messages.nodes[first[:-1][~passed_on]]])
    total = builder.sums(1, 0, left, np.append(density.weights[~affected], np.ones(variables - passed_on.sum())))[0]
    graph, roots = rewrite(*builder.finish(total, (Expr(numbers, builder) + (plan.lowest - 1)).array), supports)
    return SummedOut(plan, graph, *roots)


def _joint_values(scopes: Nodes, counts: Nodes) -> tuple[Nodes, Nodes, Nodes]:
    """Where each scope's joint values start, and for each of those its scope's row and its digits."""
    sizes = counts[scopes].prod(axis=1, dtype=np.int32)
    row, number = spans(np.zeros(len(scopes), np.int32), sizes)
    bases = counts[scopes]
    return (
        offsets(sizes),
        row,
        number[:, None] // (np.cumprod(bases, axis=1, dtype=np.int32) // bases)[row] % bases[row],
    )


def _copy_dependents(graph: Graph, builder: Builder, plan: Elimination, place: Nodes) -> Tables:
    first, row, digits = _joint_values(plan.scopes, plan.counts)
    tables = Tables(plan.scopes, first, builder.size + np.arange(first[-1], dtype=np.int32))
    source = plan.dependent[row]
    copy, edges = graph.edges(source)
    args = graph.args[edges]
    varying = place[args] >= 0
    copy = copy[varying]
    args[varying] = tables.lookup(place[args[varying]], plan.scopes[row[copy]], digits[copy], plan.counts)
    variable = graph.op[source] == LEAF
    value = np.where(variable, plan.lowest[plan.scopes[row, 0]] + digits[:, 0], graph.value[source])
    builder.add_ragged(
        np.where(variable, CONSTANT, graph.op[source]), graph.arity(source), args, value, graph.weights[edges]
    )
    return tables

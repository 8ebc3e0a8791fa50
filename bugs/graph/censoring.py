"""Read `y ~ dinterval(t, cuts)` with fixed cuts as what it is: censoring bounds on t."""

from dataclasses import replace

import numpy as np

from bugs.algebra.expr import Expr
from bugs.algebra.graph import CONSTANT, LATENT, grouped
from bugs.graph.dag import Dag
from bugs.graph.lanes import are_nodes
from bugs.graph.stochastics import Stochastics


def with_censoring(dag: Dag) -> list[Stochastics]:
    """The stochastic nodes, less the interval observations that became bounds."""
    lower, upper = np.full(dag.size, -np.inf), np.full(dag.size, np.inf)
    eligible, whole = np.zeros(dag.size, bool), np.zeros(dag.size, bool)
    for nodes in dag.stochastics:
        if nodes.cells.ndim == 1 and not nodes.observed and not nodes.censored:
            eligible[nodes.cells], whole[nodes.cells] = True, nodes.distribution.space == "integer"

    kept = []
    for nodes in dag.stochastics:
        if not (nodes.distribution.interval and nodes.cells.ndim == 1 and are_nodes(nodes.parameters[0])):
            kept.append(nodes)
            continue
        subject = np.broadcast_to(nodes.parameters[0], nodes.count)
        cells = np.where(dag.graph.op[subject] == LATENT, dag.graph.value[subject], 0).astype(int)
        numbers = [_numbers(dag, parameter) for parameter in nodes.parameters]
        *ends, strict = nodes.distribution.interval(Expr(nodes.value), *map(Expr, numbers))
        low, high = (np.broadcast_to(end.array, nodes.count) for end in ends)
        moved = eligible[cells] & (low < high) & (strict | ~whole[cells])
        for others in numbers[1:]:
            moved &= ~np.isnan(others).reshape(len(others), -1).any(axis=1)
        np.maximum.at(lower, cells[moved], np.where(whole[cells], np.floor(low) + 1, low)[moved])
        np.minimum.at(upper, cells[moved], np.where(whole[cells], np.floor(high), high)[moved])
        kept += nodes.take(~moved)

    result = []
    for nodes in kept:
        if nodes.cells.ndim > 1 or nodes.observed or nodes.censored:
            result.append(nodes)
            continue
        kinds = np.isfinite(lower[nodes.cells]) + 2 * np.isfinite(upper[nodes.cells])
        for group in grouped(kinds):
            (part,), kind = nodes.take(kinds == kinds[group[0]]), kinds[group[0]]
            limits = (lower[part.cells] if kind & 1 else None, upper[part.cells] if kind & 2 else None)
            result.append(replace(part, censoring=limits))
    return result


def _numbers(dag: Dag, operand: np.ndarray) -> np.ndarray:
    return (
        np.where(dag.graph.op[operand] == CONSTANT, dag.graph.value[operand], np.nan) if are_nodes(operand) else operand
    )

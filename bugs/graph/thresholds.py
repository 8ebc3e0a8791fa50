"""Solve observed thresholds for one of their unobserved terms, so that they can be read as censoring.

`y ~ dbern(step(a - b + c))` with y = 1 says that b < a + c, and so does a `dinterval` with one end.
"""

from dataclasses import replace

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.graph import CONSTANT, LATENT, LINEAR, Graph, Nodes, Values
from bugs.algebra.primitives import at_most, less
from bugs.graph.constraints import flattened_sums
from bugs.graph.dag import Dag
from bugs.graph.lanes import are_nodes
from bugs.graph.stochastics import Stochastics, expression


def with_thresholds_solved(dag: Dag) -> Dag:
    """The graph gains a node for each bound, and the observations their `subject` and `interval`."""
    found = [_comparison(dag.graph, nodes) for nodes in dag.stochastics]
    if not any(found):
        return dag
    graph, builder, stochastics = dag.graph, Builder(dag.graph), list(dag.stochastics)
    inputs = flat(part for nodes in dag.stochastics for part in nodes.inputs() if are_nodes(part))
    readers = (graph.uses() + np.bincount(inputs, minlength=graph.size)).astype(float)
    real = flat(nodes.value[nodes.cells >= 0] for nodes in dag.stochastics if nodes.distribution.space == "real")
    readers[~graph.mask(real) | (graph.op != LATENT)] = np.inf
    for place, (nodes, comparison) in enumerate(zip(dag.stochastics, found)):
        if comparison:
            lanes, subject, lower, upper = _solved(graph, builder, readers, *comparison)
            ends = (expression(np.array([np.nan]) if end is None else end, builder) for end in nodes.interval)
            whole = np.array(
                np.broadcast_arrays(nodes.parameters[0], *(end.nodes(builder) for end in ends), nodes.cells)
            )
            whole[:3, lanes] = subject, lower, upper
            stochastics[place] = replace(nodes, subject=whole[0], interval=(whole[1], whole[2]))
    return replace(dag, graph=builder.raw()[0], stochastics=stochastics)


def _comparison(graph: Graph, nodes: Stochastics) -> tuple[Nodes, Nodes, Values] | None:
    """a, b and a sign such that each lane's observation holds if sign (b - a) > 0. The sign is 0 where it says more."""
    if (
        not nodes.observed
        or nodes.cells.ndim > 1
        or not nodes.parameters
        or not are_nodes(first := nodes.parameters[0])
    ):
        return None
    lower, upper = nodes.interval
    if lower is not None and upper is not None:
        if not nodes.distribution.open_below or not are_nodes(lower):
            return None
        first, lower, upper, _ = np.broadcast_arrays(first, lower, upper, nodes.cells)
        no_lower, no_upper = ((graph.op[end] == CONSTANT) & np.isinf(graph.value[end]) for end in (lower, upper))
        cut = np.where(no_lower, upper, lower)
        sign = (1.0 * no_upper - no_lower) * (graph.op[cut] != CONSTANT)
        return (cut, first, sign) if sign.any() else None
    if first.ndim > 1 or any(map(are_nodes, [nodes.value, *nodes.inputs()[1:]])):
        return None
    if not np.isin(graph.op[tests := np.broadcast_to(first, nodes.count)], (less.code, at_most.code)).all():
        return None
    with np.errstate(all="ignore"):
        failing, holding = (
            replace(nodes, parameters=(np.array([outcome]), *nodes.parameters[1:])).log_density(Builder()).array
            for outcome in (0.0, 1.0)
        )
    sign = 1.0 * ((holding == 0) & (failing == -np.inf)) - ((failing == 0) & (holding == -np.inf))
    return graph.arg(tests, 0), graph.arg(tests, 1), sign


def _solved(
    graph: Graph, builder: Builder, readers: Values, a: Nodes, b: Nodes, sign: Values
) -> tuple[Nodes, Nodes, Nodes, Nodes]:
    """The lanes that have a continuous term; in each the one with fewest readers, and its lower and upper bound."""
    offsets, owner, terms, weights = flattened_sums(graph, [b, a], [1, -1])
    order = np.lexsort((readers[terms] + np.bincount(terms)[terms], owner))  # a shared sum is only one reader
    chosen = order[np.diff(owner[order], prepend=-1) > 0]
    chosen = chosen[np.isfinite(readers[terms[chosen]] + offsets[owner[chosen]]) & (sign[owner[chosen]] != 0)]
    lanes, slopes = owner[chosen], np.zeros(len(a))
    slopes[lanes] = weights[chosen]
    rest = np.setdiff1d(np.flatnonzero(slopes[owner]), chosen)
    arity = np.bincount(owner[rest], minlength=len(a))[lanes]
    codes, values = np.where(arity, LINEAR, CONSTANT), -offsets[lanes] / slopes[lanes]
    bound = builder.add_ragged(codes, arity, terms[rest], values, -weights[rest] / slopes[owner[rest]])
    rising, (bottom, top) = (sign * slopes)[lanes] > 0, builder.constants([-np.inf, np.inf])
    return lanes, terms[chosen], np.where(rising, bound, bottom), np.where(rising, top, bound)

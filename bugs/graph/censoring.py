"""Read observations that only confine an unobserved node t as what they are: censoring bounds on t.

They are `y ~ dinterval(t, cuts)`, `dround`, and thresholds that have been solved for t.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import flat
from bugs.algebra.graph import CONSTANT, LATENT, Graph, Mask, Nodes, Values, grouped
from bugs.graph.dag import Dag
from bugs.graph.lanes import Operand, are_nodes
from bugs.graph.stochastics import Stochastics


class _Interval(NamedTuple):
    """Each lane's observation holds if `subject` lies between the ends, but for one point that may be left out."""

    subject: Nodes
    ends: tuple[Operand, Operand]
    open_below: bool  # known to be (lower, upper], so that it serves for a count too
    complete: bool  # it says all even if its ends are random; random digits also decide if a rounded value can occur


def with_censoring(dag: Dag) -> list[Stochastics]:
    """The stochastic nodes, less the observations that became bounds."""
    graph, fixed = dag.graph, np.repeat([[-np.inf], [np.inf]], dag.size, axis=1)
    random = np.full((2, dag.size), -1, np.int32)
    eligible, whole, scalar = np.zeros((3, dag.size), bool)
    for nodes in dag.stochastics:
        if _can_be_bounded(nodes):
            eligible[nodes.cells], whole[nodes.cells] = True, nodes.distribution.space == "integer"
            scalar[nodes.cells] = nodes.cells.ndim == 1

    kept, intervals = [], [_interval(nodes) for nodes in dag.stochastics]
    alone = _read_once(dag, intervals) if any(own and are_nodes(own.ends[0]) for own in intervals) else None
    for nodes, interval in zip(dag.stochastics, intervals):
        if interval is None:
            kept.append(nodes)
            continue
        cells = np.where(graph.op[interval.subject] == LATENT, graph.value[interval.subject], 0).astype(int)
        low, high = (_numbers(graph, end) for end in interval.ends)
        moved = eligible[cells] & (low < high) & (interval.open_below | ~whole[cells])
        np.maximum.at(fixed[0], cells[moved], np.where(whole[cells], np.floor(low) + 1, low)[moved])
        np.minimum.at(fixed[1], cells[moved], np.where(whole[cells], np.floor(high), high)[moved])
        if alone is not None and interval.complete and are_nodes(interval.ends[0]):
            ends = np.stack(interval.ends)
            drifting = (graph.op[ends] != CONSTANT).any(axis=0) & scalar[cells] & ~whole[cells]
            drifting &= alone[interval.subject]
            random[:, cells[drifting]] = np.where(np.isinf([low, high]), -1, ends)[:, drifting]
            moved |= drifting
        kept += nodes.take(~moved)

    result = []
    for nodes in kept:
        if not _can_be_bounded(nodes):
            result.append(nodes)
            continue
        cells = nodes.cells.reshape(nodes.count, -1)
        kinds = [1, 2] @ np.isfinite(fixed[:, cells]).any(axis=2) + [4, 8] @ (random[:, cells[:, 0]] >= 0)
        for group in grouped(kinds):
            (part,), kind = nodes.take(kinds == kinds[group[0]]), kinds[group[0]]
            lower, upper = (
                random[end, part.cells] if kind & 4 << end else fixed[end, part.cells] if kind & 1 << end else None
                for end in (0, 1)
            )
            result.append(replace(part, censoring=(lower, upper)))
    return result


def _can_be_bounded(nodes: Stochastics) -> bool:
    return not nodes.observed and not nodes.censored and (nodes.cells.ndim == 1 or nodes.distribution.space == "real")


def _interval(nodes: Stochastics) -> _Interval | None:
    lower, upper = nodes.interval
    if lower is None or upper is None or not are_nodes(nodes.parameters[0]):
        return None
    subject = nodes.parameters[0] if nodes.subject is None else nodes.subject
    subject, lower, upper, _ = np.broadcast_arrays(subject, lower, upper, nodes.cells)
    open_below = nodes.distribution.open_below
    return _Interval(subject, (lower, upper), open_below, open_below or nodes.subject is not None)


def _read_once(dag: Dag, intervals: list[_Interval | None]) -> Mask:
    """The subjects that nothing else reads. Random bounds on any other might depend on the subject itself."""
    others = flat(
        part
        for nodes, interval in zip(dag.stochastics, intervals)
        for part in (interval.ends if interval and interval.complete else nodes.inputs())
        if are_nodes(part)
    )
    subjects = flat(interval.subject for interval in intervals if interval)
    others = np.append(others, subjects[dag.graph.op[subjects] != LATENT])
    read = dag.graph.ancestors(dag.graph.mask(others), through=dag.graph.op != LATENT)
    return ~read & (np.bincount(subjects, minlength=dag.graph.size) == 1)


def _numbers(graph: Graph, operand: Operand) -> Values:
    return np.where(graph.op[operand] == CONSTANT, graph.value[operand], np.nan) if are_nodes(operand) else operand

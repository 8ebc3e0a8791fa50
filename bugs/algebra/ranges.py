"""What values each node can take, by interval arithmetic from the supports of the leaves."""

from math import inf
from typing import NamedTuple

import numpy as np

from bugs.algebra import ops, primitives
from bugs.algebra.graph import (
    CONSTANT,
    DIVIDE,
    IFELSE,
    LATENT,
    LEAF,
    LINEAR,
    MULTIPLY,
    PICK,
    SQUARE,
    Graph,
    Mask,
    Nodes,
    Values,
    where,
)
from bugs.native.jit import compiled, inline

SMALLEST = 5e-324  # as a lower bound: strictly positive
EXP, SQRT, MAXIMUM, MINIMUM = (
    op.code for op in (primitives.exp, primitives.sqrt, primitives.maximum, primitives.minimum)
)


class Ranges(NamedTuple):
    """Closed bounds, and whether only integers occur: by node, or by cell for the leaves."""

    lower: Values
    upper: Values
    whole: Mask


def ranges(graph: Graph, cells: Ranges) -> Ranges:
    """Leaves beyond the end of `cells` may hold anything."""
    limits = ops.table(lambda op: op.range, float)
    found = Ranges(limits[graph.op, 0], limits[graph.op, 1], ops.table(lambda op: op.whole, bool)[graph.op])
    leaves = where(((graph.op == LEAF) | (graph.op == LATENT)) & (graph.value < len(cells.lower)))
    for by_node, by_cell in zip(found, cells):
        by_node[leaves] = by_cell[graph.cells(leaves)]
    _propagate(graph, ops.table(lambda op: op.keeps_whole or op.code in (LINEAR, PICK, IFELSE), bool), *found)
    return found


def is_constant(graph: Graph, nodes: Nodes, value: float) -> Mask:
    return (graph.op[nodes] == CONSTANT) & (graph.value[nodes] == value)


@inline
def _times(a: float, b: float) -> float:
    """A product that keeps its sign when it underflows."""
    if a == 0.0 or b == 0.0:
        return 0.0
    return a * b if a * b != 0.0 else SMALLEST if (a > 0) == (b > 0) else -SMALLEST


@inline
def _product(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    ac, ad, bc, bd = _times(a, c), _times(a, d), _times(b, c), _times(b, d)
    return min(min(ac, ad), min(bc, bd)), max(max(ac, ad), max(bc, bd))


@compiled
def _propagate(graph: Graph, keeps_whole: Mask, lower: Values, upper: Values, whole: Mask) -> None:
    for node in range(len(graph.op)):
        op, first, last, value = graph.op[node], graph.start[node], graph.start[node + 1], graph.value[node]
        if op == CONSTANT and value == value:
            lower[node], upper[node], whole[node] = value, value, value == np.floor(value)
        if op < LINEAR or first == last:
            continue
        low, high = lower[node], upper[node]
        a, b = graph.args[first], graph.args[last - 1]
        first += op in (PICK, IFELSE)
        if keeps_whole[op]:
            whole[node] = op != LINEAR or value == np.floor(value)
            for edge in range(first, last):
                whole[node] &= whole[graph.args[edge]] and graph.weights[edge] == np.floor(graph.weights[edge])
        if op == LINEAR:
            low = high = value
            for edge in range(first, last):
                weight, arg = graph.weights[edge], graph.args[edge]
                low += _times(weight, lower[arg] if weight > 0 else upper[arg])
                high += _times(weight, upper[arg] if weight > 0 else lower[arg])
        elif op in (PICK, IFELSE):
            low, high = inf, -inf
            for edge in range(first, last):
                low, high = min(low, lower[graph.args[edge]]), max(high, upper[graph.args[edge]])
        elif op in (MULTIPLY, SQUARE):
            low, high = _product(lower[a], upper[a], lower[b], upper[b])
            low = max(low, 0.0) if op == SQUARE else low
        elif op == DIVIDE and lower[b] >= 0.0:
            low, high = _product(lower[a], upper[a], max(1 / upper[b], SMALLEST), 1 / abs(lower[b]))
        elif op == EXP:
            low, high = SMALLEST if lower[a] < 0.0 else 1.0, 1.0 if upper[a] <= 0.0 else inf
        elif op == SQRT:
            low, high = np.sqrt(max(lower[a], 0.0)), np.sqrt(max(upper[a], 0.0))
        elif op == MAXIMUM:
            low, high = max(lower[a], lower[b]), max(upper[a], upper[b])
        elif op == MINIMUM:
            low, high = min(lower[a], lower[b]), min(upper[a], upper[b])
        lower[node], upper[node] = low if low == low else -inf, high if high == high else inf

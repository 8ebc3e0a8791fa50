"""Through which statistics of x does a log density depend on x? This is the proof behind every conjugate update.

A density that is a sum of x, x^2, log x, log(1 - x) and log det x, with coefficients free of x, belongs to a known
family, and its derivatives in those statistics are the family's parameters. Anything else shows up as OTHER.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.graph import (
    DIVIDE,
    ELEMENT,
    IFELSE,
    LINEAR,
    LOG,
    LOG_DETERMINANT,
    MULTIPLY,
    PICK,
    SQUARE,
    Graph,
    Nodes,
)
from bugs.native.jit import compiled
from bugs.samplers.sites import Conditional

X, X_SQUARED, LOG_X, LOG_COMPLEMENT, LOG_DET, OTHER = (1 << bit for bit in range(6))


@dataclass(frozen=True, eq=False)
class Statistics:
    """The nodes of each statistic (-1 if absent), and for each site the set of those that its density uses."""

    log: Nodes
    log_complement: Nodes
    log_det: Nodes
    used: NDArray[np.int8]

    def within(self, allowed: int) -> NDArray[np.bool_]:
        return self.used & ~allowed == 0


def statistics(conditional: Conditional) -> Statistics:
    graph, leaves = conditional.graph, conditional.leaves
    logs = graph.having(LOG)
    inner = graph.arg(logs)
    flipped = (graph.op[inner] == LINEAR) & (graph.arity(inner) == 1) & (graph.value[inner] == 1)
    flipped[flipped] = graph.weights[graph.start[inner[flipped]]] == -1
    log_of, complement_of = np.full((2, graph.size + 1), -1, np.int32)
    log_of[inner], complement_of[graph.arg(inner[flipped])] = logs, logs[flipped]
    found = (leaves, log_of[leaves], complement_of[leaves], log_determinants(graph, leaves))
    used = np.zeros(graph.size + 1, np.int8)
    for nodes, bit in zip(found, (X, LOG_X, LOG_COMPLEMENT, LOG_DET)):
        used[nodes] = bit
    _classify(graph, used)
    return Statistics(*found[1:], used[conditional.log_density])


def in_all_of(graph: Graph, leaves: Nodes) -> NDArray[np.int8]:
    """For each node: X if it is linear in these leaves together, X_SQUARED too if quadratic, and else OTHER."""
    used = np.zeros(graph.size + 1, np.int8)
    used[leaves] = X
    _classify(graph, used)
    return used[:-1]


def log_determinants(graph: Graph, matrices: Nodes) -> Nodes:
    """The node of the log determinant of each (matrix, flat cell), or -1."""
    found = np.full(len(matrices), -1, np.int32)
    elements = graph.having(ELEMENT)
    heads = graph.arg(elements)
    fitting = (graph.op[heads] == LOG_DETERMINANT) & (graph.arity(heads) == matrices.shape[1])
    if fitting.any():
        args, starting = graph.arg_table(heads[fitting]), np.zeros(graph.size + 1, int)
        starting[matrices[:, 0]] = np.arange(len(matrices))
        same = (matrices[starting[args[:, 0]]] == args).all(axis=1)
        found[starting[args[same, 0]]] = elements[fitting][same]
    return found


@compiled
def _classify(graph: Graph, used: NDArray[np.int8]) -> None:
    for node in range(len(graph.op)):
        op, first, last = graph.op[node], graph.start[node], graph.start[node + 1]
        if used[node] or first == last:
            continue
        union = 0
        for edge in range(first, last):
            union |= used[graph.args[edge]]
        a, b = used[graph.args[first]], used[graph.args[last - 1]]
        if op in (MULTIPLY, SQUARE) and a and b:
            union = X | X_SQUARED if union == X else OTHER
        elif (op == DIVIDE and b) or (op in (PICK, IFELSE) and a) or (union and not LINEAR <= op <= PICK):
            union = OTHER
        used[node] = union

"""Sort a graph's nodes into groups that one vector instruction can compute.

Nodes share a group when they come from the same formula, which shows in a signature of their operation and their
arguments' signatures. Lanes keep the order of their operands, so that most operands are contiguous.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.graph import CONSTANT, LEAF, LINEAR, Graph, Nodes, offsets, where
from bugs.native.jit import compiled

FEW = 6  # formulas with fewer lanes are pooled by operation


class Schedule(NamedTuple):
    """Group g is `nodes[start[g] : start[g + 1]]`, and needs only earlier groups."""

    nodes: Nodes
    start: Nodes


def schedule(graph: Graph, seconds: Nodes, stage: NDArray[np.int8], strides: Nodes) -> Schedule:
    """`seconds` are further arguments, beside those of the graph: the second factors of a sum's terms, or -1."""
    level, signature = np.zeros(graph.size, np.int32), np.zeros(graph.size, np.int64)
    _sign(graph, seconds, level, signature)
    nodes = where(graph.op >= LINEAR)
    kind = ((strides[nodes].astype(np.int64) << 24 | level[nodes]) << 12 | graph.op[nodes]) << 3 | stage[nodes]
    formula = _numbered(signature[nodes] ^ kind)
    lanes = np.zeros(graph.size, np.int32)
    lanes[nodes] = np.bincount(formula)[formula]
    group = _numbered(np.where(lanes[nodes] < FEW, kind, -1 - formula.astype(np.int64)))
    rank = np.zeros(graph.size, np.int64)
    _rank(graph, seconds, lanes, rank)

    member = np.zeros(group.max(initial=-1) + 1, np.int32)
    member[group] = nodes
    sequence = np.lexsort(((graph.op[member] == LINEAR) == level[member] % 2, level[member], stage[member]))
    place = np.empty_like(sequence)
    place[sequence] = np.arange(len(sequence))
    order = np.lexsort((rank[nodes], place[group].astype(np.min_scalar_type(len(place)))))
    return Schedule(nodes[order], offsets(np.bincount(group)[sequence]))


def one_by_one(graph: Graph) -> Schedule:
    nodes = where(graph.op >= LINEAR)
    return Schedule(nodes, np.arange(len(nodes) + 1, dtype=np.int32))


def _numbered(keys: NDArray[np.int64]) -> Nodes:
    """Equal keys get equal numbers, in order of first appearance."""
    numbers = np.zeros(len(keys), np.int32)
    _number(keys, np.zeros(2 << len(keys).bit_length(), np.int32), numbers)
    return numbers


@compiled
def _number(keys: NDArray[np.int64], table: Nodes, numbers: Nodes) -> None:
    count = 0
    for k in range(len(keys)):
        place = ((keys[k] ^ (keys[k] >> 31)) * 0x5851F42D4C957F2D >> 32) & (len(table) - 1)
        while table[place] and keys[table[place] - 1] != keys[k]:
            place = (place + 1) & (len(table) - 1)
        if not table[place]:
            table[place], numbers[k] = k + 1, count
            count += 1
        numbers[k] = numbers[table[place] - 1]


@compiled
def _sign(graph: Graph, seconds: Nodes, level: Nodes, signature: NDArray[np.int64]) -> None:
    """A sum's signature has a bit for each kind of term, so that sums differing in a zero covariate stay together."""
    for node in range(len(graph.op)):
        key = deepest = 0
        for edge in range(graph.start[node], graph.start[node + 1]):
            arg, second = graph.args[edge], seconds[edge]
            deepest = max(deepest, level[arg], level[second] if second >= 0 else 0)
            if graph.op[node] == LINEAR:
                key |= 1 << ((signature[arg] + (signature[second] if second >= 0 else 0)) >> 40 & 63)
            else:
                key = key * 0x5851F42D4C957F2D + signature[arg]
        level[node] = deepest + (graph.op[node] >= LINEAR)
        key = (key ^ (key >> 31)) + graph.op[node] + 1
        signature[node] = key * 0x2545F4914F6CDD1D


@compiled
def _rank(graph: Graph, seconds: Nodes, lanes: Nodes, rank: NDArray[np.int64]) -> None:
    """The rank of a node's widest argument, and so in the end of a leaf's cell. A sum that fans out breaks the ties."""
    for node in range(len(graph.op)):
        rank[node] = int(graph.value[node]) << 32 if graph.op[node] == LEAF else 0
        widest = -1
        for edge in range(graph.start[node], graph.start[node + 1]):
            for arg in (graph.args[edge], seconds[edge]):
                if arg >= 0 and graph.op[arg] != CONSTANT and lanes[arg] > widest:
                    widest, rank[node] = lanes[arg], rank[arg]
        if graph.op[node] == LINEAR and lanes[node] != widest:
            rank[node] = rank[node] >> 32 << 32 | node

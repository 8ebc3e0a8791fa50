"""Put a graph in order, fold its constants, and merge the nodes that compute the same thing.

The first pass changes no result. The second also flattens nested sums and moves constant factors outward, which
changes rounding; it leaves alone whatever feeds a test or an index, where a last digit can matter.
"""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugs.algebra import ops
from bugs.algebra.graph import (
    CONSTANT,
    DIVIDE,
    IFELSE,
    LEAF,
    LINEAR,
    MULTIPLY,
    PEAK,
    PICK,
    SQUARE,
    Graph,
    Mask,
    Nodes,
    Values,
    offsets,
    where,
)
from bugs.algebra.ops import ARRAY, ELEMENTWISE, OPERATION
from bugs.native.jit import compiled, inline, subroutine
from bugs.native.pointers import at, call, to_bits

UNSEEN, OPEN = -1, -2
RANDOM = -1  # in place of a form: never folded, never merged


class Cycle(Exception):
    """`nodes` of the unfinished graph each need the next, and the last needs the first."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes


class Workspace(NamedTuple):
    size: Nodes  # one element: how many nodes have been written
    table: Nodes  # open hashing, -1 where free
    slot: Nodes  # where a node stands in the sum being written
    row: Nodes
    forms: NDArray[np.int8]
    kernels: NDArray[np.int64]


def simplify(graph: Graph, target: Nodes, roots: Nodes, flatten: bool) -> tuple[Graph, Nodes]:
    """`target[n]` is the node that n stands for."""
    nothing = np.zeros(graph.size, bool)
    graph, roots = _pruned(*_pass(graph, target, roots, nothing, nothing))
    if not flatten:
        return graph, roots
    loose = ~rounding_matters(graph)
    summed = np.zeros(graph.size, bool)
    summed[graph.args[np.repeat((graph.op == LINEAR) & loose, np.diff(graph.start))]] = True
    absorbed = (graph.op == LINEAR) & loose & summed & (graph.uses() == 1) & ~graph.mask(roots)
    return _pruned(*_pass(graph, np.arange(graph.size, dtype=np.int32), roots, loose, absorbed))


def rounding_matters(graph: Graph) -> Mask:
    """The nodes that feed an operation with jumps, an index or the test of an ifelse, with no leaf between."""
    tested = ops.table(lambda op: op.jumps, bool)[graph.op]
    tested[graph.arg(where((graph.op == PICK) | (graph.op == IFELSE)))] = True
    return graph.ancestors(tested, through=graph.op >= LINEAR) if tested.any() else tested


def _pass(graph: Graph, target: Nodes, roots: Nodes, loose: Mask, absorbed: Mask) -> tuple[Graph, Nodes]:
    # A product can come out as two nodes. Pages that are never written cost nothing.
    room = graph.size + np.count_nonzero(loose) + 2
    edges = len(graph.args) + room
    new = Graph(*(np.zeros(n, t) for n, t in zip([room, room, room + 1, edges, edges], ["i2", "f8", "i4", "i4", "f8"])))
    work = Workspace(
        size=np.zeros(1, np.int32),
        table=np.full(
            1 << int(graph.size * 1.3 + np.count_nonzero(loose & (graph.op > LINEAR))).bit_length(), -1, "i4"
        ),
        slot=np.zeros(room, np.int32),
        row=np.zeros(OPERATION.tail + 1 + np.diff(graph.start).max(initial=0), np.int32),
        forms=ops.table(lambda op: RANDOM if op.random else op.form, np.int8),
        kernels=ops.addresses(graph.op, skip=lambda op: op.random or op.form == ARRAY),
    )
    found = np.full(graph.size, UNSEEN, np.int32)
    path, cursor = np.zeros(graph.size + 1, np.int32), np.zeros(graph.size + 1, np.int32)
    depth = _walk(graph, target, roots, loose, absorbed, found, path, cursor, np.zeros(graph.size + 1), new, work)
    if depth:
        raise Cycle(path[np.argmax(path == path[depth]) : depth])
    size = work.size[0]
    last = new.start[size]
    return Graph(new.op[:size], new.value[:size], new.start[: size + 1], new.args[:last], new.weights[:last]), found[
        roots
    ]


def _pruned(graph: Graph, roots: Nodes) -> tuple[Graph, Nodes]:
    needed = graph.ancestors(graph.mask(roots))
    number = np.cumsum(needed, dtype=np.int32) - np.int32(1)
    arity = np.diff(graph.start)
    edges = np.repeat(needed, arity)
    kept = Graph(
        graph.op[needed], graph.value[needed], offsets(arity[needed]), number[graph.args[edges]], graph.weights[edges]
    )
    return kept, number[roots]


@compiled
def _walk(
    old: Graph,
    target: Nodes,
    roots: Nodes,
    loose: Mask,
    absorbed: Mask,
    found: Nodes,
    path: Nodes,
    cursor: Nodes,
    scales: Values,
    new: Graph,
    work: Workspace,
) -> int:
    """Depth first from each root. Returns 0, or the depth at which `path` came back to one of its own nodes."""
    for r in range(len(roots)):
        depth = 0 if found[roots[r]] == UNSEEN else -1
        path[0], cursor[0] = roots[r], 0
        while depth >= 0:
            node = path[depth]
            found[node] = OPEN
            first, done = old.start[node], cursor[depth]
            arity = 0 if old.op[node] == LEAF else old.start[node + 1] - first
            same = target[node]
            if same == node and done == 1:
                same = _decided(old, node, new.op[found[old.args[first]]], new.value[found[old.args[first]]])
            needs = same if same != node else old.args[first + done] if done < arity else -1
            if same == node and done < arity and old.weights[first + done] == 0.0:
                cursor[depth] += 1
            elif needs >= 0 and found[needs] < 0:
                depth += 1
                path[depth], cursor[depth] = needs, 0
                if found[needs] == OPEN:
                    return depth
            elif same == node and done < arity:
                cursor[depth] += 1
            else:
                if same != node:
                    found[node] = found[same]
                elif absorbed[node]:
                    found[node] = 0  # the sum that absorbs it reads its terms instead
                elif old.op[node] == LINEAR:
                    stack = at(path, depth), at(cursor, depth), at(scales, 0)
                    found[node] = _write_sum(old, node, found, absorbed, loose[node], stack, new, work)
                else:
                    found[node] = _write(old, np.int64(node), np.int64(arity), found, loose[node], new, work)
                depth -= 1
    return 0


@inline
def _decided(old: Graph, node: int, op: int, value: float) -> int:
    """The argument that a node reduces to, given its first one. The others are then never looked at."""
    first = old.start[node]
    if op == CONSTANT and old.op[node] == IFELSE:
        return old.args[first + (1 if value != 0.0 else 2)]
    if op == CONSTANT and old.op[node] == MULTIPLY and value == 0.0:
        return old.args[first]
    if op == CONSTANT and old.op[node] == PICK and 1 <= value < old.start[node + 1] - first and value == int(value):
        return old.args[first + int(value)]
    return node


@subroutine
def _intern(new: Graph, work: Workspace, op: int, value: float, arity: int) -> int:
    """The node with the arguments just written after the last node: an old one, or else a new one."""
    node = work.size[0]
    first = new.start[node]
    if work.forms[op] != RANDOM:
        key = to_bits(value) + op
        for edge in range(first, first + arity):
            key = (key ^ (key >> 29)) * 0x5851F42D4C957F2D + new.args[edge] + to_bits(new.weights[edge])
        key = (key ^ (key >> 32)) * 0x5851F42D4C957F2D
        place = (key ^ (key >> 32)) & (len(work.table) - 1)
        while work.table[place] >= 0:
            other = work.table[place]
            theirs = new.start[other]
            if new.op[other] == op and to_bits(new.value[other]) == to_bits(value):
                same = new.start[other + 1] - theirs == arity
                k = 0
                while same and k < arity:
                    same = (
                        new.args[theirs + k] == new.args[first + k]
                        and new.weights[theirs + k] == new.weights[first + k]
                    )
                    k += 1
                if same:
                    return other
            place = (place + 1) & (len(work.table) - 1)
        work.table[place] = node
    new.op[node], new.value[node], new.start[node + 1] = op, value, first + arity
    work.size[0] += 1
    return node


@subroutine
def _constant(new: Graph, work: Workspace, value: float) -> int:
    return _intern(new, work, np.int64(CONSTANT), value + 0.0 if value == value else nan, np.int64(0))


@subroutine
def _scaled(new: Graph, work: Workspace, weight: float, node: int) -> int:
    if weight == 1.0:
        return node
    if weight == 0.0:
        return _constant(new, work, 0.0)
    first = new.start[work.size[0]]
    new.args[first], new.weights[first] = node, weight
    return _intern(new, work, np.int64(LINEAR), 0.0, np.int64(1))


@inline
def _is_single_term(new: Graph, node: int) -> bool:
    return new.op[node] == LINEAR and new.start[node + 1] - new.start[node] == 1


@subroutine
def _write_sum(
    old: Graph, node: int, found: Nodes, absorbed: Mask, loose: bool, stack: tuple, new: Graph, work: Workspace
) -> int:
    path, cursor, scales = stack
    first = new.start[work.size[0]]
    last = first
    offset = old.value[node]
    depth, cursor[0], scales[0] = 0, old.start[node], 1.0
    while depth >= 0:
        edge = cursor[depth]
        if edge == old.start[path[depth] + 1]:
            depth -= 1
            continue
        cursor[depth] += 1
        weight, source = scales[depth] * old.weights[edge], old.args[edge]
        if weight == 0.0:
            continue
        if absorbed[source]:
            depth += 1
            path[depth], cursor[depth], scales[depth] = source, old.start[source], weight
            offset += weight * old.value[source]
            continue
        term = found[source]
        if new.op[term] == CONSTANT:
            offset += weight * new.value[term]
            continue
        if loose and _is_single_term(new, term):
            offset += weight * new.value[term]
            weight, term = weight * new.weights[new.start[term]], new.args[new.start[term]]
        place = work.slot[term]
        if first <= place < last and new.args[place] == term:
            new.weights[place] += weight
        else:
            work.slot[term], new.args[last], new.weights[last] = last, term, weight
            last += 1
    arity = 0
    for edge in range(first, last):
        if new.weights[edge] != 0.0:
            new.args[first + arity], new.weights[first + arity] = new.args[edge], new.weights[edge]
            arity += 1
    if arity == 0 or not abs(offset) < inf:
        return _constant(new, work, offset)
    if arity == 1 and offset == 0.0 and new.weights[first] == 1.0:
        return new.args[first]
    return _intern(new, work, np.int64(LINEAR), offset + 0.0, np.int64(arity))


@subroutine
def _write(old: Graph, node: int, count: int, found: Nodes, loose: bool, new: Graph, work: Workspace) -> int:
    op, value = np.int64(old.op[node]), old.value[node]
    if op == CONSTANT:
        return _constant(new, work, value)
    first = new.start[work.size[0]]
    arity = constants = 0
    scale = 1.0
    for edge in range(old.start[node], old.start[node] + count):
        arg = found[old.args[edge]]
        if op == PEAK and new.op[arg] == CONSTANT and not new.value[arg] > -inf:
            continue
        if loose and MULTIPLY <= op <= SQUARE and _is_single_term(new, arg) and new.value[arg] == 0.0:
            weight, arg = new.weights[new.start[arg]], new.args[new.start[arg]]
            scale *= weight * weight if op == SQUARE else 1 / weight if op == DIVIDE and arity else weight
        new.args[first + arity], new.weights[first + arity] = arg, 1.0
        constants += new.op[arg] == CONSTANT
        arity += 1
    if constants == arity and work.kernels[op]:
        return _constant(new, work, _fold(new, work, op, arity))
    a, b = np.int64(new.args[first]), np.int64(new.args[first + 1])
    if op == MULTIPLY:
        if new.op[b] == CONSTANT or (new.op[a] != CONSTANT and b < a):
            a, b = b, a
        if new.op[a] == CONSTANT and abs(new.value[a]) < inf:
            return _scaled(new, work, scale * new.value[a], b)
        new.args[first], new.args[first + 1] = a, b
        if a == b:
            op, arity = SQUARE, 1
    elif (
        op == DIVIDE and new.op[b] == CONSTANT and (new.value[b] == 1.0 or (loose and 1e-300 < abs(new.value[b]) < inf))
    ):
        return _scaled(new, work, scale / new.value[b], a)
    elif op == PEAK and arity == 1:
        return a
    elif op == IFELSE and b == new.args[first + 2]:
        return b
    return _scaled(new, work, scale, _intern(new, work, op, value, arity))


@inline
def _fold(new: Graph, work: Workspace, op: int, arity: int) -> float:
    """Run the operation's own kernel on the constants just written."""
    row, out = work.row, work.size[0]
    row[OPERATION.lanes], row[OPERATION.out], row[OPERATION.dense], row[OPERATION.tail] = 1, out, 0, arity
    cells = OPERATION.tail + (work.forms[op] != ELEMENTWISE)
    for k in range(arity):
        row[cells + k] = new.args[new.start[out] + k]
    call(work.kernels[op], at(new.value, 0), at(row, 0))
    return new.value[out]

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
    where,
)
from bugs.algebra.ops import ARRAY, ELEMENTWISE, OPERATION
from bugs.native.jit import compiled, inline, subroutine
from bugs.native.pointers import at, call, to_bits

UNSEEN, OPEN = -1, -2
NODES, FAR_ENTRIES, FAR_SIZE = range(3)
NEAR_PROBES = 4
RANDOM = -1  # in place of a form: never folded, never merged


class Cycle(Exception):
    """`nodes` of the unfinished graph each need the next, and the last needs the first."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes


class Workspace(NamedTuple):
    """Nodes are found again through two open hash tables, whose entries are (hash << 32 | node + 1), or 0 if free.

    Most nodes have few users, so a node is entered `near` its newest argument if there is room; that spares a cache
    miss. The `far` table takes the rest. It doubles as it fills, and at size n it lies in `far[n : 2 * n]`.
    """

    counts: Nodes  # NODES, FAR_ENTRIES, FAR_SIZE
    near: NDArray[np.int64]
    far: NDArray[np.int64]
    slot: Nodes  # where a node stands in the sum being written
    row: Nodes
    forms: NDArray[np.int8]
    kernels: NDArray[np.int64]


def simplified(graph: Graph, target: Nodes, roots: Nodes) -> tuple[Graph, Nodes]:
    """The first pass. `target[n]` is the node that n stands for."""
    nothing = np.zeros(graph.size, bool)
    return _pass(graph, target, roots, nothing, nothing)


def flattened(graph: Graph, roots: Nodes) -> tuple[Graph, Nodes]:
    """The second pass."""
    loose = ~rounding_matters(graph)
    summed = np.zeros(graph.size, bool)
    summed[graph.args[np.repeat((graph.op == LINEAR) & loose, np.diff(graph.start))]] = True
    absorbed = (graph.op == LINEAR) & loose & summed & (graph.uses() == 1) & ~graph.mask(roots)
    return _pass(graph, np.arange(graph.size, dtype=np.int32), roots, loose, absorbed)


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
        counts=np.array([0, 0, 64], np.int32),
        near=np.zeros(2 * room + NEAR_PROBES, np.int64),
        far=np.zeros(8 * room + 128, np.int64),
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
    size, roots = work.counts[NODES], found[roots]
    del work, found

    # Drop what the roots do not need, in place.
    written = new._replace(op=new.op[:size])
    needed, number = written.ancestors(written.mask(roots)), np.zeros(size, np.int32)
    size = _compact(new, needed, number)
    arrays: tuple[np.ndarray, ...] = new
    for array, length in zip(arrays, (size, size, size + 1, new.start[size], new.start[size])):
        array.resize(length, refcheck=False)
    return new, number[roots]


@compiled
def _compact(graph: Graph, needed: Mask, number: Nodes) -> int:
    size = edges = first = 0
    for node in range(len(needed)):
        last = graph.start[node + 1]
        if needed[node]:
            for edge in range(first, last):
                graph.args[edges], graph.weights[edges] = number[graph.args[edge]], graph.weights[edge]
                edges += 1
            graph.op[size], graph.value[size], graph.start[size + 1], number[node] = (
                graph.op[node],
                graph.value[node],
                edges,
                size,
            )
            size += 1
        first = last
    return size


@compiled
def _walk(
    given: Graph,
    target: Nodes,
    roots: Nodes,
    loose: Mask,
    absorbed: Mask,
    found: Nodes,
    path: Nodes,
    cursor: Nodes,
    scales: Values,
    result: Graph,
    arrays: Workspace,
) -> int:
    """Depth first from each root. Returns 0, or the depth at which `path` came back to one of its own nodes."""
    # An array is seven words, and these are passed on at every node; a pointer is one.
    old, new = _pointers(given), _pointers(result)
    tables = at(arrays.counts, 0), at(arrays.near, 0), at(arrays.far, 0), at(arrays.slot, 0)
    work = Workspace(*tables, at(arrays.row, 0), at(arrays.forms, 0), at(arrays.kernels, 0))
    for r in range(len(roots)):
        depth = 0 if found[roots[r]] == UNSEEN else -1
        path[0], cursor[0] = roots[r], old.start[roots[r]]
        while depth >= 0:
            node = np.int64(path[depth])
            found[node] = OPEN
            same, needs, cursor[depth] = _next_need(old, node, target[node], cursor[depth], at(found, 0), new)
            if needs >= 0:
                depth += 1
                path[depth], cursor[depth] = needs, old.start[needs]
                if found[needs] == OPEN:
                    return depth
                continue
            if same != node:
                found[node] = found[same]
            elif absorbed[node]:
                found[node] = 0  # the sum that absorbs it reads its terms instead
            elif old.op[node] == LINEAR:
                stack = at(path, depth), at(cursor, depth), at(scales, 0)
                found[node] = _write_sum(old, node, at(found, 0), absorbed, loose[node], stack, new, work)
            else:
                found[node] = _write(old, node, at(found, 0), loose[node], new, work)
            depth -= 1
    return 0


@inline
def _next_need(old: Graph, node: int, same: int, edge: int, found: Nodes, new: Graph) -> tuple[int, int, int]:
    """What the node stands for, the next node that it waits for (or -1), and the argument to go on from."""
    op, first, last = old.op[node], old.start[node], old.start[node + 1]
    if same == node and op != LEAF and first < last:
        head = found[old.args[first]]
        if op != LINEAR and head >= 0 and new.op[head] == CONSTANT:
            same = _decided(old, node, new.value[head])
        while same == node and edge < last:
            if found[old.args[edge]] < 0 and old.weights[edge] != 0.0:
                return same, old.args[edge], edge
            edge += 1
    return same, same if same != node and found[same] < 0 else -1, edge


@inline
def _pointers(graph: Graph) -> Graph:
    return Graph(at(graph.op, 0), at(graph.value, 0), at(graph.start, 0), at(graph.args, 0), at(graph.weights, 0))


@inline
def _decided(old: Graph, node: int, value: float) -> int:
    """The argument that a node reduces to, given the value of its first one. The others are then never looked at."""
    first = old.start[node]
    if old.op[node] == IFELSE:
        return old.args[first + (1 if value != 0.0 else 2)]
    if old.op[node] == MULTIPLY and value == 0.0:
        return old.args[first]
    if old.op[node] == PICK and 1 <= value < old.start[node + 1] - first and value == int(value):
        return old.args[first + int(value)]
    return node


@subroutine
def _intern(new: Graph, work: Workspace, op: int, value: float, arity: int) -> int:
    """The node with the arguments just written after the last node: an old one, or else a new one."""
    node = work.counts[NODES]
    first = new.start[node]
    new.op[node], new.value[node], new.start[node + 1] = op, value, first + arity
    key, newest = to_bits(value) + op, -1
    for edge in range(first, first + arity):
        key = (key ^ (key >> 29)) * 0x5851F42D4C957F2D + new.args[edge] + to_bits(new.weights[edge])
        newest = max(newest, new.args[edge])
    key = ((key ^ (key >> 32)) * 0x5851F42D4C957F2D) >> 32
    probe, size = -NEAR_PROBES if arity else 0, work.counts[FAR_SIZE]
    while work.forms[op] != RANDOM:
        near = at(work.near, 2 * newest + NEAR_PROBES + probe)
        entry = near if probe < 0 else at(work.far, size + ((key + probe) & (size - 1)))
        if not entry[0]:
            entry[0] = key << 32 | node + 1
            work.counts[FAR_ENTRIES] += probe >= 0
            if 2 * work.counts[FAR_ENTRIES] > size:
                _double_far(work)
            break
        other, probe = (entry[0] & 0xFFFFFFFF) - 1, probe + 1
        if entry[0] >> 32 == key and _are_equal(new, node, other):
            return other
    work.counts[NODES] += 1
    return node


@inline
def _are_equal(graph: Graph, node: int, other: int) -> bool:
    ours, theirs, k = graph.start[node], graph.start[other], 0
    arity = graph.start[node + 1] - ours
    same = graph.op[other] == graph.op[node] and to_bits(graph.value[other]) == to_bits(graph.value[node])
    same = same and graph.start[other + 1] - theirs == arity
    while same and k < arity:
        same = graph.args[theirs + k] == graph.args[ours + k] and graph.weights[theirs + k] == graph.weights[ours + k]
        k += 1
    return same


@subroutine
def _double_far(work: Workspace) -> None:
    size = 2 * np.int64(work.counts[FAR_SIZE])
    work.counts[FAR_SIZE] = size
    for old in range(size // 2, size):
        entry = work.far[old]
        if entry:
            place = entry >> 32
            while work.far[size + (place & (size - 1))]:
                place += 1
            work.far[size + (place & (size - 1))] = entry


@subroutine
def _constant(new: Graph, work: Workspace, value: float) -> int:
    return _intern(new, work, np.int64(CONSTANT), value + 0.0 if value == value else nan, np.int64(0))


@subroutine
def _scaled(new: Graph, work: Workspace, weight: float, node: int) -> int:
    if weight == 1.0:
        return node
    if weight == 0.0:
        return _constant(new, work, 0.0)
    first = new.start[work.counts[NODES]]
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
    first = new.start[work.counts[NODES]]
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
def _write(old: Graph, node: int, found: Nodes, loose: bool, new: Graph, work: Workspace) -> int:
    op, value = np.int64(old.op[node]), old.value[node]
    if op == CONSTANT:
        return _constant(new, work, value)
    first = new.start[work.counts[NODES]]
    arity = constants = 0
    scale = 1.0
    for edge in range(old.start[node], old.start[node + (op != LEAF)]):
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
            op, arity = np.int64(SQUARE), 1
    elif (
        op == DIVIDE and new.op[b] == CONSTANT and (new.value[b] == 1.0 or (loose and 1e-300 < abs(new.value[b]) < inf))
    ):
        return _scaled(new, work, scale / new.value[b], a)
    elif op == PEAK and arity == 1:
        return int(a)
    elif op == IFELSE and b == new.args[first + 2]:
        return int(b)
    return _scaled(new, work, scale, _intern(new, work, op, value, arity))


@inline
def _fold(new: Graph, work: Workspace, op: int, arity: int) -> float:
    """Run the operation's own kernel on the constants just written."""
    row, out = work.row, work.counts[NODES]
    row[OPERATION.lanes], row[OPERATION.out], row[OPERATION.dense], row[OPERATION.tail] = 1, out, 0, arity
    cells = OPERATION.tail + (work.forms[op] != ELEMENTWISE)
    for k in range(arity):
        row[cells + k] = new.args[new.start[out] + k]
    call(work.kernels[op], at(new.value, 0), at(row, 0))
    return new.value[out]

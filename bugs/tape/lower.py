"""Write the rows that compute a graph, and give each node a cell."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugs.algebra import ops
from bugs.algebra.graph import CONSTANT, ELEMENT, LEAF, LINEAR, Graph, Nodes, Values, offsets
from bugs.algebra.ops import ARRAY, ELEMENTWISE, MAX_ARITY, OPERATION
from bugs.native.jit import compiled, inline, subroutine
from bugs.native.rows import LENGTH, Code
from bugs.tape import kernels
from bugs.tape.kernels import CONTIGUOUS, GATHERED, NUMBERS, REPEATED
from bugs.tape.layout import LINE, Cells, Layout, aligned
from bugs.tape.schedule import Schedule, one_by_one, schedule

ROW_COST = 4.0  # nanoseconds, as are all costs
GATHER, SUM_COLUMNS, SUM_ROWS = -3, -2, -1  # their places at the end of the table of kernels


@dataclass(frozen=True)
class Lowered:
    """`stages[s]` computes the nodes of stage s, given the earlier stages. Node n is then in `cells[n]`."""

    stages: list[Code]
    costs: list[float]
    cells: Cells
    rows: Nodes  # where in the stages, end to end, each node's group begins; -1 for nodes that need no row


class Output(NamedTuple):
    code: Code
    numbers: Values  # constants laid out for kernels
    used: NDArray[np.int64]  # words of code, numbers, and the cell of the first number
    kernels: NDArray[np.int64]


def node_costs(graph: Graph) -> Values:
    elementwise = ops.table(lambda op: op.form == ELEMENTWISE, bool)[graph.op]
    each = ops.table(lambda op: 0.25 if op.code == LINEAR else op.cost, float)[graph.op]
    return (each * np.where(elementwise, 1, np.diff(graph.start)) + 0.15) * (graph.op >= LINEAR)


def lower(graph: Graph, layout: Layout, *later: NDArray[np.bool_], scalar: bool = False) -> Lowered:
    """Each mask in `later` moves its nodes to one more stage. With `scalar`, every node has a row of its own."""
    stage = np.zeros(graph.size, np.int8)
    for number, marked in enumerate(later):
        stage[marked] = number + 1
    forms = ops.table(lambda op: op.form, np.int8)
    strides = np.where(forms[graph.op] == ARRAY, graph.value, 1).astype(np.int32)
    groups = one_by_one(graph) if scalar else schedule(graph, stage, strides)
    lanes, leaders = np.diff(groups.start), groups.nodes[groups.start[:-1]]
    cells = _assign_cells(graph, layout, groups, strides[leaders])

    scratch = layout.reserve(MAX_ARITY * aligned(int(lanes[forms[graph.op[leaders]] == ELEMENTWISE].max(initial=0))))
    size = len(graph.args) + graph.size
    helpers = [kernel.address for kernel in (kernels.gather, kernels.sum_columns, kernels.sum_rows)]
    output = Output(
        code=np.zeros(
            3 * size + (OPERATION.tail + 2) * (len(lanes) + np.count_nonzero(lanes > 1) * MAX_ARITY), np.int32
        ),
        numbers=np.zeros(4 * size + LINE),
        used=np.array([0, 0, layout.reserve(LINE) + LINE]),
        kernels=np.append(ops.addresses(graph.op), helpers),
    )
    begins = np.zeros(len(lanes) + 1, np.int32)
    simd_cost = ops.table(lambda op: op.cost if op.simd else np.inf, float)
    _write(graph, groups, cells, strides, forms, simd_cost, scratch, output, begins)
    layout.place(output.numbers[: output.used[1]])

    code = output.code[: output.used[0]].copy()
    ends = np.searchsorted(stage[leaders], np.arange(len(later) + 2))
    costs = np.bincount(stage, node_costs(graph), len(later) + 1) + ROW_COST * np.diff(ends)
    rows = np.full(graph.size, -1, np.int32)
    rows[groups.nodes] = np.repeat(begins[:-1], lanes)
    return Lowered(np.split(code, begins[ends[1:-1]]), costs.tolist(), cells, rows)


def _assign_cells(graph: Graph, layout: Layout, groups: Schedule, strides: Nodes) -> Cells:
    cells = np.zeros(graph.size, np.int32)
    leaves, constants, elements = (graph.having(code) for code in (LEAF, CONSTANT, ELEMENT))
    cells[leaves] = graph.cells(leaves)
    cells[constants] = layout.place(graph.value[constants]) + np.arange(len(constants))
    lanes = np.diff(groups.start)
    wide = lanes > 2  # these get whole vectors, and come first so that they stay aligned
    room = np.where(wide, -(-lanes * strides // LINE) * LINE, lanes * strides)
    first = np.where(wide, offsets(room * wide)[:-1], offsets(room * ~wide)[:-1] + room[wide].sum())
    lane = np.arange(len(groups.nodes)) - np.repeat(groups.start[:-1], lanes)
    cells[groups.nodes] = layout.reserve(room.sum()) + np.repeat(first, lanes) + lane * np.repeat(strides, lanes)
    cells[elements] = cells[graph.arg(elements)] + graph.cells(elements)
    return cells


@compiled
def _write(
    graph: Graph,
    groups: Schedule,
    cells: Cells,
    strides: Nodes,
    forms: NDArray[np.int8],
    simd_cost: Values,
    scratch: int,
    output: Output,
    begins: Nodes,
) -> None:
    for group in range(len(begins) - 1):
        nodes = groups.nodes[groups.start[group] : groups.start[group + 1]]
        op = np.int64(graph.op[nodes[0]])
        if op == LINEAR:
            _write_sums(graph, nodes, cells, output)
        elif forms[op] != ELEMENTWISE or not _write_dense(graph, nodes, cells, simd_cost[op], scratch, output):
            row = _open(output, op, len(nodes), np.int64(cells[nodes[0]]), np.int64(strides[nodes[0]]), np.int64(0))
            for node in nodes:
                if forms[op] != ELEMENTWISE:
                    _word(output, graph.start[node + 1] - graph.start[node])
                for edge in range(graph.start[node], graph.start[node + 1]):
                    _word(output, cells[graph.args[edge]])
            _close(output, row)
        begins[group + 1] = output.used[0]


@subroutine
def _open(output: Output, kernel: int, lanes: int, out: int, stride: int, dense: int) -> int:
    row, code = output.used[0], output.code
    code[row], code[row + 1] = output.kernels[kernel] & 0xFFFFFFFF, output.kernels[kernel] >> 32
    code[row + OPERATION.lanes], code[row + OPERATION.out] = lanes, out
    code[row + OPERATION.stride], code[row + OPERATION.dense] = stride, dense
    output.used[0] += OPERATION.tail
    return row


@inline
def _close(output: Output, row: int) -> None:
    output.code[row + LENGTH] = output.used[0] - row


@inline
def _word(output: Output, word: int) -> None:
    output.code[output.used[0]] = word
    output.used[0] += 1


@inline
def _number(output: Output, number: float) -> None:
    output.numbers[output.used[1]] = number
    output.used[1] += 1


@inline
def _next_vector(output: Output) -> int:
    """Move on to the next aligned number, and give its cell."""
    output.used[1] = (output.used[1] + LINE - 1) // LINE * LINE
    return output.used[1] + output.used[2]


@subroutine
def _column_form(graph: Graph, nodes: Nodes, cells: Cells, column: int) -> int:
    first = cells[graph.args[graph.start[nodes[0]] + column]]
    contiguous = repeated = numbers = True
    for lane in range(len(nodes)):
        arg = graph.args[graph.start[nodes[lane]] + column]
        contiguous &= cells[arg] == first + lane
        repeated &= cells[arg] == first
        numbers &= graph.op[arg] == CONSTANT
    return CONTIGUOUS if contiguous else NUMBERS if numbers else REPEATED if repeated else GATHERED


@subroutine
def _write_dense(graph: Graph, nodes: Nodes, cells: Cells, simd_cost: float, scratch: int, output: Output) -> bool:
    """Lay the operands out contiguously and run the vector loop, if that pays."""
    lanes, arity = len(nodes), np.int64(graph.start[nodes[0] + 1] - graph.start[nodes[0]])
    if lanes <= 2 or simd_cost == np.inf:
        return False
    padded = (lanes + LINE - 1) // LINE * LINE
    gathers = 0.0
    for column in range(arity):
        form = _column_form(graph, nodes, cells, column)
        gathers += ROW_COST + 0.3 * lanes if form == GATHERED else ROW_COST if form == REPEATED else 0.0
    if gathers + simd_cost * padded > 3.5 * simd_cost * lanes + 1:
        return False
    operands = len(output.code) - MAX_ARITY  # spare words, until the gathers are written
    for column in range(arity):
        form, first = _column_form(graph, nodes, cells, column), cells[graph.args[graph.start[nodes[0]] + column]]
        if form == NUMBERS:
            first = _next_vector(output)
            for node in nodes:
                _number(output, graph.value[graph.args[graph.start[node] + column]])
        elif form != CONTIGUOUS:
            first = scratch + column * padded
            count = padded if form == REPEATED else lanes
            row = _open(output, np.int64(GATHER), count, first, np.int64(1), np.int64(form == REPEATED))
            for lane in range(1 if form == REPEATED else lanes):
                _word(output, cells[graph.args[graph.start[nodes[lane]] + column]])
            _close(output, row)
        output.code[operands + column] = first
    row = _open(output, np.int64(graph.op[nodes[0]]), padded, np.int64(cells[nodes[0]]), np.int64(1), np.int64(1))
    for column in range(arity):
        _word(output, output.code[operands + column])
    _close(output, row)
    return True


@subroutine
def _write_sums(graph: Graph, nodes: Nodes, cells: Cells, output: Output) -> None:
    lanes, out = len(nodes), np.int64(cells[nodes[0]])
    arity = np.int64(graph.start[nodes[0] + 1] - graph.start[nodes[0]])
    by_column = lanes >= LINE and 2 * arity <= lanes
    for node in nodes:
        by_column &= graph.start[node + 1] - graph.start[node] == arity
    if by_column:
        row = _open(output, np.int64(SUM_COLUMNS), lanes, out, _next_vector(output), arity)
        for node in nodes:
            _number(output, graph.value[node])
        for column in range(arity):
            form = _column_form(graph, nodes, cells, column)
            _word(output, form)
            _next_vector(output)
            for lane in range(lanes):
                _number(output, graph.weights[graph.start[nodes[lane]] + column])
                if lane == 0 or form == GATHERED:
                    _word(output, cells[graph.args[graph.start[nodes[lane]] + column]])
        _next_vector(output)
    else:
        row = _open(output, np.int64(SUM_ROWS), lanes, out, output.used[1] + output.used[2], np.int64(0))
        for node in nodes:
            _write_sum(graph, node, cells, output)
    _close(output, row)


@inline
def _write_sum(graph: Graph, node: int, cells: Cells, output: Output) -> None:
    first, count = graph.start[node], graph.start[node + 1] - graph.start[node]
    lowest = highest = cells[graph.args[first]]
    for edge in range(first, first + count):
        lowest, highest = min(lowest, cells[graph.args[edge]]), max(highest, cells[graph.args[edge]])
    run = count >= 2 * LINE and highest - lowest + 1 == count
    _number(output, graph.value[node])
    _word(output, -count if run else count)
    for edge in range(first, first + count):
        place = cells[graph.args[edge]] - lowest if run else edge - first
        output.numbers[output.used[1] + place] = graph.weights[edge]
        if not run:
            _word(output, cells[graph.args[edge]])
    if run:
        _word(output, lowest)
    output.used[1] += count

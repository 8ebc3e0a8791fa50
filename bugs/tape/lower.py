"""Write the rows that compute a graph, and give each node a cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs.algebra import ops
from bugs.algebra.builder import flat
from bugs.algebra.graph import CONSTANT, ELEMENT, LEAF, LINEAR, Graph, Mask, Nodes, Values, offsets, where
from bugs.algebra.ops import ARRAY, ELEMENTWISE, MAX_ARITY, OPERATION
from bugs.native.jit import compiled, inline, subroutine
from bugs.native.rows import Code
from bugs.tape import kernels
from bugs.tape.layout import LINE, Cells, Layout, aligned
from bugs.tape.output import (
    NUMBERS,
    WORDS,
    Output,
    align_numbers,
    close_row,
    next_cell,
    open_row,
    put_number,
    put_word,
)
from bugs.tape.polynomials import Terms, fused, polynomials, terms_of, write_entries
from bugs.tape.schedule import Schedule, one_by_one, schedule

ROW_COST = 4.0  # nanoseconds, as are all costs
WORD_COST, WAITING = 0.28, 5.0  # fitted to timed gradients: a word of a row, and a group's latency over a lane's cost
GATHER = -1  # its place at the end of the table of kernels
CONTIGUOUS, REPEATED, GATHERED, CONSTANTS = range(4)  # how a column of operands lies in memory


@dataclass(frozen=True)
class Lowered:
    """`stages[s]` computes the nodes of stage s, given the earlier stages. Root n is then in `cells[n]`."""

    stages: list[Code]
    costs: list[float]
    cells: Cells
    rows: Nodes  # if scalar: where each node's row begins, or -1


def lower(graph: Graph, roots: Sequence[Nodes], layout: Layout, *later: Mask, scalar: bool = False) -> Lowered:
    """Each mask in `later` moves its nodes to one more stage. With `scalar`, every node has a row of its own."""
    stage = np.zeros(graph.size, np.int8)
    for number, marked in enumerate(later):
        stage[marked] = number + 1
    graph, seconds = fused(graph, ~graph.mask(flat(roots)), stage)
    forms = ops.table(lambda op: op.form, np.int8)
    strides = np.where(forms[graph.op] == ARRAY, graph.value, 1).astype(np.int32)
    groups = one_by_one(graph) if scalar else schedule(graph, seconds, stage, strides)
    lanes, leaders = np.diff(groups.start), groups.nodes[groups.start[:-1]]
    cells = _assign_cells(graph, layout, groups, strides[leaders])
    terms = terms_of(graph, seconds, cells, layout.place(1.0))

    scratch = layout.reserve(MAX_ARITY * aligned(int(lanes[forms[graph.op[leaders]] == ELEMENTWISE].max(initial=0))))
    size = len(graph.args) + len(groups.nodes)
    output = Output(
        code=np.zeros(
            7 * size + (OPERATION.tail + 2) * (len(lanes) + np.count_nonzero(lanes > 1) * MAX_ARITY + 1), "i4"
        ),
        numbers=np.zeros(8 * size + LINE),
        used=np.array([0, 0, layout.reserve(LINE) + LINE]),
        kernels=np.append(ops.addresses(graph.op), kernels.gather.address),
    )
    output.kernels[LINEAR] = polynomials.address
    summing = graph.op[leaders] == LINEAR  # neighbouring groups of sums share a row
    joined = np.concatenate(
        [[False], summing[1:] & summing[:-1] & (np.diff(stage[leaders]) == 0) & (not scalar), [False]]
    )
    begins = np.zeros(len(lanes) + 1, np.int32)
    simd_cost = ops.table(lambda op: op.cost if op.simd else np.inf, float)
    _write(graph, terms, groups, joined, cells, strides, forms, simd_cost, scratch, output, begins)
    layout.place(output.numbers[: output.used[NUMBERS]])

    code = output.code[: output.used[WORDS]].copy()
    ends = np.searchsorted(stage[leaders], np.arange(len(later) + 2))
    waits = ops.table(lambda op: 2 + WAITING * op.cost * op.simd, float)[graph.op[leaders]]
    costs = np.bincount(stage, _node_costs(graph), len(later) + 1) + WORD_COST * np.diff(begins[ends])
    costs += np.bincount(stage[leaders], waits, len(later) + 1)
    rows = np.full(graph.size * scalar, -1, np.int32)
    if scalar:
        rows[groups.nodes] = begins[:-1]
    return Lowered(np.split(code, begins[ends[1:-1]]), costs.tolist(), cells, rows)


def _node_costs(graph: Graph) -> Values:
    elementwise = ops.table(lambda op: op.form == ELEMENTWISE, bool)[graph.op]
    each = ops.table(lambda op: 0.04 if op.code == LINEAR else 0.7 * op.cost, float)[graph.op]
    costs = (each * np.where(elementwise, 1, np.diff(graph.start))) * (graph.op >= LINEAR)
    cubic = ops.table(lambda op: op.cubic_cost, float)
    factoring = where((cubic > 0)[graph.op])
    costs[factoring] += cubic[graph.op[factoring]] * graph.arity(factoring) ** 1.5
    return costs


def _assign_cells(graph: Graph, layout: Layout, groups: Schedule, strides: Nodes) -> Cells:
    cells = np.zeros(graph.size, np.int32)
    leaves, constants, elements = (graph.having(code) for code in (LEAF, CONSTANT, ELEMENT))
    cells[leaves] = graph.cells(leaves)
    cells[constants] = layout.place(graph.value[constants]) + np.arange(len(constants))
    lanes = np.diff(groups.start)
    wide = lanes > 2  # these get whole vectors, and come last so that they sort last among a sum's terms
    room = np.where(wide, -(-lanes * strides // LINE) * LINE, lanes * strides)
    narrow = aligned(room[~wide].sum())
    first = np.where(wide, offsets(room * wide)[:-1] + narrow, offsets(room * ~wide)[:-1])
    lane = np.arange(len(groups.nodes), dtype=np.int32) - np.repeat(groups.start[:-1], lanes)
    first += layout.reserve(narrow + room[wide].sum())
    cells[groups.nodes] = np.repeat(first, lanes) + lane * np.repeat(strides, lanes)
    cells[elements] = cells[graph.arg(elements)] + graph.cells(elements)
    return cells


@compiled
def _write(
    graph: Graph,
    terms: Terms,
    groups: Schedule,
    joined: Mask,
    cells: Cells,
    strides: Nodes,
    forms: NDArray[np.int8],
    simd_cost: Values,
    scratch: int,
    output: Output,
    begins: Nodes,
) -> None:
    row = 0
    for group in range(len(begins) - 1):
        nodes = groups.nodes[groups.start[group] : groups.start[group + 1]]
        op = np.int64(graph.op[nodes[0]])
        if op == LINEAR:
            if not joined[group]:
                row = open_row(output, op)
                put_word(output, next_cell(output))
            write_entries(terms, nodes, cells, output)
            if not joined[group + 1]:
                put_word(output, 0)
                close_row(output, row)
        elif forms[op] != ELEMENTWISE or not _write_dense(graph, nodes, cells, simd_cost[op], scratch, output):
            row = _open_operation(output, op, len(nodes), cells[nodes[0]], strides[nodes[0]], 0)
            for node in nodes:
                if forms[op] != ELEMENTWISE:
                    put_word(output, graph.start[node + 1] - graph.start[node])
                for edge in range(graph.start[node], graph.start[node + 1]):
                    put_word(output, cells[graph.args[edge]])
            close_row(output, row)
        begins[group + 1] = output.used[WORDS]


@inline
def _open_operation(output: Output, kernel: int, lanes: int, out: int, stride: int, dense: int) -> int:
    row, code = open_row(output, kernel), output.code
    code[row + OPERATION.lanes], code[row + OPERATION.out] = lanes, out
    code[row + OPERATION.stride], code[row + OPERATION.dense] = stride, dense
    output.used[WORDS] = row + OPERATION.tail
    return row


@subroutine
def _column_form(graph: Graph, nodes: Nodes, cells: Cells, column: int) -> int:
    first = cells[graph.args[graph.start[nodes[0]] + column]]
    contiguous = repeated = constants = True
    for lane in range(len(nodes)):
        arg = graph.args[graph.start[nodes[lane]] + column]
        contiguous &= cells[arg] == first + lane
        repeated &= cells[arg] == first
        constants &= graph.op[arg] == CONSTANT
    return CONTIGUOUS if contiguous else CONSTANTS if constants else REPEATED if repeated else GATHERED


@subroutine
def _write_dense(graph: Graph, nodes: Nodes, cells: Cells, simd_cost: float, scratch: int, output: Output) -> bool:
    """Lay the operands out contiguously and run the vector loop, if that pays."""
    lanes, arity = len(nodes), np.int64(graph.start[nodes[0] + 1] - graph.start[nodes[0]])
    if lanes <= 2 or simd_cost == np.inf:
        return False
    padded = (lanes + LINE - 1) & -LINE
    gathers = 0.0
    for column in range(arity):
        form = _column_form(graph, nodes, cells, column)
        gathers += ROW_COST + 0.3 * lanes if form == GATHERED else ROW_COST if form == REPEATED else 0.0
    if gathers + simd_cost * padded > 3.5 * simd_cost * lanes + 1:
        return False
    operands = len(output.code) - MAX_ARITY  # spare words, until the gathers are written
    for column in range(arity):
        form, first = _column_form(graph, nodes, cells, column), cells[graph.args[graph.start[nodes[0]] + column]]
        if form == CONSTANTS:
            align_numbers(output)
            first = next_cell(output)
            for node in nodes:
                put_number(output, graph.value[graph.args[graph.start[node] + column]])
        elif form != CONTIGUOUS:
            first = scratch + column * padded
            row = _open_operation(output, GATHER, padded, first, 1, form == REPEATED)
            for lane in range(1 if form == REPEATED else padded):
                put_word(output, cells[graph.args[graph.start[nodes[min(lane, lanes - 1)]] + column]])
            close_row(output, row)
        output.code[operands + column] = first
    row = _open_operation(output, graph.op[nodes[0]], padded, cells[nodes[0]], 1, 1)
    for column in range(arity):
        put_word(output, output.code[operands + column])
    close_row(output, row)
    return True

"""The kernels that move and add numbers, and those that run other tapes."""

import numpy as np
from numpy.typing import ArrayLike

from bugs.algebra.ops import OPERATION
from bugs.native import rows
from bugs.native.jit import Kernel, inline, summing
from bugs.native.pointers import Floats, Ints, at, call, floats_at, from_bits, load_address
from bugs.native.rows import WORK, Code, field, fields, run

# How a column of operands lies in memory. A GATHERED column lists its cells; the others give the first.
CONTIGUOUS, REPEATED, GATHERED, NUMBERS = range(4)


@Kernel
def gather(memory: Floats, row: Ints) -> None:
    """Lay out a column contiguously. A dense row repeats one cell."""
    out, cells = at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    if row[OPERATION.dense]:
        value = memory[cells[0]]
        for k in range(row[OPERATION.lanes]):
            out[k] = value
    else:
        for k in range(row[OPERATION.lanes]):
            out[k] = memory[cells[k]]


@Kernel
def sum_columns(memory: Floats, row: Ints) -> None:
    """Short sums over many lanes. `stride` is the first cell of the offsets, which each column's weights follow."""
    lanes, out, cells = row[OPERATION.lanes], at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    weights = sofar = at(memory, row[OPERATION.stride])
    padded = (lanes + 7) & ~7
    for column in range(row[OPERATION.dense]):
        form, cells, weights = cells[0], at(cells, 1), at(weights, padded)
        if column == 0:
            _add_column(memory, out, sofar, weights, form, cells, lanes)
        else:
            _add_column(memory, out, out, weights, form, cells, lanes)
        cells = at(cells, lanes if form == GATHERED else 1)


@inline
def _add_column(
    memory: Floats, out: Floats, sofar: Floats, weights: Floats, form: int, cells: Ints, lanes: int
) -> None:
    source = at(memory, cells[0])
    if form == CONTIGUOUS:
        for k in range((lanes + 7) & ~7):
            out[k] = sofar[k] + weights[k] * source[k]
    elif form == REPEATED:
        value = source[0]
        for k in range((lanes + 7) & ~7):
            out[k] = sofar[k] + weights[k] * value
    else:
        for k in range(lanes):
            out[k] = sofar[k] + weights[k] * memory[cells[k]]


@Kernel
def sum_rows(memory: Floats, row: Ints) -> None:
    """Sums one lane at a time. From cell `stride` on lie each lane's offset and weights.

    The tail has each lane's count and cells, or, for a contiguous run, minus its count and its first cell.
    """
    out, cells, weights = at(memory, row[OPERATION.out]), at(row, OPERATION.tail), at(memory, row[OPERATION.stride])
    for lane in range(row[OPERATION.lanes]):
        count, result = cells[0], weights[0]
        cells, weights = at(cells, 1), at(weights, 1)
        if count < 0:
            result += dot(weights, at(memory, cells[0]), -count)
            cells, weights = at(cells, 1), at(weights, -count)
        else:
            second = third = fourth = 0.0
            while count >= 4:
                result += weights[0] * memory[cells[0]]
                second += weights[1] * memory[cells[1]]
                third += weights[2] * memory[cells[2]]
                fourth += weights[3] * memory[cells[3]]
                count, cells, weights = count - 4, at(cells, 4), at(weights, 4)
            if count > 0:
                result += weights[0] * memory[cells[0]]
                if count > 1:
                    second += weights[1] * memory[cells[1]]
                    if count > 2:
                        third += weights[2] * memory[cells[2]]
            result = (result + second) + (third + fourth)
            cells, weights = at(cells, count), at(weights, count)
        out[lane] = result


@summing
def dot(a: Floats, b: Floats, count: int) -> float:
    result = 0.0
    for k in range(count):
        result += a[k] * b[k]
    return result


COPY = fields("count", "sources", "targets")


@Kernel
def _copy(memory: Floats, row: Ints) -> None:
    sources, targets = field(row, COPY.sources), field(row, COPY.targets)
    for k in range(row[COPY.count]):
        memory[targets[k]] = memory[sources[k]]


def copy(sources: ArrayLike, targets: ArrayLike) -> Code:
    return rows.row(_copy, COPY, count=np.size(sources), sources=np.ravel(sources), targets=np.ravel(targets))


REPEAT = fields("times", "cost", "body")


@Kernel
def _repeat(memory: Floats, row: Ints) -> None:
    times = int(memory[row[REPEAT.times]])
    for _ in range(times):
        run(memory, field(row, REPEAT.body))
    memory[WORK] += times * float(row[REPEAT.cost])


def repeat(times: int, body: Code, cost: float = 0) -> Code:
    """Run `body` as often as cell `times` says, counting `cost` as work each time."""
    return rows.row(_repeat, REPEAT, times=times, cost=min(cost, 2e9), body=rows.tape(body))


EVERY = fields("clock", "body")


@Kernel
def _every(memory: Floats, row: Ints) -> None:
    clock = at(memory, row[EVERY.clock])
    if clock[0] <= 0.0:
        clock[0] = clock[1]
        run(memory, field(row, EVERY.body))
    clock[0] -= 1.0


def every(clock: int, body: Code) -> Code:
    """Run `body` when cell `clock` has counted down to 0, and start again from the period in the next cell."""
    return rows.row(_every, EVERY, clock=clock, body=rows.tape(body))


# Rows that stand elsewhere on the tape. The tail has the distance to each.
SCATTERED = fields("count")


@Kernel
def scattered(memory: Floats, row: Ints) -> None:
    for k in range(row[SCATTERED.count]):
        other = at(row, row[SCATTERED.tail + k])
        call(load_address(other), memory, other)


RECORD = fields("cursor", "count", "cells")


@Kernel
def _record(memory: Floats, row: Ints) -> None:
    address, cells = load_address(at(memory, row[RECORD.cursor])), field(row, RECORD.cells)
    out = floats_at(address)
    for k in range(row[RECORD.count]):
        out[k] = memory[cells[k]]
    memory[row[RECORD.cursor]] = from_bits(address + 8 * row[RECORD.count])


def record(recorder: int, cells: ArrayLike) -> Code:
    """Append cells to an array outside the memory, now and then. `aim` sets up the three cells of the `recorder`."""
    return every(recorder, rows.row(_record, RECORD, cursor=recorder + 2, count=np.size(cells), cells=np.ravel(cells)))


def aim(memory: np.ndarray, recorder: int, buffer: np.ndarray, wait: int, period: int) -> None:
    """Skip `wait` iterations, then record every `period`-th. The buffer must have room for all that come."""
    memory[recorder : recorder + 2] = wait, period
    memory.view(np.int64)[recorder + 2] = buffer.ctypes.data

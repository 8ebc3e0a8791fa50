"""The kernels that move numbers, and those that run other tapes."""

import numpy as np
from numpy.typing import ArrayLike

from bugs.algebra.ops import OPERATION
from bugs.native import rows, vectors
from bugs.native.jit import Kernel, inline
from bugs.native.pointers import Floats, Ints, at, call, floats_at, from_bits, load_address
from bugs.native.rows import WORK, Code, field, fields, run
from bugs.native.vectors import WIDTH


@Kernel
def gather(memory: Floats, row: Ints) -> None:
    """Lay out a column of whole vectors contiguously. A dense row repeats one cell."""
    out, cells = at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    for k in range(0, row[OPERATION.lanes], WIDTH):
        repeated = row[OPERATION.dense]
        vectors.store(at(out, k), vectors.splat(memory[cells[0]]) if repeated else vectors.gather(memory, at(cells, k)))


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


EVERY = fields("clock", "cost", "body")


@inline
def _is_due(clock: Floats) -> bool:
    due = clock[0] <= 0.0
    clock[0] = (clock[1] if due else clock[0]) - 1.0
    return due


@Kernel
def _every(memory: Floats, row: Ints) -> None:
    if _is_due(at(memory, row[EVERY.clock])):
        run(memory, field(row, EVERY.body))
        memory[WORK] += row[EVERY.cost]


def every(clock: int, body: Code, cost: float = 0) -> Code:
    """Run `body` when cell `clock` has counted down to 0, and start again from the period in the next cell."""
    return rows.row(_every, EVERY, clock=clock, cost=min(cost, 2e9), body=rows.tape(body))


# Rows that stand elsewhere on the tape. The tail has the distance to each.
SCATTERED = fields("count")


@Kernel
def scattered(memory: Floats, row: Ints) -> None:
    for k in range(row[SCATTERED.count]):
        other = at(row, row[SCATTERED.tail + k])
        call(load_address(other), memory, other)


RECORD = fields("recorder", "count", "cells")


@Kernel
def _record(memory: Floats, row: Ints) -> None:
    recorder = at(memory, row[RECORD.recorder])
    if _is_due(recorder):
        address, cells = load_address(at(recorder, 2)), field(row, RECORD.cells)
        out = floats_at(address)
        for k in range(row[RECORD.count]):
            out[k] = memory[cells[k]]
        recorder[2] = from_bits(address + 8 * row[RECORD.count])


def record(recorder: int, cells: ArrayLike) -> Code:
    """Append cells to an array outside the memory, now and then. `aim` sets up the three cells of the `recorder`."""
    return rows.row(_record, RECORD, recorder=recorder, count=np.size(cells), cells=np.ravel(cells))


def aim(memory: np.ndarray, recorder: int, buffer: np.ndarray, wait: int, period: int) -> None:
    """Skip `wait` iterations, then record every `period`-th. The buffer must have room for all that come."""
    memory[recorder : recorder + 2] = wait, period
    memory.view(np.int64)[recorder + 2] = buffer.ctypes.data

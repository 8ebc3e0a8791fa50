"""Slice sampling (Neal 2003) of scalars, many conditionally independent ones in lockstep. Exact for any density.

The interval has a tuned width and a random place, and only shrinks. Now and then it is made far wider, which
crosses heavy tails and arrives from distant starts. A bounded node is sliced on a log or logit scale, and a count
as the floor of a real number. A site of two cells moves mass between two parts of a simplex.
"""

import math
from math import inf

import numpy as np

from bugs.algebra.graph import Mask, Nodes
from bugs.algebra.rewrite import factor
from bugs.native import random, rows
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, Code, field, fields, run
from bugs.samplers.sites import Conditional
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells
from bugs.tape.lower import lower

# `rounds` times, `lanes` sites move together. A round's tape, at `bodies[entries[round]]`, computes their `results`.
SLICE = fields("rounds lanes cost learning_rate failures widths shapes scratch cells partners results entries bodies")
PLAIN, ABOVE, BELOW, BETWEEN, COUNT, FEW_COUNTS = range(6)
SCALE, LOWER, UPPER, SHAPE_SIZE = range(4)
START, ORIGIN, LEFT, RIGHT, LEVEL, TRIED, JACOBIAN, TOP, PENDING, LANE_SIZE = range(10)

MAX_SHRINKS = 150
FEW = 40  # a count with no more values than this is sliced over all of them


def applies(conditional: Conditional, setting: Setting) -> Mask:
    return np.ones(len(conditional.sites), bool)


def update(conditional: Conditional, setting: Setting) -> Update:
    graph, (log_density,) = factor(conditional.graph, [conditional.log_density])
    lowered = lower(graph, [log_density], setting.layout, graph.descendants(graph.reading(conditional.sites)))
    body, results = rows.tape(lowered.stages[1]), lowered.cells[log_density]
    sliced = slice_row(conditional.sites, results, np.zeros(1, np.int32), body, lowered.costs[1], setting)
    reason = "no exact draw applies; conditionally independent nodes move together"
    return Update(
        "slice", reason, conditional.sites.ravel(), rows.joined([lowered.stages[0], sliced]), lowered.costs[0]
    )


def slice_row(sites: Cells, results: Cells, entries: Nodes, bodies: Code, cost: float, setting: Setting) -> Code:
    cells, layout, lanes = sites[:, 0], setting.layout, len(sites) // len(entries)
    ranges = setting.supports.ranges
    low, high, whole = ranges.lower[cells], ranges.upper[cells], ranges.whole[cells]
    scale = np.isfinite(low) * ABOVE + np.isfinite(high) * BELOW
    scale[(low < 0) & (high > 0) & (scale == BETWEEN)] = PLAIN
    scale[whole] = np.where(high - low < FEW, FEW_COUNTS, COUNT)[whole]
    return rows.row(
        _slice,
        SLICE,
        rounds=len(entries),
        lanes=lanes,
        cost=min(cost + 12 * lanes, 2e9),
        learning_rate=setting.learning_rate,
        failures=setting.failures,
        widths=layout.keep(np.where(whole, 6.0, 2.0))[0],
        shapes=layout.place(np.column_stack([scale, low, high])),
        scratch=layout.reserve(LANE_SIZE * lanes),
        cells=cells,
        partners=sites[:, 1] if sites.shape[1] == 2 else np.zeros(len(sites)),
        results=results,
        entries=entries,
        bodies=bodies,
    )


@Kernel
def _slice(memory: Floats, row: Ints) -> None:
    lanes, rate = row[SLICE.lanes], memory[row[SLICE.learning_rate]]
    cells, partners, results = field(row, SLICE.cells), field(row, SLICE.partners), field(row, SLICE.results)
    widths, shapes, scratch = (
        at(memory, row[SLICE.widths]),
        at(memory, row[SLICE.shapes]),
        at(memory, row[SLICE.scratch]),
    )
    for turn in range(row[SLICE.rounds]):
        body, first = at(field(row, SLICE.bodies), field(row, SLICE.entries)[turn]), turn * lanes
        stretch = math.exp(3.0 * random.exponential(memory)) if random.uniform(memory) < 0.1 else 1.0
        run(memory, body)
        for k in range(first, first + lanes):
            lane, shape = at(scratch, (k - first) * LANE_SIZE), at(shapes, k * SHAPE_SIZE)
            _begin(memory, lane, shape, cells[k], partners[k], widths[k] * min(stretch, 1e9))
            lane[LEVEL] = memory[results[k]] + lane[JACOBIAN] - random.exponential(memory)
        pending, shrinks = lanes, 0
        while pending and shrinks <= MAX_SHRINKS:
            shrinks += 1
            for k in range(first, first + lanes):
                lane = at(scratch, (k - first) * LANE_SIZE)
                if lane[PENDING] and shrinks <= MAX_SHRINKS:
                    _propose(memory, lane, at(shapes, k * SHAPE_SIZE), cells[k], partners[k])
                elif lane[PENDING]:
                    memory[cells[k]] = lane[START]
                    if partners[k]:
                        memory[partners[k]] = max(lane[TOP] - lane[START], 1e-300)
                    memory[row[SLICE.failures]] += 1.0
                    memory[row[SLICE.failures] + 1] = cells[k]
            run(memory, body)
            for k in range(first, first + lanes):
                lane = at(scratch, (k - first) * LANE_SIZE)
                if not lane[PENDING]:
                    continue
                if -inf < memory[results[k]] < inf and not memory[results[k]] + lane[JACOBIAN] < lane[LEVEL]:
                    lane[PENDING], pending = 0.0, pending - 1
                    widths[k] += rate * (min(8.0 * abs(lane[TRIED] - lane[ORIGIN]), 20.0 * widths[k]) - widths[k])
                else:
                    lane[LEFT if lane[TRIED] < lane[ORIGIN] else RIGHT] = lane[TRIED]
        memory[WORK] += (shrinks + 1.0) * row[SLICE.cost]


@inline
def _begin(memory: Floats, lane: Floats, shape: Floats, cell: int, partner: int, width: float) -> None:
    """Find the present point on the sliced scale, and place an interval around it."""
    x, scale = memory[cell], shape[SCALE]
    lane[START], lane[TOP], lane[PENDING] = x, x + memory[partner] if partner else shape[UPPER], 1.0
    origin, jacobian, least, most = x, 0.0, -700.0, 700.0
    if scale == PLAIN or scale >= COUNT:
        least, most = shape[LOWER], shape[UPPER] + (scale >= COUNT)
        if scale >= COUNT:
            origin, width = x + random.uniform(memory), max(width, 3.0)
    else:
        above = math.log(max(x - shape[LOWER], 1e-300)) if scale != BELOW else 0.0
        below = math.log(max(memory[partner] if partner else lane[TOP] - x, 1e-300)) if scale != ABOVE else 0.0
        origin, jacobian = below if scale == BELOW else above - below, above + below
    left = origin - width * random.uniform(memory)
    lane[LEFT] = least if scale == FEW_COUNTS else max(left, min(least, origin))
    lane[RIGHT] = most if scale == FEW_COUNTS else min(left + width, max(most, origin))
    lane[ORIGIN], lane[JACOBIAN] = origin, jacobian


@subroutine
def _propose(memory: Floats, lane: Floats, shape: Floats, cell: int, partner: int) -> None:
    t, scale = lane[LEFT] + (lane[RIGHT] - lane[LEFT]) * random.uniform(memory), shape[SCALE]
    x, jacobian = t, 0.0
    if scale >= COUNT:
        x = np.floor(t)
    elif scale == ABOVE:
        x, jacobian = shape[LOWER] + math.exp(t), t
    elif scale == BELOW:
        x, jacobian = shape[UPPER] - math.exp(t), t
    elif scale == BETWEEN:
        span, odds = lane[TOP] - shape[LOWER], math.exp(-abs(t))
        near, far = span * odds / (1.0 + odds), span / (1.0 + odds)
        x, jacobian = shape[LOWER] + near if t < 0.0 else lane[TOP] - near, 2.0 * math.log(far) - abs(t)
        if partner:
            memory[partner] = max(far if t < 0.0 else near, 1e-300)
    memory[cell], lane[TRIED], lane[JACOBIAN] = min(max(x, shape[LOWER]), shape[UPPER]), t, jacobian

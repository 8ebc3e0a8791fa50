"""Hamiltonian Monte Carlo (Neal 2011) on all smooth continuous nodes at once.

The final Metropolis test makes it exact for any density, however poor the gradient. Adaptation whitens the
posterior, so a path has a tuned mean length (a quarter period of the widest direction) and needs no U-turn search.
A path that loses track of its energy is repeated with finer steps, which gets it through narrow regions. That
stays reversible if the coarser paths fail from the far end too, as in delayed rejection (Modi et al. 2024).

A path that would cost more than an iteration should is taken in legs, one an iteration. Each leg has its own test,
and the velocity carries over, reversed if the leg was rejected (Horowitz 1991).
"""

import math
from dataclasses import dataclass
from math import inf

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import LEAF
from bugs.algebra.rewrite import factor
from bugs.native import random, rows, vectors
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, Code, field, run
from bugs.native.vectors import WIDTH
from bugs.samplers import leapfrog
from bugs.samplers.coordinates import Coordinates
from bugs.samplers.leapfrog import (
    ACCEPTANCE,
    DIVERGENCES,
    FALLING,
    FREQUENCY,
    KINETIC,
    LEG_STEP,
    LEG_STEPS,
    LEGS_LEFT,
    LENGTH,
    LOG_DENSITY,
    MAX_STEPS,
    MOVING,
    PATH,
    PATH_COST,
    PATHS,
    SAVED,
    STEP,
    STEP_COST,
    TUNED,
    TUNING_SIZE,
    WIDEST_TURN,
)
from bugs.samplers.update import Setting, Update
from bugs.samplers.warps import MAX_WARPS, WARP_SIZE
from bugs.tape import kernels
from bugs.tape.layout import Cells, aligned
from bugs.tape.lower import lower

KEPT_WELL, TOO_COARSE, OUTSIDE = range(3)

TOLERANCE = 2.5  # a path whose energy error is larger is tried again with finer steps
REFINEMENT, MAX_REFINEMENTS = 3, 4
MAX_REFINED_STEPS = 1500
MOST_LEGS = 6
MENDED = 0.25  # the chance that step tuning credits a failed path with, since finer steps will mend it
FINEST_WITH_COUNTS = 0.1  # finer steps cannot mend what rounding does to the energy
LONGEST_PATH = 2e8  # nanoseconds, so that Ctrl-C is seen in time
MAX_RANK = 160
MAX_METRIC_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Hamiltonian:
    """The update, and what adaptation needs to tune it."""

    update: Update
    tuning: Cells
    scales: Cells
    variances: Cells
    directions: Cells  # (direction, padded coordinate)
    warps: Cells
    observations: Cells
    seen: Cells
    watched: Cells  # the state that it reads or writes
    counts: int
    gradient_cost: float
    density_cost: float
    prepare: Code  # computes what the position does not change
    enter: Code  # fills `position` and `standardised` from the state
    differentiate: Code  # after both, fills `slopes`
    evaluate: Code  # or `log_density`
    leave: Code  # and then writes the state
    log_density: int
    position: Cells
    standardised: Cells
    slopes: Cells


def hamiltonian(coordinates: Coordinates, setting: Setting, reason: str) -> Hamiltonian:
    layout, position, state_size = setting.layout, coordinates.position, len(setting.supports.simplex)
    graph, (total, values) = factor(coordinates.graph, [coordinates.log_density, coordinates.values])
    builder = Builder(graph)
    slopes = gradient(graph, builder, total.reshape(1), graph.leaves_of(position))
    graph, (total, values, slopes) = factor(*builder.finish(total, values, slopes, keep=False))
    moving = graph.descendants(graph.reading(position))
    for_slopes, for_density = (graph.ancestors(graph.mask(roots)) for roots in (slopes, np.append(total, values)))
    lowered = lower(graph, [total, values, slopes], layout, moving, moving & ~for_density, moving & ~for_slopes)
    (prepare, shared, backward, finishing), costs = lowered.stages, lowered.costs
    inverse = lower(coordinates.inverse, [coordinates.coordinates, coordinates.standardised], layout)
    enter = rows.tape(*inverse.stages, kernels.copy(inverse.cells[coordinates.coordinates], position))
    finish, leave = rows.tape(finishing), rows.tape(kernels.copy(lowered.cells[values], coordinates.cells))
    read = graph.cells(graph.having(LEAF))
    watched = np.union1d(coordinates.cells, read[read < state_size]).astype(np.int32)

    size, padded = len(position), aligned(len(position))
    rank = min(size + 1, MAX_RANK, MAX_METRIC_CELLS // padded + 2) // 2 * 2
    start = np.zeros(TUNING_SIZE)
    start[[STEP, LENGTH, MAX_STEPS, FREQUENCY, STEP_COST]] = 0.1, 1.0, 20, 1.0, costs[1] + costs[2] + 10
    start[PATH_COST] = costs[0] + costs[3] + 2 * size + 5 * coordinates.counts + 70
    tuning, scales = layout.keep(start), layout.keep(np.arange(padded) < size)
    variances, directions = layout.keep(np.ones((rank, 2))), layout.keep(np.zeros((rank, padded)))
    warps = layout.keep(np.zeros((min(size, MAX_WARPS), WARP_SIZE)))
    seen, point_size = layout.keep(np.full(aligned(len(watched)), np.nan)), leapfrog.point_size(padded)
    code = rows.row(
        _path,
        PATH,
        size=size,
        counts=coordinates.counts,
        padded=padded,
        watch_count=len(seen),
        learning_rate=setting.learning_rate,
        tuning=tuning[0],
        scales=scales[0],
        variances=variances.flat[0],
        directions=directions.flat[0],
        warps=warps.flat[0],
        present=layout.keep(np.zeros(point_size))[0],
        seen=seen[0],
        position=position[0],
        scratch=layout.reserve(leapfrog.POINTS * point_size + leapfrog.ALONG + rank),
        log_density=lowered.cells[total],
        watched=np.resize(watched, len(seen)),
        slopes=np.resize(lowered.cells[slopes], padded),
        prepare=rows.tape(prepare),
        enter=enter,
        differentiate=rows.tape(shared, backward),
        finish=finish,
        leave=leave,
    )
    return Hamiltonian(
        update=Update("Hamiltonian", reason, coordinates.cells, code, 0),
        tuning=tuning,
        scales=scales[:size],
        variances=variances,
        directions=directions[:, :size],
        warps=warps,
        observations=coordinates.observations,
        seen=seen,
        watched=watched,
        counts=coordinates.counts,
        gradient_cost=costs[1] + costs[2],
        density_cost=costs[0] + costs[1] + costs[3],
        prepare=rows.tape(prepare),
        enter=enter,
        differentiate=rows.tape(shared, backward),
        evaluate=rows.tape(shared, finishing),
        leave=leave,
        log_density=int(lowered.cells[total]),
        position=position,
        standardised=inverse.cells[coordinates.standardised],
        slopes=lowered.cells[slopes],
    )


@Kernel
def _path(memory: Floats, row: Ints) -> None:
    tuning, present = at(memory, row[PATH.tuning]), at(memory, row[PATH.present])
    moving = leapfrog.point(memory, row, MOVING)
    run(memory, field(row, PATH.prepare))
    if _note_changes(memory, row):
        leapfrog.copy_point(row, moving, present)
        leapfrog.enter(memory, row)
        leapfrog.copy_point(row, present, moving)
        memory[WORK] += 2.0 * tuning[STEP_COST]
    if not tuning[LEGS_LEFT]:
        leapfrog.launch(memory, row, present)
        _plan_legs(memory, tuning)
    count, step = int(tuning[LEG_STEPS]), tuning[LEG_STEP]
    tuning[LEGS_LEFT] -= 1.0

    outcome, error = _try(memory, row, present, count, step)
    stranded = not present[LOG_DENSITY] > -inf  # where a marginal density gives out, no step is fine enough
    if memory[row[PATH.learning_rate]] and not stranded:
        _tune_step(
            tuning,
            max(math.exp(-abs(error)), 0.0 if row[PATH.counts] or tuning[FALLING] else MENDED),
            FINEST_WITH_COUNTS if row[PATH.counts] else 1e-9,
        )
    finer = 1
    most = min(MAX_REFINED_STEPS, LONGEST_PATH / (REFINEMENT * tuning[STEP_COST]))
    most = 0.0 if row[PATH.counts] or stranded else most
    while outcome == TOO_COARSE and finer < REFINEMENT**MAX_REFINEMENTS and count * finer < most:
        finer *= REFINEMENT
        outcome, error = _try(memory, row, present, count * finer, step / finer)
    accepted = outcome == KEPT_WELL and error < random.exponential(memory)
    if accepted and finer > 1:
        end, coarser = leapfrog.point(memory, row, SAVED), 1
        leapfrog.copy_point(row, end, moving)
        while accepted and coarser < finer:
            accepted = _try(memory, row, end, count * coarser, -step / coarser)[0] == TOO_COARSE
            coarser *= REFINEMENT
        if accepted:
            _try(memory, row, end, 1, 0.0)
    if accepted:
        run(memory, field(row, PATH.leave))
        leapfrog.copy_point(row, present, moving)
        _note_changes(memory, row)
    elif tuning[LEGS_LEFT]:
        leapfrog.reverse(row, present)
    tuning[PATHS] += 1.0
    tuning[DIVERGENCES] += outcome == TOO_COARSE and not row[PATH.counts]


@inline
def _plan_legs(memory: Floats, tuning: Floats) -> None:
    length = min(tuning[LENGTH], MOST_LEGS * tuning[MAX_STEPS] * tuning[STEP]) * (0.75 + 0.5 * random.uniform(memory))
    steps = np.floor(length / tuning[STEP]) + 1.0
    tuning[LEGS_LEFT] = max(np.rint(steps / tuning[MAX_STEPS] + 0.3), 1.0)
    tuning[LEG_STEPS] = np.ceil(steps / tuning[LEGS_LEFT])
    tuning[LEG_STEP] = length / (tuning[LEGS_LEFT] * tuning[LEG_STEPS])


@subroutine
def _try(memory: Floats, row: Ints, origin: Floats, count: int, step: float) -> tuple[int, float]:
    """Follow a path. Returns how it went, and the error in its energy."""
    leapfrog.follow(memory, row, origin, count, step)
    end = leapfrog.point(memory, row, MOVING)
    error = leapfrog.energy(end) - leapfrog.energy(origin)
    if memory[row[PATH.tuning] + FALLING] and -inf < error < 0.0:  # early in adaptation, coming from a distant start
        return KEPT_WELL, 0.0 if error < -TOLERANCE else error
    if abs(error) < TOLERANCE:
        return KEPT_WELL, error
    calm = abs(end[KINETIC]) < 1e3 + 10.0 * row[PATH.padded]
    return OUTSIDE if end[LOG_DENSITY] == -inf and calm else TOO_COARSE, inf


@inline
def _tune_step(tuning: Floats, chance: float, finest: float) -> None:
    tuning[TUNED] += 1.0
    excess = 2.0 * chance / (1.0 + chance) - tuning[ACCEPTANCE]
    step = tuning[STEP] * math.exp(excess * 6.0 / (tuning[TUNED] + 4.0) ** 0.85)
    tuning[STEP] = min(max(step, finest), WIDEST_TURN / tuning[FREQUENCY])


@inline
def _note_changes(memory: Floats, row: Ints) -> bool:
    return note_changes(memory, field(row, PATH.watched), at(memory, row[PATH.seen]), row[PATH.watch_count])


@subroutine
def note_changes(memory: Floats, watched: Ints, seen: Floats, count: int) -> bool:
    """Has anything else moved the state?"""
    changed = False
    for k in range(0, count, WIDTH):
        values = vectors.gather(memory, at(watched, k))
        changed |= vectors.differ(values, vectors.load(at(seen, k)))
        vectors.store(at(seen, k), values)
    return changed

"""Hamiltonian Monte Carlo (Neal 2011) on all smooth continuous nodes at once.

The final Metropolis test makes it exact for any density, however poor the gradient. Adaptation whitens the
posterior, so a path has a tuned mean length (a quarter period of the widest direction) and needs no U-turn search.
Step and length are jittered, and some paths take much smaller steps, to enter narrow regions.

The inverse metric is D (I + U' (L - 1) U) D: a scale for each coordinate, and a few directions U with variances L.
"""

import math
from dataclasses import dataclass
from math import inf

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import LEAF
from bugs.algebra.rewrite import factor
from bugs.native import random, rows
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, Code, field, fields, run
from bugs.samplers.coordinates import Coordinates
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.kernels import dot
from bugs.tape.layout import Cells, aligned
from bugs.tape.lower import lower

# `kept` has the present coordinates, their gradient, and the `watched` cells as they were when those were computed.
PATH = fields(
    *("size", "padded", "watch_count", "learning_rate", "tuning", "scales", "variances", "directions", "kept"),
    *(
        "position",
        "scratch",
        "log_density",
        "watched",
        "slopes",
        "prepare",
        "enter",
        "differentiate",
        "finish",
        "leave",
    ),
)
STEP, LENGTH, MAX_STEPS, RANK, TUNED, PATHS, DIVERGENCES, STEP_COST, PATH_COST, LOG_DENSITY, TUNING_SIZE = range(11)

ACCEPTANCE = 0.85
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
    observations: Cells
    seen: Cells
    watched: Cells  # the state that it reads or writes
    gradient_cost: float
    enter: Code  # fills `position` and `standardised` from the state
    differentiate: Code  # then fills `slopes`
    position: Cells
    standardised: Cells
    slopes: Cells


def hamiltonian(coordinates: Coordinates, setting: Setting, reason: str) -> Hamiltonian:
    layout, position, state_size = setting.layout, coordinates.position, len(setting.supports.simplex)
    graph, (total, values) = factor(coordinates.graph, [coordinates.log_density, coordinates.values])
    builder = Builder(graph)
    slopes = gradient(graph, builder, total.reshape(1), graph.leaves_of(position))
    graph, (total, values, slopes) = factor(*builder.finish(total, values, slopes))
    moving = graph.descendants(graph.reading(position))
    lowered = lower(graph, layout, moving, moving & ~graph.ancestors(graph.mask(slopes)))
    inverse = lower(coordinates.inverse, layout)
    enter = rows.tape(*inverse.stages, kernels.copy(inverse.cells[coordinates.coordinates], position))
    read = graph.cells(graph.having(LEAF))
    watched = np.union1d(coordinates.cells, read[read < state_size]).astype(np.int32)

    size, padded = len(position), aligned(len(position))
    rank = min(size, MAX_RANK, MAX_METRIC_CELLS // padded)
    start = np.zeros(TUNING_SIZE)
    start[[STEP, LENGTH, MAX_STEPS, STEP_COST]] = 0.1, 1.0, 20, lowered.costs[1]
    start[PATH_COST] = lowered.costs[0] + lowered.costs[2] + 5 * size + 40
    tuning, scales, variances = (
        layout.keep(start),
        layout.keep(np.arange(padded) < size),
        layout.keep(np.ones((2, rank))),
    )
    directions = layout.keep(np.zeros((rank, padded)))
    kept = layout.keep(np.concatenate([np.zeros(2 * padded), np.full(len(watched), np.nan)]))
    code = rows.row(
        _path,
        PATH,
        size=size,
        padded=padded,
        watch_count=len(watched),
        learning_rate=setting.learning_rate,
        tuning=tuning[0],
        scales=scales[0],
        variances=variances.flat[0],
        directions=directions.flat[0],
        kept=kept[0],
        position=position[0],
        scratch=layout.reserve(4 * padded + rank),
        log_density=lowered.cells[total],
        watched=watched,
        slopes=lowered.cells[slopes],
        prepare=rows.tape(lowered.stages[0]),
        enter=enter,
        differentiate=rows.tape(lowered.stages[1]),
        finish=rows.tape(lowered.stages[2]),
        leave=rows.tape(kernels.copy(lowered.cells[values], coordinates.cells)),
    )
    return Hamiltonian(
        update=Update("Hamiltonian", reason, coordinates.cells, code, 0),
        tuning=tuning,
        scales=scales[:size],
        variances=variances.reshape(rank, 2),
        directions=directions[:, :size],
        observations=coordinates.observations,
        seen=kept[2 * padded :],
        watched=watched,
        gradient_cost=lowered.costs[1],
        enter=enter,
        differentiate=rows.tape(*lowered.stages[:2]),
        position=position,
        standardised=inverse.cells[coordinates.standardised],
        slopes=lowered.cells[slopes],
    )


@Kernel
def _path(memory: Floats, row: Ints) -> None:
    padded, tuning, scales = row[PATH.padded], at(memory, row[PATH.tuning]), at(memory, row[PATH.scales])
    position, here = at(memory, row[PATH.position]), at(memory, row[PATH.kept])
    momentum = at(memory, row[PATH.scratch])
    velocity, force = at(momentum, padded), at(momentum, 2 * padded)
    run(memory, field(row, PATH.prepare))
    if _note_changes(memory, row):
        run(memory, field(row, PATH.enter))
        _differentiate(memory, row)
        run(memory, field(row, PATH.finish))
        _remember(memory, row)
        memory[WORK] += 2.0 * tuning[STEP_COST]

    for k in range(row[PATH.size]):
        momentum[k] = random.normal(memory)
    for k in range(padded):
        velocity[k], position[k], force[k] = momentum[k], here[k], here[padded + k]
    energy = 0.5 * dot(momentum, momentum, padded) - tuning[LOG_DENSITY]
    _colour_noise(memory, row)
    steps = int(min(tuning[LENGTH] / tuning[STEP], tuning[MAX_STEPS]) * (0.6 + 0.8 * random.uniform(memory)) + 0.5)
    steps = max(steps, 1)
    step = tuning[STEP] * (0.8 + 0.4 * random.uniform(memory))
    careful = random.uniform(memory) < 0.05
    step *= 0.25 if careful else 1.0
    _kick(memory, row, 0.5 * step)
    for done in range(1, steps + 1):
        for k in range(padded):
            position[k] += step * scales[k] * velocity[k]
        _differentiate(memory, row)
        _kick(memory, row, step if done < steps else 0.5 * step)
    run(memory, field(row, PATH.finish))
    error = 0.5 * dot(momentum, velocity, padded) - memory[row[PATH.log_density]] - energy
    error = error if abs(error) < inf else inf
    if error < random.exponential(memory):
        run(memory, field(row, PATH.leave))
        _remember(memory, row)
        _note_changes(memory, row)

    memory[WORK] += steps * tuning[STEP_COST] + tuning[PATH_COST]
    tuning[PATHS] += 1.0
    tuning[DIVERGENCES] += error > 1000.0
    if memory[row[PATH.learning_rate]] and not careful:
        tuning[TUNED] += 1.0
        tuning[STEP] *= math.exp((math.exp(-max(error, 0.0)) - ACCEPTANCE) * 6.0 / (tuning[TUNED] + 4.0) ** 0.85)


@subroutine
def _note_changes(memory: Floats, row: Ints) -> bool:
    """Has anything else moved the state?"""
    watched, seen = field(row, PATH.watched), at(memory, row[PATH.kept] + 2 * row[PATH.padded])
    changed = False
    for k in range(row[PATH.watch_count]):
        changed |= seen[k] != memory[watched[k]]
        seen[k] = memory[watched[k]]
    return changed


@subroutine
def _remember(memory: Floats, row: Ints) -> None:
    padded, here = row[PATH.padded], at(memory, row[PATH.kept])
    position, force = at(memory, row[PATH.position]), at(memory, row[PATH.scratch] + 2 * padded)
    for k in range(padded):
        here[k], here[padded + k] = position[k], force[k]
    memory[row[PATH.tuning] + LOG_DENSITY] = memory[row[PATH.log_density]]


@subroutine
def _differentiate(memory: Floats, row: Ints) -> None:
    run(memory, field(row, PATH.differentiate))
    slopes, scales = field(row, PATH.slopes), at(memory, row[PATH.scales])
    force = at(memory, row[PATH.scratch] + 2 * row[PATH.padded])
    for k in range(row[PATH.size]):
        force[k] = scales[k] * memory[slopes[k]]


@inline
def _add(target: Floats, amount: float, source: Floats, count: int) -> None:
    for k in range(count):
        target[k] += amount * source[k]


@subroutine
def _colour_noise(memory: Floats, row: Ints) -> None:
    """Turn white noise into a momentum and its velocity. The directions are orthonormal, so one at a time will do."""
    padded, momentum = row[PATH.padded], at(memory, row[PATH.scratch])
    for k in range(int(memory[row[PATH.tuning] + RANK])):
        direction, sd = at(memory, row[PATH.directions] + k * padded), memory[row[PATH.variances] + 2 * k + 1]
        along = dot(direction, momentum, padded)
        _add(momentum, along * (1.0 / sd - 1.0), direction, padded)
        _add(at(momentum, padded), along * (sd - 1.0), direction, padded)


@subroutine
def _kick(memory: Floats, row: Ints, step: float) -> None:
    padded, momentum = row[PATH.padded], at(memory, row[PATH.scratch])
    velocity, force = at(momentum, padded), at(momentum, 2 * padded)
    _add(momentum, step, force, padded)
    _add(velocity, step, force, padded)
    for k in range(int(memory[row[PATH.tuning] + RANK])):
        direction, variance = at(memory, row[PATH.directions] + k * padded), memory[row[PATH.variances] + 2 * k]
        _add(velocity, step * (variance - 1.0) * dot(direction, force, padded), direction, padded)

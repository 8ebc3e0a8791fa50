"""Hamiltonian Monte Carlo (Neal 2011) on all smooth continuous nodes at once.

The final Metropolis test makes it exact for any density, however poor the gradient. Adaptation whitens the
posterior, so a path has a tuned mean length (a quarter period of the widest direction) and needs no U-turn search.
A path that loses track of its energy is repeated with finer steps, which gets it through narrow regions. That
stays reversible if the coarser paths fail from the far end too, as in delayed rejection (Modi et al. 2024).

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
from bugs.native import random, rows, vectors
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, Code, field, fields, run
from bugs.native.vectors import WIDTH, add_product, load, splat, store, times
from bugs.samplers.coordinates import Coordinates
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.layout import Cells, aligned
from bugs.tape.lower import lower

# `kept` has the present coordinates, their gradient, and the `watched` cells as they were when those were computed.
PATH = fields(
    "size padded watch_count learning_rate tuning scales variances directions kept position scratch log_density",
    "watched slopes prepare enter differentiate finish leave",
)
STEP, LENGTH, MAX_STEPS, RANK, ACCEPTANCE, STEP_COST, PATH_COST, FALLING = range(8)  # of `tuning`: settings,
TUNED, PATHS, DIVERGENCES, LOG_DENSITY, TUNING_SIZE = range(8, 13)  # then running values
MOMENTUM, VELOCITY, FORCE, FIRST, LAST, SCRATCH_VECTORS = 0, 1, 2, 3, 7, 11  # FIRST and LAST are whole points
KEPT_WELL, TOO_COARSE, OUTSIDE = range(3)

TOLERANCE = 2.5  # a path whose energy error is larger is tried again with finer steps
REFINEMENT, MAX_REFINEMENTS = 3, 4
MAX_REFINED_STEPS = 1500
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
    observations: Cells
    seen: Cells
    watched: Cells  # the state that it reads or writes
    gradient_cost: float
    enter: Code  # fills `position` and `standardised` from the state
    differentiate: Code  # then fills `slopes`
    finish: Code  # then `log_density`
    leave: Code  # then writes the state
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
    lowered = lower(graph, [total, values, slopes], layout, moving, moving & ~graph.ancestors(graph.mask(slopes)))
    inverse = lower(coordinates.inverse, [coordinates.coordinates, coordinates.standardised], layout)
    enter = rows.tape(*inverse.stages, kernels.copy(inverse.cells[coordinates.coordinates], position))
    finish, leave = rows.tape(lowered.stages[2]), rows.tape(kernels.copy(lowered.cells[values], coordinates.cells))
    read = graph.cells(graph.having(LEAF))
    watched = np.union1d(coordinates.cells, read[read < state_size]).astype(np.int32)

    size, padded = len(position), aligned(len(position))
    rank = min(size, MAX_RANK, MAX_METRIC_CELLS // padded)
    start = np.zeros(TUNING_SIZE)
    start[[STEP, LENGTH, MAX_STEPS, STEP_COST]] = 0.1, 1.0, 20, lowered.costs[1] + 10
    start[PATH_COST] = lowered.costs[0] + lowered.costs[2] + 3 * size + 70
    tuning, scales, variances = (
        layout.keep(start),
        layout.keep(np.arange(padded) < size),
        layout.keep(np.ones((rank, 3))),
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
        scratch=layout.reserve(SCRATCH_VECTORS * padded + rank),
        log_density=lowered.cells[total],
        watched=watched,
        slopes=np.resize(lowered.cells[slopes], padded),
        prepare=rows.tape(lowered.stages[0]),
        enter=enter,
        differentiate=rows.tape(lowered.stages[1]),
        finish=finish,
        leave=leave,
    )
    return Hamiltonian(
        update=Update("Hamiltonian", reason, coordinates.cells, code, 0),
        tuning=tuning,
        scales=scales[:size],
        variances=variances,
        directions=directions[:, :size],
        observations=coordinates.observations,
        seen=kept[2 * padded :],
        watched=watched,
        gradient_cost=lowered.costs[1],
        enter=enter,
        differentiate=rows.tape(*lowered.stages[:2]),
        finish=finish,
        leave=leave,
        log_density=int(lowered.cells[total]),
        position=position,
        standardised=inverse.cells[coordinates.standardised],
        slopes=lowered.cells[slopes],
    )


@Kernel
def _path(memory: Floats, row: Ints) -> None:
    tuning = at(memory, row[PATH.tuning])
    run(memory, field(row, PATH.prepare))
    if _note_changes(memory, row):
        run(memory, field(row, PATH.enter))
        run(memory, field(row, PATH.differentiate))
        _kick(memory, row, 0.0)
        run(memory, field(row, PATH.finish))
        _remember(memory, row)
        memory[WORK] += 2.0 * tuning[STEP_COST]
    energy = _launch(memory, row) - tuning[LOG_DENSITY]
    length = min(tuning[LENGTH], tuning[MAX_STEPS] * tuning[STEP]) * (0.75 + 0.5 * random.uniform(memory))
    count = int(length / tuning[STEP]) + 1
    step = length / count

    outcome, error = _follow(memory, row, FIRST, count, step, energy)
    if memory[row[PATH.learning_rate]]:
        tuning[TUNED] += 1.0
        chance = math.exp(-abs(error)) if outcome == KEPT_WELL else 0.0
        tuning[STEP] *= math.exp(
            (2.0 * chance / (1.0 + chance) - tuning[ACCEPTANCE]) * 6.0 / (tuning[TUNED] + 4.0) ** 0.85
        )
        tuning[STEP] = min(max(tuning[STEP], 1e-9), 2.0 * tuning[LENGTH])
    finer = 1
    most = min(MAX_REFINED_STEPS, LONGEST_PATH / (REFINEMENT * tuning[STEP_COST]))
    while outcome == TOO_COARSE and finer < REFINEMENT**MAX_REFINEMENTS and count * finer < most:
        finer *= REFINEMENT
        outcome, error = _follow(memory, row, FIRST, count * finer, step / finer, energy)
    accepted = outcome == KEPT_WELL and error < random.exponential(memory)
    if accepted and finer > 1:
        _copy_point(memory, row, LAST, True)
        coarser = 1
        while accepted and coarser < finer:
            accepted = _follow(memory, row, LAST, count * coarser, -step / coarser, energy + error)[0] == TOO_COARSE
            coarser *= REFINEMENT
        if accepted:
            _follow(memory, row, LAST, 1, 0.0, energy)
    if accepted:
        run(memory, field(row, PATH.leave))
        _remember(memory, row)
        _note_changes(memory, row)
    tuning[PATHS] += 1.0
    tuning[DIVERGENCES] += outcome == TOO_COARSE


@inline
def _vector(memory: Floats, row: Ints, which: int) -> Floats:
    return at(memory, row[PATH.scratch] + which * row[PATH.padded])


@inline
def _copy(target: Floats, source: Floats, count: int) -> None:
    for k in range(0, count, WIDTH):
        store(at(target, k), load(at(source, k)))


@inline
def _dot(a: Floats, b: Floats, count: int) -> float:
    result = splat(0.0)
    for k in range(0, count, WIDTH):
        result = add_product(result, load(at(a, k)), load(at(b, k)))
    return vectors.total(result)


@inline
def _copy_point(memory: Floats, row: Ints, which: int, saving: bool) -> None:
    """Save or load the momentum, velocity, force and position."""
    padded, point, position = row[PATH.padded], _vector(memory, row, which), at(memory, row[PATH.position])
    for own, saved, count in (
        (_vector(memory, row, 0), point, 3 * padded),
        (position, at(point, 3 * padded), 1 * padded),
    ):
        _copy(saved if saving else own, own if saving else saved, count)


@subroutine
def _follow(memory: Floats, row: Ints, origin: int, count: int, step: float, energy: float) -> tuple[int, float]:
    """Leapfrog from a saved point. Returns how it went, and the error in its energy."""
    padded, scales, position = row[PATH.padded], at(memory, row[PATH.scales]), at(memory, row[PATH.position])
    momentum, velocity = _vector(memory, row, MOMENTUM), _vector(memory, row, VELOCITY)
    tuning, wild = at(memory, row[PATH.tuning]), 1e3 + 10.0 * padded
    _copy_point(memory, row, origin, False)
    _push(memory, row, 0.5 * step)
    memory[WORK] += tuning[PATH_COST]
    for done in range(1, count + 1):
        if done % 8 == 0 and not _dot(momentum, velocity, padded) < inf:
            return TOO_COARSE, inf
        for k in range(0, padded, WIDTH):
            stride = times(splat(step), load(at(scales, k)))
            store(at(position, k), add_product(load(at(position, k)), stride, load(at(velocity, k))))
        run(memory, field(row, PATH.differentiate))
        _kick(memory, row, step if done < count else 0.5 * step)
        memory[WORK] += tuning[STEP_COST]
    run(memory, field(row, PATH.finish))
    kinetic, log_density = 0.5 * _dot(momentum, velocity, padded), memory[row[PATH.log_density]]
    error = kinetic - log_density - energy
    if tuning[FALLING] and -inf < error < 0.0:  # early in adaptation, on the way in from a distant start
        return KEPT_WELL, 0.0 if error < -TOLERANCE else error
    if abs(error) < TOLERANCE:
        return KEPT_WELL, error
    return OUTSIDE if log_density == -inf and kinetic < wild else TOO_COARSE, inf


@subroutine
def _note_changes(memory: Floats, row: Ints) -> bool:
    """Has anything else moved the state?"""
    watched, seen = field(row, PATH.watched), at(memory, row[PATH.kept] + 2 * row[PATH.padded])
    changed = False
    for k in range(row[PATH.watch_count]):
        changed |= seen[k] != memory[watched[k]]
        seen[k] = memory[watched[k]]
    return changed


@inline
def _remember(memory: Floats, row: Ints) -> None:
    padded, here = row[PATH.padded], at(memory, row[PATH.kept])
    _copy(here, _vector(memory, row, FORCE), padded)
    _copy(at(here, padded), at(memory, row[PATH.position]), padded)
    memory[row[PATH.tuning] + LOG_DENSITY] = memory[row[PATH.log_density]]


@inline
def _launch(memory: Floats, row: Ints) -> float:
    """Make the FIRST point: the present one, with a fresh momentum. Returns its kinetic energy."""
    padded, momentum, velocity = row[PATH.padded], _vector(memory, row, FIRST), _vector(memory, row, FIRST + VELOCITY)
    noise = _vector(memory, row, LAST)
    for k in range(padded):
        noise[k] = random.normal(memory) if k < row[PATH.size] else 0.0
    _copy(_vector(memory, row, FIRST + FORCE), at(memory, row[PATH.kept]), 2 * padded)
    _copy(momentum, noise, padded)
    _copy(velocity, noise, padded)
    _bend(memory, row, momentum, noise, 1.0, 1)
    _bend(memory, row, velocity, noise, 1.0, 2)
    return 0.5 * _dot(noise, noise, padded)


@inline
def _bend(memory: Floats, row: Ints, target: Floats, source: Floats, amount: float, power: int) -> None:
    """Add amount U' (f(L) - 1) U source, where f is column `power` of the table: L, 1 / sqrt(L) or sqrt(L)."""
    padded, rank = row[PATH.padded], int(memory[row[PATH.tuning] + RANK])
    directions, along = at(memory, row[PATH.directions]), _vector(memory, row, SCRATCH_VECTORS)
    for k in range(rank):
        factor = amount * (memory[row[PATH.variances] + 3 * k + power] - 1.0)
        along[k] = factor * _dot(at(directions, k * padded), source, padded)
    for block in range(0, padded if rank else 0, WIDTH):
        result = load(at(target, block))
        for k in range(rank):
            result = add_product(result, splat(along[k]), load(at(directions, k * padded + block)))
        store(at(target, block), result)


@subroutine
def _push(memory: Floats, row: Ints, step: float) -> None:
    momentum, velocity, force = (
        _vector(memory, row, MOMENTUM),
        _vector(memory, row, VELOCITY),
        _vector(memory, row, FORCE),
    )
    for k in range(0, row[PATH.padded], WIDTH):
        store(at(momentum, k), add_product(load(at(momentum, k)), splat(step), load(at(force, k))))
        store(at(velocity, k), add_product(load(at(velocity, k)), splat(step), load(at(force, k))))
    _bend(memory, row, velocity, force, step, 0)


@inline
def _kick(memory: Floats, row: Ints, step: float) -> None:
    """Read the gradient just computed, and push the momentum along it."""
    slopes, scales, force = field(row, PATH.slopes), at(memory, row[PATH.scales]), _vector(memory, row, FORCE)
    for k in range(0, row[PATH.padded], WIDTH):
        store(at(force, k), times(load(at(scales, k)), vectors.gather(memory, at(slopes, k))))
    _push(memory, row, step)

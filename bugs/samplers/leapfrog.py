"""Following Hamilton's equations from a point, in whitened and warped coordinates.

A step is kick, drift, kick, as in the leapfrog scheme, but of sizes tan(a / 2), sin(a) and tan(a / 2). Three such
shears are exactly a turn by the angle a, so a normal posterior that the metric fits is followed without any error,
however many dimensions it has. Any sizes keep volume and are reversible.

A count n is the nearest whole number to a real n + d. Given the state, d has density 1 + c d on (-1/2, 1/2), where c is
the gradient in n, so that the joint density is nearly as smooth as the formula that guides the steps. A path's two
ends feel the force at the whole numbers, and have the exact joint density.

The inverse metric is D (I + U' (L - 1) U) D: a scale for each coordinate, and a few directions U with variances L.
Only the velocity is tracked, since each kick tells how much kinetic energy it adds.
"""

import math
from math import inf

import numpy as np

from bugs.native import random, vectors
from bugs.native.jit import inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, field, fields, run
from bugs.native.vectors import WIDTH, add_product, load, splat, store, times
from bugs.samplers.warps import BENDS, COORDINATE, MAX_WARPS, STRETCHES, WARP_SIZE, log_stretch, unwarp_all, warp_all

# `present` is a point; `seen` has the `watched` cells as they were when it was computed.
PATH = fields(
    "size counts padded watch_count learning_rate tuning scales variances directions warps present seen position",
    "scratch log_density watched slopes prepare enter differentiate finish leave",
)
STEP, LENGTH, MAX_STEPS, RANK, WARPS, FREQUENCY, ACCEPTANCE, STEP_COST, PATH_COST, FALLING = range(10)  # of `tuning`
TUNED, PATHS, DIVERGENCES = range(10, 13)  # its counts
LEGS_LEFT, LEG_STEPS, LEG_STEP, TUNING_SIZE = range(13, 17)  # and the path under way

# A point is a line of numbers, then four vectors. A place is a position before its warps.
KINETIC, LOG_DENSITY = range(2)
VELOCITY, FORCE, ACCELERATION, PLACE, VECTORS = range(5)
MOVING, SAVED, POINTS = range(3)  # the scratch has these points, then:
ALONG = 2 * MAX_WARPS  # what `warp_all` leaves, and then a number for each direction

WIDEST_TURN = 2.1  # radians in one step
STEEPEST_TILT = 1.6


def point_size(padded: int) -> int:
    return WIDTH + VECTORS * padded


@inline
def point(memory: Floats, row: Ints, which: int) -> Floats:
    return at(memory, row[PATH.scratch] + which * (WIDTH + VECTORS * row[PATH.padded]))


@inline
def _vector(row: Ints, own: Floats, which: int) -> Floats:
    return at(own, WIDTH + which * row[PATH.padded])


@inline
def energy(own: Floats) -> float:
    return own[KINETIC] - own[LOG_DENSITY]


@inline
def copy_point(row: Ints, target: Floats, source: Floats) -> None:
    vectors.copy(target, source, WIDTH + VECTORS * row[PATH.padded])


@inline
def enter(memory: Floats, row: Ints) -> None:
    """Make the moving point that of the chain's state. It keeps its velocity."""
    run(memory, field(row, PATH.enter))
    place = _vector(row, point(memory, row, MOVING), PLACE)
    vectors.copy(place, at(memory, row[PATH.position]), row[PATH.padded])
    unwarp_all(at(memory, row[PATH.warps]), int(memory[row[PATH.tuning] + WARPS]), place)
    _feel_force(memory, row, True)
    for k in range(row[PATH.size] - row[PATH.counts], row[PATH.size]):
        part = random.uniform(memory) - 0.5
        place[k] += part if 2.0 * random.uniform(memory) < 1.0 + _tilt(memory, row, k) * part else -part
    _weigh(memory, row)


@inline
def _tilt(memory: Floats, row: Ints, k: int) -> float:
    slope = memory[field(row, PATH.slopes)[k]] if memory[row[PATH.scales] + k] else 0.0
    return min(slope, STEEPEST_TILT) if slope > -STEEPEST_TILT else -STEEPEST_TILT


@inline
def launch(memory: Floats, row: Ints, own: Floats) -> None:
    """Give a point a fresh velocity."""
    velocity = _vector(row, own, VELOCITY)
    random.fill_normal(memory, velocity, row[PATH.size])
    for k in range(row[PATH.size], row[PATH.padded]):
        velocity[k] = 0.0
    own[KINETIC] = 0.5 * vectors.dot(velocity, velocity, row[PATH.padded])
    _bend(memory, row, velocity, velocity, 1)


@inline
def reverse(row: Ints, own: Floats) -> None:
    velocity = _vector(row, own, VELOCITY)
    for k in range(0, row[PATH.padded], WIDTH):
        store(at(velocity, k), times(splat(-1.0), load(at(velocity, k))))


@subroutine
def follow(memory: Floats, row: Ints, origin: Floats, count: int, step: float) -> None:
    """Take the moving point `count` steps from another. If it flies apart, it stops with no finite energy."""
    scales, tuning, own = at(memory, row[PATH.scales]), at(memory, row[PATH.tuning]), point(memory, row, MOVING)
    squared = (0.5 * step * tuning[FREQUENCY]) ** 2
    half_kick = 0.5 * step * (15.0 - squared) / (15.0 - 6.0 * squared)  # Pade's tangent
    drift = 2.0 * half_kick / (1.0 + (half_kick * tuning[FREQUENCY]) ** 2)
    velocity, place, before = _vector(row, own, VELOCITY), _vector(row, own, PLACE), _vector(row, origin, PLACE)
    _kick(row, own, origin, half_kick)
    memory[WORK] += tuning[PATH_COST]
    for done in range(1, count + 1):
        for k in range(0, row[PATH.padded], WIDTH):
            stride = times(splat(drift), load(at(scales, k)))
            store(at(place, k), add_product(load(at(before, k)), stride, load(at(velocity, k))))
        _feel_force(memory, row, done == count)
        _kick(row, own, own, 2.0 * half_kick if done < count else half_kick)
        memory[WORK] += tuning[STEP_COST]
        if not abs(own[KINETIC]) < inf:
            return
        before = place
    _weigh(memory, row)


@inline
def _kick(row: Ints, own: Floats, origin: Floats, size: float) -> None:
    force, acceleration = _vector(row, origin, FORCE), _vector(row, origin, ACCELERATION)
    before, after, power = _vector(row, origin, VELOCITY), _vector(row, own, VELOCITY), splat(0.0)
    for k in range(0, row[PATH.padded], WIDTH):
        velocity, change = load(at(before, k)), load(at(acceleration, k))
        power = add_product(power, load(at(force, k)), add_product(velocity, splat(0.5 * size), change))
        store(at(after, k), add_product(velocity, splat(size), change))
    own[KINETIC] = origin[KINETIC] + size * vectors.total(power)


@subroutine
def _feel_force(memory: Floats, row: Ints, rounded: bool) -> None:
    """The force and acceleration at the moving point's place."""
    own, spare = point(memory, row, MOVING), point(memory, row, POINTS)
    place, force = _vector(row, own, PLACE), _vector(row, own, FORCE)
    position, scales = at(memory, row[PATH.position]), at(memory, row[PATH.scales])
    warps, count = at(memory, row[PATH.warps]), int(memory[row[PATH.tuning] + WARPS])
    vectors.copy(position, place, row[PATH.padded])
    warp_all(warps, count, place, position, spare)
    for k in range(row[PATH.size] - row[PATH.counts], row[PATH.size]):
        position[k] = np.rint(place[k]) if rounded or not scales[k] else place[k]
    run(memory, field(row, PATH.differentiate))
    slopes = field(row, PATH.slopes)
    for k in range(0, row[PATH.padded], WIDTH):
        scale = load(at(scales, k))  # 0 for a count that is held still, whose slope may be infinite
        store(at(force, k), vectors.unless_zero(scale, times(scale, vectors.gather(memory, at(slopes, k))), scale))
    for k in range(count):
        which = int(warps[k * WARP_SIZE + COORDINATE])
        force[which] = force[which] * spare[STRETCHES + k] + scales[which] * spare[BENDS + k]
    _bend(memory, row, _vector(row, own, ACCELERATION), force, 0)


@inline
def _weigh(memory: Floats, row: Ints) -> None:
    """The log density of the moving point, whose force has just been felt."""
    run(memory, field(row, PATH.finish))
    own, position, tilts = point(memory, row, MOVING), at(memory, row[PATH.position]), 1.0
    for k in range(row[PATH.size] - row[PATH.counts], row[PATH.size]):
        tilts *= 1.0 + _tilt(memory, row, k) * (_vector(row, own, PLACE)[k] - position[k])
    warps, count = at(memory, row[PATH.warps]), int(memory[row[PATH.tuning] + WARPS])
    jacobian = log_stretch(warps, count, point(memory, row, POINTS)) + (math.log(tilts) if row[PATH.counts] else 0.0)
    own[LOG_DENSITY] = memory[row[PATH.log_density]] + jacobian


@inline
def _bend(memory: Floats, row: Ints, target: Floats, source: Floats, power: int) -> None:
    """target = (I + U' (f(L) - 1) U) source, where f is column `power` of the table: L or sqrt(L)."""
    padded, rank = row[PATH.padded], int(memory[row[PATH.tuning] + RANK])
    directions, along = at(memory, row[PATH.directions]), at(point(memory, row, POINTS), ALONG)
    for k in range(0, rank, 2):  # two at a time, so that each waits less; the table has a spare row
        first = second = splat(0.0)
        for block in range(0, padded, WIDTH):
            first = add_product(first, load(at(source, block)), load(at(directions, k * padded + block)))
            second = add_product(second, load(at(source, block)), load(at(directions, (k + 1) * padded + block)))
        along[k] = (memory[row[PATH.variances] + 2 * k + power] - 1.0) * vectors.total(first)
        along[k + 1] = (memory[row[PATH.variances] + 2 * k + 2 + power] - 1.0) * vectors.total(second)
    for block in range(0, padded, WIDTH):
        first, second = load(at(source, block)), splat(0.0)
        for k in range(0, rank, 2):
            first = add_product(first, splat(along[k]), load(at(directions, k * padded + block)))
            second = add_product(second, splat(along[k + 1]), load(at(directions, (k + 1) * padded + block)))
        store(at(target, block), add_product(first, splat(1.0), second))

"""Increasing maps u = W(v) that make a skewed or heavy-tailed coordinate u into a nearly normal v.

The log of a variance is the usual case: a long tail on one side and a wall on the other. W' is linear between knots
and constant beyond them, so any W maps the whole line onto itself, and the sampler is exact whichever is used.
A warp is a row of numbers: its coordinate, then W and W' at each knot.
"""

import functools
import math

import numpy as np

from bugs.algebra.graph import Values
from bugs.native.jit import compiled, inline
from bugs.native.pointers import Floats, at

KNOTS, SPACING, FIRST_KNOT = 17, 0.5, -4.0
COORDINATE, HEIGHTS, SLOPES, WARP_SIZE = 0, 1, 1 + KNOTS, 1 + 2 * KNOTS
MIDDLE_SLOPE = SLOPES + KNOTS // 2

MAX_WARPS = 32
STRETCHES, BENDS = 0, MAX_WARPS
SKEWS, TAILS = np.linspace(-0.9, 0.9, 13), (0.0, -0.12, 0.12, 0.25, 0.45)
FEWEST_DRAWS, LEAST_GAIN = 60, 0.03


@inline
def warp(row: Floats, v: float) -> tuple[float, float, float]:
    """W, W' and W'' / W'."""
    within = min(v, FIRST_KNOT + SPACING * (KNOTS - 1)) if v > FIRST_KNOT else FIRST_KNOT
    knot = min(int((within - FIRST_KNOT) / SPACING), KNOTS - 2)
    past, first = within - (FIRST_KNOT + SPACING * knot), row[SLOPES + knot]
    bend = (row[SLOPES + knot + 1] - first) / SPACING
    slope = first + bend * past
    u = row[HEIGHTS + knot] + 0.5 * (first + slope) * past + slope * (v - within)
    return u, slope, bend / slope if v == within else 0.0


@inline
def unwarp(row: Floats, u: float) -> float:
    within, knot = min(max(u, row[HEIGHTS]), row[HEIGHTS + KNOTS - 1]), 0
    for inner in range(1, KNOTS - 1):
        knot += row[HEIGHTS + inner] <= within
    rise, first = within - row[HEIGHTS + knot], row[SLOPES + knot]
    slope = math.sqrt(first * first + 2.0 * rise * (row[SLOPES + knot + 1] - first) / SPACING)
    return FIRST_KNOT + SPACING * knot + 2.0 * rise / (first + slope) + (u - within) / slope


@inline
def warp_all(warps: Floats, count: int, place: Floats, position: Floats, spare: Floats) -> None:
    """Write the warped coordinates of the position. `spare` gets each warp's W' and W'' / W'."""
    for k in range(count):
        which = int(warps[k * WARP_SIZE + COORDINATE])
        position[which], spare[STRETCHES + k], spare[BENDS + k] = warp(at(warps, k * WARP_SIZE), place[which])


@inline
def unwarp_all(warps: Floats, count: int, place: Floats) -> None:
    for k in range(count):
        which = int(warps[k * WARP_SIZE + COORDINATE])
        place[which] = unwarp(at(warps, k * WARP_SIZE), place[which])


@inline
def log_stretch(warps: Floats, count: int, spare: Floats) -> float:
    """The log Jacobian after `warp_all`, less a constant."""
    product = 1.0
    for k in range(count):
        product *= spare[STRETCHES + k] / warps[k * WARP_SIZE + MIDDLE_SLOPE]
    return math.log(product) if count else 0.0


def warped(warps: Values, points: Values, slopes: Values) -> tuple[Values, Values]:
    """The v of each warp's coordinate at each draw, and the slope of the log density in it. Both are (draw, warp)."""
    columns = warps[:, COORDINATE].astype(int)
    places, forces = (np.ascontiguousarray(values[:, columns].T) for values in (points, slopes))
    _change(np.ascontiguousarray(warps).ravel(), places, forces)
    return places.T, forces.T


@compiled
def _change(warps: Values, places: Values, forces: Values) -> None:
    for k in range(len(places)):
        row = at(warps, k * WARP_SIZE)
        for draw in range(places.shape[1]):
            places[k, draw] = unwarp(row, places[k, draw])
            _, slope, bend = warp(row, places[k, draw])
            forces[k, draw] = forces[k, draw] * slope + bend


def fit_warps(points: Values, slopes: Values) -> Values:
    """Warps for the coordinates that gain most, from draws and gradients (draw, coordinate).

    sd(v) sd(gradient) is 1 for a normal coordinate that is independent of the rest, and more for any other. Judging
    by it leaves alone the coordinates that lie along a ridge, which a warp would bend.
    """
    count, mean, sd = len(points), points.mean(axis=0), points.std(axis=0)
    z = (points - mean) / sd
    oddness = np.nan_to_num((z**2 * z).mean(axis=0) ** 2 / 6 + (((z**2) ** 2).mean(axis=0) - 3) ** 2 / 24)
    chosen = np.argsort(-oddness, kind="stable")[:MAX_WARPS]
    chosen, shapes = chosen[(oddness[chosen] * count > 4) & (count >= FEWEST_DRAWS)], _shapes()
    warps = sd[chosen, None, None] * shapes
    warps[..., COORDINATE] = chosen[:, None]
    warps[..., HEIGHTS:SLOPES] += mean[chosen, None, None]
    places, forces = warped(warps.reshape(-1, WARP_SIZE), points, slopes)
    misfit = np.nan_to_num(places.std(axis=0) * forces.std(axis=0), nan=np.inf).reshape(-1, len(shapes))
    gain = 1 - misfit.min(axis=1) / (sd * slopes.std(axis=0))[chosen]
    return warps[np.arange(len(chosen)), misfit.argmin(axis=1)][gain > LEAST_GAIN + 3 / count]


@functools.cache
def _shapes() -> Values:
    """The warps to choose from, each giving u a mean of 0 and an sd of 1. log W' is quadratic near the middle."""
    v = FIRST_KNOT + SPACING * np.arange(KNOTS)
    tapered, weights = 3 * np.tanh(v / 3), np.exp(-0.5 * v**2)
    slopes = np.exp([skew * tapered + tail * tapered**2 for tail in TAILS for skew in SKEWS])
    heights = SPACING * (np.cumsum(slopes, axis=1) - 0.5 * slopes)
    heights -= np.average(heights, 1, weights, keepdims=True)
    sd = np.sqrt(np.average(heights**2, 1, weights, keepdims=True))
    return np.column_stack([np.zeros(len(sd)), heights / sd, slopes / sd])

"""The M step, the growth of the sample, and the rule that stops both.

Along each axis of a `Slope`, a Newton step on EM's own objective (Lange 1995) is the score itself. Louis's
acceleration divides it by the observed share of the information. A share lost in noise is replaced by that noise, so
the step is as bold as the sample allows. Convergence is judged by the distance to the maximum in standard errors,
and never by the length of a step, which is short whenever EM crawls.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Values
from bugs.em.complete import CompleteData
from bugs.em.expectation import LEAST_SHARE, LONG_RUN, Expectation, Slope, persistence

FIRST_DRAWS = 1024
GROWTH = 4
MAX_ITERATIONS = 200
LARGEST_SAMPLES = 4  # the most iterations at the limit on draws
INFORMATION_ERROR = 4  # tolerances; that of a standard error is half as large
LAST_STEP, STAYING_STEP = 5, 3.5  # tolerances
DEPENDENT = 0.55  # a correlation between batches, beyond which their spread understates the error
HOPELESS = 10  # times the largest sample


@dataclass(frozen=True)
class Limits:
    tolerance: float  # the Monte Carlo error of an estimate, over its standard error
    max_draws: int  # in one iteration


@dataclass(frozen=True, eq=False)
class Ascent:
    slope: Slope  # the last
    point: Values
    converged: bool
    settled: bool  # the score cannot be told from zero


def climb(expectation: Expectation, point: Values, limits: Limits, report: Callable[[Slope], None]) -> Ascent:
    count, before, chances = FIRST_DRAWS, None, LARGEST_SAMPLES
    for _ in range(MAX_ITERATIONS):
        if chances <= 0:
            break
        chances -= count == limits.max_draws
        report(slope := expectation.slope(point, count))
        if before and _went_down(before, slope):
            point = (before.point + point) / 2
            continue
        score, noise = slope.along(slope.axes)
        curvature = np.maximum(abs(slope.share), np.maximum(2 * slope.share_error, LEAST_SHARE))
        step = slope.axes @ (score / curvature)
        if before is None or before.point is not point:
            steady = before is not None and _alike(before, slope)
        before, point = slope, point + _trusted(expectation.complete, slope, step)

        rounding = np.where(slope.flat, 1e-3, 1e-6 if expectation.exact else limits.tolerance) * np.sqrt(curvature)
        large = count * GROWTH**2 >= limits.max_draws > FIRST_DRAWS * GROWTH**2
        if (abs(score) > 6 * noise + rounding).any():
            if (abs(slope.share) < 3 * slope.share_error).any():  # noise is what holds the steps back
                chances -= large
                count = min(int(count * 1.3), limits.max_draws)
            continue
        shortfall = _shortfall(slope, limits.tolerance)
        distance = np.max(abs(step) / np.sqrt(np.diag(slope.covariance))) / limits.tolerance
        if shortfall <= 1 and distance <= LAST_STEP and steady:
            return Ascent(slope, point, True, True)
        if shortfall <= 1:
            continue
        if expectation.exact or chances <= 0 or (large and count * shortfall > HOPELESS * limits.max_draws):
            return Ascent(slope, point, False, True)
        if stay := distance <= STAYING_STEP and shortfall < np.inf and LONG_RUN <= count < limits.max_draws:
            point = slope.point  # near enough, so the sample can be added to instead of replaced
        count = min(int(count * np.clip((1.1 if stay else 1.3) * shortfall, 1.2, GROWTH)), limits.max_draws)
    return Ascent(slope, slope.point, False, False)


def _shortfall(slope: Slope, tolerance: float) -> float:
    """By what factor the sample must grow for the estimates and their standard errors to be precise."""
    if slope.flat.any():
        return np.inf
    if persistence(slope.scores @ slope.axes) > DEPENDENT:
        return GROWTH
    estimates = np.diag(slope.noise) / np.diag(slope.covariance) / tolerance**2
    return max(estimates.max(), ((slope.share_error / slope.share / (INFORMATION_ERROR * tolerance)) ** 2).max())


def _alike(before: Slope, after: Slope) -> bool:
    """On the way to a maximum at infinity the score vanishes too, but each step divides the information by about e."""
    return bool((np.diag(after.covariance) < 1.8 * np.diag(before.covariance)).all())


def _went_down(before: Slope, after: Slope) -> bool:
    """Whether the log likelihood clearly fell, by the trapezoid rule on the scores."""
    (first, first_error), (last, last_error) = (slope.along(after.point - before.point) for slope in (before, after))
    return bool(first + last < -4 * np.hypot(first_error, last_error) - 1e-6)


def _trusted(complete: CompleteData, slope: Slope, step: Values) -> Values:
    """As much of a step as keeps the mean complete-data log likelihood close to its quadratic."""
    base, score = complete.value(slope.point, slope.draws), complete.score(slope.point, slope.draws).mean(axis=0)
    for _ in range(60):
        rise, fall = score @ step, step @ slope.complete @ step / 2
        found = (complete.value(slope.point + step, slope.draws) - base).mean()
        if abs(found - (rise - fall)) <= abs(fall) / 3 + abs(rise) / 4 + 1e-12 * (1 + abs(base).max()):
            break
        step = step * 0.6
    return step

"""Gibbs updates of continuous scalars whose full conditional is normal, gamma or beta, perhaps truncated.

Exact where the conditional log density is, with coefficients free of x and fixed bounds,
    b x - a x^2 / 2    or    (shape - 1) log x - rate x    or    (a - 1) log x + (b - 1) log(1 - x).
The prior's name plays no part: a uniform or Pareto prior qualifies, and a gamma prior on an sd does not.
"""

import math
from math import inf

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import Mask
from bugs.algebra.ops import elementwise
from bugs.library import draws
from bugs.native import random
from bugs.native.elementary import TINY
from bugs.native.jit import subroutine
from bugs.native.pointers import Floats
from bugs.samplers.sites import Conditional, leaves_of
from bugs.samplers.statistics import LOG_COMPLEMENT, LOG_X, X_SQUARED, X, statistics
from bugs.samplers.update import Setting, Update, assignment

TRIES = 3  # untruncated draws, before a slice step; how often they fail does not depend on x, so the mix is exact
REMOTE = 1e4  # sds: a tail this far out, or a slice as thin, is exponential to more digits than rounding keeps

_truncated_normal, _beta = draws.truncated_normal.scalar, draws.beta.scalar


def is_normal(conditional: Conditional, setting: Setting) -> Mask:
    found = statistics(conditional)
    return found.within(X | X_SQUARED) & (found.used & X_SQUARED != 0)


def is_gamma(conditional: Conditional, setting: Setting) -> Mask:
    found = statistics(conditional)
    positive = setting.supports.ranges.lower[conditional.sites[:, 0]] >= 0
    return found.within(X | LOG_X) & (found.used & X != 0) & positive


def is_beta(conditional: Conditional, setting: Setting) -> Mask:
    lower, upper = _bounds(conditional, setting)
    return statistics(conditional).within(LOG_X | LOG_COMPLEMENT) & (lower >= 0) & (upper <= 1)


def normal_update(conditional: Conditional, setting: Setting) -> Update:
    builder, slope, precision = quadratic(conditional)
    x = Expr(builder.leaves(conditional.sites[:, 0]), builder)
    lower, upper = _bounds(conditional, setting)
    if np.isinf(lower).all() and np.isinf(upper).all():
        drawn = normal_anywhere(x, slope[:, 0], precision[:, 0, 0])
    else:
        drawn = normal_within(x, slope[:, 0], precision[:, 0, 0], lower, upper)
    return gibbs("normal", "is quadratic in it", conditional, setting, drawn)


def gamma_update(conditional: Conditional, setting: Setting) -> Update:
    x, slope, power = coefficients(conditional, conditional.leaves, statistics(conditional).log)
    drawn = gamma_within(x[:, 0], power[:, 0] + 1, -slope[:, 0], *_bounds(conditional, setting))
    return gibbs("gamma", "is linear in x and log x", conditional, setting, drawn)


def beta_update(conditional: Conditional, setting: Setting) -> Update:
    found = statistics(conditional)
    x, a, b = coefficients(conditional, found.log, found.log_complement)
    drawn = beta_within(x[:, 0], a[:, 0] + 1, b[:, 0] + 1, *_bounds(conditional, setting))
    return gibbs("beta", "is linear in log x and log(1 - x)", conditional, setting, drawn)


def coefficients(conditional: Conditional, *nodes: np.ndarray) -> list[Expr]:
    """The sites' values, then the coefficient of each statistic."""
    builder, inputs = Builder(conditional.graph), np.column_stack(nodes)
    found = gradient(conditional.graph, builder, conditional.log_density, inputs)
    parts = np.split(found, np.cumsum([part.shape[1] for part in nodes])[:-1], axis=1)
    return [Expr(part, builder) for part in (builder.leaves(np.maximum(conditional.sites, 0)), *parts)]


def quadratic(conditional: Conditional) -> tuple[Builder, Expr, Expr]:
    """The gradient (site, k) at the present values, and the precision (site, k, k)."""
    _, first = coefficients(conditional, conditional.leaves)
    assert first.builder
    graph, (slope,) = first.builder.finish(first.array)
    builder, leaves = Builder(graph), leaves_of(graph, conditional.sites)
    curvature = np.stack([gradient(graph, builder, column, leaves) for column in slope.T], axis=1)
    symmetric = np.where(np.tri(slope.shape[1], dtype=bool), curvature, curvature.swapaxes(1, 2))
    return builder, Expr(slope, builder), -Expr(symmetric, builder)


def gibbs(family: str, form: str, conditional: Conditional, setting: Setting, drawn: Expr) -> Update:
    assert drawn.builder
    used = conditional.sites >= 0
    cells = conditional.sites[used]
    code, cost = assignment(drawn.builder, drawn.array.reshape(used.shape)[used], cells, setting.layout)
    return Update(
        f"conjugate {family}", f"the conditional log density {form}, so it is drawn exactly", cells, code, cost
    )


def _bounds(conditional: Conditional, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    cells, ranges = conditional.sites[:, 0], setting.supports.ranges
    return ranges.lower[cells], ranges.upper[cells]


@elementwise(random=True, cost=5)
def normal_anywhere(memory: Floats, x: float, slope: float, precision: float) -> float:
    step = (slope + math.sqrt(precision) * random.normal(memory)) / precision
    return x + step if abs(step) < inf else x


@elementwise(random=True, cost=25)
def normal_within(memory: Floats, x: float, slope: float, precision: float, lower: float, upper: float) -> float:
    if not 0.0 < precision < inf:
        return _slice_step(memory, x, -slope, 0.0, 0.0, lower, upper)
    mean, root, span = x + slope / precision, math.sqrt(precision), upper - lower
    if (lower - mean) * root > REMOTE or span * root < 1 / REMOTE:
        drawn = lower + _exponential_below(memory, precision * (lower - x) - slope, span)
    elif (mean - upper) * root > REMOTE:
        drawn = upper - _exponential_below(memory, precision * (x - upper) + slope, span)
    else:
        drawn = mean + _truncated_normal(memory, (lower - mean) * root, (upper - mean) * root) / root
    return min(max(drawn, lower), upper) if drawn == drawn else x


@subroutine
def _exponential_below(memory: Floats, rate: float, limit: float) -> float:
    """From exp(-rate x) on (0, limit). The rate may have either sign."""
    share, steepness = random.uniform(memory), abs(rate)
    gap = -math.log1p(share * math.expm1(-steepness * limit)) / steepness if steepness > TINY else share * limit
    return gap if rate >= 0.0 else limit - gap


@elementwise(random=True, cost=15)
def gamma_within(memory: Floats, x: float, shape: float, rate: float, lower: float, upper: float) -> float:
    for _ in range(TRIES if shape > 0.0 and rate > 0.0 else 0):
        drawn = max(random.gamma(memory, shape) / rate, TINY)
        if lower <= drawn <= upper and drawn < inf:
            return drawn
    return _slice_step(memory, x, rate, shape - 1.0, 0.0, lower, upper)


@elementwise(random=True, cost=30)
def beta_within(memory: Floats, x: float, a: float, b: float, lower: float, upper: float) -> float:
    for _ in range(TRIES if a > 0.0 and b > 0.0 else 0):
        drawn = _beta(memory, a, b)
        if lower <= drawn <= upper:
            return drawn
    return _slice_step(memory, x, 0.0, a - 1.0, b - 1.0, lower, upper)


@subroutine
def _slice_step(memory: Floats, x: float, rate: float, a: float, b: float, lower: float, upper: float) -> float:
    """One step on exp(-rate x) x^a (1 - x)^b between bounds."""
    width = 2.0 * (abs(a) + 2.0) / abs(rate) if rate != 0.0 else inf
    left, right = lower, upper
    if upper - lower > width or upper - lower == inf:
        width = min(width, 1e10) if upper - lower == inf else width
        left = x - width * random.uniform(memory)
        left, right = max(left, lower), min(left + width, upper)
    level = -random.exponential(memory)
    for _ in range(200):
        y = left + (right - left) * random.uniform(memory)
        gain = -rate * (y - x) + (a * math.log(y / x) if a else 0.0) + (b * math.log((1 - y) / (1 - x)) if b else 0.0)
        if level < gain < inf:
            return y
        left, right = (y, right) if y < x else (left, y)
    return x

"""The special functions that likelihoods spend their time in, without branches so that they vectorise."""

import math
from math import inf, nan

import numpy as np

from bugs.algebra.expr import Expr, Operand
from bugs.algebra.ops import elementwise
from bugs.algebra.primitives import CHEAP, POSITIVE, exp, expm1, log, maximum, minimum, softplus, square
from bugs.native import elementary
from bugs.native.jit import inline

LOG_2, LOG_PI, LOG_ROOT_2PI = math.log(2), math.log(math.pi), 0.5 * math.log(2 * math.pi)

# (z + 5) exp(z^2 / 2) Phi(-z) for z >= 0, as a polynomial in (z - 5) / (z + 5), highest power first.
# It is mpmath's chebyfit of 22 terms on [-1, 1], and its error is under 5e-16.
MILLS = np.array(
    [
        [5.392100173719465e-10, 4.947336669721602e-09],
        [-5.202503225026855e-09, -5.7117964349848566e-08],
        [3.624029028917449e-08, 4.196236622315215e-07],
        [-3.316031590294719e-07, -2.757305876450245e-06],
        [3.978326243548211e-06, 1.6674640405053948e-05],
        [-4.976197383820404e-05, -5.9373446030001774e-05],
        [0.0005448988931801902, -0.0007978698884942293],
        [-0.0029933767497392827, 0.02079506686107183],
        [-0.06911863870764244, 0.16502036616646917],
        [-0.3135331566712685, 0.4953056159700742],
        [-0.665382502890057, 0.7691930497500625],
    ]
)


@elementwise(range=POSITIVE, keeps_whole=True, partials=lambda _, x: ((x > 0) - (x < 0),), **CHEAP)
def absolute(x: float) -> float:
    return abs(x)


@elementwise(partials=lambda *_: (1.0,), **CHEAP)
def impossible_if_nan(x: float) -> float:
    return x if x == x else -inf


@elementwise(simd=True, cost=2.5, range=(-inf, 0), partials=lambda _, x: (-1 / expm1(-x),))
def log1mexp(x: float) -> float:
    """log(1 - exp(x))"""
    near, far = -elementary.expm1(x), elementary.exp(x)
    return elementary.log(near) - (((near - 1.0) + far) / near if x < -1.0 else 0.0)


def log_difference(larger: Expr, smaller: Expr) -> Expr:
    """log(exp(larger) - exp(smaller)), and -inf if that is not positive."""
    return impossible_if_nan(larger + log1mexp(smaller - larger))


def logit(p: Operand) -> Expr:
    return log(p) - log(1 - p)


def clamp(x: Operand, lower: Operand, upper: Operand) -> Expr:
    return minimum(maximum(x, lower), upper)


@inline
def _rising(x: float) -> tuple[float, float]:
    """x (x + 1) ... (x + 7), which carries a small x to where Stirling's series holds, and its derivative."""
    u = x * (x + 7.0)
    a, b = u * (u + 6.0), (u + 10.0) * (u + 12.0)
    return a * b, (2.0 * x + 7.0) * ((2.0 * u + 6.0) * b + (2.0 * u + 22.0) * a)


@elementwise(simd=True, cost=2.3, range=(-0.1215, inf))
def loggam(x: float) -> float:
    """The log of the gamma function, for x > 0."""
    z = x + 8.0 if x < 8.0 else x
    r = 1.0 / z
    s = r * r
    series = 1 / 1188 + s * (-691 / 360360 + s * (1 / 156))
    series = r * (1 / 12 + s * (-1 / 360 + s * (1 / 1260 + s * (-1 / 1680 + s * series))))
    shift = elementary.log(_rising(x)[0] if x < 8.0 else 1.0)
    result = (z - 0.5) * (elementary.log(z) - 1.0) + (LOG_ROOT_2PI - 0.5) + series - shift
    result = 0.0 if (x == 1.0) | (x == 2.0) else result
    pole = inf if x == np.floor(x) else nan
    return result if x > 0.0 else pole


@elementwise(simd=True, cost=1.5)
def digamma(x: float) -> float:
    z = x + 8.0 if x < 8.0 else x
    r = 1.0 / z
    s = r * r
    series = 1 / 132 + s * (-691 / 32760 + s * (1 / 12))
    series = s * (1 / 12 + s * (-1 / 120 + s * (1 / 252 + s * (-1 / 240 + s * series))))
    product, slope = _rising(x)
    result = elementary.log(z) - 0.5 * r - series - (slope / product if x < 8.0 else 0.0)
    return result if x >= 0.0 else nan


loggam.derivative(lambda _, x: (digamma(x),))

LARGEST_SHAPE = 1e11
_loggam = loggam.scalar


@elementwise(simd=True, cost=loggam.cost, range=loggam.range, partials=loggam.partials)
def sampled_loggam(x: float) -> float:
    """loggam in a density that is being sampled. Beyond the limit, differences of it are rounding noise that can
    outweigh any prior, and a chain that jumped there would stay. NaN rejects the jump."""
    value = _loggam(x)
    return value if x < LARGEST_SHAPE else nan


def log_beta(a: Operand, b: Operand) -> Expr:
    return loggam(a) + loggam(b) - loggam(a + b)


def log_choose(n: Operand, k: Operand) -> Expr:
    return loggam(n + 1) - loggam(k + 1) - loggam(n - k + 1)


@inline
def _mills(z: float) -> float:
    """exp(z^2 / 2) Phi(-z), for z >= 0."""
    r = 1.0 / (z + 5.0)
    t = 1.0 - 10.0 * r
    odd = even = 0.0
    for k in range(11):
        odd, even = odd * (t * t) + MILLS[k, 0], even * (t * t) + MILLS[k, 1]
    return 0.5 if z == 0.0 else (odd * t + even) * r


@elementwise(simd=True, cost=3, range=(-inf, 0), partials=lambda value, x: (exp(log_bell(x) - value),))
def log_phi(x: float) -> float:
    ratio = _mills(abs(x))
    tail = ratio * elementary.exp(-0.5 * x * x)
    rest = 1.0 - tail
    return elementary.log(ratio if x < 0.0 else rest) - (0.5 * x * x if x < 0.0 else (rest - 1.0) + tail)


@elementwise(
    simd=True,
    cost=1.7,
    range=(0, 1),
    partials=lambda _, x: (exp(log_bell(x)),),
    logarithm=log_phi,
    log_complement=lambda x: log_phi(-x),
)
def phi(x: float) -> float:
    """The standard normal cdf."""
    tail = _mills(abs(x)) * elementary.exp(-0.5 * x * x)
    return tail if x < 0.0 else 1.0 - tail


def log_bell(x: Expr) -> Expr:
    """The standard normal log density."""
    return -0.5 * square(x) - LOG_ROOT_2PI


scalar_log_phi = log_phi.scalar


@elementwise(cost=120, partials=lambda value, t: (exp(-softplus(t) - softplus(-t) - log_bell(value)),))
def normal_quantile(log_odds: float) -> float:
    """Abramowitz and Stegun's 26.2.23, polished by Newton's method on the log of the smaller tail."""
    log_tail = -abs(log_odds) - math.log1p(math.exp(-abs(log_odds)))
    t = math.sqrt(-2.0 * log_tail)
    if log_odds == 0.0 or not t < 1e100:
        return math.copysign(t, log_odds) if log_odds else 0.0
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    for _ in range(3):
        z += (scalar_log_phi(-z) - log_tail) * _mills(abs(z)) * math.sqrt(2.0 * math.pi)
    return math.copysign(z, log_odds)


@elementwise(
    simd=True,
    cost=2,
    range=(0, 1),
    partials=lambda _, x: (exp(x - exp(x)),),
    logarithm=lambda x: log1mexp(-exp(x)),
    log_complement=lambda x: -exp(x),
)
def icloglog(x: float) -> float:
    """1 - exp(-exp(x))"""
    return -elementary.expm1(-elementary.exp(x))


@elementwise(cost=15, partials=lambda _, x: ((square(x) + 1) ** -0.5,))
def arcsinh(x: float) -> float:
    return math.asinh(x)


def sinh(x: Expr) -> Expr:
    return 0.5 * (expm1(x) - expm1(-x))

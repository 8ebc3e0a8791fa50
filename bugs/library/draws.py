"""Random operations. Each gives NaN for illegal parameters, and none can loop for ever.

Every lane of an argument gets a draw of its own, so `0.0 * x` stands for a zero in each lane of x.
"""

import math
from math import inf, isqrt, nan

from numba import types

from bugs.algebra.expr import Expr, Operand, concatenate
from bugs.algebra.ops import array, elementwise, reduction
from bugs.algebra.primitives import POSITIVE, maximum
from bugs.library import matrices
from bugs.library.matrices import back_substitute, cross_multiply, factor, side
from bugs.native import random
from bugs.native.elementary import TINY
from bugs.native.jit import inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.vectors import WIDTH

ALMOST_ONE = 1.0 - 2.0**-53
_poisson = random.numpy_generator("poisson", types.int64, types.float64)


@elementwise(random=True, cost=3)
def uniform(memory: Floats, lower: float, upper: float) -> float:
    return lower + (upper - lower) * max(random.uniform(memory), 2.0**-54) if lower <= upper else nan


@elementwise(random=True, cost=5)
def normal(memory: Floats, mean: float, sd: float) -> float:
    return mean + sd * random.normal(memory) if sd >= 0.0 else nan


@elementwise(random=True, cost=5, range=POSITIVE)
def exponential(memory: Floats, rate: float) -> float:
    return max(random.exponential(memory) / rate, TINY) if rate > 0.0 else nan


@elementwise(random=True, cost=15, range=POSITIVE)
def standard_gamma(memory: Floats, shape: float) -> float:
    """Never 0, although half of the mass for a shape of 0.001 lies below the least float."""
    return max(random.gamma(memory, shape), TINY) if 0.0 < shape < inf else nan


def gamma(shape: Operand, rate: Operand) -> Expr:
    return maximum(standard_gamma(shape) / rate, TINY)


@subroutine
def _log_gamma(memory: Floats, shape: float) -> float:
    """The log of a gamma draw, which does not underflow for small shapes."""
    if not shape > 0.0:
        return nan
    return math.log(random.gamma(memory, shape + 1.0)) - random.exponential(memory) / shape


@elementwise(random=True, cost=30)
def log_standard_gamma(memory: Floats, shape: float) -> float:
    return _log_gamma(memory, shape)


@inline
def _inside_unit(x: float) -> float:
    return TINY if x < TINY else ALMOST_ONE if x > ALMOST_ONE else x


@subroutine
def _beta(memory: Floats, a: float, b: float) -> float:
    if a > 0.1 and b > 0.1:
        first = random.gamma(memory, a)
        x = first / (first + random.gamma(memory, b))
    else:
        x = 1.0 / (1.0 + math.exp(_log_gamma(memory, b) - _log_gamma(memory, a)))
    return _inside_unit(x)


@elementwise(random=True, cost=30, range=(0, 1))
def beta(memory: Floats, a: float, b: float) -> float:
    """Never 0 or 1."""
    return _beta(memory, a, b)


@elementwise(random=True, cost=25)
def truncated_normal(memory: Floats, lower: float, upper: float) -> float:
    """A standard normal between bounds, by rejection from a normal, uniform or exponential (Robert 1995)."""
    sign = 1.0 if upper > -lower else -1.0
    a, b = (lower, upper) if sign > 0.0 else (-upper, -lower)
    if not a < b or a > 1e150:
        return sign * a if a <= b and a < inf else nan
    nearest = max(a, 0.0)
    narrow = (b - nearest) * (b + nearest) < 2.0
    rate = 0.5 * (a + math.sqrt(a * a + 4.0))
    while True:
        if narrow:
            z = a + (b - a) * random.uniform(memory)
            penalty = (z - nearest) * (z + nearest)
        elif a < 0.4:
            z = abs(random.normal(memory)) if a >= 0.0 else random.normal(memory)
            penalty = 0.0
        else:
            z = a + random.exponential(memory) / rate
            penalty = (z - rate) ** 2
        if a <= z <= b and (penalty == 0.0 or penalty <= 2.0 * random.exponential(memory)):
            return sign * z


@elementwise(random=True, cost=25, range=POSITIVE, whole=True)
def poisson(memory: Floats, rate: float) -> float:
    if 0.0 <= rate < 1e12:
        return float(_poisson(random.bit_generator(memory), rate))
    # NumPy's test of acceptance loses its digits here, where the normal is off by under 1e-6.
    return (rate + math.sqrt(rate) * random.normal(memory) + 0.5) // 1.0


@subroutine
def _binomial(memory: Floats, p: float, n: float) -> float:
    """Halve n at the median of n uniforms, which is a beta, until inversion is quick (Devroye 1986, X.4)."""
    if not (0.0 <= p <= 1.0 and 0.0 <= n < inf):
        return nan
    n, count = (n + 0.5) // 1.0, 0.0
    while n * min(p, 1.0 - p) > 30.0:
        half = (n + 1.0) // 2.0
        median = _beta(memory, half, n + 1.0 - half)
        if median <= p:
            count, n, p = count + half, n - half, (p - median) / (1.0 - median)
        else:
            n, p = half - 1.0, p / median
    rare = min(p, 1.0 - p)
    chance, left, x = math.exp(n * math.log1p(-rare)), random.uniform(memory), 0.0
    while left >= chance > 1e-30 and x < n:
        left -= chance
        x += 1.0
        chance *= rare / (1.0 - rare) * (n - x + 1.0) / x
    return count + (x if rare == p else n - x)


@elementwise(random=True, cost=50, range=POSITIVE, whole=True)
def binomial(memory: Floats, p: float, n: float) -> float:
    return _binomial(memory, p, n)


@inline
def _total_weight(memory: Floats, args: Ints, n: int) -> float:
    """NaN unless it is finite and positive, and no weight is negative."""
    total = 0.0
    for k in range(n):
        total += memory[args[k]] if memory[args[k]] >= 0.0 else nan
    return total if 0.0 < total < inf else nan


@reduction(random=True, cost=2, range=(1, inf), whole=True)
def categorical(memory: Floats, args: Ints, n: int) -> float:
    """Counting from 1. It never picks a weight of 0."""
    total = _total_weight(memory, args, n)
    if total != total:
        return nan
    target, reached, chosen = total * random.uniform(memory), 0.0, 1
    for k in range(n - 1):
        reached += memory[args[k]]
        chosen += (reached <= target) & (reached < total)
    return float(chosen)


@array(random=True, width=lambda n: n - 1, cost=50, range=POSITIVE, whole=True)
def multinomial_counts(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """The weights, then the size."""
    left = memory[args[n - 1]] + 0.0 * _total_weight(memory, args, n - 1)
    reached = 0.0
    for k in range(n - 1):
        reached += memory[args[k]]
        out[k] = reached
    for k in range(n - 2, -1, -1):
        out[k] = _binomial(memory, memory[args[k]] / out[k] if out[k] else 0.0, left)
        left -= out[k]


@array(random=True, cost=20, range=(0, 1))
def dirichlet(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """An element is 0 exactly where its weight is, and 1 only if it has all the weight."""
    total, largest, peak = 0.0 * _total_weight(memory, args, n), 0.0, -inf
    for k in range(n):
        largest = max(largest, memory[args[k]])
    if largest > 0.1:
        for k in range(n):
            out[k] = random.gamma(memory, memory[args[k]])
    else:  # every gamma draw might underflow
        for k in range(n):
            out[k] = _log_gamma(memory, memory[args[k]]) if memory[args[k]] else -inf
            peak = max(peak, out[k])
        for k in range(n):
            out[k] = math.exp(out[k] - peak)
    free = 0
    for k in range(n):
        total, free = total + out[k], free + (memory[args[k]] > 0.0)
    for k in range(n):
        out[k] = _inside_unit(out[k] / total) if memory[args[k]] and free > 1 else out[k] / total


@array(random=True, width=isqrt, scratch=lambda n: n, cost=5)
def gaussian_vector(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """The precision matrix, then the shift."""
    k = side(n)
    lower = at(out, k)
    factor(memory, args, k, lower)
    for i in range(k):
        out[i] = (memory[args[k * k + i]] - matrices.dot(at(lower, i * k), out, i)) / lower[i * k + i]
    for i in range(k):
        out[i] += random.normal(memory)
    back_substitute(lower, k, out)


def gaussian_draw(precision: Expr, shift: Expr) -> Expr:
    """A normal vector with this precision matrix, whose mean solves `precision mean = shift`."""
    return gaussian_vector(concatenate([matrices.flatten(precision), shift]))


@array(random=True, width=lambda n: n - 1, scratch=lambda n: n + WIDTH, cost=15)
def wishart_matrix(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """R, then the degrees of freedom. By Bartlett's decomposition."""
    k, rows = side(n), at(out, n - 1 + WIDTH)
    factor(memory, args, k, out)
    for i in range(k):
        for j in range(k):
            rows[i * k + j] = random.normal(memory) if j > i else 0.0
        freedom = memory[args[n - 1]] - i
        rows[i * k + i] = math.sqrt(2.0 * random.gamma(memory, 0.5 * freedom) + TINY) if freedom > 0.0 else nan
        back_substitute(out, k, at(rows, i * k))
    cross_multiply(rows, rows, k, out)


def wishart(matrix: Expr, freedom: Expr) -> Expr:
    """With mean `freedom * inverse(matrix)`."""
    return matrices.unflatten(wishart_matrix(concatenate([matrices.flatten(matrix), freedom[..., None]])))


@inline
def _inclusion(weight: float, shift: float) -> float:
    return 1.0 / (1.0 + math.exp(-shift - math.log(weight)))


@array(random=True, width=lambda n: n - 1, cost=600, range=(0, 1), whole=True)
def weighted_subset(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """The weights, then the size. Toss coins whose odds go as the weights until that many show heads."""
    size, possible = memory[args[n - 1]], 0.0 * _total_weight(memory, args, n - 1)
    for k in range(n - 1):
        possible += memory[args[k]] > 0.0
        out[k] = nan
    if not (0.0 <= size <= possible and size == size // 1.0):
        return
    shift, step = 0.0, 1024.0
    while step > 1e-4:  # any shift is exact; the one that expects `size` heads is quickest
        expected = 0.0
        for k in range(n - 1):
            expected += _inclusion(memory[args[k]], shift)
        shift, step = shift + (step if expected < size else -step), step / 2
    heads = -1.0
    while heads != size:
        heads = 0.0
        for k in range(n - 1):
            out[k] = random.uniform(memory) < _inclusion(memory[args[k]], shift)
            heads += out[k]

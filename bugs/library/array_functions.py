"""The functions of vectors, matrices and arrays."""

import math
from collections.abc import Callable

import numpy as np

from bugs.algebra.expr import Expr, concatenate, select
from bugs.algebra.primitives import maximum, minimum, multiply, sqrt, square
from bugs.library import matrices, ordering
from bugs.library.function_entry import WINBUGS_FUNCTIONS, function
from bugs.library.parameters import Array, Matrix, Real, ShapeError, Vector, describe, fixed

LONGEST_REPEAT = 10_000_000


@function("c")
def pooled(*x: Array) -> Expr:
    """All the elements in one vector; arrays go column by column."""
    return concatenate([a.rearrange(np.reshape, (a.shape[0], math.prod(a.shape[1:])), order="F") for a in x])


def _pairwise(combine: Callable[[Expr, Expr], Expr], values: Expr) -> Expr:
    """As a balanced tree, so that a change in one element is cheap to follow."""
    while (count := values.shape[-1]) > 1:
        values = concatenate([combine(values[:, : count - 1 : 2], values[:, 1::2]), values[:, count - count % 2 :]])
    return values[:, 0]


@function("sum")
def sum_(*x: Array) -> Expr:
    """The sum of all the elements of all the arguments."""
    return pooled(*x).sum()


@function("prod")
def prod(*x: Array) -> Expr:
    """The product of all the elements of all the arguments."""
    return _pairwise(multiply, pooled(*x))


@function("max")
def largest(*x: Array) -> Expr:
    """The largest element of all the arguments."""
    return _pairwise(maximum, pooled(*x))


@function("min")
def smallest(*x: Array) -> Expr:
    """The smallest element of all the arguments."""
    return _pairwise(minimum, pooled(*x))


@function("mean")
def mean(x: Array) -> Expr:
    """The mean of the elements."""
    return pooled(x).sum() / pooled(x).shape[-1]


@function("sd")
def sd(x: Array) -> Expr:
    """The standard deviation of the elements, dividing by n - 1."""
    values = pooled(x)
    if values.shape[-1] < 2:
        raise ShapeError("needs at least 2 values")
    return sqrt(square(values - mean(x)[:, None]).sum() / (values.shape[-1] - 1))


@function("inprod", "inprod2")
def inprod(a: Array, b: Array) -> Expr:
    """The sum of a * b, for arrays of one size."""
    if pooled(a).shape[-1] != pooled(b).shape[-1]:
        raise ShapeError(f"cannot combine {describe(a.shape[1:])} with {describe(b.shape[1:])}")
    return pooled(a).dot(pooled(b))


@function("interp.lin")
def interpolate(x: Real, xs: Vector, ys: Vector) -> Expr:
    """The line through the points (xs, ys) at x; flat beyond them. The xs must increase."""
    if xs.shape[1] != ys.shape[1]:
        raise ShapeError(f"needs as many ys as xs, but has {ys.shape[1]} and {xs.shape[1]}")
    if xs.shape[1] == 1:
        return ys[:, 0] + 0.0 * x
    x = minimum(maximum(x, xs[:, 0]), xs[:, -1])
    segment = (xs[:, 1:-1] <= x[:, None]).sum() + 1
    x0, x1, y0, y1 = (select(segment, knots) for knots in (xs[:, :-1], xs[:, 1:], ys[:, :-1], ys[:, 1:]))
    return y0 + (y1 - y0) * ((x - x0) * (1 / (x1 - x0)))


@function("rep")
def repeat(x: Array, times: Vector) -> Expr:
    """The whole of x, `times` times; or, given a count for each element, each element that often."""
    x, counts = pooled(x), fixed(times, "the counts")
    if len(counts) not in (1, x.shape[1]):
        raise ShapeError(f"needs 1 count or {x.shape[1]}, but has {len(counts)}")
    length = np.broadcast_to(counts, x.shape[1:]).sum()
    if (counts < 0).any() or (abs(counts - counts.round()) > 1e-9).any() or length > LONGEST_REPEAT:
        raise ShapeError(f"the counts must be whole, not negative, and give at most {LONGEST_REPEAT:,} elements")
    whole, cells = counts.round().astype(int), np.arange(x.shape[1])
    return x[:, np.tile(cells, whole[0]) if len(whole) == 1 else np.repeat(cells, whole)]


@function("sort")
def sort(x: Array) -> Expr:
    """The elements in increasing order."""
    return ordering.sort(pooled(x))


@function("order")
def order(x: Array) -> Expr:
    """The positions of the elements, from the smallest to the largest. Ties go to the earlier."""
    return ordering.order(pooled(x))


@function("rank")
def rank(x: Array) -> Expr:
    """The rank of each element, from 1. Ties go to the earlier."""
    return ordering.rank(pooled(x))


@function("rank", table=WINBUGS_FUNCTIONS)
def rank_of_one(x: Vector, k: Real) -> Expr:
    """How many elements are at most x[k]."""
    return (x <= select(k, x)[:, None]).sum()


@function("ranked")
def ranked(x: Vector, k: Real) -> Expr:
    """The kth smallest element (WinBUGS)."""
    return select(k, ordering.sort(x))


@function("t")
def transpose(x: Array) -> Expr:
    """The transpose. A vector stays a vector."""
    if x.ndim > 3:
        raise ShapeError(f"needs a vector or a matrix, but has {describe(x.shape[1:])}")
    return matrices.transpose(x) if x.ndim == 3 else x


@function("%*%")
def matrix_product(a: Array, b: Array) -> Expr:
    """Matrix product. A vector is a row or a column, as needed; u %*% t(v) is the outer product."""
    if a.ndim == 1 and b.ndim <= 2:
        return a.reshape(-1, *(1,) * (b.ndim - 1)) * b
    if a.ndim == 2 and b.ndim == 1:
        return a * b[:, None]
    left, right = a[:, None] if a.ndim == 2 else a, b[..., None] if b.ndim == 2 else b
    if left.ndim != 3 or right.ndim != 3 or left.shape[2] != right.shape[1]:
        raise ShapeError(f"cannot multiply {describe(a.shape[1:])} by {describe(b.shape[1:])}")
    result = matrices.product(left, right)
    return result.reshape(result.shape[0], *a.shape[1:-1], *b.shape[2:])


def _square(x: Expr) -> Expr:
    if x.shape[1] != x.shape[2]:
        raise ShapeError(f"needs a square matrix, but has {describe(x.shape[1:])}")
    return x


@function("inverse")
def inverse(x: Matrix) -> Expr:
    """The inverse of a symmetric positive definite matrix."""
    return matrices.inverse(_square(x))


@function("logdet")
def logdet(x: Matrix) -> Expr:
    """The log determinant of a symmetric positive definite matrix."""
    return matrices.logdet(_square(x))


@function("mexp")
def mexp(x: Matrix) -> Expr:
    """The matrix exponential."""
    return matrices.mexp(_square(x))

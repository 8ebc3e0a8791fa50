"""Linear algebra on dense matrices. Operations see a matrix flattened by rows.

The functions on Expr take matrices as (..., k, k) and vectors as (..., k).
"""

import math
from math import inf, isqrt, nan

import numpy as np

from bugs.algebra import graph
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.ops import array
from bugs.native.jit import inline, subroutine, summing
from bugs.native.pointers import Floats, Ints, at
from bugs.native.vectors import WIDTH, add_product, load, splat, store

ASYMMETRY = 1e-7  # that is forgiven, relative to the diagonal


def flatten(matrix: Expr) -> Expr:
    return matrix.reshape(*matrix.shape[:-2], matrix.shape[-2] * matrix.shape[-1])


def unflatten(cells: Expr) -> Expr:
    return cells.reshape(*cells.shape[:-1], isqrt(cells.shape[-1]), isqrt(cells.shape[-1]))


def transpose(matrix: Expr) -> Expr:
    return matrix.rearrange(np.swapaxes, -1, -2)


def diagonal(matrix: Expr) -> Expr:
    return matrix.rearrange(np.diagonal, 0, -2, -1)


def product(left: Expr, right: Expr) -> Expr:
    if not (left.builder or right.builder) and np.isfinite(left.array).all() and np.isfinite(right.array).all():
        with np.errstate(all="ignore"):  # without an array of all the products, and without BLAS, whose threads vary
            return Expr(np.einsum("...ij,...jk->...ik", left.array, right.array))
    return left[..., :, None, :].dot(transpose(right)[..., None, :, :])


def quadratic_form(matrix: Expr, vector: Expr) -> Expr:
    return (vector * (matrix * vector[..., None, :]).sum()).sum()


def logdet(matrix: Expr) -> Expr:
    """NaN unless the matrix is symmetric and positive definite; so are `cholesky` and `inverse`."""
    return log_determinant(flatten(matrix))[..., 0]


def cholesky(matrix: Expr) -> Expr:
    """The lower triangular L with L L' = matrix."""
    return unflatten(cholesky_factor(flatten(matrix)))


def inverse(matrix: Expr) -> Expr:
    return unflatten(definite_inverse(flatten(matrix)))


def solve_lower(lower: Expr, vector: Expr) -> Expr:
    """x with L x = vector. Only the lower triangle is read."""
    return forward_substitution(concatenate([flatten(lower), vector]))


def solve_transposed(lower: Expr, vector: Expr) -> Expr:
    """x with L' x = vector: the same problem with its rows and columns in reverse order."""
    return solve_lower(transpose(lower)[..., ::-1, ::-1], vector[..., ::-1])[..., ::-1]


def mexp(matrix: Expr) -> Expr:
    return unflatten(matrix_exponential(flatten(matrix)))


@inline
def side(cells: int) -> int:
    """k, from k^2 to k^2 + k cells."""
    return int(math.sqrt(cells))


@summing
def dot(a: Floats, b: Floats, n: int) -> float:
    result = 0.0
    for k in range(n):
        result += a[k] * b[k]
    return result


@subroutine
def factor(memory: Floats, args: Ints, k: int, lower: Floats) -> None:
    """Cholesky's factor of the matrix in `args`, or all NaN."""
    for i in range(k):
        row = at(lower, i * k)
        for j in range(i + 1):
            entry, gap = memory[args[i * k + j]], memory[args[i * k + j]] - memory[args[j * k + i]]
            rest = entry - dot(row, at(lower, j * k), j)
            lopsided = gap != 0.0 and not gap**2 <= ASYMMETRY**2 * memory[args[i * k + i]] * memory[args[j * k + j]]
            if lopsided or (i == j and not 0.0 < rest < inf):
                for cell in range(k * k):
                    lower[cell] = nan
                return
            lower[j * k + i] = 0.0
            row[j] = math.sqrt(rest) if i == j else rest / lower[j * k + j]


@subroutine
def back_substitute(lower: Floats, k: int, x: Floats) -> None:
    """Replace x by the solution of L' y = x."""
    for i in range(k - 1, -1, -1):
        found = x[i] = x[i] / lower[i * k + i]
        for j in range(i if found else 0):
            x[j] -= lower[i * k + j] * found


@subroutine
def cross_multiply(left: Floats, right: Floats, k: int, out: Floats) -> None:
    """left' right, four rows at a time. It spoils a vector of cells after `out`. V' V is exactly symmetric."""
    for i in range(0, k, 4):
        i1, i2, i3 = min(i + 1, k - 1), min(i + 2, k - 1), min(i + 3, k - 1)
        for j in range((k - 1) & -WIDTH, -1, -WIDTH):  # backward, so that what spills from a row is written over
            a = b = c = d = splat(0.0)
            for row in range(0, k * k, k):
                piece = load(at(right, row + j))
                a, b = add_product(a, splat(left[row + i]), piece), add_product(b, splat(left[row + i1]), piece)
                c, d = add_product(c, splat(left[row + i2]), piece), add_product(d, splat(left[row + i3]), piece)
            for place, result in ((i, a), (i1, b), (i2, c), (i3, d)):
                store(at(out, place * k + j), result)


@array(width=lambda n: n // 2, scratch=lambda n: n + WIDTH, cost=0.7, cubic_cost=0.025)
def cross_product(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """A' B for two square matrices."""
    both = at(out, n // 2 + WIDTH)
    for cell in range(n):
        both[cell] = memory[args[cell]]
    cross_multiply(both, at(both, n // 2), side(n // 2), out)


@cross_product.derivative
def _(adjoint: Expr, _: Expr, args: Expr) -> Expr:
    left, right = unflatten(args[..., : adjoint.shape[-1]]), unflatten(args[..., adjoint.shape[-1] :])
    parts = _square_product(right, transpose(unflatten(adjoint))), _square_product(left, unflatten(adjoint))
    return concatenate([flatten(part) for part in parts])


def _square_product(left: Expr, right: Expr) -> Expr:
    """Large matrices are one operation, which is quicker than their k^3 products, but hides what is linear in what."""
    if left.shape[-1] < WIDTH:
        return product(left, right)
    return unflatten(cross_product(concatenate([flatten(transpose(left)), flatten(right)])))


@array(code=graph.LOG_DETERMINANT, width=lambda n: 1, scratch=lambda n: n, cost=4, cubic_cost=0.03)
def log_determinant(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    k, lower = side(n), at(out, 1)
    factor(memory, args, k, lower)
    out[0] = 0.0
    for i in range(k):
        out[0] += 2.0 * math.log(lower[i * k + i])


@log_determinant.derivative
def _(adjoint: Expr, _: Expr, args: Expr) -> Expr:
    return adjoint * definite_inverse(args)


@array(cost=4, cubic_cost=0.03)
def cholesky_factor(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    factor(memory, args, side(n), out)


@cholesky_factor.derivative
def _(adjoint: Expr, value: Expr, args: Expr) -> Expr:
    """Murray (2016), Differentiation of the Cholesky decomposition: L'^-1 tril(L' adjoint) L^-1, diagonal halved."""
    lower, k = unflatten(value), isqrt(value.shape[-1])
    inner = _square_product(transpose(lower), unflatten(adjoint)) * (np.tri(k) - np.eye(k) / 2)
    undo = _square_product(inverse(unflatten(args)), lower)
    result = _square_product(_square_product(undo, inner), transpose(undo))
    return flatten(0.5 * (result + transpose(result)))


@array(scratch=lambda n: n + WIDTH, cost=8, cubic_cost=0.08)
def definite_inverse(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    k, rows = side(n), at(out, n + WIDTH)
    factor(memory, args, k, out)
    for i in range(k):
        for j in range(k):
            rows[i * k + j] = i == j
        back_substitute(out, k, at(rows, i * k))
    cross_multiply(rows, rows, k, out)


@definite_inverse.derivative
def _(adjoint: Expr, value: Expr, _: Expr) -> Expr:
    return -flatten(_square_product(_square_product(unflatten(value), unflatten(adjoint)), unflatten(value)))


@array(width=isqrt, cost=1)
def forward_substitution(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    k = side(n)
    for i in range(k):
        rest = memory[args[k * k + i]]
        for j in range(i):
            rest -= memory[args[i * k + j]] * out[j]
        out[i] = rest / memory[args[i * k + i]]


@forward_substitution.derivative
def _(adjoint: Expr, value: Expr, args: Expr) -> Expr:
    k = value.shape[-1]
    back = solve_transposed(unflatten(args[..., : k * k]), adjoint)
    return concatenate([flatten(back[..., :, None] * value[..., None, :] * -np.tri(k)), back])


@subroutine
def _multiply_into(left: Floats, right: Floats, scale: float, k: int, spare: Floats) -> None:
    """left = scale * left right"""
    for cell in range(k * k):
        spare[cell] = 0.0
        for j in range(k):
            spare[cell] += left[cell - cell % k + j] * right[j * k + cell % k]
    for cell in range(k * k):
        left[cell] = scale * spare[cell]


@array(scratch=lambda n: 2 * n, cost=80)
def matrix_exponential(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """Taylor's series on a matrix halved until it is small, then squared back."""
    k, small, spare = side(n), at(out, n), at(out, 2 * n)
    norm = 0.0
    for cell in range(n):
        norm += abs(memory[args[cell]])
    halvings = max(0, math.frexp(norm)[1]) if norm < inf else 0
    for cell in range(n):
        small[cell] = memory[args[cell]] * 0.5**halvings if norm < inf else nan
        out[cell] = cell % (k + 1) == 0
    for term in range(18, 0, -1):
        _multiply_into(out, small, 1.0 / term, k, spare)
        for i in range(k):
            out[i * k + i] += 1.0
    for _ in range(halvings):
        _multiply_into(out, out, 1.0, k, spare)


@matrix_exponential.derivative
def _(adjoint: Expr, _: Expr, args: Expr) -> Expr:
    """The corner of the exponential of the block matrix [[A', adjoint], [0, A']]."""
    matrix, k = transpose(unflatten(args)), isqrt(args.shape[-1])
    rows = [concatenate([matrix, unflatten(adjoint)]), concatenate([np.zeros((k, k)), matrix])]
    return flatten(mexp(unflatten(concatenate([flatten(half) for half in rows])))[..., :k, k:])

"""Cdfs and quantiles that have no closed form. A probability is carried as log odds, which keeps both tails exact."""

import importlib
import math
import re
from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from bugs.algebra.expr import Expr
from bugs.algebra.ops import Op, elementwise
from bugs.algebra.primitives import exp, softplus
from bugs.library.special import log_beta, loggam
from bugs.native.jit import external, inline, subroutine

UNDERFLOW = 1e-250  # a smaller tail is taken in logs from its continued fraction, which converges fast out there
LARGEST_SHAPE = 1e15


def _scipy(name: str, arity: int) -> Any:
    """The version for doubles of a function of scipy.special. Cython adds a last argument, for which 0 does."""

    def address() -> int:
        module = importlib.import_module("scipy.special.cython_special")
        for symbol, capsule in module.__pyx_capi__.items():
            if re.fullmatch(rf"(__pyx_fuse_\d)?{name}", symbol) and '"double' in repr(capsule):
                return get_cython_function_address(module.__name__, symbol)
        raise ImportError(f"SciPy exports no {name}")

    return external(name, types.float64(*[types.float64] * arity, types.intc), address)


_gammainc, _gammaincc, _betainc = _scipy("gammainc", 2), _scipy("gammaincc", 2), _scipy("betainc", 3)
_softplus = softplus.scalar


def specialised(function: Any, like: Any) -> Any:
    """Give a closure a name of its own, since Numba's cache tells compiled functions apart by name."""
    function.__name__ = function.__qualname__ = f"{function.__name__}_{like.py_func.__name__}"
    return function


@inline
def tail_odds(log_tail: float) -> float:
    return log_tail - math.log(-math.expm1(log_tail))


@subroutine
def _lower_fraction(x: float, a: float, b: float) -> float:
    """log of the continued fraction of the incomplete beta (DLMF 8.17.22), or for b = inf of the gamma's."""
    value, top, bottom = 1.0, 0.0, 1.0  # the last convergent but one, over the last denominator
    for m in range(500):
        odd = -(a + m) / (a + 2 * m) * (a + b + m if b < inf else 1.0) * x / (a + 2 * m + 1)
        even = (m + 1) * (b - m - 1 if b < inf else 1.0) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        top, bottom = value + odd * top, 1.0 + odd * bottom
        scale = 1.0 / (bottom + even)
        before, value, top, bottom = value, (top + even * value) * scale, top * scale, bottom * scale
        if not abs(value - before) > 4e-16 * value:
            break
    return math.log(value)


@subroutine
def gamma_odds(log_x: float, a: float) -> float:
    x = math.exp(log_x)
    if not (0.0 < a < LARGEST_SHAPE and x < inf and log_x > -inf):
        return -inf if a == inf else log_x * inf if 0.0 < a < LARGEST_SHAPE else nan
    if x < a:
        lower = _gammainc(a, x, 0) if x > UNDERFLOW else 0.0
        if lower < UNDERFLOW:
            return tail_odds(a * log_x - x - math.lgamma(a + 1.0) + _lower_fraction(x, a, inf))
        if lower < 0.9:
            return math.log(lower / (1.0 - lower))
    upper = _gammaincc(a, x, 0)
    if upper > UNDERFLOW:
        return math.log((1.0 - upper) / upper)
    value = x
    for m in range(60, 0, -1):  # Legendre's continued fraction
        value = x + 2 * m - 1 - a - m * (m - a) / value
    return math.log(value) + x + math.lgamma(a) - a * log_x


@subroutine
def _log_beta_tail(logit_x: float, a: float, b: float) -> float:
    x = 1.0 / (1.0 + math.exp(-logit_x))
    tail = _betainc(a, b, x, 0) if x > UNDERFLOW and a + b > 200.0 else 0.0  # the fraction is quicker for small shapes
    if tail > UNDERFLOW:
        return math.log(tail)
    constant = math.lgamma(a + b) - math.lgamma(a + 1.0) - math.lgamma(b)
    return constant - a * _softplus(-logit_x) - b * _softplus(logit_x) + _lower_fraction(x, a, b)


@subroutine
def beta_odds(logit_x: float, a: float, b: float) -> float:
    if not (0.0 < a < LARGEST_SHAPE and 0.0 < b < LARGEST_SHAPE):
        return inf if b == inf else nan
    if not abs(logit_x) < inf:
        return logit_x
    if logit_x < math.log((a + 1.0) / (b + 1.0)):
        return tail_odds(_log_beta_tail(logit_x, a, b))
    return -tail_odds(_log_beta_tail(-logit_x, b, a))


def real_solver(odds: Any) -> Any:
    """(target, start, step, *parameters) -> the x at which `odds(x, *parameters)`, which increases, is the target."""

    def solve(target: float, start: float, step: float, *parameters: float) -> float:
        b, miss_b = start, odds(start, *parameters) - target
        if not abs(target) < inf:
            return target
        a, miss_a = b, miss_b
        step = -step if miss_b > 0.0 else step
        while miss_b * step < 0.0 and abs(b) < inf:
            a, miss_a, b, step = b, miss_b, b + step, 2.0 * step
            miss_b = odds(b, *parameters) - target
        for attempt in range(200):  # false position after Anderson and Björck, with halving where that is slow
            if not (abs(miss_b) > 5e-14 * (1.0 + abs(target)) and abs(b - a) > 4e-16 * abs(b)):
                break
            x = b - miss_b * (b - a) / (miss_b - miss_a)
            if x == b and abs(miss_b) < 1e-9 * (1.0 + abs(target)):
                break
            x = x if min(a, b) < x < max(a, b) and (attempt < 12 or attempt % 2) else 0.5 * (a + b)
            miss = odds(x, *parameters) - target
            shrink = 1.0 - miss / miss_b
            a, miss_a = (b, miss_b) if shrink > 1.0 else (a, miss_a * (shrink if shrink > 0.1 else 0.5))
            b, miss_b = x, miss
        return b if miss_b == miss_b else nan

    return subroutine(specialised(solve, odds))


def count_solver(odds: Any) -> Any:
    """(target, start, lower, upper, *parameters) -> the least whole x in bounds whose `odds` reach the target."""

    def search(target: float, start: float, lower: float, upper: float, *parameters: float) -> float:
        if not (abs(target) < inf and lower <= upper and abs(start) < LARGEST_SHAPE):
            return lower if target == -inf else upper if target == inf else nan
        target -= 1e-11 * (1.0 + abs(target))  # so that the quantile undoes the cdf despite rounding
        short, enough, x, step = np.ceil(lower) - 1.0, np.floor(upper), np.floor(start), 1.0
        while enough - short > 1.0:
            x = x if short < x < enough else short + step if enough == inf else (short + enough) // 2.0
            reached = odds(x, *parameters)
            if reached != reached or x > LARGEST_SHAPE:
                return nan
            short, enough, x = (short, x, x - step) if reached >= target else (x, enough, x + step)
            step *= 2.0
        return enough

    return subroutine(specialised(search, odds))


def slope(op: Op, arguments: tuple[Expr, ...], position: int, step: Any = None) -> Expr:
    """A central difference. The default step suits a positive parameter."""
    before, value, after = arguments[:position], arguments[position], arguments[position + 1 :]
    step = 1e-5 * value / (1 + value) ** 0.5 if step is None else step
    return (op(*before, value + step, *after) - op(*before, value - step, *after)) / (2 * step)


def implicit(odds: Op) -> Callable[..., Any]:
    """The partials of the inverse of `odds` in its first argument."""

    def partials(x: Expr, target: Expr, *parameters: Expr) -> tuple[Expr, ...]:
        assert odds.partials
        in_x, *others = odds.partials(target, x, *parameters)
        return 1 / in_x, *(-(other / in_x) for other in others)

    return partials


def odds_slope(log_odds: Expr, log_density: Expr) -> Expr:
    return exp(log_density + softplus(log_odds) + softplus(-log_odds))


@elementwise(cost=90)
def gamma_log_odds(log_x: float, a: float) -> float:
    """Of a gamma with rate 1."""
    return gamma_odds(log_x, a)


@gamma_log_odds.derivative
def _(value: Expr, log_x: Expr, a: Expr) -> tuple[Expr, ...]:
    return odds_slope(value, a * log_x - exp(log_x) - loggam(a)), slope(gamma_log_odds, (log_x, a), 1)


@elementwise(cost=150)
def beta_log_odds(logit_x: float, a: float, b: float) -> float:
    return beta_odds(logit_x, a, b)


@beta_log_odds.derivative
def _(value: Expr, logit_x: Expr, a: Expr, b: Expr) -> tuple[Expr, ...]:
    in_x = odds_slope(value, -(a * softplus(-logit_x)) - b * softplus(logit_x) - log_beta(a, b))
    return in_x, slope(beta_log_odds, (logit_x, a, b), 1), slope(beta_log_odds, (logit_x, a, b), 2)


_solve_gamma, _solve_beta = real_solver(gamma_odds), real_solver(beta_odds)


@elementwise(cost=3000, partials=implicit(gamma_log_odds))
def gamma_log_quantile(log_odds: float, a: float) -> float:
    return _solve_gamma(log_odds, math.log(a), 1.0 / math.sqrt(a), a)


@elementwise(cost=2500, partials=implicit(beta_log_odds))
def beta_logit_quantile(log_odds: float, a: float, b: float) -> float:
    return _solve_beta(log_odds, math.log(a) - math.log(b), math.sqrt(1.0 / a + 1.0 / b), a, b)


@inline
def _poisson_odds(x: float, rate: float) -> float:
    return -gamma_odds(math.log(rate), x + 1.0)


@inline
def _binomial_odds(x: float, logit_p: float, n: float) -> float:
    return -beta_odds(logit_p, x + 1.0, n - x)


@inline
def _negative_binomial_odds(x: float, logit_p: float, r: float) -> float:
    return beta_odds(logit_p, r, x + 1.0)


_search_poisson, _search_binomial = count_solver(_poisson_odds), count_solver(_binomial_odds)
_search_negative_binomial = count_solver(_negative_binomial_odds)
COUNT: dict[str, Any] = {"jumps": True, "whole": True, "range": (0, inf)}


@elementwise(cost=500, **COUNT)
def poisson_quantile(log_odds: float, rate: float) -> float:
    return _search_poisson(log_odds, rate, 0.0, inf, rate)


@elementwise(cost=1200, **COUNT)
def binomial_quantile(log_odds: float, logit_p: float, n: float) -> float:
    return _search_binomial(log_odds, n / (1.0 + math.exp(-logit_p)), 0.0, n, logit_p, n)


@elementwise(cost=1500, **COUNT)
def negative_binomial_quantile(log_odds: float, logit_p: float, r: float) -> float:
    return _search_negative_binomial(log_odds, r * math.exp(-logit_p), 0.0, inf, logit_p, r)

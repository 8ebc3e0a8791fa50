"""Distributions whose density or cdf is a sum with no closed form: the non-central ones, and the beta-binomial."""

import math
from math import inf, nan
from typing import Any

import numpy as np

from bugs.algebra.expr import Expr
from bugs.algebra.ops import elementwise
from bugs.algebra.primitives import exp, floor, log, maximum, minimum, require_nonnegative, softplus, sqrt
from bugs.library import draws
from bugs.library.distribution_entry import WINBUGS_DISTRIBUTIONS, distribution
from bugs.library.family import Bounds, Counts, Family, PositiveReals
from bugs.library.parameters import Count, Nonnegative, Positive, Real
from bugs.library.positive import chi_square
from bugs.library.special import (
    LOG_2,
    LOG_ROOT_2PI,
    absolute,
    arcsinh,
    log_beta,
    log_choose,
    scalar_log_phi,
    sinh,
)
from bugs.library.tails import COUNT, count_solver, gamma_odds, implicit, real_solver, slope, specialised
from bugs.native.jit import inline, subroutine

MOST_TERMS = 1_000_000  # on each side of the largest; a longer sum gives NaN
_softplus = softplus.scalar


def log_series(term: Any) -> Any:
    """(first, last, *parameters) -> log of the sum of `exp(term(j, *parameters))`, which has one peak in j."""

    def log_sum(first: float, last: float, *parameters: float) -> float:
        first, last = np.ceil(first), np.floor(last)
        if not first <= last:
            return -inf if first > last else nan
        rising, peak, step = first - 1.0, min(last, 1e15), 1.0
        while peak - rising > 1.0:
            j = min(rising + step, (rising + peak) // 2.0)
            rising, peak = (j, peak) if term(j + 1.0, *parameters) > term(j, *parameters) else (rising, j)
            step *= 2.0
        largest, total = term(peak, *parameters), 1.0
        for direction in (-1.0, 1.0):
            j, share = peak + direction, 1.0
            while first <= j <= last and share > 1e-18 and abs(largest) < 1e13:  # else rounding hides the rest
                share = math.exp(term(j, *parameters) - largest) if abs(j - peak) < MOST_TERMS else nan
                total += share
                j += direction
        return largest + math.log(total)

    return subroutine(specialised(log_sum, term))


@inline
def _power_term(j: float, z: float) -> float:
    """log(z^j / j!)"""
    return j * math.log(z) - math.lgamma(j + 1.0) if j else 0.0


@inline
def _bessel_term(j: float, b: float, z: float) -> float:
    return _power_term(j, z) - math.lgamma(b + j) + math.lgamma(b)


@inline
def _gamma_mixture_term(j: float, side: float, log_x: float, a: float, rate: float) -> float:
    return _power_term(j, rate) - _softplus(side * gamma_odds(log_x, a + j))


_bessel_series, _gamma_mixture = log_series(_bessel_term), log_series(_gamma_mixture_term)


@elementwise(cost=1500)
def log_hyp0f1(b: float, z: float) -> float:
    return _bessel_series(0.0, inf, b, z)


@log_hyp0f1.derivative
def _(value: Expr, b: Expr, z: Expr) -> tuple[Expr, ...]:
    return slope(log_hyp0f1, (b, z), 0), exp(log_hyp0f1(b + 1, z) - value) / b


@subroutine
def _noncentral_gamma_odds(log_x: float, a: float, rate: float) -> float:
    """Of a gamma whose shape is a plus a Poisson count."""
    if not rate < 1e8:
        return nan
    return _gamma_mixture(0.0, inf, -1.0, log_x, a, rate) - _gamma_mixture(0.0, inf, 1.0, log_x, a, rate)


@elementwise(cost=8000)
def noncentral_gamma_log_odds(log_x: float, a: float, rate: float) -> float:
    return _noncentral_gamma_odds(log_x, a, rate)


@noncentral_gamma_log_odds.derivative
def _(_: Expr, *given: Expr) -> tuple[Expr, ...]:
    op = noncentral_gamma_log_odds
    return slope(op, given, 0, 1e-6), slope(op, given, 1), slope(op, given, 2)


_solve_noncentral_gamma = real_solver(_noncentral_gamma_odds)


@elementwise(cost=80000, partials=implicit(noncentral_gamma_log_odds))
def noncentral_gamma_log_quantile(log_odds: float, a: float, rate: float) -> float:
    return _solve_noncentral_gamma(log_odds, math.log(a + rate), 1.0 / math.sqrt(a + rate), a, rate)


@distribution("dnchisqr", "dnchisq")
class NoncentralChiSquare(PositiveReals):
    """Chi-square on k degrees of freedom with non-centrality ncp. The mean is k + ncp."""

    k: Positive
    ncp: Nonnegative

    def log_density(self, x: Expr) -> Expr:
        return chi_square(self.k).log_density(x) - 0.5 * self.ncp + log_hyp0f1(0.5 * self.k, 0.25 * self.ncp * x)

    def draw(self) -> Expr:
        return chi_square(self.k + 2 * draws.poisson(0.5 * self.ncp)).draw()

    def centre(self) -> Expr:
        return self.k + self.ncp

    def log_odds(self, x: Expr) -> Expr:
        return noncentral_gamma_log_odds(log(x) - LOG_2, 0.5 * self.k, 0.5 * self.ncp)

    def quantile(self, log_odds: Expr) -> Expr:
        return 2 * exp(noncentral_gamma_log_quantile(log_odds, 0.5 * self.k, 0.5 * self.ncp))


@inline
def _scale_term(j: float, step: float, side: float, t: float, shift: float, k: float) -> float:
    """At log(s) = j step: the weight of s = sqrt(chi-square / k), times a tail of t given s or (side 0) its density."""
    u = j * step
    z = t * math.exp(u) - shift
    return k * (u - 0.5 * math.expm1(2.0 * u)) + (scalar_log_phi(side * z) if side else u - 0.5 * z * z - LOG_ROOT_2PI)


_scale_series = log_series(_scale_term)


@subroutine
def _over_scales(side: float, t: float, shift: float, k: float) -> float:
    """The trapezoid rule, which on so smooth an integrand is exact to rounding."""
    step = 0.15 / math.sqrt(1.0 + (k + shift * shift) / 8.0)
    if not (step > 1e-9 and abs(t) < inf):
        return -inf if abs(t) == inf else nan
    constant = LOG_2 + 0.5 * k * (math.log(0.5 * k) - 1.0) - math.lgamma(0.5 * k) + math.log(step)
    return constant + _scale_series(-(1e5 // step), 300.0 // step, step, side, t, shift, k)


@subroutine
def _noncentral_t_odds(angle: float, shift: float, k: float) -> float:
    """At t = sinh(angle), which tames the tails for the solver."""
    t = math.sinh(angle)
    return t if abs(t) == inf else _over_scales(1.0, t, shift, k) - _over_scales(-1.0, t, shift, k)


@elementwise(cost=3000)
def noncentral_t_log_density(t: float, shift: float, k: float) -> float:
    return _over_scales(0.0, t, shift, k)


@elementwise(cost=9000)
def noncentral_t_log_odds(angle: float, shift: float, k: float) -> float:
    return _noncentral_t_odds(angle, shift, k)


def _t_slopes(op: Any) -> Any:
    return lambda _, *given: (
        *(slope(op, given, k, 1e-5 * (1 + absolute(given[k]))) for k in (0, 1)),
        slope(op, given, 2),
    )


noncentral_t_log_density.derivative(_t_slopes(noncentral_t_log_density))
noncentral_t_log_odds.derivative(_t_slopes(noncentral_t_log_odds))
_solve_noncentral_t = real_solver(_noncentral_t_odds)


@elementwise(cost=90000, partials=implicit(noncentral_t_log_odds))
def noncentral_t_angle(log_odds: float, shift: float, k: float) -> float:
    return _solve_noncentral_t(log_odds, math.asinh(shift), 0.5, shift, k)


@distribution("dnt")
class NoncentralStudent(Family):
    """Non-central t: a dnorm(mu, tau) over the root of dchisqr(k) / k."""

    mu: Real
    tau: Positive
    k: Positive

    def log_density(self, x: Expr) -> Expr:
        return 0.5 * log(self.tau) + noncentral_t_log_density(x * sqrt(self.tau), self.mu * sqrt(self.tau), self.k)

    def draw(self) -> Expr:
        return draws.normal(self.mu, 1 / sqrt(self.tau)) / sqrt(draws.gamma(0.5 * self.k, 0.5 * self.k))

    def centre(self) -> Expr:
        return self.mu

    def log_odds(self, x: Expr) -> Expr:
        return noncentral_t_log_odds(arcsinh(x * sqrt(self.tau)), self.mu * sqrt(self.tau), self.k)

    def quantile(self, log_odds: Expr) -> Expr:
        return sinh(noncentral_t_angle(log_odds, self.mu * sqrt(self.tau), self.k)) / sqrt(self.tau)


@inline
def _table_term(j: float, n1: float, n2: float, drawn: float, log_psi: float) -> float:
    """The weight of a two-by-two table with j in its first cell."""
    first_row = math.lgamma(j + 1.0) + math.lgamma(n1 - j + 1.0)
    return j * log_psi - first_row - math.lgamma(drawn - j + 1.0) - math.lgamma(n2 - drawn + j + 1.0)


_table_series = log_series(_table_term)


@subroutine
def _tables(first: float, last: float, n1: float, n2: float, drawn: float, log_psi: float) -> float:
    if not abs(n1) + abs(n2) + abs(drawn) < 1e15:
        return nan
    return _table_series(max(first, 0.0, drawn - n2), min(last, n1, drawn), n1, n2, drawn, log_psi)


@elementwise(cost=1000)
def log_table_weight(first: float, last: float, n1: float, n2: float, drawn: float, log_psi: float) -> float:
    """Of the tables whose first cell lies between `first` and `last`."""
    return _tables(first, last, n1, n2, drawn, log_psi)


log_table_weight.derivative(lambda _, *given: (*[None] * 5, slope(log_table_weight, given, 5, 1e-5)))


@inline
def _table_odds(x: float, n1: float, n2: float, drawn: float, log_psi: float) -> float:
    return _tables(0.0, x, n1, n2, drawn, log_psi) - _tables(x + 1.0, inf, n1, n2, drawn, log_psi)


_search_tables = count_solver(_table_odds)


@elementwise(cost=6000, **COUNT)
def table_quantile(log_odds: float, n1: float, n2: float, drawn: float, log_psi: float) -> float:
    start = drawn * n1 / max(n1 + n2, 1.0)
    return _search_tables(log_odds, start, max(0.0, drawn - n2), min(n1, drawn), n1, n2, drawn, log_psi)


@distribution("dhyper")
class Hypergeometric(Counts):
    """Fisher's non-central hypergeometric: how many of those drawn are among the n1, at odds ratio psi."""

    n1: Count
    n2: Count
    drawn: Count
    psi: Positive

    @property
    def table(self) -> tuple[Expr, ...]:
        return self.n1, self.n2, self.drawn, log(self.psi)

    def support(self) -> Bounds:
        return maximum(self.drawn - self.n2, 0.0), minimum(self.n1, self.drawn)

    def conditions(self) -> dict[str, Expr]:
        return {"no more are drawn than there are": require_nonnegative(self.n1 + self.n2 - self.drawn)}

    def log_density(self, x: Expr) -> Expr:
        return log_table_weight(x, x, *self.table) - log_table_weight(0.0, inf, *self.table)

    def log_odds(self, x: Expr) -> Expr:
        return log_table_weight(0.0, x, *self.table) - log_table_weight(x + 1, inf, *self.table)

    def quantile(self, log_odds: Expr) -> Expr:
        return table_quantile(log_odds, *self.table)


@distribution("dhyper", table=WINBUGS_DISTRIBUTIONS)
def hypergeometric_by_margins(n: Count, m: Count, N: Count, psi: Positive) -> Hypergeometric:
    """dhyper(n, N - n, m, psi) of JAGS."""
    return Hypergeometric(n, N - n, m, psi)


@subroutine
def _beta_binomial_odds(x: float, a: float, b: float, n: float) -> float:
    """Term by term, since the terms may have two peaks."""
    if not n <= MOST_TERMS:
        return nan
    below, above, term, j = -inf, -inf, 0.0, 0.0
    while j <= n:
        below, above = (np.logaddexp(below, term), above) if j <= x else (below, np.logaddexp(above, term))
        term += math.log((n - j) * (a + j) / ((j + 1.0) * (b + (n - j - 1.0))))
        j += 1.0
    return below - above


@elementwise(cost=600)
def beta_binomial_log_odds(x: float, a: float, b: float, n: float) -> float:
    return _beta_binomial_odds(x, a, b, n)


beta_binomial_log_odds.derivative(
    lambda _, *given: (None, *(slope(beta_binomial_log_odds, given, k) for k in (1, 2)), None)
)
_search_beta_binomial = count_solver(_beta_binomial_odds)


@elementwise(cost=3000, **COUNT)
def beta_binomial_quantile(log_odds: float, a: float, b: float, n: float) -> float:
    return _search_beta_binomial(log_odds, n * a / (a + b), 0.0, n, a, b, n)


@distribution("dbetabin", "dbetabinom")
class BetaBinomial(Counts):
    """dbin(p, n) with p from dbeta(a, b)."""

    a: Positive
    b: Positive
    n: Count

    def support(self) -> Bounds:
        return 0.0, self.n

    def log_density(self, x: Expr) -> Expr:
        return log_choose(self.n, x) + log_beta(self.a + x, self.b + (self.n - x)) - log_beta(self.a, self.b)

    def draw(self) -> Expr:
        return draws.binomial(draws.beta(self.a, self.b), self.n)

    def centre(self) -> Expr:
        return floor(self.n * self.a / (self.a + self.b) + 0.5)

    def log_odds(self, x: Expr) -> Expr:
        return beta_binomial_log_odds(x, self.a, self.b, self.n)

    def quantile(self, log_odds: Expr) -> Expr:
        return beta_binomial_quantile(log_odds, self.a, self.b, self.n)

"""Far tails against mpmath, and the edges that BUGS models live on."""

from math import inf, nan

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bugs.algebra.expr import Expr
from bugs.library import DISTRIBUTIONS, FUNCTIONS, draws, special
from tests.library.formulas import assert_gradient, run

WIDE = np.append(np.geomspace(1e-300, 1e300, 61), np.linspace(0.05, 12, 240))
LINE = np.append(np.linspace(-37, 37, 297), [-1e-9, 1e-9])


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(60):
        yield


@pytest.mark.parametrize(
    ("op", "exact", "points", "relative", "absolute"),
    [
        (special.loggam, mp.loggamma, WIDE, 1e-15, 1e-14),
        (special.digamma, mp.digamma, WIDE, 2e-15, 5e-15),
        (special.phi, mp.ncdf, LINE, 1e-14, 0),
        (special.log_phi, lambda x: mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(mp.ncdf(x)), LINE, 1e-14, 0),
        (special.log_phi, lambda x: mp.log(mp.ncdf(x)), -np.geomspace(30, 1e100, 50), 1e-15, 0),
        (special.icloglog, lambda x: -mp.expm1(-mp.exp(x)), LINE[:200], 2e-15, 0),
        (special.log1mexp, lambda x: mp.log(-mp.expm1(x)), -np.geomspace(1e-300, 70, 400), 2e-15, 0),
    ],
)
def test_special_functions(op, exact, points, relative, absolute):
    assert_allclose(run(op, points), [float(exact(mp.mpf(x))) for x in points], relative, absolute)


def test_special_functions_at_their_ends():
    assert_array_equal(run(special.loggam, [0, -1, -0.5, 1, 2, inf, nan]), [inf, inf, nan, 0, 0, inf, nan])
    assert_array_equal(run(special.phi, [-inf, 0, inf, nan]), [0, 0.5, 1, nan])
    assert_array_equal(run(special.log_phi, [-inf, inf, nan]), [-inf, 0, nan])
    assert_array_equal(run(FUNCTIONS["probit"], [0, 0.5, 1, 2]), [-inf, 0, inf, nan])
    assert_allclose(run(FUNCTIONS["probit"], [1e-300, 0.3]), stats.norm.ppf([1e-300, 0.3]), 1e-14)


def lower_gamma(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def upper_gamma(a, x):
    return mp.gammainc(a, x, mp.inf, regularized=True)


def lower_beta(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def poisson_mixture(rate, term):
    return mp.fsum(mp.exp(-rate) * mp.mpf(rate) ** j / mp.factorial(j) * term(j) for j in range(250))


FAR = [
    ("dnorm", (0, 1), 40, None, lambda: mp.ncdf(-40)),
    ("dnorm", (0, 1), 40, 40.01, lambda: mp.ncdf(-40) - mp.ncdf(-40.01)),
    ("dnorm", (3, 100), -1001, -1000, lambda: mp.ncdf(-10030)),
    ("dlnorm", (0, 1), None, 1e-20, lambda: mp.ncdf(mp.log(1e-20))),
    ("dlogis", (0, 1), 900, 901, lambda: 1 / (1 + mp.exp(900)) - 1 / (1 + mp.exp(901))),
    ("ddexp", (0, 1), None, -900, lambda: mp.exp(-900) / 2),
    ("dexp", (1,), 900, 901, lambda: mp.exp(-900) - mp.exp(-901)),
    ("dweib", (2, 1), 40, None, lambda: mp.exp(-1600)),
    ("dpar", (400, 1), 10, None, lambda: mp.mpf(10) ** -400),
    ("dt", (0, 1, 2000), 60, None, lambda: lower_beta(1000, 0.5, mp.mpf(2000) / 5600) / 2),
    ("dt", (0, 1, 3), None, -1e120, lambda: lower_beta(1.5, 0.5, 3 / mp.mpf(1e240)) / 2),
    ("dgamma", (2.5, 1), 900, None, lambda: upper_gamma(2.5, 900)),
    ("dgamma", (2000, 1), None, 500, lambda: lower_gamma(2000, 500)),
    ("dgamma", (20000, 1), 26500, 26501, lambda: upper_gamma(20000, 26500) - upper_gamma(20000, 26501)),
    ("dgamma", (0.001, 0.001), 1e-3, 1e3, lambda: upper_gamma(0.001, 1e-6) - upper_gamma(0.001, 1)),
    ("dbeta", (900, 30), None, 0.3, lambda: lower_beta(900, 30, 0.3)),
    ("dbeta", (30, 900), 0.75, None, lambda: lower_beta(900, 30, 0.25)),
    ("dnchisqr", (3, 2), 2000, None, lambda: poisson_mixture(1, lambda j: upper_gamma(1.5 + j, 1000))),
    ("dpois", (2,), 300, None, lambda: lower_gamma(300, 2)),
    ("dpois", (2000,), None, 10, lambda: upper_gamma(11, 2000)),
    ("dpois", (1e-20,), 1, None, lambda: -mp.expm1(-1e-20)),
    ("dbin", (0.01, 1000), 600, 700, lambda: lower_beta(600, 401, 0.01)),
    ("dnegbin", (0.5, 3), 2000, None, lambda: lower_beta(2000, 3, 0.5)),
]


@pytest.mark.parametrize(("name", "given", "lower", "upper", "exact"), FAR)
def test_far_truncation(name, given, lower, upper, exact):
    entry = DISTRIBUTIONS[name]
    mass = run(entry.log_mass, lower, upper, *given)
    assert_allclose(mass, float(mp.log(exact())), 1e-11)
    assert_gradient(lambda *p: entry.log_mass(*(e and Expr([e]) for e in (lower, upper)), *p), *given, free=[0])

    x = run(entry.draw_between, lower, upper, *given, lanes=500)
    assert (lower is None or x.min() >= lower) and (upper is None or x.max() <= upper)
    share = np.exp(run(entry.log_mass, lower, x, *given) - mass)
    if entry.space == "integer":  # spread each count over its own probability
        share -= np.exp(run(entry.log_density, x, *given) - mass) * np.random.default_rng(0).uniform(size=len(x))
    assert stats.kstest(share, "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("dgamma", (0.001, 0.001)),
        ("dgamma", (0.001, 1e20)),
        ("dbeta", (0.001, 0.001)),
        ("dbeta", (1e9, 0.2)),
        ("dlnorm", (0, 1e-6)),
        ("dweib", (0.001, 1)),
        ("ddirch", ([0.001, 0.001, 0.001],)),
    ],
)
def test_vague_priors_never_draw_the_ends_of_their_support(name, given):
    entry, given = DISTRIBUTIONS[name], [[value] for value in given]
    assert np.isfinite(run(lambda *p: entry.log_density(entry.draw(*p), *p), *given, lanes=5000)).all()


@pytest.mark.parametrize(("name", "ends"), [("dgamma", (None, 5)), ("dbeta", (0, 1))])
def test_nor_do_truncated_ones(name, ends):
    x = run(DISTRIBUTIONS[name].draw_between, *ends, 0.001, 0.001, lanes=500)
    assert np.isfinite(run(DISTRIBUTIONS[name].log_density, x, 0.001, 0.001)).all()


def test_tiny_shapes_keep_their_means():
    assert abs(run(draws.beta, 0.001, 0.003, lanes=20_000).mean() - 0.25) < 0.012
    assert abs(run(draws.dirichlet, [[0.001, 0.003]], lanes=20_000)[:, 0].mean() - 0.25) < 0.012


@pytest.mark.parametrize(
    ("name", "given", "certain"),
    [
        ("dbern", (0,), 0),
        ("dbern", (1,), 1),
        ("dbin", (0, 5), 0),
        ("dbin", (1, 5), 5),
        ("dbin", (0.3, 0), 0),
        ("dpois", (0,), 0),
        ("dnegbin", (1, 2), 0),
        ("dnegbin", (0.5, 0), 0),
        ("dbetabin", (1, 2, 0), 0),
        ("dhyper", (3, 0, 2, 1.5), 2),
    ],
)
def test_degenerate_counts(name, given, certain):
    entry = DISTRIBUTIONS[name]
    assert_allclose(run(FUNCTIONS[name], [certain - 1, certain, certain + 1], *given), [0, 1, 0])
    assert_allclose(run(FUNCTIONS["p" + name[1:]], [certain - 1, certain], *given), [0, 1])
    assert_array_equal(run(FUNCTIONS["q" + name[1:]], [0.01, 0.99], *given), certain)
    assert_array_equal(run(entry.draw, *given, lanes=50), certain)
    assert_array_equal(run(entry.draw_between, 0, 9, *given, lanes=50), certain)
    assert run(entry.centre, *given) == certain


@pytest.mark.parametrize(
    ("name", "given", "reference"),
    [("dpois", (1e9,), stats.poisson(1e9)), ("dbin", (0.3, 1e9), stats.binom(10**9, 0.3))],
)
def test_counts_of_a_billion(name, given, reference):
    entry, x = DISTRIBUTIONS[name], reference.ppf([0.001, 0.5, 0.9])
    assert_allclose(run(entry.log_density, x, *given), np.log(reference.cdf(x) - reference.cdf(x - 1)), 0, 2e-5)
    assert_array_equal(run(FUNCTIONS["q" + name[1:]], [0.001, 0.5, 0.9], *given), x)
    assert (
        stats.kstest(run(entry.draw, *given, lanes=2000), stats.norm(reference.mean(), reference.std()).cdf)[1] > 1e-4
    )


@pytest.mark.parametrize("ends", [(-0.5, 0.7), (-0.3, inf), (0.1, 3), (0.5, 2), (2, 2.3), (-inf, -1), (-4, 5)])
def test_each_way_of_drawing_a_truncated_normal(ends):
    assert stats.kstest(run(draws.truncated_normal, *ends, lanes=20_000), stats.truncnorm(*ends).cdf).pvalue > 1e-4


def test_fractional_bounds_on_counts():
    poisson = DISTRIBUTIONS["dpois"]
    assert_allclose(np.exp(run(poisson.log_mass, 1.5, 3.5, 2)), stats.poisson(2).pmf([2, 3]).sum())
    assert set(run(poisson.draw_between, 1.5, 3.5, 2, lanes=200)) == {2, 3}


def test_categorical_skips_zero_weights():
    assert set(run(draws.categorical, [[0, 1e-310, 0, 2e-310, 0]], lanes=500)) == {2, 4}
    assert np.isnan(run(draws.categorical, [[0, 0], [1, nan], [1, inf], [2, -1]])).all()

"""Vector and matrix distributions, and the linear algebra under them."""

import itertools
from math import inf, nan

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

from bugs.algebra.expr import Expr
from bugs.library import DISTRIBUTIONS, FUNCTIONS, ShapeError, draws, matrices
from tests.library.formulas import assert_gradient, run

P = np.array([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])
S, MU, X = np.linalg.inv(P), np.array([1, -1, 0.5]), np.array([0.3, -0.6, 0.3])
W = np.array([[1.5, -0.2, 0.1], [-0.2, 0.8, 0.2], [0.1, 0.2, 2]])
ADJ, NUM, ROWS, M = [2, 1, 3, 2], [1, 2, 1], [1, 0.5, 0.5, 1], np.array([1, 0.5, 1])
C = np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]])
CAR = np.linalg.inv(np.eye(3) - 0.6 * C) * M / 2
WALK = np.linalg.pinv(2 * np.array([[1, -1, 0], [-1, 2, -1], [0, -1, 1]]))
WISHART, DIRICHLET, COUNTS = stats.wishart(5.5, S), stats.dirichlet([2, 0.7, 4]), stats.multinomial(90, [0.1, 0.2, 0.7])

# Name, parameters, a value, its log density, the mean, and the variance of each element.
CASES = [
    ("dmnorm", (MU, P), X, stats.multivariate_normal(MU, S).logpdf(X), MU, S.diagonal()),
    ("dmnorm.vcov", (MU, P), X, stats.multivariate_normal(MU, P).logpdf(X), MU, P.diagonal()),
    ("dmt", (MU, P, 9), X, stats.multivariate_t(MU, S, 9).logpdf(X), MU, S.diagonal() * 9 / 7),
    ("dwish", (P, 5.5), W, WISHART.logpdf(W), WISHART.mean(), WISHART.var()),
    ("ddirch", ([2, 0.7, 4],), [0.2, 0.3, 0.5], DIRICHLET.logpdf([0.2, 0.3, 0.5]), DIRICHLET.mean(), DIRICHLET.var()),
    ("ddirch", ([2, 0, 5],), [0.2, 0, 0.8], stats.beta(2, 5).logpdf(0.2), [2 / 7, 0, 5 / 7], [10 / 392, 0, 10 / 392]),
    ("dmulti", ([1, 2, 7], 90), [9, 20, 61], COUNTS.logpmf([9, 20, 61]), COUNTS.mean(), COUNTS.cov().diagonal()),
    ("dmulti", ([0, 2, 0], 4), [0, 4, 0], 0, [0, 4, 0], [0, 0, 0]),
    ("dsample", ([1, 2, 3], 2), [1, 0, 1], np.log(3 / 11), np.array([5, 8, 9]) / 11, np.array([30, 24, 18]) / 121),
    ("dsample", ([1, 0, 3], 2), [1, 0, 1], 0, [1, 0, 1], [0, 0, 0]),
    ("drw1", (2, [1, 2, 3]), X, stats.norm(0, 0.5**0.5).logpdf(np.diff(X)).sum(), [0, 0, 0], WALK.diagonal()),
    (
        "car.proper",
        (MU, ROWS, ADJ, NUM, M, 2, 0.6),
        X,
        stats.multivariate_normal(MU, CAR).logpdf(X),
        MU,
        CAR.diagonal(),
    ),
]
STRUCTURE = {"adj", "weights", "num", "C", "M"}


def given_map(entry, method, parameters, first=0):
    """`method` with the parameters that give a map's structure as constants, and the other parameters."""
    known = {first + k: Expr([p]) for k, p in enumerate(parameters) if entry.parameters[k] in STRUCTURE}
    return lambda *arguments: method(*(known.get(k, a) for k, a in enumerate(arguments)))


@pytest.mark.parametrize(("name", "parameters", "x", "log_density", "mean", "variance"), CASES)
def test_distribution(name, parameters, x, log_density, mean, variance):
    entry, given = DISTRIBUTIONS[name], [[value] for value in parameters]
    density, draw = given_map(entry, entry.log_density, parameters, 1), given_map(entry, entry.draw, parameters)
    assert entry.shape(*map(np.shape, parameters)) == np.shape(x)
    assert_allclose(run(density, [x], *given), log_density, 1e-12, 1e-13)
    assert np.isfinite(run(density, run(entry.centre, *given), *given))

    sample = run(draw, *given, lanes=8000)
    assert np.isfinite(run(density, sample[:50], *given)).all()
    assert (abs(sample.mean(0) - mean) <= 4 * np.sqrt(np.divide(variance, len(sample)))).all()
    assert_allclose(sample.var(0), variance, 0.1)

    if name != "dsample" and np.all(x):
        free = [k + 1 for k, p in enumerate(entry.parameters) if p not in {*STRUCTURE, "n", "times"}]
        assert_gradient(density, [x], *given, free=free + [0] * (entry.space != "fixed_total"), symmetric=True)

    for k, wild in itertools.product(range(len(given)), [nan, inf, -2]):
        spoilt = [*given[:k], np.full(np.shape(given[k]), wild), *given[k + 1 :]]
        result = run(draw, *spoilt)
        if entry.parameters[k] not in {*STRUCTURE, "mu", "tau"}:
            assert np.isnan(result).all()


@pytest.mark.parametrize(
    ("name", "x", "given"),
    [
        ("ddirch", [0.2, 0.2, 0.2], ([1, 1, 1],)),
        ("ddirch", [0.2, 0.3, 0.5], ([1, 0, 1],)),
        ("dmulti", [1, 1, 1], ([1, 1, 1], 4)),
        ("dmulti", [1.5, 1.5, 1], ([1, 1, 1], 4)),
        ("dmulti", [1, 1, 2], ([1, 0, 1], 4)),
        ("dsample", [2, 0, 0], ([1, 1, 1], 2)),
        ("dwish", -W, (P, 4)),
        ("dwish", np.tril(W), (P, 5)),
    ],
)
def test_impossible_values(name, x, given):
    assert run(FUNCTIONS[f"logdensity.{name[1:]}"], [x], *([value] for value in given)) == -inf


def test_scaled_wishart():
    entry, scales = DISTRIBUTIONS["dscaled.wishart"], np.array([1.0, 2.0, 0.5])
    sds = np.sqrt(np.linalg.inv(run(entry.draw, [scales], 4, lanes=4000)).diagonal(0, 1, 2)) / scales
    assert all(stats.kstest(column, lambda s: 2 * stats.t(4).cdf(s) - 1).pvalue > 1e-4 for column in sds.T)
    mixing = stats.gamma(0.5, scale=scales**2).rvs((100_000, 3), random_state=1) * 8
    log_ratio = 3 * np.log(mixing).sum(1) - 0.5 * (mixing - 1) @ W.diagonal()
    expected = stats.wishart(6, np.eye(3)).logpdf(W) + np.log(np.exp(log_ratio).mean())
    assert_allclose(run(entry.log_density, [W], [scales], 4), expected, 0, 0.06)
    one = run(DISTRIBUTIONS["dscaled.gamma"].log_density, 2, 1.5, 3)
    assert_allclose(run(entry.log_density, [[[2]]], [[1.5]], 3), one)


def test_intrinsic_autoregressions():
    normal, laplace = DISTRIBUTIONS["car.normal"], DISTRIBUTIONS["car.l1"]
    chain = [Expr([ADJ]), Expr([[1, 1, 1, 1]]), Expr([[*NUM, 0]]), Expr([2])]
    x = Expr([[*X, 0], [*X, 1]])  # the fourth area is an island
    assert normal.shape((4,), (4,), (4,), ()) == (4,) and not normal.proper
    assert_allclose(normal.log_density(x, *chain).array, [stats.norm(0, 0.5**0.5).logpdf(np.diff(X)).sum(), -inf])
    assert_allclose(laplace.log_density(x, *chain).array[0], stats.laplace(0, 0.5).logpdf(np.diff(X)).sum())
    bounds = [FUNCTIONS[name](*(Expr([v]) for v in (ROWS, ADJ, NUM, M))).array for name in ("min.bound", "max.bound")]
    assert_allclose(bounds, [[-1], [1]])


@pytest.mark.parametrize(
    ("adj", "weights", "num", "message"),
    [
        (ADJ, [1, 1, 1, 1], [1, 1, 1], "adds up to 3"),
        ([2, 0, 3, 2], [1, 1, 1, 1], NUM, r"adj\[2\] is 0"),
        ([2, 1, 3, 1], [1, 1, 1, 1], NUM, "area 3 is a neighbour of area 2"),
        (ADJ, ROWS, NUM, "same weight"),
    ],
)
def test_bad_maps(adj, weights, num, message):
    with pytest.raises(ShapeError, match=message):
        DISTRIBUTIONS["car.normal"].log_density(*(Expr([v]) for v in (X, adj, weights, num, 1)))


def test_shapes_must_agree():
    assert DISTRIBUTIONS["dmnorm"].shape((), ()) == (1,)
    with pytest.raises(ShapeError, match="mu is a vector of 2 and P is a 3 x 3 matrix"):
        DISTRIBUTIONS["dmnorm"].shape((2,), (3, 3))


def test_linear_algebra():
    lower = np.linalg.cholesky(P)
    for formula, given, expected in [
        (matrices.logdet, [P], np.log(np.linalg.det(P))),
        (matrices.cholesky, [P], lower),
        (matrices.inverse, [P], S),
        (matrices.solve_lower, [lower, X], np.linalg.solve(lower, X)),
        (matrices.solve_transposed, [lower, X], np.linalg.solve(lower.T, X)),
        (matrices.mexp, [np.triu(P) - W], linalg.expm(np.triu(P) - W)),
    ]:
        given = [[value] for value in given]
        assert_allclose(run(formula, *given)[0], expected, 1e-12)
        weights = np.arange(1.0, np.size(expected) + 1).reshape(np.shape(expected))
        assert_gradient(lambda *p, f=formula, w=weights: f(*p) * w, *given, symmetric=True)


def test_only_definite_matrices_have_inverses():
    bad = [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[2, 0], [1, 2]], [[1, nan], [0, 1]], [[inf, 0], [0, 1]]]
    assert all(np.isnan(run(formula, bad)).all() for formula in (matrices.inverse, matrices.logdet, matrices.cholesky))


def test_nearly_singular_matrices():
    hilbert = linalg.hilbert(8)  # its condition number is 1.5e10
    with mp.workdps(50):
        exact = mp.matrix(hilbert)
        assert_allclose(run(matrices.logdet, [hilbert]), float(mp.log(mp.det(exact))), 0, 1e-6)
        found = run(matrices.inverse, [hilbert])[0]
        assert_allclose(found, np.array((exact**-1).tolist(), float), 1e-6)
    assert_array_equal(found, found.T)


def test_gaussian_draw():
    sample = run(draws.gaussian_draw, [P], [X], lanes=20_000)
    assert_allclose(sample.mean(0), S @ X, 0, 0.025)
    assert_allclose(np.cov(sample.T), S, 0, 0.025)

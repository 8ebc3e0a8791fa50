"""Each function's values, derivatives and complaints."""

from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bugs
from bugs.algebra.expr import Expr
from bugs.library import DISTRIBUTIONS, FUNCTIONS, ShapeError, find_function
from tests.library.formulas import assert_gradient, run

M, R, V = np.array([[1, 2], [3, 4]]), np.array([[1, 2, 3], [4, 5, 6]]), np.array([5, 1, 5, 9, 2])
CIRCULAR = [prefix + name + h for prefix in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")]
SMOOTH = {name: getattr(np, name) for name in [*CIRCULAR, "exp", "log", "sqrt", "abs"]} | {
    "logit": special.logit,
    "ilogit": special.expit,
    "probit": special.ndtri,
    "phi": special.ndtr,
    "cloglog": lambda p: np.log(-np.log1p(-p)),
    "icloglog": lambda x: -np.expm1(-np.exp(x)),
    "loggam": special.gammaln,
    "logfact": lambda x: special.gammaln(x + 1),
}


def call(name, *arguments):
    return FUNCTIONS[name](*(Expr([argument]) for argument in arguments)).array[0]


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_function(name):
    x = np.array([0.01, 0.4, 0.93]) + (name == "arccosh")
    assert_allclose(run(FUNCTIONS[name], [x])[0], SMOOTH[name](x), 1e-12)
    assert_gradient(FUNCTIONS[name], x)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("+", (M, 1), M + 1),
        ("-", (10, M), 10 - M),
        ("-", (V,), -V),
        ("*", ([0, 2], [inf, 3]), [0, 6]),
        ("/", (M, M), np.ones((2, 2))),
        ("^", ([-2, 4], [3, 0.5]), [-8, 2]),
        ("<", (V, 5), V < 5),
        ("<=", (V, 5), V <= 5),
        (">", (V, 5), V > 5),
        (">=", (V, 5), V >= 5),
        ("==", (0.1 + 0.2, 0.3), 0),
        ("equals", ([0.1 + 0.2, 0.300001], 0.3), [1, 0]),
        ("!=", (V, 5), V != 5),
        ("!", ([0, 2.5],), [1, 0]),
        ("&&", ([0, 0.5, 0.5], [0, 0, -2]), [0, 0, 1]),
        ("||", ([0, 0.5, 0.5], [0, 0, -2]), [0, 1, 1]),
        ("ifelse", ([-0.5, 0], 1, 2), [1, 2]),
        ("step", ([-0.001, 0, 3],), [0, 1, 1]),
        ("round", ([0.5, 2.5, 2.49, -2.5, -2.7],), [1, 3, 2, -2, -3]),
        ("trunc", ([2.7, -2.7],), [2, -2]),
        ("c", (M, 9), [1, 3, 2, 4, 9]),
        ("sum", (V, M, 1), 33),
        ("prod", (V, 2), 900),
        ("max", (V, M), 9),
        ("min", (V, M, 0.5), 0.5),
        ("mean", (M,), 2.5),
        ("sd", (V,), V.std(ddof=1)),
        ("inprod", (M, M), 30),
        ("rep", ([1, 2], 2), [1, 2, 1, 2]),
        ("rep", ([1, 2, 3], [2, 0, 1]), [1, 1, 3]),
        ("rep", (0.5, 2), [0.5, 0.5]),
        ("sort", (V,), [1, 2, 5, 5, 9]),
        ("rank", (V,), [3, 1, 4, 5, 2]),
        ("order", (V,), [2, 5, 1, 3, 4]),
        ("sort", (-M,), [-4, -3, -2, -1]),
        ("dinterval", (1, [0, 2, 0, 0.5]), 1),
        ("ranked", (V, 2), 2),
        ("t", (R,), R.T),
        ("%*%", (M, R), M @ R),
        ("%*%", (R, [1, 0, 2]), [7, 16]),
        ("%*%", ([1, 2], R), [9, 12, 15]),
        ("%*%", (V, V), V @ V),
        ("%*%", (2, V), 2 * V),
        ("inverse", (4,), [[0.25]]),
        ("logdet", (M @ M.T,), np.log(4)),
        *(("interp.lin", (x, [0, 1, 4], [10, 20, 5]), y) for x, y in [(-2, 10), (0.25, 12.5), (3, 10), (9, 5)]),
        *(("dinterval", (t, [-inf, 2, 4, inf]), k) for t, k in [(0.5, 1), (2, 1), (2.1, 2), (9, 3)]),
        ("dround", ([1.2468, 1368, 2.5], [2, -2, 0]), [1.25, 1400, 2]),
        ("dsum", (V, V, V), 3 * V),
        ("dnorm", (M, 1, 4), stats.norm(1, 0.5).pdf(M)),
        ("pgamma", (V, 2, V), stats.gamma(2).cdf(V * V)),
        ("qpois", ([0, 1], 2), [0, inf]),
        ("qgamma", ([0, 1], 2, 1), [0, inf]),
        ("pnorm", (0, 0, -1), np.nan),
    ],
)
def test_value(name, arguments, expected):
    found = call(name, *arguments)
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, 1e-13)


def test_a_column_times_a_row_is_a_matrix():
    model = bugs.jags_model(code="model { A <- u %*% t(v); b <- t(u) %*% u }", data={"u": [1, 2], "v": V}, quiet=True)
    samples = bugs.coda_samples(model, ["A", "b"], n_iter=1)
    assert_array_equal(samples["A"][0, 0], np.outer([1, 2], V))
    assert samples["b"].item() == 5


def test_winbugs_ranks_one_element():
    assert find_function("rank", "winbugs")(Expr([V]), Expr([1])).array == 4
    assert find_function("rank", "jags").arity == (1, 1)


def test_long_vectors_with_ties():
    x = np.random.default_rng(0).integers(0, 50, 1000)
    assert_array_equal(call("order", x), np.argsort(x, kind="stable") + 1)


@pytest.mark.parametrize("name", ["sort", "prod", "max", "sd"])
def test_gradient_of_a_vector_function(name):
    assert_gradient(lambda x: FUNCTIONS[name](x) * np.arange(5.0), [[5, 1, 6, 9, 2]])


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("+", (V, M), "cannot combine a vector of 5 with a 2 x 2 matrix"),
        ("inprod", (V, M), "cannot combine"),
        ("%*%", (R, M), "cannot multiply a 2 x 3 matrix by a 2 x 2 matrix"),
        ("inverse", (R,), "square"),
        ("inverse", (V,), "x must be a matrix"),
        ("ranked", (M, 1), "x must be a vector"),
        ("sd", (1,), "at least 2"),
        ("rep", (V, [1, 2]), "1 count or 5"),
        ("rep", (V, 1e12), "10,000,000"),
        ("rep", (V, 1.5), "whole"),
        ("dsum", (V, 1), "cannot add"),
        ("interp.lin", (1, V, [1, 2]), "as many"),
        ("logdensity.mnorm", (V, [0, 0], M), "the value must be a vector of 2"),
    ],
)
def test_wrong_shapes(name, arguments, message):
    with pytest.raises(ShapeError, match=message):
        call(name, *arguments)


def test_the_counts_of_rep_cannot_be_random():
    with pytest.raises(ShapeError, match="fixed by the data"):
        run(FUNCTIONS["rep"], 1, 2)


def test_observed_functions_are_constraints():
    interval, rounded, total = (DISTRIBUTIONS[name] for name in ("dinterval", "dround", "dsum"))
    assert_array_equal(run(interval.log_density, 1, [1, 1.5, 2, 3], [[1, 2]]), [-inf, 0, 0, -inf])
    lower, upper = interval.interval(Expr([0, 1, 2]), Expr([0]), Expr([[1, 2]]))
    assert_array_equal([lower.array, upper.array], [[-inf, 1, 2], [1, 2, inf]])
    assert interval.open_below and interval.shape((), (2,)) == ()
    assert_allclose([end.array for end in rounded.interval(Expr([1.2]), Expr([0]), Expr([1]))], [[1.15], [1.25]])
    assert_array_equal(run(rounded.log_density, 1.2, [1.16, 1.26], 1), [0, -inf])
    assert_array_equal(run(total.log_density, [[3, 3], [3, 4]], [[1, 2]], [[2, 1]]), [0, -inf])
    assert total.shape((2,), (2,), (2,)) == (2,) and DISTRIBUTIONS["sum"].shape((2,), ()) == ()


def test_the_log_density_of_a_constraint():
    assert run(FUNCTIONS["logdensity.interval"], [1, 2], 1.5, [[1, 2]]).tolist() == [0, -np.inf]
    assert run(FUNCTIONS["logdensity.round"], [1.3, 1.2], 1.26, 1).tolist() == [0, -np.inf]

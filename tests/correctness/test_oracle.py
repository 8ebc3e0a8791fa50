"""The oracle itself: against SciPy's own densities, and its tests on draws known to be right or wrong."""

import numpy as np
import pytest
from scipy import stats

from tests.oracle import balance, invariance, planted
from tests.oracle.case import Case, point
from tests.oracle.evidence import smallest
from tests.oracle.generator import generate

MATRIX = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]])
VECTOR = np.array([1.0, 2.0, 5.0])
COVARIANCE = np.linalg.inv(MATRIX)


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("x[1:3] ~ dmnorm(v, M)", stats.multivariate_normal(VECTOR, COVARIANCE).logpdf),
        ("x[1:3] ~ dmt(v, M, 4)", stats.multivariate_t(VECTOR, COVARIANCE, 4).logpdf),
        ("x[1:3,1:3] ~ dwish(M, 5)", stats.wishart(5, COVARIANCE).logpdf),
        ("x[1:3] ~ ddirch(v)", stats.dirichlet(VECTOR).logpdf),
        ("x[1:3] ~ dmulti(v, 7)", stats.multinomial(7, VECTOR / 8).logpmf),
        ("x ~ dnorm(v[2], 4) T(7,)", stats.truncnorm(10, np.inf, 2, 0.5).logpdf),
        ("x ~ dpois(2) T(1,)", lambda x: stats.poisson.logpmf(x, 2) - np.log(1 - np.exp(-2))),
    ],
)
def test_densities_and_scores(relation, expected):
    case, rng = Case(f"model {{ {relation} }}", {}, {"v": VECTOR, "M": MATRIX}), np.random.default_rng(1)
    state = case.simulate(rng, 5000)
    assert case.plain.log_density(state)[0] == pytest.approx(expected(point(state)["x"]))
    assert smallest(invariance.judge(case, state, rng))[1] > 0.001


def test_false_alarms_are_as_rare_as_stated():
    """With nothing observed, draws from a model are draws from its posterior."""
    exact, approximate = [], []
    for seed in range(60):
        case, rng = generate(seed), np.random.default_rng(seed)
        state = case.simulate(rng, 500)
        exact.append(smallest(invariance.judge(case, state, rng))[1])
        approximate.append(smallest(balance.p_values(case.plain, state, state, rng))[1])
    for p in np.array([exact, approximate]):
        assert np.sum(p < 0.05) <= 7
        assert p.min() > 1e-4


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: {"a": state["a"] + 0.2},
        lambda state: {"b": state["b"] * 1.15},
        lambda state: {"b": np.roll(state["b"], 1)},
        lambda state: {"a": np.full(2000, 0.1)},
    ],
    ids=["shifted", "stretched", "right margins, wrong dependence", "frozen"],
)
def test_wrong_draws_are_noticed(spoil):
    case, rng = Case("model { a ~ dnorm(0, 1)  b ~ dnorm(a, 1) }", {}), np.random.default_rng(2)
    state = case.simulate(rng, 2000)
    state |= spoil(state)
    assert smallest(invariance.judge(case, state, rng))[1] < 1e-4
    assert smallest(balance.p_values(case.plain, state, state, rng))[1] < 1e-3


@pytest.mark.parametrize("name", planted.ERRORS)
def test_a_planted_error_has_one_place_to_go(name):
    file, right, wrong = planted.ERRORS[name]
    text = (planted.ROOT / "bugs" / file).read_text(encoding="utf-8")
    assert text.count(right) == 1
    compile(text.replace(right, wrong), file, "exec")

"""Faults that the random models or a reading of the code found, shrunk."""

import numpy as np
import pytest
from scipy import stats

from tests.oracle import checks, engine
from tests.oracle.case import Case

MODELS = {
    "degrees of freedom that a wide slice sent into rounding noise": (
        "x ~ dnorm(0, 1)  for (i in 1:3) { y[i] ~ dt(0, 1, 3 + exp(x)) }"
    ),
    "a truncated mass that cancels the density in rounding noise": (
        "x ~ dlogis(0, 2)  for (i in 1:3) { y[i] ~ dnorm(-exp(x), 1) T(0,) }"
    ),
    "a sum of three terms": "a ~ dpois(2)  b ~ dpois(3)  x ~ dbin(0.5, 4)  y ~ dsum(a, b, x)",
}


@pytest.mark.parametrize("plan", ["gibbs", "hamiltonian"])
@pytest.mark.parametrize("fault", MODELS)
def test_it_stays_fixed(fault, plan):
    checks.check_chain(Case(f"model {{ {MODELS[fault]} }}", {"y": True}), np.random.default_rng(0), engine.PLANS[plan])


def draws_of(code, names, plan, **data):
    model = engine.build(Case(f"model {{ {code} }}", {}, data), {}, np.random.default_rng(0), engine.PLANS[plan])
    engine.tune(model, 1000)
    return engine.record(model, names, 4000, thin=10)


def test_random_digits_are_ruled_out_by_a_value_that_has_more():
    assert draws_of("d ~ dbern(0.5)  t ~ dnorm(0, 1)  y ~ dround(t, d)", ["d"], "gibbs", y=0.3)["d"].all()


@pytest.mark.parametrize("plan", ["gibbs", "hamiltonian"])
@pytest.mark.parametrize(
    ("prior", "law"),
    [("dexp(r)", stats.lomax(3, scale=3)), ("dunif(0, 1)", stats.uniform())],
)
def test_bounded_nodes_that_normal_data_hardly_see_keep_their_prior(prior, law, plan):
    """Their conditional is a normal's tail 1e17 sds out, or a slice of it 1e-17 sds wide."""
    code = f"""b ~ dnorm(-40, 0.04) T(, -8)  r ~ dgamma(3, 3)
        for (i in 1:6) {{ u[i] ~ {prior}  y[i] ~ dnorm(exp(b) * u[i], 1) }}"""
    draws = draws_of(code, ["b", "r", "u"], plan, y=[0.3, -0.5, 1.2, 0.1, -0.9, -0.2])
    for values, exact in (
        (draws["u"][0], law),
        (draws["b"], stats.norm(-40, 5)),
        (draws["r"], stats.gamma(3, scale=1 / 3)),
    ):
        assert stats.kstest(values, exact.cdf).statistic < 0.06


@pytest.mark.parametrize("plan", ["default", "hamiltonian"])
@pytest.mark.parametrize("precision", ["1", "t"])
def test_effects_that_only_their_contrasts_identify(precision, plan):
    """Their precision matrix is singular."""
    y = np.random.default_rng(1).normal(size=(4, 4, 4))
    code = f"""t ~ dgamma(1, 1)  d <- a[1] - a[2]  for (i in 1:4) {{ a[i] ~ dflat()  b[i] ~ dflat()  c[i] ~ dflat()
        for (j in 1:4) {{ for (k in 1:4) {{ y[i,j,k] ~ dnorm(a[i] + b[j] + c[k], {precision}) }} }} }}"""
    fitted = sum(y.mean(axis=axes, keepdims=True) for axes in ((0, 1), (0, 2), (1, 2))) - 2 * y.mean()
    variance, degrees = (1, np.inf) if precision == "1" else ((2 + ((y - fitted) ** 2).sum()) / 56, 56)
    exact = stats.t(degrees, np.mean(y[0] - y[1]), np.sqrt(variance / 8))
    assert stats.kstest(draws_of(code, ["d"], plan, y=y)["d"], exact.cdf).statistic < 0.03


def test_bounds_that_are_absurdly_far_cost_no_digits():
    code = "m ~ dunif(-1e20, 1e20)  for (i in 1:2) { x[i] ~ dnorm(m, 1) T(-1e17, 1e17)  y[i] ~ dnorm(x[i], 1) }"
    assert stats.kstest(draws_of(code, ["m"], "hamiltonian", y=[1, 2])["m"], stats.norm(1.5).cdf).statistic < 0.03


def test_a_threshold_keeps_a_large_term_with_a_tiny_coefficient():
    draws = draws_of("x ~ dnorm(0, 1)  z ~ dnorm(2e13, 1e-20)  y ~ dbern(step(x - 1e-13 * z))", ["x"], "gibbs", y=1)
    assert stats.kstest(draws["x"], stats.truncnorm(2, np.inf).cdf).statistic < 0.03


def test_a_threshold_is_not_solved_for_the_term_that_all_share():
    code = "model { m ~ dnorm(0, 1)  for (i in 1:3) { z[i] ~ dnorm(0, 1)  y[i] ~ dinterval(z[i], -m) } }"
    outcome = checks.check_chain(Case(code, {"y": True}), np.random.default_rng(0))
    assert outcome.samplers["integrated out"] == {"z"}


@pytest.mark.parametrize("plan", ["gibbs", "hamiltonian"])
@pytest.mark.parametrize("more", ["", "z ~ dbern(ilogit(u))  w ~ dnorm(z, 1e-12)"])
def test_a_huge_logit_does_not_round_the_prior_away(plan, more):
    """The data say nothing here, since the probability is 1 to six digits wherever the prior has mass."""
    case = Case(f"model {{ u ~ dlnorm(4, 25)  y ~ dbin(ilogit(u), 4)  {more} }}", {"y": True})
    seen = {"y": np.array([4.0])} | ({"w": np.array([1.0])} if more else {})
    model = engine.build(case, seen, np.random.default_rng(0), engine.PLANS[plan])
    engine.tune(model, 1000)
    assert abs(np.log(engine.record(model, ["u"], 50_000)["u"]) - 4).max() < 1.3

import numpy as np
import pytest
from scipy import stats

import bugs

Y = np.random.default_rng(1).normal(1, 1, 30)
MEAN = "model { mu ~ dnorm(0, %s); for (i in 1:length(y)) { y[i] ~ dnorm(mu, 1) } }"
GROUPS = """model {
  for (j in 1:2) { b[j] ~ dnorm(mu, 1); for (i in 1:3) { y[i, j] ~ dnorm(b[j] + x[i], 1) } }
  mu ~ dnorm(0, 1)
}"""


def assess(code, data, names=None, n_iter=2000, **options):
    return bugs.assess(bugs.jags_model(code=code, data=data, n_chains=2, seed=1), names, n_iter, **options)


@pytest.fixture(scope="module")
def simple():
    return assess(MEAN % 1, {"y": Y}, n_iter=8000, thin=2)


def test_likelihoods_and_replicates_belong_to_the_draws(simple):
    mu = simple.samples["mu"][..., None]
    assert simple.log_likelihood["y"] == pytest.approx(stats.norm.logpdf(Y, mu))
    residuals = simple.predictive["y"] - mu
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 1), abs=0.01)
    assert simple.conditional_on == ["mu"] and "latent" not in repr(simple)


def test_loo_and_waic_are_near_exact_cross_validation(simple):
    exact = stats.norm.logpdf(Y, (Y.sum() - Y) / 30, np.sqrt(1 + 1 / 30))
    for criterion in (simple.loo(), simple.waic()):
        assert criterion.pointwise == pytest.approx(exact, abs=0.02)
        assert criterion.se == pytest.approx(np.sqrt(30) * exact.std(ddof=1), rel=0.02)
        assert criterion.p == pytest.approx(Y.var(), abs=0.15)
        assert "y given mu" in repr(criterion) and "y given mu" in criterion._repr_html_()


def test_compare(simple):
    table = bugs.compare(tight=assess(MEAN % 1e6, {"y": Y}).waic(), free=simple.waic())
    assert table.rows == ["free", "tight"]
    assert table["tight", "Difference"] == pytest.approx(stats.norm.logpdf(Y).sum() - simple.waic().elpd, abs=0.1)
    with pytest.raises(bugs.BugsError, match=r"only one has y\[30\]"):
        bugs.compare(a=simple.waic(), b=assess(MEAN % 1, {"y": Y[:-1]}).waic())


def test_latent_variables_are_named_and_bad_estimates_announced():
    checks = assess(GROUPS, {"y": [[1, 2], [3, 9], [2, np.nan]], "x": [0, 1, 0]})
    assert checks.conditional_on == ["b[1:2]"] and "conditional on the latent b[1:2]" in checks.meaning
    with pytest.warns(bugs.BugsWarning, match=r"Unreliable.*y\[2,2\]"):
        checks.waic()
    nodes = checks.to_arviz().log_likelihood["y"]
    assert list(nodes["y_node"].values) == ["y[1,1]", "y[1,2]", "y[2,1]", "y[2,2]", "y[3,1]"]


def test_states_are_latent_though_the_first_has_no_random_parent():
    code = "model { x[1] ~ dnorm(0, 1); for (t in 1:3) { x[t + 1] ~ dnorm(x[t], 1); y[t] ~ dnorm(x[t], 1) } }"
    meaning = assess(code, {"y": [1, 2, 3]}, n_iter=10).meaning
    assert "y given x[1:3]" in meaning and "latent x[2:3]" in meaning


def test_arviz_gets_named_axes_and_the_data():
    data = {"y": [[1, 2], [3, 4], [2, 0]], "x": [0, 1, 0]}
    model = bugs.jags_model(code=GROUPS, data=data, n_chains=2, seed=1)
    checks = bugs.assess(model, "b", 200)
    found = checks.to_arviz(coords={"j": ["left", "right"]}, prior=bugs.prior_samples(model, seed=1))
    assert found.posterior["b"].dims == ("chain", "draw", "j") and found.constant_data["x"].dims == ("i",)
    assert found.observed_data["y"].sel(i=2, j="right") == 4
    wanted = stats.norm.logpdf(4, found.posterior["b"].sel(j="right") + 1)
    assert found.log_likelihood["y"].sel(i=2, j="right").values == pytest.approx(wanted)
    assert found.posterior_predictive["y"].dims == found.prior_predictive["y"].dims == ("chain", "draw", "i", "j")


def test_multivariate_nodes_have_one_term_each():
    code = "model { p ~ ddirch(a); for (i in 1:2) { y[i, 1:3] ~ dmulti(p, 4) } }"
    checks = assess(code, {"a": [1, 1, 1], "y": [[1, 1, 2], [0, 4, 0]]}, n_iter=100)
    assert checks.log_likelihood.names == ["y[1,1:3]", "y[2,1:3]"]
    wanted = stats.multinomial.logpmf([0, 4, 0], 4, checks.samples["p"])
    assert checks.to_arviz().log_likelihood["y"].sel(y_node="y[2,1:3]").values == pytest.approx(wanted)
    assert (checks.predictive["y"].sum(axis=3) == 4).all()


def test_censored_observations_count():
    code = "model { r ~ dgamma(1, 1); for (i in 1:3) { t[i] ~ dexp(r); late[i] ~ dinterval(t[i], 2) } }"
    checks = assess(code, {"t": [0.5, np.nan, 1], "late": [0, 1, 0]}, n_iter=100)
    assert checks.log_likelihood["t[2]"] == pytest.approx(-2 * checks.samples["r"])
    assert "probability of its interval" in checks.meaning


def test_refusals():
    with pytest.raises(bugs.BugsError, match="mu is not an observed variable"):
        assess(MEAN % 1, {"y": Y}, observed="mu")
    with pytest.raises(bugs.BugsError, match="no observed node"):
        assess("model { x ~ dnorm(0, 1) }", None)
    with pytest.raises(bugs.BugsError, match="too few"):
        assess(MEAN % 1, {"y": Y}, n_iter=5).loo()


def test_a_threshold_counts_once_with_the_probability_of_its_side():
    code = "model { m ~ dnorm(0, 1); for (i in 1:3) { z[i] ~ dnorm(m, 1); y[i] ~ dbern(step(z[i])) } }"
    checks = assess(code, {"y": [1, 0, 1]}, n_iter=100)
    assert checks.log_likelihood["z[2]"] == pytest.approx(stats.norm.logcdf(-checks.samples["m"]))
    assert "likelihood is that of z given m" in checks.meaning

import numpy as np
import pytest

import bugs


def prior(code, data, *names, **options):
    return bugs.prior_samples(bugs.jags_model(code=code, data=data), *names, n_iter=8000, seed=1, **options)


def test_observations_go_and_fixed_cells_stay():
    code = "model { a ~ dnorm(0, 1); for (t in 2:length(y)) { y[t] ~ dnorm(y[t - 1] + a, 1) } }"
    y = prior(code, {"y": [10, 50, 90]})["y"][0]
    assert y.mean(axis=0) == pytest.approx([10, 10, 10], abs=0.1)
    assert y.var(axis=0) == pytest.approx([0, 2, 6], rel=0.06)


def test_a_covariate_can_be_kept():
    code, data = "model { x ~ dnorm(0, 1); b ~ dnorm(1, 100); y ~ dnorm(b * x, 1) }", {"x": 7, "y": 0}
    assert prior(code, data)["y"].mean() == pytest.approx(0, abs=0.1)
    assert prior(code, data, keep="x")["y"].mean() == pytest.approx(7, abs=0.1)


def test_a_variable_that_shapes_the_graph_is_kept():
    code = "model { n ~ dpois(3); p ~ dbeta(1, 3); for (i in 1:n) { y[i] ~ dbern(p) } }"
    with pytest.warns(bugs.BugsWarning, match="cannot be built without n"):
        samples = prior(code, {"n": 2, "y": [1, 1]})
    assert samples["y"].mean() == pytest.approx(0.25, abs=0.02)


def test_censoring_indicators_are_simulated():
    code = "model { for (i in 1:2) { t[i] ~ dexp(1); late[i] ~ dinterval(t[i], 1) } }"
    assert prior(code, {"t": [0.5, np.nan], "late": [0, 1]})["late"].mean() == pytest.approx(np.exp(-1), abs=0.02)


def test_an_improper_prior_is_refused():
    with pytest.raises(bugs.BugsError, match="mu has the improper prior dflat"):
        prior("model { mu ~ dflat(); y ~ dnorm(mu, 1) }", {"y": 1})

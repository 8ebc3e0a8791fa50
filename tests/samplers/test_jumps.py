import numpy as np
from scipy import special, stats

import bugs

CHOICE = """model {
  m ~ dbern(0.5)
  a ~ dnorm(0, 0.01)
  b ~ dgamma(1, 0.05)
  for (i in 1:length(y)) { y[i] ~ dt(ifelse(m, a * x[i], b), 4, 5) }
}"""


def test_a_model_indicator_switches_often_and_in_proportion_to_the_evidence():
    rng = np.random.default_rng(3)
    x = rng.uniform(0.9, 1.1, 40)
    y = 1 + 0.5 * rng.standard_t(5, 40)
    model = bugs.jags_model(code=CHOICE, data={"x": x, "y": y}, seed=1, quiet=True)
    samples = bugs.coda_samples(model, ["m", "a", "b"], n_iter=60_000)

    grid = np.linspace(0.2, 2, 2000)
    with_a = stats.t.logpdf(y, 5, grid[:, None] * x, 0.5).sum(axis=1) + stats.norm.logpdf(grid, 0, 10)
    with_b = stats.t.logpdf(y, 5, grid[:, None], 0.5).sum(axis=1) + stats.expon.logpdf(grid, scale=20)
    chance = special.expit(special.logsumexp(with_a) - special.logsumexp(with_b))
    m, a, b = (samples[name].ravel() for name in "mab")
    assert "mode jumps" in bugs.list_samplers(model)
    assert np.mean(np.diff(m) != 0) > 0.2
    assert abs(m.mean() - chance) < 0.012
    assert abs(a[m == 1].mean() - special.softmax(with_a) @ grid) < 0.003
    assert abs(a[m == 0].std() - 10) < 0.2
    assert abs(b[m == 1].mean() - 20) < 0.6


def test_a_mode_that_sweeps_would_never_reach_is_found():
    code = """model {
      m ~ dbern(0.3)
      a ~ dnorm(0, 1e-6)
      b ~ dnorm(0, 1e-6)
      for (i in 1:length(y)) { y[i] ~ dt(ifelse(m, a, b), 1e4, 5) }
    }"""
    y = 3 + 0.01 * np.random.default_rng(1).standard_t(5, 30)
    model = bugs.jags_model(code=code, data={"y": y}, seed=1, quiet=True)
    assert abs(bugs.coda_samples(model, ["m"], n_iter=20_000)["m"].mean() - 0.3) < 0.03

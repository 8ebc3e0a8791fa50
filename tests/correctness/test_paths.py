"""The Hamiltonian update alone, with no sweep to hide a fault and with steps coarse enough to show one."""

import numpy as np
import pytest
from scipy import stats

from bugs.errors import Source
from bugs.formats import as_dataset
from bugs.language import parse
from bugs.model import Model
from bugs.native import rows
from bugs.planner.plan import LEAPS
from bugs.samplers import leapfrog
from tests.oracle import engine

DRAWS, BATCHES = 400_000, 40


def tuned(code, without=("independence", "collapse"), **data):
    program = parse(Source("test.bug", f"model {{ {code} }}"))
    model = Model(program, as_dataset(data), seed=1, without=["trial", "forward", *without])
    engine.tune(model, 2000)
    memory = model._chains[0].memory
    memory[model.plan.clock] = np.inf
    return model, memory, model.plan.chosen(memory)[1]


def require_law(draws, law):
    cuts = law.ppf([0.02, 0.2, 0.5, 0.8, 0.98])
    shares = (draws.reshape(BATCHES, -1, 1) <= cuts).mean(axis=1)
    assert abs(stats.ttest_1samp(shares, law.cdf(cuts)).statistic).max() < 4.5
    assert shares.std(axis=0).max() < 0.03


def test_warped_coordinates():
    model, memory, path = tuned("x ~ dnorm(0, 1) T(0,)  t ~ dt(1, 4, 3)")
    assert memory[path.tuning[leapfrog.WARPS]] == 2
    draws = engine.record(model, ["x", "t"], DRAWS)
    require_law(draws["x"], stats.halfnorm())
    require_law(draws["t"], stats.t(3, 1, 0.5))


@pytest.mark.parametrize("step", [0.5, 1.1])
def test_paths_in_legs(step):
    model, memory, path = tuned("x ~ dgamma(1, 1)  z ~ dnorm(x * x / 3, 2)")
    memory[path.tuning[[leapfrog.MAX_STEPS, leapfrog.STEP, leapfrog.LENGTH, leapfrog.WARPS]]] = 1, step, 5, 0
    memory[path.seen] = np.nan
    require_law(engine.record(model, ["x"], DRAWS)["x"], stats.expon())


def test_counts_that_are_small_enough_for_rounding_to_matter():
    model, memory, path = tuned("m ~ dgamma(40, 8)  for (i in 1:3) { n[i] ~ dpois(m) }  k ~ dbin(0.5, 12)")
    assert path.counts == 4 and memory[path.scales].all()
    draws = engine.record(model, ["n", "k"], DRAWS)
    require_law(draws["n"][0], stats.nbinom(40, 8 / 9))
    require_law(draws["k"], stats.binom(12, 0.5))


def test_counts_whose_fractions_are_drawn_afresh_for_each_short_path():
    """As they are after every sweep."""
    model, memory, path = tuned("m ~ dnorm(0, 1)  k ~ dbin(0.5, 12)")
    assert path.counts == 1 and memory[path.scales].all()
    memory[path.tuning[leapfrog.LENGTH]], memory[model.plan.setting.learning_rate] = 0.3, 0
    tape, (cell,), draws = rows.tape(path.update.code), model.dag.variables["k"].cells, np.empty(DRAWS // 2)
    for k in range(len(draws)):
        memory[path.seen[0]] = np.nan
        rows.execute(memory, tape)
        draws[k] = memory[cell]
    assert draws.var() == pytest.approx(3, rel=0.06)


@pytest.mark.parametrize(("prior", "lower", "upper"), [("dunif(-1, 0.5)", -1, 0.5), ("dnorm(0, 1) T(0,)", 0, 9)])
def test_normals_that_are_collapsed_within_their_bounds(prior, lower, upper):
    y = np.array([0.3, -0.5, 1.2, 0.1])
    code = f"m ~ dlogis(0, 1)  for (i in 1:4) {{ u[i] ~ {prior}  y[i] ~ dnorm(m + u[i], 4) }}"
    model, _, path = tuned(code, ["independence"], y=y)
    assert len(path.position) == 1
    edges, u = np.linspace(-4, 4, 801), lower + (upper - lower) * (np.arange(900) + 0.5) / 900
    m, weights = (edges[1:] + edges[:-1]) / 2, stats.norm.pdf(u) if "dnorm" in prior else np.ones(len(u))
    likelihood = (stats.norm.pdf(y[:, None, None], m[:, None] + u, 0.5) @ weights).prod(axis=0)
    law = stats.rv_histogram((stats.logistic.pdf(m) * likelihood, edges), density=False)
    require_law(engine.record(model, ["m"], DRAWS)["m"], law)


def test_a_normal_posterior_is_followed_without_error_in_any_dimension():
    """So one step makes an independent draw, which also tests the vector of normals that starts each path."""
    model, memory, path = tuned("for (i in 1:203) { x[i] ~ dnorm(i, 1 / i) }")
    assert memory[path.tuning[leapfrog.STEP]] > 1.5
    number = np.arange(1, 204)[:, None]
    z = (engine.record(model, ["x"], 5000)["x"] - number) / np.sqrt(number)
    assert stats.kstest(z[:, ::3].ravel(), "norm").pvalue > 1e-3
    assert np.mean(z[:, ::3] ** 4) == pytest.approx(3, abs=0.08)
    for values in (z, z**2):
        assert abs(np.corrcoef(values) - np.eye(203)).max() < 0.09


def test_independent_proposals_with_a_poor_fit():
    """The slice sampler moves k, which changes the others' density between proposals."""
    code = "k ~ dpois(0.7)  x ~ dgamma(9 + k, 2)  z ~ dnorm(x / 2, 1)  u ~ dbeta(6, 9)"
    model, memory, path = tuned(code, without=["counts", "collapse"])
    leap, root = model.plan.leaps[path], np.array([[0.6, 0.5, 0], [0, 1.5, 0.1], [0, 0, 0.7]])
    memory[model.plan.choice], memory[leap.clock] = LEAPS, np.inf
    leap.fit(memory, memory[leap.centre] + 0.2, 1.3 * np.linalg.norm(memory[leap.roots[0]], axis=0) * root)
    draws = engine.record(model, ["k", "x", "z", "u"], DRAWS)
    require_law(draws["u"], stats.beta(6, 9))
    require_law(draws["z"] - draws["x"] / 2, stats.norm())
    require_law(stats.gamma.cdf(2 * draws["x"], 9 + draws["k"]), stats.uniform())


@pytest.mark.parametrize(
    ("code", "taken"),
    [
        ("x ~ dgamma(9, 2)  z ~ dlogis(1, 2)", True),
        ("x ~ dnorm(0, 1)  z ~ dnorm(0, 1)  l ~ dloglik(-20 * (x * z)^2)", False),
        ("x ~ dnorm(0, 1)  for (i in 1:40) { z[i] ~ dlogis(x, 1) }", False),
    ],
)
def test_only_a_few_nearly_normal_nodes_get_independent_proposals(code, taken):
    assert ("independence Metropolis" in engine.samplers(tuned(code, without=["collapse"])[0])) == taken

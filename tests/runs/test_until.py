import numpy as np
import pytest

import bugs
from bugs.runs import until

RUN = ["run", "m.bug", "--data", "d.csv", "--seed", "3", "--iter", "100"]


def test_until_converged_in_memory_and_on_disk(command):
    printed = command(*RUN, "--until-ess", "2000").stdout
    assert "Reached R-hat of at most 1.01 and 2000 effective draws" in printed
    assert command(*RUN, "--until-ess", "2000", "--out", "a").stdout == printed == command("resume", "a").stdout
    samples = bugs.read_run("a")
    assert samples.convergence(min_ess=2000).ok and not samples.window(end=2100).convergence(min_ess=2000).ok
    model = bugs.jags_model("m.bug", "d.csv", n_chains=4, seed=3)
    bugs.update(model, 1000)
    np.testing.assert_array_equal(bugs.coda_samples(model, model.top_level(), samples.n_draws).draws, samples.draws)


def test_the_time_limit_and_the_size_limit(folder, monkeypatch):
    model = bugs.jags_model("m.bug", "d.csv", n_chains=2, seed=1)
    with pytest.warns(bugs.BugsWarning, match="time limit"):
        outcome = bugs.sample_until(model, "mu", ess=10**9, max_seconds=0.01, n_iter=10**9)
    assert outcome.reason == "time" and not outcome.converged and outcome.samples.end == model.iteration
    monkeypatch.setattr(until, "MOST_DRAWS", 3000)
    with pytest.warns(bugs.BugsWarning, match="lack of room"):
        assert bugs.sample_until(model, "mu", ess=10**9).samples.n_draws == 3000
    assert not model.monitors


def test_infinite_draws_do_not_keep_it_going():
    model = bugs.jags_model(code="model { x ~ dbern(0.5); y <- 1 / x }", n_chains=2, seed=1)
    with pytest.warns(bugs.BugsWarning, match="infinite"):
        assert bugs.sample_until(model, ["x", "y"], ess=100).reason == "not finite"

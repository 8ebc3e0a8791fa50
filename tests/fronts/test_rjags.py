import io
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import bugs
from bugs.fronts.progress import progress_bars

ROOT = Path(__file__).parents[2]


@pytest.fixture
def model(folder):
    return bugs.jags_model("m.bug", {"y": [1, 2, 3], "N": 3}, n_chains=2, n_adapt=100, seed=1)


def test_every_export_exists():
    assert all(callable(getattr(bugs, name)) for name in bugs.__all__)


def test_the_example_in_the_manual(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert "Iterations = 3501:8500" in capsys.readouterr().out
    assert names["samples"]["theta"].shape == (4, 5000, 23)
    assert bugs.coda_samples(names["model"], "lee.wins", 5000)["lee.wins"].mean() == pytest.approx(0.2509, abs=0.015)


def test_the_rat_tumours():
    model = bugs.jags_model(ROOT / "models/rat_tumor.bug", ROOT / "models/rat_tumor.csv", n_chains=2, seed=1)
    theta = bugs.coda_samples(model, "theta[71]", 4000).draws
    assert (theta.mean(), theta.std()) == pytest.approx((0.20016, 0.06861), abs=0.006)


def test_thinned_draws_carry_their_true_iteration_numbers(model):
    twin = pickle.loads(pickle.dumps(model))
    thinned = bugs.coda_samples(model, "mu", 10, thin=3)
    assert (thinned.iterations, model.iter(), model.monitors) == (range(103, 110, 3), 109, [])
    assert np.array_equal(thinned["mu"], bugs.coda_samples(twin, "mu", 9)["mu"][:, 2::3])


def test_names_are_sorted_and_unknown_or_repeated_ones_dropped(model):
    with pytest.warns(bugs.BugsWarning, match="nope"):
        samples = bugs.coda_samples(model, ["mu", "nope", "b[1,1:2]", "b[1,2:3]", "gap"], 5)
    assert samples.names == ["b[1,1]", "b[1,2]", "b[1,3]", "gap[2]", "mu"]
    assert samples.draws[0, 0, :3].tolist() == [11, 12, 13]


def test_undefined_cells_can_be_kept():
    model = bugs.jags_model(code="model { x[2, 1] <- 21 x[1, 2] <- 12 }", n_chains=2)
    samples = bugs.coda_samples(model, "x", 3, na_rm=False)
    assert samples.names == ["x[1,1]", "x[2,1]", "x[1,2]", "x[2,2]"]
    assert np.array_equal(samples.draws[1, 2], [np.nan, 21, 12, np.nan], equal_nan=True)


def test_jags_samples(model):
    arrays = bugs.jags_samples(model, ["b", "gap", "mu"], 5)
    assert {name: array.shape for name, array in arrays.items()} == {
        "b": (2, 3, 5, 2),
        "gap": (2, 5, 2),
        "mu": (1, 5, 2),
    }
    assert arrays["b"][:, :, 4, 1].tolist() == [[11, 12, 13], [21, 22, 23]]
    assert np.isnan(arrays["gap"][0]).all() and np.array_equal(arrays["gap"][1], arrays["mu"][0])
    by_type = bugs.jags_samples(model, ["mu"] * 3, 50, type=["trace", "mean", "variance"])
    assert by_type["mean"]["mu"] == pytest.approx(by_type["trace"]["mu"].mean(axis=1))
    assert by_type["variance"]["mu"] == pytest.approx(by_type["trace"]["mu"].var(axis=1, ddof=1))


def test_dic(model):
    dic = bugs.dic_samples(model, 5000)
    assert dic.names == ["y[1]", "y[2]", "y[3]"]
    assert (dic.deviance.sum(), dic.penalty.sum()) == pytest.approx((3 * np.log(2 * np.pi) + 3.5, 0.75), abs=0.1)
    assert repr(dic).startswith("Mean deviance:  ")
    code = "model { mu ~ dnorm(0, 1e12) y[3] ~ dnorm(mu, 1) y[1] ~ dnorm(mu, 1) y[2] ~ dnorm(mu, 1) }"
    difference = dic - bugs.dic_samples(bugs.jags_model(code=code, data={"y": [1, 2, 3]}, n_chains=2, seed=1), 10)
    exact = np.array([0.75 - 1, 0.75 - 4, 2.75 - 9])
    assert difference.by_node == pytest.approx(exact, abs=0.1)
    assert difference.standard_error == pytest.approx(np.sqrt(3) * exact.std(ddof=1), abs=0.1)
    with pytest.raises(bugs.BugsError, match="cannot compare"):
        dic - bugs.dic_samples(model, 10, type="popt")


@pytest.mark.parametrize(
    ("inits", "expected"),
    [
        ({"mu": 7}, [7, 7]),
        ([{"mu": 7}, {"mu": 8}], [7, 8]),
        (lambda: {"mu": 7}, [7, 7]),
        (lambda chain: {"mu": 10 * chain}, [10, 20]),
        (lambda k: {"mu": k}, [1, 2]),
    ],
)
def test_forms_of_inits(folder, inits, expected):
    model = bugs.jags_model(io.StringIO((folder / "m.bug").read_text()), "d.R", inits, n_chains=2, n_adapt=0)
    assert [bugs.coef(model, chain)["mu"] for chain in (1, 2)] == expected


def test_a_state_serves_as_inits(model):
    saved = bugs.state(model, internal=True)
    first, second = (bugs.jags_model("m.bug", "d.R", saved, n_chains=2, n_adapt=0) for _ in range(2))
    assert first.state() == model.state()
    assert np.array_equal(bugs.coda_samples(first, "mu", 5).draws, bugs.coda_samples(second, "mu", 5).draws)


def test_the_state_method_takes_internal_first(model):
    assert [sorted(values) for values in model.state(True)] == [[".RNG.name", ".RNG.state", "mu"]] * 2


def test_one_seed_for_all_chains_gives_each_its_own_draws(folder):
    def draws(n_chains):
        return bugs.coda_samples(bugs.jags_model("m.bug", "d.R", {".RNG.seed": 1}, n_chains, 0), "mu", 5)["mu"]

    assert len(np.unique(draws(3))) == 15
    np.testing.assert_array_equal(draws(3), draws(3))
    np.testing.assert_array_equal(draws(3)[:1], draws(1))


@pytest.mark.parametrize("inits", [[{".RNG.seed": 1}] * 2, lambda: {".RNG.seed": 1}])
def test_chains_given_the_same_seed_warn(folder, inits):
    with pytest.warns(bugs.BugsWarning, match="same .RNG.seed") as caught:
        bugs.jags_model("m.bug", "d.R", inits, n_chains=2, n_adapt=0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["deviance", "pD", "popt"])
def test_a_measure_of_fit_that_does_not_apply_only_warns(name):
    model = bugs.jags_model(code="model { x ~ dnorm(0, 1) }", n_adapt=0)
    with pytest.warns(bugs.BugsWarning, match=name):
        assert bugs.coda_samples(model, ["x", name], 5).names == ["x"]
    with pytest.raises(bugs.BugsError, match=name):
        bugs.coda_samples(model, name, 5)


def test_recompile(model):
    bugs.update(model, 50)
    bugs.recompile(model)
    assert model.iter() == 100
    assert bugs.coda_samples(model, "mu", 2000)["mu"].mean() == pytest.approx(1.5, abs=0.05)


def test_looking_at_a_model(model):
    assert bugs.variable_names(model) == ["N", "b", "gap", "mu", "y"]
    assert list(bugs.list_samplers(model).values()) == [["mu"]]
    assert "2 chains at iteration 100" in repr(model)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: bugs.jags_model("model { x ~ dnorm(0, 1) }"), "code="),
        (lambda model: bugs.jags_model("m.bug", "d.R", n_chains=0), "n_chains = 0"),
        (lambda model: bugs.update(model, 2.5), "whole number"),
        (lambda model: bugs.update(model, float("inf")), "whole number"),
        (lambda model: bugs.coda_samples(model, "muu", 5), "did you mean mu?"),
        (lambda model: bugs.coda_samples(model, 5, 5), "list of names"),
        (lambda model: bugs.jags_samples(model, "mu", 5, type="median"), "the types are"),
        (lambda model: bugs.coef(model, 3), "no chain 3"),
    ],
)
def test_refusals(model, call, words):
    with pytest.raises(bugs.BugsError, match=re.escape(words)):
        call(model)


def test_modules():
    bugs.load_module("glm")
    bugs.set_factory("glm::Generic", "sampler", False)
    assert bugs.list_modules()[-1] == "glm" and bugs.list_factories("sampler")["glm::Generic"] is False
    bugs.unload_module("glm")
    assert "glm::Generic" not in bugs.list_factories("sampler")


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("bugs.fronts.progress.DELAY", 0)
    with progress_bars("Sampling", 100, n_chains=2) as progress:
        if progress:
            progress(1, 40)
    assert ("Sampling, chain 2" in capsys.readouterr().err) == terminal


def test_a_short_run_leaves_no_bar_in_a_notebook(monkeypatch, capsys):
    monkeypatch.setattr("bugs.fronts.progress._in_notebook", lambda: True)
    monkeypatch.setattr("bugs.fronts.progress.DELAY", 1e6)
    with progress_bars("Sampling", 100, n_chains=1) as progress:
        progress(0, 40)
        progress(0, 100)
    assert capsys.readouterr().err == ""

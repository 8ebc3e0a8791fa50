from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import bugs
from bugs.fronts.cli import cli

MODELS = Path(__file__).parents[2] / "models"
Y, X = np.random.default_rng(1).normal([[3], [0]], [[2], [1]], (2, 30))


def run(relations, priors, y=Y, **options):
    code = f"model {{ for (i in 1:length(y)) {{ {relations} }}\n{priors} }}"
    return bugs.mcem(code=code, data={"y": y, **options.pop("data", {})}, seed=1, **options)


@pytest.mark.parametrize(
    ("relations", "priors", "options", "trend"),
    [
        ("y[i] ~ dbern(p)", "p ~ dbeta(1, 1)", {"y": np.zeros(9)}, "p goes towards 0"),
        ("y[i] ~ dnorm(p, 1)", "p ~ dunif(0, 1)", {}, "p goes towards 1"),
        ("y[i] ~ dbern(ilogit(p * x[i]))", "p ~ dnorm(0, 0.1)", {"y": X > 0, "data": {"x": X}}, "p goes towards inf"),
        ("y[i] ~ dnorm(u[i], 1)\nu[i] ~ dnorm(0, 1 / p^2)", "p ~ dunif(0, 9)", {"y": X / 2}, "p goes towards 0"),
        ("y[i] ~ dnorm(u[i], 1)\nu[i] ~ dnorm(0, p)", "p ~ dgamma(0.1, 0.1)", {"y": X / 2}, "p goes towards inf"),
        ("y[i] ~ dnorm(p * u[i], 1)\nu[i] ~ dnorm(0, 1)", "p ~ dunif(0, 9)", {"y": X / 2}, "p goes towards 0"),
    ],
)
def test_boundary(relations, priors, options, trend):
    with pytest.warns(bugs.BugsWarning, match=f"on the boundary.*{trend}"):
        fit = run(relations, priors, parameters="p", max_draws=100_000, **options)
    assert fit.status == "boundary"
    assert np.isnan(fit.se["p"])


@pytest.mark.parametrize(
    "relations",
    [
        "y[i] ~ dnorm(a + b, 1 / v)",
        "y[i] ~ dnorm(a * b, 1 / v)",
        "y[i] ~ dnorm(a + u[i], 1 / v)\nu[i] ~ dnorm(b, 1)",
    ],
)
def test_unidentified(relations):
    with pytest.warns(bugs.BugsWarning, match="do not identify a, b"):
        fit = run(relations, "a ~ dexp(1)\nb ~ dexp(1)\nv ~ dexp(1)", max_draws=100_000)
    assert fit.status == "unidentified"
    assert np.isnan([fit.se["a"], fit.se["b"]]).all()
    assert fit.se["v"] == pytest.approx(Y.var() / 15**0.5, rel=0.1)


def test_a_crawl_is_not_convergence():
    with pytest.warns(bugs.BugsWarning, match="did not converge"):
        fit = run("y[i] ~ dnorm(u[i], 1)\nu[i] ~ dnorm(mu, 1e6)", "mu ~ dflat()", inits={"mu": -50}, max_draws=2000)
    assert fit.status == "not converged"
    assert abs(np.diff(fit.path[:, 0])).max() < 0.5


def test_acceleration_arrives_where_em_would_need_hundreds_of_iterations():
    fit = run("y[i] ~ dnorm(u[i], 1)\nu[i] ~ dnorm(mu, 30)", "mu ~ dflat()", inits={"mu": -20}, tolerance=0.03)
    assert fit.converged
    assert len(fit.path) < 40
    assert fit.missing_information == pytest.approx(30 / 31, abs=0.02)
    assert fit.estimate["mu"] == pytest.approx(Y.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("sigm", "no parameter sigm\n.*did you mean sigma"),
        ("deviance", "no parameter deviance"),
        ("k", "k is discrete"),
        ("y", "y is data"),
        ("tau", "tau is computed from other nodes"),
        ("spare", "no data depend on it"),
        ("u", r"u\[1\] has a latent node in its prior"),
        ("w[1]", "only as a whole"),
        ("top", r"u\[1\] has a bound that depends on a parameter"),
        ("change", "jumps as change changes"),
        ([], "no parameter to estimate"),
    ],
)
def test_refusals(parameters, message):
    relations = "y[i] ~ dnorm(k + w[1] + u[i] + step(i - change), tau)\nu[i] ~ dunif(0, top)"
    priors = "k ~ dpois(1)\nsigma ~ dexp(1)\ntau <- 1 / sigma^2\nspare ~ dexp(1)\ntop ~ dexp(1)\nw ~ ddirch(c(1, 1))"
    with pytest.raises(bugs.BugsError, match=message):
        run(relations, priors + "\nchange ~ dunif(0, 30)", parameters=parameters)


@pytest.mark.parametrize("option", [{"tolerance": 0}, {"tolerance": "a"}, {"max_draws": 5}, {"n_draws": -1}])
def test_bad_settings(option):
    with pytest.raises(bugs.BugsError, match=f"{next(iter(option))} = "):
        run("y[i] ~ dnorm(mu, 1)", "mu ~ dflat()", **option)


def test_command(tmp_path):
    arguments = ["mcem", str(MODELS / "pump.bug"), "--data", str(MODELS / "pump.csv"), "--seed", "1"]
    result = CliRunner().invoke(cli, [*arguments, "--parameters", "alpha,beta", "--monitor", "theta[1:2]"])
    assert result.exit_code == 0
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line.strip()}
    assert float(rows["alpha"][0]) == pytest.approx(0.823, abs=0.02)
    assert "theta[2]" in rows

    (tmp_path / "m.bug").write_text("model { y ~ dbin(p, 9)\np ~ dbeta(1, 1) }")
    result = CliRunner().invoke(cli, ["mcem", str(tmp_path / "m.bug"), "--set", "y=0"])
    assert result.exit_code == 3
    assert "on the boundary" in result.stderr

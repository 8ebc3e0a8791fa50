import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import bugs
from benchmarks.mcem_nimble.exact import MAXIMA

MODELS = Path(__file__).parents[2] / "models"
PUMP = {"file": MODELS / "pump.bug", "data": MODELS / "pump.csv"}
TIMES, FAILURES = np.loadtxt(MODELS / "pump.csv", delimiter=",", skiprows=1).T
Y, X = np.random.default_rng(1).normal([[3], [0]], [[2], [1]], (2, 30))


def each(relations, priors):
    return f"model {{ for (i in 1:length(y)) {{ {relations} }}\n{priors} }}"


def maximum(log_likelihood, start):
    options = {"xatol": 1e-8, "fatol": 1e-12}
    return optimize.minimize(lambda p: -log_likelihood(*p), start, method="Nelder-Mead", options=options).x


def assert_near(fit, exact):
    assert fit.converged
    assert (abs(fit.table["Estimate"] - exact) < 0.05 * fit.table["Std. error"]).all()


@pytest.mark.parametrize("model", MAXIMA)
def test_known_maxima(model):
    fit = bugs.mcem(MODELS / f"{model}.bug", MODELS / f"{model}.csv", list(MAXIMA[model]), seed=1)
    assert fit.converged
    for name, (estimate, se) in MAXIMA[model].items():
        assert fit.estimate[name] == pytest.approx(estimate, abs=0.05 * se)
        assert fit.se[name] == pytest.approx(se, rel=0.1)
        assert 0 < fit.mc_error[name] < 0.011 * fit.se[name]


def test_monte_carlo_errors_are_calibrated():
    fits = [bugs.mcem(**PUMP, seed=seed, n_draws=0) for seed in range(20)]
    errors = [(fit.estimate["alpha"] - MAXIMA["pump"]["alpha"][0]) / fit.mc_error["alpha"] for fit in fits]
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.5


def test_posterior_mode():
    def log_posterior(alpha, beta):
        likelihood = stats.nbinom.logpmf(FAILURES, alpha, beta / (beta + TIMES)).sum()
        return likelihood + stats.expon.logpdf(alpha) + stats.gamma.logpdf(beta, 0.1)

    assert_near(bugs.mcem(**PUMP, prior=True, seed=1), maximum(log_posterior, [0.5, 0.5]))


def test_latents_are_drawn_at_the_estimate():
    fit = pickle.loads(pickle.dumps(bugs.mcem(**PUMP, seed=1, n_draws=20_000)))
    exact = (fit.estimate["alpha"] + FAILURES) / (fit.estimate["beta"] + TIMES)
    assert fit.latents["theta"].mean(axis=(0, 1)) == pytest.approx(exact, rel=0.03)


def test_a_seed_fixes_the_result():
    assert bugs.mcem(**PUMP, seed=5).estimate == bugs.mcem(**PUMP, seed=5).estimate


def test_a_distant_start():
    fit = bugs.mcem(**PUMP, inits={"alpha": 300, "beta": 0.001}, seed=1)
    assert fit.path[0] == pytest.approx([300, 0.001])
    assert_near(fit, [0.822965, 1.261653])


def test_priors_give_only_the_support_and_no_latents_make_it_exact():
    fit = bugs.mcem(code=each("y[i] ~ dnorm(mu, 1 / v)", "mu ~ dnorm(50, 1e4)\nv ~ dexp(100)"), data={"y": Y}, seed=1)
    assert fit.estimate == pytest.approx({"mu": Y.mean(), "v": Y.var()})
    assert fit.se == pytest.approx({"mu": Y.std() / 30**0.5, "v": Y.var() / 15**0.5}, rel=1e-4)
    assert fit.mc_error == {"mu": 0, "v": 0}


def test_mixture_weights_and_discrete_latents():
    y = np.where(X > 0.5, -2, 2) + Y / 2 - 1.5
    code = each(
        "y[i] ~ dnorm(m[z[i]], 1)\nz[i] ~ dcat(w)", "w ~ ddirch(c(1, 1))\nm[1] ~ dunif(-9, 0)\nm[2] ~ dunif(0, 9)"
    )
    w, *means = maximum(lambda w, *m: np.log(stats.norm.pdf(y[:, None], m) @ [w, 1 - w]).sum(), [0.4, -2, 2])
    assert_near(bugs.mcem(code=code, data={"y": y}, parameters=["w", "m"], seed=1), [w, 1 - w, *means])


def test_a_precision_matrix_with_missing_values():
    y, seen = np.column_stack([X, np.where(X > 1, np.nan, X + Y)]), X <= 1
    code = "model { for (i in 1:30) { y[i, ] ~ dmnorm(mu, P) }\nP ~ dwish(R, 3)\nmu ~ dmnorm(c(0, 0), R) }"
    fit = bugs.mcem(code=code, data={"y": y, "R": np.eye(2)}, parameters=["mu", "P"], seed=1)
    line = np.polyfit(*y[seen].T, 1)  # the likelihood factors into that of x and a regression on x
    assert fit.estimate["mu"] == pytest.approx([X.mean(), np.polyval(line, X.mean())], abs=0.02)
    assert fit.estimate["P"][1, 1] == pytest.approx(1 / np.var(y[seen, 1] - np.polyval(line, X[seen])), rel=0.02)


def test_censoring_by_a_cdf_with_no_derivative_in_the_shape():
    t, over = abs(Y), abs(Y) > 3
    code = each("y[i] ~ dgamma(a, b)\nover[i] ~ dinterval(y[i], 3)", "a ~ dexp(1)\nb ~ dexp(1)")
    fit = bugs.mcem(code=code, data={"y": np.where(over, np.nan, t), "over": over}, parameters=["a", "b"], seed=1)
    exact = maximum(
        lambda a, b: np.where(over, stats.gamma.logsf(3, a, scale=1 / b), stats.gamma.logpdf(t, a, scale=1 / b)).sum(),
        [2, 1],
    )
    assert fit.table["Estimate"] == pytest.approx(exact, rel=1e-4)


def test_a_subset_leaves_the_other_cells_to_be_integrated_out():
    code = each("y[i] ~ dnorm(b[1] + b[2], 1)", "b[1] ~ dnorm(1, 4)\nb[2] ~ dflat()")
    fit = bugs.mcem(code=code, data={"y": Y}, parameters="b[2]", seed=1)
    assert np.isnan(fit.estimate["b"][0])
    assert_near(fit, Y.mean() - 1)
    assert fit.se["b"][1] == pytest.approx((1 / 4 + 1 / 30) ** 0.5, rel=0.1)


def test_the_plot_shows_the_path():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    fit = bugs.mcem(**PUMP, seed=1)
    figure = fit.plot()
    assert [axes.get_title() for axes in figure.axes] == ["alpha", "beta", "Draws"]
    assert figure.axes[1].lines[-1].get_ydata() == pytest.approx(fit.path[:, 1])
    pyplot.close(figure)

"""Figures and layout equal those that record_r_figures.R took from R's coda."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from bugs import coda

HERE = Path(__file__).parent
RUNS = {"plain": (3, 1000, 1, 1), "thinned": (2, 777, 1003, 3), "single": (1, 645, 5001, 1)}
RECORDED = {
    (run, figure): np.array(values, dtype=float)
    for run, figure, *values in map(str.split, (HERE / "r_figures.txt").read_text().splitlines())
}


@cache
def make_run(name):
    n_chains, n_draws, start, thin = RUNS[name]
    states = [12345 * pow(16807, step + 1, 2147483647) % 2147483647 for step in range(n_chains * 5 * n_draws)]
    noise = iter(np.reshape(states, (-1, n_draws)) / 2147483647 - 0.5)

    def walk(rho):
        return lfilter([1], [1, -rho], next(noise))

    chains = []
    for chain in range(1, n_chains + 1):
        slow = walk(0.9) + chain / 10
        b = [1000 * np.exp(walk(0.3) + slow / 2), 1e-4 * (1 + walk(-0.5) / 2)]
        drift = walk(0.2) + 0.8 * np.exp(-np.arange(1, n_draws + 1) / (n_draws / 14))
        chains.append(np.column_stack([slow, *b, drift, np.floor(2 * walk(0.6))]))
    return coda.Samples(np.array(chains), ["slow", "b[1]", "b[2]", "drift", "count"], start, thin)


def factors(result):
    return np.append(result.psrf, result.mpsrf)


FIGURES = {
    "statistics": lambda run: run.summary().statistics,
    "quantiles": lambda run: run.summary().quantiles,
    "effective_size": coda.effective_size,
    "batch_se": lambda run: coda.batch_se(run, 50),
    "rejection_rate": coda.rejection_rate,
    "hpd_interval": lambda run: coda.hpd_interval(run, 0.9),
    "geweke_diag": coda.geweke_diag,
    "heidel_diag": coda.heidel_diag,
    "raftery_diag": lambda run: coda.raftery_diag(run, q=0.1, r=0.025),
    "autocorr": lambda run: coda.autocorr(run, [1, 5]),
    "autocorr_diag": coda.autocorr_diag,
    "crosscorr": coda.crosscorr,
    "window": lambda run: coda.window(run, run.start + 100, run.start + 200, 5 * run.thin).iterations,
    "gelman_diag": lambda run: factors(coda.gelman_diag(run)),
    "gelman_transformed": lambda run: factors(coda.gelman_diag(run, 0.9, transform=True, autoburnin=False)),
}


@pytest.mark.parametrize(("run", "figure"), RECORDED)
def test_figures(run, figure):
    ours = np.asarray(FIGURES[figure](make_run(run))).ravel()
    np.testing.assert_allclose(ours, RECORDED[run, figure], rtol=1e-8, atol=1e-6 if figure == "heidel_diag" else 0)


def test_printed_summaries():
    wide = coda.Samples(make_run("plain").draws * [1e9, 1e3, 1e7, 0, 1e5], ["long" * 11, *"abcd"])
    runs = [
        make_run("plain"),
        make_run("thinned").select(["slow", "drift", "count"]),
        make_run("single").select("slow"),
        wide,
    ]
    assert "".join(f"{run.summary()}\n" for run in runs) == (HERE / "r_summaries.txt").read_text()

"""Reference values come from a separate program: EM to 1e-13, confirmed by direct maximisation."""

import csv
from pathlib import Path

import numpy as np
import pytest

import bugs
from bugs.surveys.mechanisms import type3_prior

MODELS = Path(__file__).parents[2] / "models"
FITS = {
    (row[0], row[1]): row[2:] for row in csv.reader(Path(__file__).with_name("two_way_fits.csv").read_text().split())
}
SMOOTHING = {"ML": 0, "type3": "type3", "half": 0.5}


def two_way(example, **options):
    only_x1 = {"interior": [40, 50], "boundary": [15, 75]}[example]
    data = {
        "x1": [1, 1, 2, 2, 1, 2, None, None, None],
        "x2": [1, 2, 1, 2, None, None, 1, 2, None],
        "count": [400, 100, 100, 200, *only_x1, 45, 40, 25],
    }
    return bugs.nonresponse(data, **{"replicates": 0, "seed": 1, **options})


def poll(example, **options):
    data = {"age": [*"abcde"], "one": [40, 50, 90, 130, 150], "two": [80, 100, 110, 70, 50]}
    data["refused"] = {"interior": [20, 24, 33, 37, 41], "boundary": [12, 15, 25, 45, 68]}[example]
    options = {"missing": "refused", "truth": {"one": 0.52, "two": 0.48}, "replicates": 0, "seed": 1, **options}
    return bugs.nonresponse(data, "age", ["one", "two"], **options)


@pytest.mark.parametrize("estimator", SMOOTHING)
@pytest.mark.parametrize("example", ["interior", "boundary"])
def test_two_way_cells(example, estimator):
    fit = two_way(example, smoothing=SMOOTHING[estimator])["NMAR"]
    assert [fit.log_likelihood, *fit.cells.ravel()] == pytest.approx(
        np.array(FITS[example, estimator], float), abs=6e-6
    )
    assert fit.vanished == ["answer 1"] * (example == "boundary")


@pytest.mark.parametrize("example", ["interior", "boundary"])
def test_type3_pseudo_counts(example):
    expected = np.array(FITS[example, "type3_delta"][1:], float)
    assert type3_prior(two_way(example)["NMAR"].cells, 9).ravel() == pytest.approx(expected, abs=6e-6)


@pytest.mark.parametrize(
    ("example", "smoothing", "b1", "b2"),
    [("interior", 0, 0.2082, 0.4185), ("interior", "type3", 0.2047, 0.4048), ("boundary", "type3", 0.1910, 1.3087)],
)
def test_two_way_coefficients(example, smoothing, b1, b2):
    logs, (si, sj, sk, sl) = np.log(two_way(example, smoothing=smoothing)["NMAR"].cells), 1 - 2 * np.indices([2] * 4)
    assert [(logs * si * sk).mean(), (logs * sj * sl).mean()] == pytest.approx([b1, b2], abs=5e-5)


@pytest.mark.parametrize(
    ("example", "mechanism", "smoothing", "share", "g2", "df", "mwpe"),
    [
        ("interior", "MCAR", 0, 0.531041, 1.1862, 4, -0.022081),
        ("interior", "MAR", 0, 0.531041, 0, 0, -0.022081),
        ("interior", "NMAR", 0, 0.548968, 0.1112, 3, -0.057935),
        ("interior", "NMAR", "type3", 0.547578, 0.1165, 3, -0.055157),
        ("boundary", "MCAR", 0, 0.541546, 32.9169, 4, -0.043092),
        ("boundary", "MAR", 0, 0.541546, 0, 0, -0.043092),
        ("boundary", "NMAR", 0, 0.603865, 4.5538, 3, -0.167729),
        ("boundary", "NMAR", "type3", 0.599513, 5.3734, 3, -0.159026),
    ],
)
def test_exit_poll(example, mechanism, smoothing, share, g2, df, mwpe):
    table, row = poll(example, smoothing=smoothing).table, f"one, {mechanism}"
    assert [table[row, "Share"], table[row, "MWPE"]] == pytest.approx([share, mwpe], abs=5e-7)
    assert [table[row, "G2"], table[row, "df"]] == pytest.approx([g2, df], abs=5e-5)
    assert table[row, "Boundary"] == (example == "boundary" and mechanism == "NMAR")
    bounds = {"interior": [0.448780, 0.6], "boundary": [0.444444, 0.603865]}[example]
    assert table["one, bounds"][1:3] == pytest.approx(bounds, abs=5e-7)


def test_mar_fits_any_table_exactly():
    comparison = two_way("boundary")
    assert comparison["MAR"].g2 == pytest.approx(0, abs=1e-7)
    assert comparison["MAR"].share == pytest.approx(comparison["MCAR"].share)
    assert "cannot choose between MAR and NMAR" in str(comparison)


@pytest.mark.parametrize(("table", "example", "smoothing"), [(two_way, "boundary", "type3"), (poll, "interior", 0)])
def test_mcem_agrees_with_exact_em(table, example, smoothing):
    options = {"smoothing": smoothing, "mechanisms": ["MAR", "NMAR"]}
    exact, drawn = table(example, replicates=400, **options), table(example, method="mcem", **options)
    for mechanism in options["mechanisms"]:
        assert 0 < drawn[mechanism].mc_error[0] < 3e-4
        assert drawn[mechanism].share == pytest.approx(exact[mechanism].share, abs=4 * drawn[mechanism].mc_error[0])
        assert drawn[mechanism].interval == pytest.approx(exact[mechanism].interval, abs=0.01)


def test_mcem_finds_the_boundary():
    with pytest.warns(bugs.BugsWarning, match="'boundary'"):
        fit = poll("boundary", method="mcem", mechanisms="NMAR")["NMAR"]
    assert fit.share[0] == pytest.approx(0.603865, abs=2e-4)


def test_mcmc():
    comparison = poll("boundary", method="mcmc")
    assert comparison["MAR"].share[0] == pytest.approx(0.5415, abs=0.001)
    assert comparison["NMAR"].share[0] == pytest.approx(0.587, abs=0.002)
    assert np.ptp(comparison["NMAR"].interval[:, 0]) == pytest.approx(3.92 * 0.01715, rel=0.05)


@pytest.mark.parametrize(
    ("model", "settings", "means"),  # by importance sampling, with the posterior standard deviations
    [
        ("exit_poll", {"mar": 0, "nmar": 1}, {"share": (0.58695, 0.01715), "log.odds.ratio": (2.031, 0.552)}),
        ("two_way", {}, {"p11": (0.4300, 0.0170), "b1": (0.2006, 0.132), "b2": (1.118, 0.274)}),
    ],
)
def test_the_readable_models(model, settings, means):
    compiled = bugs.jags_model(MODELS / f"{model}.bug", [MODELS / f"{model}.csv", settings], seed=1)
    samples = bugs.coda_samples(compiled, list(means), 30_000)
    for name, (mean, sd) in means.items():
        assert samples[name].mean() == pytest.approx(mean, abs=0.15 * sd)


def test_mwpe():
    assert bugs.mwpe([0.52, 0.48], [0.55, 0.45]) == pytest.approx(-0.06)
    assert bugs.mwpe([0.39, 0.36], [[0.44, 0.36], [0.26, 0.24]]) == pytest.approx([-0.06, 0])

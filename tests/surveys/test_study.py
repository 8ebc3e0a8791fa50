import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bugs
from bugs.surveys import simulation
from bugs.surveys.exact import ExactEm
from bugs.surveys.mechanisms import vanished

# From a separate program, with 10,000 tables a row.
REFERENCE = list(csv.DictReader((Path(__file__).parent / "simulation_10000.csv").read_text().splitlines()))


def test_true_tables():
    for row in REFERENCE[:20]:
        cells = simulation.true_cells(float(row["b1"]), float(row["b2"]))
        found = cells[0, 0].sum() if row["target"] == "m11++" else cells[0, 0, 0, 1]
        assert found == pytest.approx(float(row["truth"]), abs=6e-4)


def test_the_closed_form_finds_the_same_boundary_solutions_as_em():
    probabilities = simulation.LAYOUT.seen(simulation.true_cells(0.8, 0.8)).ravel() / 1000
    counts = np.random.default_rng(1).multinomial(1000, probabilities, 60).reshape(-1, 3, 3)
    fits = ExactEm(simulation.LAYOUT, "NMAR").fit(counts, np.zeros(1))[0]
    assert simulation.on_boundary(counts).tolist() == [bool(vanished(simulation.LAYOUT, cells)) for cells in fits]


def test_a_small_study():
    with ThreadPoolExecutor(2) as executor:
        study = bugs.nonresponse_study(60, seed=1, executor=executor)
    figures = [[[row[f"{e}_{m}"] for e in ("ml", "type3", "type3")] for row in REFERENCE] for m in ("mse", "bias")]
    errors = (study.ours - np.array(figures, float).reshape(study.ours.shape)) / study.standard_errors
    assert np.sqrt(np.mean(errors**2)) < 1.5
    assert study.ours[1, ..., 2] == pytest.approx(study.ours[1, ..., 1], abs=0.3)
    assert study.tests["paper"][[0, 1, 3]] == pytest.approx([3.51, 7.00, 100.1], abs=0.01)
    assert study.table(0, 0)["m11++ mean", "paper ML"] == pytest.approx(416.9, abs=0.05)
    assert "Table 3.4" in str(study)

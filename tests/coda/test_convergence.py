import numpy as np
import pytest
from scipy.signal import lfilter

from bugs import coda
from bugs.errors import BugsError


def run(rho=0.0, shape=(4, 2000, 2)):
    draws = lfilter([1], [1, -rho], np.random.default_rng(3).normal(size=shape), axis=1)
    return coda.Samples(draws, [f"b[{i + 1}]" for i in range(shape[2])])


@pytest.mark.parametrize(("rho", "n_draws"), [(0.0, 1000), (0.95, 501), (-0.7, 300), (0.999, 100), (0.3, 25)])
def test_figures_equal_those_of_arviz(rho, n_draws):
    arviz = pytest.importorskip("arviz")
    samples = run(rho, (4, n_draws, 3))
    samples.draws[:, :, 2] = (4 * samples.draws[:, :, 2]).round()
    expected = [
        [arviz.rhat(x), arviz.ess(x, method="bulk"), arviz.ess(x, method="tail", prob=(0.05, 0.95))]
        for x in np.moveaxis(samples.draws, 2, 0)
    ]
    np.testing.assert_allclose(samples.convergence().table, expected, rtol=1e-8)


def test_good_chains_pass_with_the_known_effective_size():
    convergence = run(0.5).convergence()
    assert convergence.ok
    assert convergence.verdict.startswith("No sign of trouble")
    np.testing.assert_allclose(convergence.ess_bulk, 8000 / 3, rtol=0.15)


@pytest.mark.parametrize(("shift", "scale"), [(1, 1), (0, 3)])
def test_a_stray_chain_is_named(shift, scale):
    samples = run()
    samples.draws[0, :, 1] = shift + scale * samples.draws[0, :, 1]
    assert samples.convergence().problems[0].startswith("The chains disagree about b[2]:")


def test_chains_stuck_at_different_values_disagree():
    samples = run()
    samples.draws[:, :, 0] = [[0.1], [0.1], [0.1], [0.7]]
    assert "disagree about b[1]" in samples.convergence().verdict


def test_constants_and_rare_events_are_no_problem():
    samples = run()
    samples.draws[:, :, 0] = 0.1
    samples.draws[:, :, 1] = samples.draws[:, :, 1] < 2
    convergence = samples.convergence()
    assert convergence.ok
    assert convergence.verdict.endswith("not judged: b[1].")
    assert convergence.ess_tail[1] > 6000


def test_short_runs_are_flagged():
    assert "Too few effective draws" in run(shape=(2, 100, 1)).convergence().verdict


def test_heidel_drops_a_gross_transient():
    """R's coda passes such a chain whole, as its p-value rises again for very large statistics."""
    samples = run(shape=(1, 1000, 1))
    samples.draws[0, :80] += 100
    assert coda.heidel_diag(samples)[0]["b[1]", "Start"] == 101


@pytest.mark.filterwarnings("error")
def test_diagnostics_of_a_constant():
    samples = coda.Samples(np.full((2, 4000, 1), 0.1), ["c"])
    assert coda.effective_size(samples)["c", "ESS"] == 0
    assert coda.rejection_rate(samples)["c", "Rejection rate"] == 1
    assert coda.heidel_diag(samples)[0]["c", "Stationary"] == 0
    assert np.isnan(coda.raftery_diag(samples)[0]["c", "Total"])
    for table in (coda.geweke_diag(samples), coda.gelman_diag(samples).psrf, coda.crosscorr(samples)):
        assert np.isnan(table.values).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coda.gelman_diag(run(shape=(1, 50, 1))), "two chains"),
        (lambda: coda.gelman_diag(coda.Samples(run().draws * [1, 0], ["a", "b"])), "multivariate=False"),
        (lambda: coda.raftery_diag(run()), "needs 3746 draws"),
        (lambda: coda.hpd_interval(run(), 95), "between 0 and 1"),
        (lambda: coda.geweke_diag(run(), 0.6, 0.6), "overlap"),
        (lambda: coda.batch_se(run(), 5000), "needs 5000 draws"),
        (lambda: coda.autocorr(run(), [-1]), "negative"),
        (lambda: coda.autocorr(run(shape=(4, 60, 3000))), "autocorr_diag"),
        (lambda: run().summary([50]), "probabilities"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(BugsError, match=message):
        call()

import pickle
import subprocess
import sys

import numpy as np
import pytest

from bugs.coda import Samples, Table
from bugs.errors import BugsError, BugsWarning

NAMES = ["mu", "b[2]", "b[3]", "b[4]", "m[1,1]", "m[2,1]", "m[2,2]"]
DRAWS = np.arange(2 * 6 * 7.0).reshape(2, 6, 7)
SAMPLES = Samples(DRAWS, NAMES, 101, 2)


@pytest.mark.parametrize(
    ("request_", "first_draw"),
    [
        ("mu", 0),
        ("mu[1]", 0),
        ("b", [np.nan, 1, 2, 3]),
        ("b[]", [np.nan, 1, 2, 3]),
        ("b[2:4]", [1, 2, 3]),
        ("b[3:3]", [2]),
        ("b[3]", 2),
        ("m", [[4, np.nan], [5, 6]]),
        ("m[2, ]", [5, 6]),
        ("m[,1]", [4, 5]),
    ],
)
def test_indexing(request_, first_draw):
    np.testing.assert_array_equal(SAMPLES[request_], np.add.outer(DRAWS[:, :, 0], first_draw), strict=True)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("muu", "did you mean mu"),
        ("b[0]", "outside 1:4"),
        ("b[2:9]", "outside 1:4"),
        ("b[1]", "undefined"),
        ("b[i]", "cannot read the index i"),
        ("m[1]", "number of indices"),
        (0, "not the name"),
    ],
)
def test_bad_requests(request_, message):
    with pytest.raises(BugsError, match=message):
        SAMPLES[request_]


def test_declared_shape_keeps_trailing_undefined_cells():
    assert Samples(DRAWS, NAMES, shapes={"b": (6,)})["b"].shape == (2, 6, 6)


def test_a_huge_sparse_array_is_refused_but_can_be_subset():
    samples = Samples(DRAWS[:, :, :1], ["x[999999999]"])
    with pytest.raises(BugsError, match="too large"):
        samples["x"]
    assert samples["x[999999999]"][0, 1] == 7


def test_select_and_pickle():
    chosen = pickle.loads(pickle.dumps(SAMPLES.select(["b[3:4]", "mu", "b[3]"])))
    assert (chosen.names, chosen.iterations) == (["b[3]", "b[4]", "mu"], range(101, 113, 2))
    assert chosen.draws[0, 0].tolist() == [2, 3, 0]
    assert list(chosen) == ["b", "mu"]


def test_window():
    np.testing.assert_array_equal(SAMPLES.window(102, thin=4).draws, DRAWS[:, 1::2])
    with pytest.warns(BugsWarning, match="101:111"):
        assert SAMPLES.window(1, 105).n_draws == 3
    with pytest.raises(BugsError, match="multiple"):
        SAMPLES.window(thin=3)
    with pytest.raises(BugsError, match="no draws in iterations"):
        SAMPLES.window(500)


def test_summary_figures():
    summary = SAMPLES.summary()
    assert summary.mean.tolist() == [38.5 + column for column in range(7)]
    assert summary.quantiles["b[2]", "50%"] == summary.statistics["b[2]"][0] == 39.5
    assert not summary.time_series_se.any()  # straight lines


def test_padding_of_numbers_that_round_up_to_a_power_of_ten():
    table = Table(["a", "b"], ["Mean"], np.array([[999.99022], [-0.02194]]))
    assert str(table) == "        Mean\na  999.99022\nb   -0.02194"  # as R leaves room for 1000


def test_a_long_chain():
    draws = np.random.default_rng(1).normal(size=(1, 40000, 1))
    summary = Samples(draws, ["x"]).summary()
    assert summary.sd == pytest.approx(draws.std(ddof=1))
    assert summary.time_series_se == pytest.approx(1 / 200, rel=0.05)


def test_display_keeps_names_as_text():
    assert repr(SAMPLES) == "<Samples of mu, b[1:4], m[1:2,1:2]: 2 chains of 6 draws (iterations 101:111, thin 2)>"
    samples = Samples(DRAWS[:, :, :1], ["<script>"])
    for shown in (samples, samples.summary(), samples.convergence()):
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;" in shown._repr_html_()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_draws", [1, 2, 3, 4, 5, 30])
def test_awkward_draws_are_summarised_quietly(n_draws):
    draws = np.random.default_rng(1).normal(size=(1, n_draws, 4))
    draws[:, :, 0], draws[0, 0, 1], draws[0, 0, 2] = 0.1, np.inf, np.nan
    samples = Samples(draws, list("abcd"))
    np.testing.assert_allclose(samples.summary().mean, [0.1, np.inf, np.nan, draws[..., 3].mean()])
    assert "Inf" in str(samples.summary())
    assert not samples.convergence().ok


def test_summaries_import_nothing_heavy():
    code = (
        "import sys, numpy, bugs.coda, bugs.plots;"
        "s = bugs.coda.Samples(numpy.sin(numpy.arange(200)).reshape(2, 100, 1), ['x']); s.summary(); s.convergence();"
        "print({'scipy.stats', 'scipy.signal', 'pandas', 'matplotlib', 'arviz'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_subsets_of_cells_in_any_order():
    names = ["m[2,2]", "m[3,1]", "m[1,2]", "m[2,3]", "m[2,1]", "m[1,1]"]
    samples = Samples(np.arange(6.0).reshape(1, 1, 6), names)
    assert [samples[name].item() for name in names] == [0, 1, 2, 3, 4, 5]
    assert samples.select("m[1:2,2:3]").names == ["m[2,2]", "m[1,2]", "m[2,3]"]
    np.testing.assert_array_equal(samples["m[,2]"][0, 0], [2, 0, np.nan])

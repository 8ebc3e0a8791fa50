import io
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from scipy import stats

from bugs import plots
from bugs.coda import Samples
from bugs.errors import BugsError, BugsWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

RNG = np.random.default_rng(1)
SHAPE = (2, 5000)
SAMPLES = Samples(
    np.dstack([RNG.normal(size=SHAPE), RNG.exponential(size=SHAPE), RNG.random(SHAPE) < 0.3]), ["mu", "tau", "z"], 501
)


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure.axes


def test_trace_and_density():
    trace, normal, _, exponential, _, binary = drawn(plots.plot_trace(SAMPLES))
    np.testing.assert_array_equal(trace.lines[1].get_xydata().T, [SAMPLES.iterations, SAMPLES["mu"][1]])
    x, density = normal.lines[0].get_data()
    np.testing.assert_allclose(density, stats.norm.pdf(x), atol=0.025)
    x, density = exponential.lines[0].get_data()
    assert x[0] >= 0
    assert density[0] > 0.8
    assert [bar.get_height() for bar in binary.patches] == pytest.approx([0.7, 0.3], abs=0.02)


def test_intervals_keep_labels_as_text():
    (axes,) = drawn(plots.plot_intervals(SAMPLES, ["mu", "tau"], labels=[r"$\nonsense$", "b"], prob=0.9))
    assert [label.get_text() for label in axes.get_yticklabels()] == [r"$\nonsense$", "b"]
    np.testing.assert_allclose(axes.collections[0].get_segments()[0][:, 0], [-1.645, 1.645], atol=0.06)


def test_labels_use_an_installed_font_that_has_their_letters(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")])
    (axes,) = drawn(plots.plot_intervals(SAMPLES, "mu", labels=["Ⓐ"]))  # not in the default font
    assert "STIXGeneral" in axes.get_yticklabels()[0].get_fontfamily()


def test_without_a_korean_font_the_message_names_one(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(BugsWarning, match="Noto Sans CJK"):
        figure = plots.plot_intervals(SAMPLES, "mu", labels=["한국갤럽"])
    assert drawn(figure)[0].get_yticklabels()[0].get_text() == "mu"


def test_autocorrelation():
    alternating = Samples(np.resize([1.0, -1.0], (1, 1000, 1)), ["x"], thin=5)
    (axes,) = drawn(plots.plot_autocorr(alternating, max_lag=2))
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0, 1], [5, -0.999], [10, 0.998]])


def test_pairs():
    samples = Samples(np.dstack([SAMPLES["mu"], -2 * SAMPLES["mu"]]), ["a", "b"])
    first, _, below = drawn(plots.plot_pairs(samples))
    assert first.texts[0].get_text() == "r = -1.00"
    np.testing.assert_array_equal(below.lines[0].get_ydata(), -2 * below.lines[0].get_xdata())


@pytest.mark.parametrize("plot", [plots.plot_trace, plots.plot_autocorr, plots.plot_pairs])
@pytest.mark.parametrize("font_size", [10, 16])
def test_labels_stay_inside_the_figure(plot, font_size):
    draws = np.random.default_rng(3).normal(size=(7, 50, 4)) * [1, 0.0031, 9e3, 1e-7] - [0, 0.01, 5e4, 0]
    with matplotlib.rc_context({"font.size": font_size}):
        figure = plot(Samples(draws, list("abcd"), 99_000))
        drawn(figure)
        assert all(figure.bbox_inches.contains(*corner) for corner in figure.get_tightbbox().get_points())


def test_predictive_check_marks_the_outlier():
    means = np.array([[0.0, 10, 20], [30, 40, 50]])
    replicates = means + np.random.default_rng(2).normal(size=(2, 200, 2, 3))
    _, each = drawn(plots.plot_predictive(means + np.array([[0, 5, 0], [0, 0, np.nan]]), replicates))
    assert each.get_title().startswith("1 of 5 outside")
    assert each.lines[1].get_xydata().tolist() == [[3, 15]]


@pytest.mark.parametrize("plot", [plots.plot_trace, plots.plot_intervals, plots.plot_autocorr, plots.plot_pairs])
def test_constant_and_infinite_draws(plot):
    draws = np.dstack([np.full((1, 4), 0.1), [[1.5, np.inf, 2, 3]], [[1, 1, 1, 1 + 1e-15]]])
    assert drawn(plot(Samples(draws, list("abc"))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.plot_pairs(Samples(np.ones((1, 5, 11)), list("abcdefghijk"))), "room for 10"),
        (lambda: plots.plot_intervals(SAMPLES, labels=["a"]), "1 labels for 3"),
        (lambda: plots.plot_predictive(np.ones(3), np.ones((2, 5, 4))), "have shape"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(BugsError, match=message):
        call()


def test_missing_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(BugsError, match="pip install matplotlib"):
        plots.plot_trace(SAMPLES)


def test_binary_data_are_checked_in_runs():
    replicates = np.random.default_rng(1).random((2, 200, 400)) < 0.2
    each = plots.plot_predictive(np.arange(400) >= 300, replicates).axes[1]
    assert each.get_title().startswith("10 of 40 outside")

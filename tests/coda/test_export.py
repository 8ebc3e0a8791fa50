import sys

import numpy as np
import pytest

from bugs.coda import Samples
from bugs.errors import BugsError

DRAWS = np.random.default_rng(1).normal(size=(2, 500, 4))
SAMPLES = Samples(DRAWS, ["mu", "theta[1]", "theta[2]", "theta[3]"], 11, 2)


def test_pandas():
    frame = SAMPLES.to_pandas()
    assert frame.loc[(1, 13), "theta[2]"] == DRAWS[1, 1, 2]
    assert SAMPLES.summary().table.to_pandas().loc["mu", "SD"] == pytest.approx(frame["mu"].std())


def test_arviz_with_named_dimensions_and_groups():
    arviz = pytest.importorskip("arviz")
    names = ["y[1]", "y[2]", "y[3]"]
    log_likelihood = Samples(-1 + 0.1 * DRAWS[:, :, 1:], names)
    data = SAMPLES.to_arviz(
        dims={"theta": ["poll"], "y": ["poll"]},
        coords={"poll": ["KBS", "MBC", "한국갤럽"]},
        observed_data={"y": [1.0, 2.0, 3.0]},
        log_likelihood=log_likelihood,
        posterior_predictive=Samples(DRAWS[:, :, 1:], names),
        prior=None,
    )
    np.testing.assert_array_equal(data.posterior["theta"].sel(poll="MBC"), DRAWS[:, :, 2])
    assert data.observed_data["y"].sel(poll="한국갤럽") == 3
    assert data.posterior_predictive["y"].dims == ("chain", "draw", "poll")
    assert list(arviz.summary(data).index[:2]) == ["mu", "theta[KBS]"]
    assert arviz.loo(data, pointwise=True).pareto_k.dims == ("poll",)


def test_arviz_counts_cells_from_one():
    pytest.importorskip("arviz")
    np.testing.assert_array_equal(SAMPLES.to_arviz().posterior["theta"].sel(theta_dim_0=1), DRAWS[:, :, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dims": {"theta": ["a", "b"]}}, "its axes are named"),
        ({"dims": {"theta": ["a"]}, "coords": {"a": [1, 2]}}, "do not fit"),
        ({"observed_dat": {}}, "did you mean observed_data"),
    ],
)
def test_arviz_mistakes(arguments, message):
    pytest.importorskip("arviz")
    with pytest.raises(BugsError, match=message):
        SAMPLES.to_arviz(**arguments)


def test_a_missing_library_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(BugsError, match="pip install arviz"):
        SAMPLES.to_arviz()

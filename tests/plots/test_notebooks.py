import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib import pyplot

import bugs


@pytest.mark.parametrize(("backend", "left"), [("module://matplotlib_inline.backend_inline", 0), ("agg", 1)])
def test_a_figure_shown_inline_is_not_shown_again_when_its_cell_ends(monkeypatch, backend, left):
    monkeypatch.setattr(pyplot, "get_backend", lambda: backend)
    figure = bugs.plot_trace(bugs.Samples(np.random.default_rng(1).normal(size=(1, 50, 1)), ["mu"]))
    assert len(pyplot.get_fignums()) == 1
    DisplayFormatter().format(figure)
    assert len(pyplot.get_fignums()) == left

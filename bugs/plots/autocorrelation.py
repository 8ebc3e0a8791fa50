"""How fast each chain forgets."""

from typing import TYPE_CHECKING

from bugs.coda import Samples
from bugs.coda.correlation import own_correlations
from bugs.errors import BugsError
from bugs.plots.canvas import MAX_PANELS, Variables, choose_scalars
from bugs.plots.grid import Grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_autocorr(samples: Samples, variables: Variables = None, *, max_lag: int = 40) -> "Figure":
    """A panel for each scalar and a line for each chain, up to `max_lag` draws apart."""
    if max_lag < 1:
        raise BugsError(f"max_lag = {max_lag} must be at least 1")
    chosen = choose_scalars(samples, variables, MAX_PANELS)
    steps = list(range(min(int(max_lag) + 1, chosen.n_draws)))
    count = len(chosen.names)
    columns = min(count, 3)
    lags = [step * chosen.thin for step in steps]
    grid = Grid(-(-count // columns), [max(2.5, 5.6 / columns)] * columns, 1.3, (2, 3), chosen.n_chains)
    for place, (name, correlations) in enumerate(zip(chosen.names, own_correlations(chosen, steps))):
        axes = grid.panel(*divmod(place, columns), name, xlim=(0, max(lags[-1], 1)), ylim=(-1.05, 1.05))
        axes.plot(lags, correlations.T, linewidth=1, marker=".", markersize=3)
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.xaxis.set(label_text="Lag (iterations)", visible=place + columns >= count)
        axes.yaxis.set(label_text="Autocorrelation", visible=place % columns == 0)
        axes.locator_params(axis="y", nbins=3)
    grid.add_chain_legend()
    return grid.figure

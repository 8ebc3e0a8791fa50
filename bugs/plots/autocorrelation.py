"""How fast each chain forgets."""

from typing import TYPE_CHECKING

from bugs.coda import Samples
from bugs.coda.correlation import own_correlations
from bugs.errors import BugsError
from bugs.plots.canvas import MAX_PANELS, Variables, add_chain_legend, choose_scalars, new_panels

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
    figure, panels = new_panels(-(-count // columns), columns, max(3, 7 / columns), 2.2, sharey=True)
    for axes, name, correlations in zip(panels.flat, chosen.names, own_correlations(chosen, steps)):
        lags = [step * chosen.thin for step in steps]
        axes.plot(lags, correlations.T, linewidth=1, marker=".", markersize=3)
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.set(xlim=(0, max(lags[-1], 1)), ylim=(-1.05, 1.05))
        axes.set_title(name, parse_math=False)
    for axes in panels.flat[count:]:
        axes.remove()
    figure.supxlabel("Lag (iterations)", fontsize="medium")
    figure.supylabel("Autocorrelation", fontsize="medium")
    add_chain_legend(figure, chosen.n_chains)
    return figure

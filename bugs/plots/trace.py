"""Trace and density, as coda's plot."""

from typing import TYPE_CHECKING

from bugs.coda import Samples
from bugs.plots.canvas import MAX_PANELS, Variables, add_chain_legend, choose_scalars, new_panels
from bugs.plots.density import draw_density

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_trace(samples: Samples, variables: Variables = None) -> "Figure":
    """A row for each scalar: every chain's path, and the density of all chains."""
    chosen = choose_scalars(samples, variables, MAX_PANELS)
    figure, panels = new_panels(len(chosen.names), 2, 4.5, 1.9, width_ratios=[3, 2])
    for (path, density), name, draws in zip(panels, chosen.names, chosen.draws.T):
        path.plot(chosen.iterations, draws, linewidth=0.5, alpha=0.7, rasterized=True)
        path.margins(x=0)
        path.set_title(f"Trace of {name}", parse_math=False)
        draw_density(density, draws)
        density.set_title(f"Density of {name}", parse_math=False)
    panels[-1, 0].set_xlabel("Iteration")
    add_chain_legend(figure, chosen.n_chains)
    return figure

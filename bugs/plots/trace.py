"""Trace and density, as coda's plot."""

from typing import TYPE_CHECKING

import numpy as np

from bugs.coda import Samples
from bugs.plots.canvas import MAX_PANELS, Variables, choose_scalars
from bugs.plots.density import draw_density
from bugs.plots.grid import Grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_trace(samples: Samples, variables: Variables = None) -> "Figure":
    """A row for each scalar: every chain's path, and the density of all chains."""
    chosen = choose_scalars(samples, variables, MAX_PANELS)
    grid = Grid(len(chosen.names), [4.5, 2.8], 1.2, (4, 4), chosen.n_chains)
    for row, (name, draws) in enumerate(zip(chosen.names, chosen.draws.T)):
        path = grid.panel(row, 0, f"Trace of {name}", xmargin=0)
        path.plot(np.array(chosen.iterations), draws, linewidth=0.5, alpha=0.7, rasterized=True)
        path.xaxis.set(label_text="Iteration", visible=row == len(chosen.names) - 1)
        draw_density(grid.panel(row, 1, f"Density of {name}"), draws)
    grid.add_chain_legend()
    return grid.figure

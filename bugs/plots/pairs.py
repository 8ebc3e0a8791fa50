"""Joint distributions, two scalars at a time."""

from itertools import product
from typing import TYPE_CHECKING

from bugs.coda import Samples, crosscorr
from bugs.plots.canvas import INK, Variables, choose_scalars, new_panels
from bugs.plots.density import draw_density

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SCALARS = 10
MAX_POINTS = 4000


def plot_pairs(samples: Samples, variables: Variables = None) -> "Figure":
    """Densities on the diagonal, evenly spaced draws below it and correlations above."""
    chosen = choose_scalars(samples, variables, MAX_SCALARS)
    count = len(chosen.names)
    pooled = chosen.merge_chains().draws[0]
    points = pooled[:: -(-len(pooled) // MAX_POINTS)]
    correlations = crosscorr(chosen).values
    size = max(1.7, 5 / count)
    figure, panels = new_panels(count, count, size, size, sharex="col")
    for row, column in product(range(count), repeat=2):
        axes = panels[row, column]
        if row > column:
            axes.plot(*points[:, [column, row]].T, ".", color=INK, markersize=2, alpha=0.25, rasterized=True)
            axes.tick_params(labelleft=column == 0)
        elif row == column:
            draw_density(axes, pooled[:, row])
            axes.set_yticks([])
        else:
            text = f"r = {correlations[row, column]:.2f}".replace("r = nan", "")
            axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
            axes.set_axis_off()
    for place, name in enumerate(chosen.names):
        panels[-1, place].set_xlabel(name, parse_math=False)
        panels[place, 0].set_ylabel(name, parse_math=False)
    return figure

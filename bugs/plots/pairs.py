"""Joint distributions, two scalars at a time."""

from typing import TYPE_CHECKING

from bugs.coda import Samples, crosscorr
from bugs.plots.canvas import INK, Variables, choose_scalars
from bugs.plots.density import draw_density
from bugs.plots.grid import Grid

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
    size = max(1.4, 4 / count)
    grid = Grid(count, [size] * count, size, (1.5, 1.5))
    for column, name in enumerate(chosen.names):
        axes = diagonal = grid.panel(column, column)
        draw_density(diagonal, pooled[:, column])
        diagonal.set_yticks([])
        diagonal.set_ylabel(name, parse_math=False)
        diagonal.yaxis.set_visible(column == 0)
        for row in range(column + 1, count):
            axes.xaxis.set_visible(False)
            axes = grid.panel(row, column, sharex=diagonal)
            axes.plot(*points[:, [column, row]].T, ".", color=INK, markersize=2, alpha=0.25, rasterized=True)
            axes.set_ylabel(chosen.names[row], parse_math=False)
            axes.yaxis.set_visible(column == 0)
            text = f"r = {correlations[row, column]:z.2f}".replace("r = nan", "")
            x, y = grid.places[column, row].get_position(grid.figure).get_points().mean(axis=0)
            grid.figure.text(x, y, text, ha="center", va="center")
        axes.set_xlabel(name, parse_math=False)
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", scilimits=(-2, 4))  # longer labels would run together
    return grid.figure

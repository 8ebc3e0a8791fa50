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
    diagonals = [grid.panel(place, place) for place in range(count)]
    for column, name in enumerate(chosen.names):
        axes = diagonal = diagonals[column]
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
            mirror = diagonals[row].transAxes, diagonal.transAxes  # across from the one, and level with the other
            diagonal.annotate(text, (0.5, 0.5), xycoords=mirror, ha="center", va="center", in_layout=False)
        axes.set_xlabel(name, parse_math=False, labelpad=14)  # below any power of ten
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", scilimits=(-2, 4))  # longer labels would run together
    return grid.figure

"""The marginal distribution of one scalar."""

from typing import TYPE_CHECKING

import numpy as np

from bugs.plots.canvas import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 512
MAX_BARS = 60


def draw_density(axes: "Axes", draws: np.ndarray) -> None:
    """Bars for a few whole numbers, otherwise a kernel estimate. Draws that are not finite are left out."""
    values = draws[np.isfinite(draws)]
    if not len(values):
        return
    low, high = np.quantile(values, [0.0005, 0.9995], method="nearest")
    if low == high or (high - low <= MAX_BARS and (values % 1 == 0).all()):
        levels, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
        axes.bar(levels, counts / len(values), width=0.6, color=INK)
        axes.set_xlim(low - 1, high + 1)
        axes.locator_params(axis="x", integer=True, nbins=6)
        if low == high:
            axes.set_xticks([low])
    else:
        grid, density = _kernel_density(values, low, high)
        axes.plot(grid, density, color=INK)
        axes.fill_between(grid, density, color=INK, alpha=0.15, linewidth=0)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_visible(False)  # the height only reflects the scale of the draws


def _kernel_density(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel of Silverman's width, reflected at 0 and 1 where the draws stop just short of them."""
    from scipy.ndimage import gaussian_filter1d

    first, third = np.quantile(values, [0.25, 0.75])
    spread = np.clip(values, low, high).std()
    bandwidth = 1.06 * (min(spread, (third - first) / 1.34) or spread) * len(values) ** -0.2
    low, high = low - 3 * bandwidth, high + 3 * bandwidth
    if values.min() >= 0:
        low, high = max(low, 0), min(high, 1) if values.max() <= 1 else high
    counts, edges = np.histogram((values - low) / (high - low), GRID, (0, 1))
    step = (high - low) / GRID
    density = gaussian_filter1d(counts / (len(values) * step), max(bandwidth / step, 0.5), mode="reflect")
    return low + (high - low) * edges[:-1] + step / 2, density

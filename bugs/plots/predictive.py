"""Observed data against the model's replicates of them."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bugs.coda.arguments import require_fractions
from bugs.errors import BugsError
from bugs.plots.canvas import INK, new_panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

REPLICATE = "#8fb8de"
OUTSIDE = "#d1495b"
N_CURVES = 50
MOST_GROUPS, LEAST_GROUP = 40, 10


def plot_predictive(observed: ArrayLike, replicates: ArrayLike, *, name: str = "y", prob: float = 0.95) -> "Figure":
    """The data's distribution among those of some replicates, and each observation in its predictive interval.

    `replicates` is (chain, draw, *shape) for data of that shape. Cells that are NaN in either are left out.
    """
    require_fractions(prob=prob)
    data, draws = np.asarray(observed, dtype=float), np.asarray(replicates, dtype=float)
    if draws.ndim < 2 or not draws.size or _extents(draws.shape[2:]) != _extents(data.shape):
        raise BugsError(f"the replicates of {name} have shape {draws.shape}, not (chain, draw) and then {data.shape}")
    data, draws = data.ravel(order="F"), draws.reshape(-1, data.size, order="F")
    kept = np.flatnonzero(np.isfinite(data) & ~np.isnan(draws).any(axis=0))
    if not len(kept):
        raise BugsError(f"no cell of {name} has both an observed value and replicates")
    data, draws = data[kept], draws[:, kept]
    figure, ((whole, each),) = new_panels(1, 2, 5, 3.5, width_ratios=[2, 3])
    _draw_distributions(whole, data, draws)
    places, label = kept + 1, name
    if len(data) >= 2 * LEAST_GROUP and np.isin(data, (0, 1)).all() and ((draws == 0) | (draws == 1)).all():
        # One interval of a 0 or 1 tells nothing. Groups by fitted probability would depend on the data, and so
        # show misfit in a true model with latent states.
        groups = np.array_split(np.arange(len(data)), min(MOST_GROUPS, len(data) // LEAST_GROUP))
        places, data, draws = (
            np.stack([values[..., group].mean(axis=-1) for group in groups], axis=-1)
            for values in (places, data, draws)
        )
        label = f"Mean of {name} in runs of about {len(groups[0])}"
    _draw_observations(each, places, data, draws, prob)
    whole.set_xlabel(name, parse_math=False)
    each.set_ylabel(label, parse_math=False)
    return figure


def _extents(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _draw_distributions(axes: "Axes", data: np.ndarray, draws: np.ndarray) -> None:
    for replicate in draws[:: -(-len(draws) // N_CURVES)]:
        curve = axes.ecdf(replicate, color=REPLICATE, linewidth=0.7, alpha=0.6)
    observed = axes.ecdf(data, color="black", linewidth=1.8)
    axes.legend([observed, curve], ["observed", "replicates"], frameon=False, loc="lower right")
    axes.set(title="Distribution", ylabel="Cumulative share")


def _draw_observations(axes: "Axes", places: np.ndarray, data: np.ndarray, draws: np.ndarray, prob: float) -> None:
    lower, upper = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=0, method="nearest")
    outside = (data < lower) | (data > upper)
    size = np.clip(200 / len(data), 1.5, 5)
    axes.vlines(places, lower, upper, color=REPLICATE, linewidth=size)
    axes.plot(places[~outside], data[~outside], "o", color=INK, markersize=size)
    axes.plot(places[outside], data[outside], "D", color=OUTSIDE, markersize=size + 1)
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("Observation")
    axes.set_title(f"{outside.sum()} of {len(data)} outside their {100 * prob:g}% predictive intervals")

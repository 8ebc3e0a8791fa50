"""Credible intervals, one above another."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bugs.coda import Samples
from bugs.coda.arguments import require_fractions
from bugs.errors import BugsError, BugsWarning
from bugs.plots.canvas import INK, Variables, choose_scalars, new_panels
from bugs.plots.fonts import INSTALL_HINT, find_fonts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_INTERVALS = 300
MAX_LABEL = 40


def plot_intervals(
    samples: Samples,
    variables: Variables = None,
    *,
    labels: Iterable[object] | None = None,
    prob: float = 0.95,
    reference: float | None = None,
) -> "Figure":
    """Each scalar's median and central 50% and `prob` intervals, with a vertical line at `reference`."""
    require_fractions(prob=prob)
    chosen = choose_scalars(samples, variables, MAX_INTERVALS)
    texts = chosen.names if labels is None else [_shorten(str(label)) for label in labels]
    if len(texts) != len(chosen.names):
        raise BugsError(f"there are {len(texts)} labels for {len(chosen.names)} scalars", hint="give one for each")
    families, missing = find_fonts(texts)
    if missing:
        message = f"no installed font can write {''.join(sorted(missing)[:5])!r}, so the labels are left out"
        warnings.warn(f"{message}: {INSTALL_HINT}", BugsWarning, stacklevel=2)
        texts = chosen.names
    quantiles = chosen.summary([(1 - prob) / 2, 0.25, 0.5, 0.75, (1 + prob) / 2]).quantiles
    lower, first, median, third, upper = quantiles.values.T
    rows = range(len(texts))
    figure, ((axes,),) = new_panels(1, 1, 7.5, 0.7 + 0.25 * len(rows))
    axes.hlines(rows, lower, upper, color=INK, linewidth=1.2)
    axes.hlines(rows, first, third, color=INK, linewidth=4)
    axes.plot(median, rows, "o", color="white", markeredgecolor=INK, markersize=6)
    if reference is not None:
        axes.axvline(reference, color="grey", linestyle="--", linewidth=1, zorder=0)
    axes.set_yticks(rows, texts, fontfamily=families, parse_math=False)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"Median, with 50% and {100 * prob:g}% intervals", axisbelow=True)
    axes.grid(color="0.93")
    return figure


def _shorten(label: str) -> str:
    line = " ".join(label.split())
    return line if len(line) <= MAX_LABEL else f"{line[: MAX_LABEL - 1]}…"

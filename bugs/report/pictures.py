"""The pictures of a report. Each shows as much as stays readable, and its caption says what that is."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bugs import plots
from bugs.checking.axes import axis_names
from bugs.coda import Convergence, Samples
from bugs.coda.names import Cells, group_by_variable
from bugs.coda.trace import Trace
from bugs.errors import BugsError
from bugs.extras import import_extra
from bugs.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 144
TRACES, PAIRS, INTERVALS, ARRAYS = 8, 4, 60, 6
MOST_DRAWS = 20_000  # of one chain in a picture


@dataclass(frozen=True)
class Picture:
    caption: str
    url: str = ""  # empty if there is no picture, and the caption says why
    width: int = 0  # in CSS pixels


def picture(figure: "Figure", caption: str) -> Picture:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI)
    import_extra("matplotlib.pyplot").close(figure)
    url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return Picture(caption, url, round(96 * figure.get_figwidth()))


def graph_picture(model: Model) -> Picture:
    try:
        figure = plots.plot_dag(model.program, model.observed_names())
    except BugsError as error:
        return Picture(f"No picture: {error.message}.")
    return picture(figure, "The model's graph. Observed variables are shaded, and deterministic ones dashed.")


def interval_pictures(model: Model, trace: Trace) -> Iterator[Picture]:
    arrays = [item for item in group_by_variable(trace.names, {}).items() if len(item[1].columns) > 1]
    for name, cells in arrays[:ARRAYS]:
        samples, caption = _take(trace, cells.columns[:INTERVALS].tolist()), f"Intervals of {name}"
        if len(cells.columns) > INTERVALS:
            caption += f", the first {INTERVALS} of {len(cells.columns):,}"
        labels = None
        if column := _label_column(model, name, cells):
            labels = [f"{model.dataset.labels[column][row]} [{row + 1}]" for row in cells.indices[:INTERVALS, 0]]
            caption += f", labelled by {column}"
        yield picture(plots.plot_intervals(samples, labels=labels), f"{caption}.")


def chain_pictures(trace: Trace, convergence: Convergence) -> Iterator[Picture]:
    """Of the scalars that vary: first those that stand alone, then those with the fewest effective draws."""
    sizes = convergence.ess_bulk
    varying = np.flatnonzero(~np.isnan(sizes)).tolist()
    ranked = sorted(varying, key=lambda column: ("[" in trace.names[column], sizes[column]))
    if not ranked:
        return
    chosen = ranked[:TRACES]
    if (worst := min(varying, key=sizes.__getitem__)) not in chosen:
        chosen[-1] = worst
    samples = _take(trace, chosen)
    which = f" of {len(chosen)} of the {len(varying):,} scalars, with the one that mixes worst" * (len(ranked) > TRACES)
    yield picture(plots.plot_trace(samples), f"Traces and densities{which}.")
    yield picture(plots.plot_autocorr(_take(trace, chosen, thinned=False)), "Autocorrelations.")
    if len(chosen) > 1:
        yield picture(plots.plot_pairs(samples, samples.names[:PAIRS]), "Pairs.")


def _take(trace: Trace, columns: Sequence[int], thinned: bool = True) -> Samples:
    step = math.ceil(trace.draws.shape[1] / MOST_DRAWS) if thinned else 1
    names = [trace.names[column] for column in columns]
    return Samples(trace.draws[:, ::step, columns], names, trace.start, trace.thin * step)


def _label_column(model: Model, name: str, cells: Cells) -> str | None:
    """The most telling text column, if the variable is defined in a loop over the rows of the data."""
    axes = axis_names(model.program, model.shapes)
    if len(cells.shape) != 1 or all(axes.get(given) != axes[name] for given in model.data):
        return None
    fitting = {column: texts for column, texts in model.dataset.labels.items() if (len(texts),) == model.shapes[name]}
    return max(fitting, key=lambda column: len(set(fitting[column])), default=None)

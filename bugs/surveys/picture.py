"""The plot of the mechanisms side by side."""

from typing import TYPE_CHECKING

import numpy as np

from bugs.errors import warn
from bugs.plots.canvas import INK, new_panels
from bugs.plots.fonts import INSTALL_HINT, find_fonts
from bugs.surveys.accuracy import Truth
from bugs.surveys.fitting import MechanismFit
from bugs.surveys.table import IncompleteTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKS = {"MCAR": (-0.22, "#7f7f7f", "s"), "MAR": (0.0, INK, "o"), "NMAR": (0.22, "#c55a11", "D")}  # with the offset
MAX_LABELS, MAX_LABEL = 40, 40


def plot_comparison(
    tables: dict[str, IncompleteTable], fits: dict[str, dict[str, MechanismFit]], truth: Truth | None
) -> "Figure":
    answers = next(iter(tables.values())).answers
    if len(tables) == 1:
        rows, labels, title = [(next(iter(tables)), j) for j in range(len(answers))], answers, "Share"
    else:
        j = truth.leaders[0] if truth else int(np.argmax(sum(t.counts.sum(axis=0)[:-1] for t in tables.values())))
        labels = sorted(tables, key=lambda name: -tables[name].bounds()[:, j].sum())
        rows, title = [(name, j) for name in labels], f"Share of {answers[j]:.{MAX_LABEL}}"
    families, unwritable = find_fonts([*labels, title])
    if unwritable:
        warn(f"no installed font can write the labels, so they are numbered: {INSTALL_HINT}")
        labels, title = [str(k + 1) for k in range(len(rows))], "Share"

    figure, ((axes,),) = new_panels(1, 1, 8, min(1.6 + 0.7 * len(rows), 14))
    places, size = np.arange(len(rows)), 6 if len(rows) <= MAX_LABELS else 2.5
    lower, upper = np.transpose([tables[name].bounds()[:, j] for name, j in rows])
    axes.barh(places, upper - lower, 0.8, lower, color="0.9", label="bounds with no assumption")
    axes.use_sticky_edges = False
    for mechanism, (offset, colour, marker) in MARKS.items():
        found = [(k + offset, fits[name][mechanism], j) for k, (name, j) in enumerate(rows) if mechanism in fits[name]]
        for y, fit, j in found:
            axes.plot(fit.interval[:, j], [y, y], color=colour, linewidth=size / 4)
        for boundary, face, label in ((False, colour, mechanism), (True, "white", f"{mechanism}, ML on the boundary")):
            if points := [(fit.share[j], y) for y, fit, j in found if fit.boundary == boundary]:
                axes.plot(*zip(*points), marker, color=colour, markerfacecolor=face, markersize=size, label=label)
    if truth:
        true = [truth.shares[name][j] for name, j in rows]
        axes.vlines(true, places - 0.4, places + 0.4, color="black", label="true result")
    shown = [f"{label:.{MAX_LABEL}}" for label in labels] if len(rows) <= MAX_LABELS else []
    axes.set_yticks(places[: len(shown)], shown, fontfamily=families, parse_math=False)
    axes.set_xlabel(title, fontfamily=families, parse_math=False)
    axes.set(ylim=(len(rows) - 0.5, -0.5))
    axes.set_title("Each estimate rests on an assumption; the data cannot choose between MAR and NMAR", fontsize=10)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure

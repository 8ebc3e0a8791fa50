"""What all the figures share."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from bugs.coda import Samples
from bugs.errors import BugsError
from bugs.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Variables = str | Iterable[str] | None
MAX_PANELS = 40
INK = "#1f4e79"


def new_figure(width: float, height: float, layout: str = "constrained") -> "Figure":
    """Sizes are in inches. pyplot knows the figure, so that `pyplot.show()` and notebooks display it."""
    pyplot = import_extra("matplotlib.pyplot")
    figure = pyplot.figure(figsize=(width, height), layout=layout)
    if pyplot.get_backend().endswith("inline"):
        figure._repr_mimebundle_ = partial(_shown, figure)
    return figure


def _shown(figure: "Figure", **_: Any) -> None:
    """A notebook shows a cell's value, and then all of pyplot's figures: one that it has shown must leave those."""
    import_extra("matplotlib.pyplot").close(figure)


def new_panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple["Figure", Any]:
    """A figure and its axes (row, column), each of the given size."""
    figure = new_figure(columns * width, rows * height + 0.3)
    panels = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def choose_scalars(samples: Samples, variables: Variables, limit: int) -> Samples:
    chosen = samples if variables is None else samples.select(variables)
    if len(chosen.names) > limit:
        raise BugsError(
            f"this plot has room for {limit} scalars, not {len(chosen.names)}",
            hint='choose some variables or subsets, such as ["mu", "theta[1:5]"]',
        )
    return chosen

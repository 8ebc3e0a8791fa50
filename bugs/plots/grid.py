"""Many small panels on one figure.

Their margins are fixed multiples of the font's size, because matplotlib's layout engines take longer to measure the
labels than all the drawing does. Each tick costs as much as a curve, so there are few.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bugs.extras import import_extra
from bugs.plots.canvas import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEFT, RIGHT, BOTTOM, TOP, LEGEND = 7.0, 2.0, 5.0, 2.2, 2.0  # in ems
MOST_COLOURS, LEGEND_COLUMNS = 10, 5
PLAIN_POWERS = (-3, 5)  # other numbers are labelled as multiples of a power of ten, and so fit the margin


class Grid:
    """`widths` of the columns and `height` of a row are in inches, and `gaps` (across, down) between them in ems.

    There is room for a legend of `n_chains`, unless they are one or more than there are colours.
    """

    def __init__(
        self, rows: int, widths: Sequence[float], height: float, gaps: tuple[float, float], n_chains: int = 1
    ) -> None:
        em = import_extra("matplotlib").rcParams["font.size"] / 72
        self.labels = [f"chain {chain + 1}" for chain in range(n_chains) if 1 < n_chains <= MOST_COLOURS]
        top = em * (TOP + LEGEND * -(-len(self.labels) // LEGEND_COLUMNS))
        across, down = (em * gap for gap in gaps)
        full_width = sum(widths) + across * (len(widths) - 1) + em * (LEFT + RIGHT)
        full_height = rows * height + down * (rows - 1) + em * BOTTOM + top
        self.figure = new_figure(full_width, full_height, layout="none")
        self.places = self.figure.add_gridspec(rows, len(widths), width_ratios=widths)
        self.figure.subplots_adjust(
            left=em * LEFT / full_width,
            right=1 - em * RIGHT / full_width,
            bottom=em * BOTTOM / full_height,
            top=1 - top / full_height,
            wspace=across * len(widths) / sum(widths),
            hspace=down / height,
        )

    def panel(self, row: int, column: int, title: str = "", **options: Any) -> "Axes":
        axes = self.figure.add_subplot(self.places[row, column], **options)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=4)
        axes.ticklabel_format(scilimits=PLAIN_POWERS)
        axes.set_title(title, y=1, parse_math=False)  # given y, matplotlib does not measure the axes to find it
        return axes

    def add_chain_legend(self) -> None:
        """For the lines of the first panel."""
        if self.labels:
            lines = self.figure.axes[0].lines[: len(self.labels)]
            legend = self.figure.legend(lines, self.labels, loc="upper center", ncols=LEGEND_COLUMNS, frameon=False)
            for line in legend.get_lines():
                line.set(linewidth=2, alpha=1)

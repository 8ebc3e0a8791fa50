"""Figures that commands write to files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugs.errors import BugsError
from bugs.fronts.console import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")

plot_option = click.option(
    "--plot", type=click.Path(path_type=Path), metavar="FILE", help="Write a plot there, as PNG, SVG or PDF."
)


def prepare_figure(path: Path) -> None:
    """Find before the work what would keep its figure from being drawn."""
    from bugs.extras import import_extra

    os.environ["MPLBACKEND"] = "agg"
    if path.suffix.lower() not in FORMATS:
        raise BugsError(f"cannot tell the format of {path}", hint=f"end its name in {', '.join(FORMATS)}")
    import_extra("matplotlib")


def save_figure(figure: "Figure", path: Path) -> None:
    from bugs.formats import replace_atomically

    with replace_atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=144)
    say(f"Wrote {path}")

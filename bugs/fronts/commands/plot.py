"""`bugs plot`."""

import os
from pathlib import Path

import click

from bugs.errors import BugsError, suggestion, warn
from bugs.fronts.commands.figures import prepare_figure, save_figure
from bugs.fronts.commands.options import stored_draws_options

FIRST_SCALARS = {"trace": 12, "intervals": 100, "autocorr": 12, "pairs": 5}


@click.command("plot")
@stored_draws_options
@click.option("--kind", type=click.Choice(list(FIRST_SCALARS)), default="trace")
@click.option("--labels", metavar="COLUMN", help="A text column of a stored run's data, to label intervals.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="PNG, SVG or PDF.  [default: DIR/KIND.png]"
)
def command(path: str, monitor: list[str], kind: str, labels: str | None, out: Path | None) -> None:
    """Plot a stored run, or CODA files.

    DIR is the --out of `bugs run`, a folder that holds CODAindex.txt, or a CODA index file or stem.
    """
    from bugs import plots
    from bugs.fronts.reading import read_run
    from bugs.runs.folder import StoredRun, holds_run

    out = out or Path(path if os.path.isdir(path) else os.path.dirname(path), f"{kind}.png")
    prepare_figure(out)
    if labels and kind != "intervals":
        raise BugsError("--labels is for --kind intervals")
    options = {"labels": _column(StoredRun(path).settings.labels, labels)} if labels else {}
    if holds_run(path) and not monitor:  # read no more than is shown
        samples = read_run(path, _first(StoredRun(path).names, kind))
    else:
        samples = read_run(path, monitor or None)
        samples = samples if monitor else samples.select(_first(samples.names, kind))
    save_figure(getattr(plots, f"plot_{kind}")(samples, **options), out)


def _first(names: list[str], kind: str) -> list[str]:
    if len(names) > (count := FIRST_SCALARS[kind]):
        message = f"only the first {count} of {len(names):,} scalars are shown; choose others with --monitor"
        warn(message)
    return names[:count]


def _column(columns: dict[str, list[str]], name: str) -> list[str]:
    if name not in columns:
        hint = suggestion(name, columns) or f"its text columns are: {', '.join(columns) or 'none'}"
        raise BugsError(f"the run's data have no text column {name}", hint=hint)
    return columns[name]

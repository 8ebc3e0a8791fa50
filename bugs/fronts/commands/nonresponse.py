"""`bugs nonresponse`."""

import os
from pathlib import Path
from typing import Any

import click

from bugs.errors import BugsError
from bugs.fronts.commands.figures import plot_option, prepare_figure, save_figure
from bugs.fronts.commands.options import COUNT, split_names
from bugs.fronts.commands.workers import worker_pool, workers_option
from bugs.fronts.console import say


@click.command("nonresponse")
@click.argument("table", metavar="TABLE")
@click.option("--group", metavar="COLUMN", help="The first variable, such as age.")
@click.option(
    "--answer",
    metavar="COLUMNS",
    multiple=True,
    callback=split_names,
    help="The variable whose shares are wanted; or columns of counts, one for each answer.",
)
@click.option("--count", metavar="COLUMN", help="How many people a row stands for.  [default: count, n or freq]")
@click.option("--district", metavar="COLUMN", help="Fit a table for each of its values.")
@click.option("--missing", metavar="NAME", multiple=True, help="A label or column for no response. May be repeated.")
@click.option("--truth", metavar="FILE|A=x,B=y", help="The true votes or shares of every answer, for MWPE.")
@click.option("--mechanisms", metavar="NAMES", multiple=True, callback=split_names, default=["MCAR,MAR,NMAR"])
@click.option("--method", type=click.Choice(["em", "mcem", "mcmc"]), default="em")
@click.option("--smoothing", metavar="type3|NUMBER", default="0", help="A prior: Type III, or a count for every cell.")
@click.option("--level", type=float, default=0.95, help="Of the intervals.")
@click.option("--replicates", type=COUNT, metavar="N", default=1000, help="Bootstrap samples for EM's intervals.")
@click.option("--seed", type=COUNT, metavar="N", help="Fix the random numbers.")
@click.option("--out", metavar="FILE.csv", help="Write the figures of every table there.")
@plot_option
@workers_option
def command(
    table: str, truth: str | None, smoothing: str, out: str | None, plot: Path | None, workers: int, **options: Any
) -> None:
    """Compare MCAR, MAR and NMAR on a two-way table with non-response."""
    from bugs.surveys import nonresponse

    if (
        out
        and os.path.exists(out)
        and any(p and os.path.exists(p) and os.path.samefile(p, out) for p in (table, truth))
    ):
        raise BugsError(f"--out {out} is an input file", hint="choose another name")
    if plot:
        prepare_figure(plot)
    options["truth"] = _shares(truth) if truth and "=" in truth and not os.path.exists(truth) else truth
    with worker_pool(workers) as executor:
        comparison = nonresponse(table, smoothing=_number(smoothing), executor=executor, **options)
    say(comparison)
    if out:
        comparison.write_csv(out)
        say(f"Wrote {out}")
    if plot:
        save_figure(comparison.plot(), plot)


def _number(text: str) -> float | str:
    """Text that is no number stays as it is, for the checks that follow."""
    try:
        return float(text)
    except ValueError:
        return text


def _shares(text: str) -> dict[str, float | str]:
    parts = [part.rpartition("=") for part in text.split(",")]
    return {name.strip(): _number(value) for name, _, value in parts}

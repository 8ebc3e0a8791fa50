"""`bugs mcem`."""

from pathlib import Path
from typing import Any

import click

from bugs.fronts.commands.figures import plot_option, prepare_figure, save_figure
from bugs.fronts.commands.options import POSITIVE, model_options, read_inputs, split_names
from bugs.fronts.console import say

NOT_CONVERGED = 3


@click.command("mcem")
@model_options
@click.option(
    "--parameters",
    metavar="NAMES",
    multiple=True,
    callback=split_names,
    help="What to estimate, such as alpha,b[1:2].  [default: the top-level parameters]",
)
@click.option("--prior", is_flag=True, help="Use their priors, and find the posterior mode.")
@click.option("--tolerance", type=float, default=0.01, help="The Monte Carlo error to reach, in standard errors.")
@click.option("--max-draws", type=POSITIVE, metavar="N", help="In one iteration.  [default: by the model's size]")
@click.option(
    "--monitor", metavar="NAMES", multiple=True, callback=split_names, help="Summarise their draws at the estimate."
)
@plot_option
def command(
    model_file: str,
    data: tuple[str, ...],
    settings: tuple[str, ...],
    inits: tuple[str, ...],
    parameters: list[str],
    plot: Path | None,
    threads: int | None,  # there is one chain
    **options: Any,
) -> None:
    """Find maximum likelihood estimates by Monte Carlo EM.

    The exit status is 3 if it does not converge, or finds a boundary or a parameter that is not identified.
    """
    source, parts, starts = read_inputs(model_file, data, settings, inits)
    if plot:
        prepare_figure(plot)

    from bugs.em import mcem

    fit = mcem(source, parts, parameters or None, starts, **options)
    say(fit.describe())
    if fit.latents:
        say(fit.latents.summary())
    if plot:
        save_figure(fit.plot(), plot)
    if not fit.converged:
        click.get_current_context().exit(NOT_CONVERGED)

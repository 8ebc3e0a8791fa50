"""`bugs run`."""

import os
import warnings
from pathlib import Path
from typing import Any

import click

from bugs.errors import BugsError, BugsWarning
from bugs.fronts.commands.options import COUNT, POSITIVE, build_model, model_options, split_names
from bugs.fronts.console import say


@click.command("run")
@model_options
@click.option(
    "--monitor",
    metavar="NAMES",
    multiple=True,
    callback=split_names,
    help="Variables to report, such as mu,b[1:2].  [default: the top-level parameters]",
)
@click.option("--chains", type=POSITIVE, metavar="N", help="[default: 4, or one for each of several --inits]")
@click.option("--adapt", "n_adapt", type=COUNT, metavar="N", default=1000, help="Iterations that tune the samplers.")
@click.option("--burnin", type=COUNT, metavar="N", default=1000, help="Iterations to discard after those.")
@click.option("--iter", "n_iter", type=POSITIVE, metavar="N", default=5000, help="Iterations to monitor in each chain.")
@click.option("--thin", type=POSITIVE, metavar="N", default=1, help="Keep one iteration in N.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write the draws there as CODA files.")
def command(
    monitor: list[str], n_adapt: int, burnin: int, n_iter: int, thin: int, out: Path | None, **options: Any
) -> None:
    """Sample from a model, and print a summary."""
    if thin > n_iter:
        raise BugsError(f"--thin {thin} keeps none of the {n_iter} iterations", hint="raise --iter or lower --thin")
    model = build_model(**options)

    from bugs.coda import write_coda
    from bugs.fronts.rjags import adapt, coda_samples, update

    requests = monitor or model.top_level()
    if not requests:
        raise BugsError("the model has no unknown parameters to report", hint="name some variables with --monitor")
    for request in requests:  # a misspelt name should not cost the user a burn-in
        model.clear_monitor(model.set_monitor(request))
    if out:
        _claim(out)
    adapt(model, n_adapt)
    update(model, burnin)
    samples = coda_samples(model, requests, n_iter, thin)
    if out:
        write_coda(out / "CODA", samples)
    convergence = samples.convergence()
    say(samples.summary())
    say(f"3. Convergence:\n\n{convergence.table}\n")
    if convergence.ok:
        say(convergence.verdict)
    for problem in convergence.problems:
        warnings.warn(problem, BugsWarning, stacklevel=1)


def _claim(folder: Path) -> None:
    """Make sure, before any sampling, that the draws will have a place of their own."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = any(folder.glob("CODA*.txt"))
    except OSError as error:
        raise BugsError(f"cannot create the folder {folder}: {error.strerror}") from None
    if taken:
        raise BugsError(f"{folder} already holds the draws of a run", hint="choose another --out, or delete those")
    if not os.access(folder, os.W_OK):
        raise BugsError(f"cannot write in the folder {folder}")

"""`bugs resume`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from bugs.errors import BugsError
from bugs.fronts.commands.options import POSITIVE, threads_option
from bugs.fronts.commands.results import conclude, prepare_report, report_option
from bugs.fronts.console import say


@click.command("resume")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--iter", "n_iter", type=POSITIVE, metavar="N", help="Make the run N iterations longer.")
@threads_option
@report_option
def command(folder: Path, n_iter: int | None, threads: int | None, report: Path | None) -> None:
    """Finish or extend the run that `bugs run --out DIR` stored."""
    from bugs.fronts.long_runs import continue_run, lengthen, restore_model
    from bugs.runs.folder import StoredRun

    run = StoredRun(folder)
    prepare_report(report)
    with run.writing():
        model = restore_model(run, threads)
        if n_iter:
            lengthen(run, n_iter)
        elif run.finished and not run.standing.ess:
            say("The run had finished; --iter N makes it longer.")
        with resumable(folder):
            outcome = continue_run(run, model)
    conclude(model, run, outcome, report, run.settings.command)


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """If the run stops, tell the user that it is not lost."""
    advice = f"the run is safe up to its last checkpoint; continue it with: bugs resume {folder}"
    try:
        yield
    except KeyboardInterrupt:
        say(f"\n{advice[0].upper()}{advice[1:]}")
        raise
    except BugsError as error:
        error.hint = error.hint or advice
        raise

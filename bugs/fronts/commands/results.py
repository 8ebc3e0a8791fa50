"""What the commands that end with draws print and write."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugs.errors import warn
from bugs.fronts.console import say

if TYPE_CHECKING:
    from bugs.coda import Convergence, Summary
    from bugs.coda.trace import Trace
    from bugs.model import Model
    from bugs.runs.until import Outcome

report_option = click.option(
    "--report", type=click.Path(path_type=Path), metavar="FILE.html", help="Write a self-contained web page there."
)


def prepare_report(path: Path | None) -> None:
    if path:
        from bugs.fronts.reporting import check_report_path

        os.environ["MPLBACKEND"] = "agg"
        check_report_path(path)


def print_results(trace: "Trace", outcome: "Outcome | None" = None) -> tuple["Summary", "Convergence"]:
    from bugs.coda.convergence import check_convergence
    from bugs.coda.summary import summarise

    summary, convergence = summarise(trace), outcome.convergence if outcome else check_convergence(trace)
    say(summary)
    say(f"3. Convergence:\n\n{convergence.table}\n")
    if convergence.ok:
        say(convergence.verdict)
    warn(*convergence.problems)
    if outcome and outcome.converged:
        say(outcome.message)
    return summary, convergence


def conclude(
    model: "Model", trace: "Trace", outcome: "Outcome | None", report: Path | None, command: Sequence[str]
) -> None:
    """`command` repeats the run once --iter is added. It is empty for a run that was begun from Python."""
    summary, convergence = print_results(trace, outcome)
    if report:
        from bugs.fronts.reporting import write_page

        words = [*command, "--iter", str(len(summary.iterations) * trace.thin)]
        line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        recipe = line if command else "This run was begun from Python, with bugs.store_run."
        write_page(report, model, trace, summary, convergence, recipe, outcome.message if outcome else "")
        say(f"Wrote {report}")

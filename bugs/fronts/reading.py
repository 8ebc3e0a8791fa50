"""Draws that a run has left on disk."""

import os
from collections.abc import Iterable

from bugs.coda import Samples, read_coda
from bugs.errors import warn
from bugs.runs.folder import StoredRun, holds_run


def open_run(folder: str | os.PathLike[str]) -> StoredRun:
    run = StoredRun(folder)
    if run.standing.draws and not run.finished:
        done, planned = run.standing.draws * run.thin, run.standing.iterations
        message = f"the run in {folder} is unfinished: it has {done:,} of {planned:,} iterations"
        warn(message)
    return run


def read_run(path: str | os.PathLike[str], variables: str | Iterable[str] | None = None) -> Samples:
    """The draws of a stored run, finished or not; or else those of CODA files, as `read_coda` finds them."""
    return open_run(path).samples(variables) if holds_run(path) else read_coda(path, variables=variables)

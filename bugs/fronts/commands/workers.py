"""Processes for commands that have many independent tasks."""

import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import click

from bugs.errors import BugsError

workers_option = click.option(
    "--workers", type=click.IntRange(1, 60), metavar="N", default=1, help="Processes to share the work among."
)


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor | None]:
    """After Ctrl-C the workers finish the tasks that they have begun, and take no others."""
    if workers == 1:
        yield None
        return
    try:
        with ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            yield pool
    except BrokenExecutor:
        raise BugsError("a worker process died, perhaps for lack of memory", hint="use fewer --workers") from None

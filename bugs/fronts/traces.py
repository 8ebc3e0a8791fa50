"""Trace monitors that outlast one call of `update`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bugs.errors import BugsError
from bugs.fronts.monitors import variable_of
from bugs.fronts.rjags import listed
from bugs.model import Model, Monitor


@contextmanager
def tracing(
    model: Model, requests: str | Iterable[str], thin: int, start: int | None = None
) -> Iterator[list[Monitor]]:
    """They give the draws that `coda_samples` would. Any that the caller adds to the list are cleared too."""
    monitors: list[Monitor] = []
    try:
        for request in dict.fromkeys(sorted(listed(requests), key=variable_of)):
            monitors.append(model.set_monitor(request, thin))
            monitors[-1].start = model.iteration + thin if start is None else start
        if not any(len(monitor.cells) for monitor in monitors):
            raise BugsError("name at least one variable to monitor")
        yield monitors
    finally:
        for monitor in monitors:
            model.clear_monitor(monitor)

"""Monitors that last for one call of the API, and their records as arrays and samples."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from bugs.chains.requests import KINDS as FIT_MONITORS
from bugs.coda import Samples
from bugs.errors import BugsError, warn
from bugs.fronts.arguments import listed
from bugs.model import Model, Monitor, UnknownVariable

KINDS = ("trace", "mean", "variance")


def variable_of(request: str) -> str:
    return request.partition("[")[0].strip()


def is_unavailable(request: str, error: BugsError) -> bool:
    """Whether JAGS carries on without this monitor: one of an unknown name, or a measure of fit that does not apply."""
    return isinstance(error, UnknownVariable) or request in FIT_MONITORS


@contextmanager
def monitoring(
    model: Model, requests: list[tuple[str, str]], thin: int, start: int | None = None, *, lenient: bool = False
) -> Iterator[list[Monitor]]:
    """Monitors for (name, kind) requests, which by default first record `thin` iterations from now.

    Any that the caller adds to the list are cleared too. If `lenient`, unavailable ones only warn, unless all are.
    """
    monitors: list[Monitor] = []
    unavailable: list[BugsError] = []
    try:
        for request, kind in dict.fromkeys(requests):
            try:
                monitors.append(model.set_monitor(request, thin, kind))
                monitors[-1].start = model.iteration + thin if start is None else start
            except BugsError as error:
                if not (lenient and is_unavailable(request, error)):
                    raise
                unavailable.append(error)
        if not any(len(monitor.cells) for monitor in monitors):
            raise unavailable[0] if unavailable else BugsError("name at least one defined node to monitor")
        warn(*map(str, unavailable))
        yield monitors
    finally:
        for monitor in monitors:
            model.clear_monitor(monitor)


def trace_requests(names: str | Iterable[str]) -> list[tuple[str, str]]:
    """Sorted by variable, as rjags sorts them."""
    return [(name, "trace") for name in sorted(listed(names), key=variable_of)]


def tracing(
    model: Model, names: str | Iterable[str], thin: int, start: int | None = None
) -> AbstractContextManager[list[Monitor]]:
    """Monitors that give the draws that `coda_samples` would, over any number of updates."""
    return monitoring(model, trace_requests(names), thin, start)


def monitor_array(monitor: Monitor) -> tuple[np.ndarray, list[str]]:
    """The record as JAGS lays it out, (*shape, iteration, chain), and the name of each axis.

    Only a trace has the iteration axis, a pooled monitor has no chain axis, a subset has no extents of 1,
    and a scalar has the shape (1,).
    """
    traced = monitor.kind == "trace"
    by_scalar = (monitor.draws if traced else monitor.table).T
    is_subset = variable_of(monitor.request) != monitor.request
    shape = tuple(extent for extent in monitor.shape if extent > 1 or not is_subset) or (1,)
    values = np.full((math.prod(shape), *by_scalar.shape[1:]), np.nan)
    values[monitor.cells] = by_scalar
    values = values.reshape((*shape, *by_scalar.shape[1:]), order="F")
    axes = [""] * len(shape) + ["iteration"] * traced
    return (values[..., 0], axes) if monitor.pooled else (values, [*axes, "chain"])


def as_samples(model: Model, monitors: list[Monitor], na_rm: bool = True) -> Samples:
    """Traces of the same iterations side by side. A scalar that several of them hold appears once."""
    shapes = {monitor.request: monitor.shape for monitor in monitors if monitor.request in model.shapes}
    names, parts = [], []
    for monitor in monitors:
        own_names, draws = monitor.names, monitor.draws
        if not na_rm and monitor.request in shapes and len(own_names) < math.prod(monitor.shape):
            cells = np.ndindex(monitor.shape[::-1])
            own_names = [f"{monitor.request}[{','.join(str(i + 1) for i in cell[::-1])}]" for cell in cells]
            draws = monitor_array(monitor)[0].T.reshape(*draws.shape[:2], -1)
        names += own_names
        parts.append(draws.repeat(model.n_chains, axis=0) if monitor.pooled else draws)
    draws = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
    columns = {name: column for column, name in enumerate(names)}
    if len(columns) < len(names):
        draws = draws[:, :, list(columns.values())]
    return Samples(draws, list(columns), monitors[0].start, monitors[0].thin, shapes=shapes)

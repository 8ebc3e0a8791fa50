"""What the fronts share about monitors."""

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from bugs.model import Monitor

KINDS = ("trace", "mean", "variance")


def variable_of(request: str) -> str:
    return request.partition("[")[0].strip()


def monitor_array(monitor: "Monitor") -> tuple[np.ndarray, list[str]]:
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

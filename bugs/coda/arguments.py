"""Checks that diagnostics make on what they are given."""

from bugs.coda.trace import Trace
from bugs.errors import BugsError

MAX_MATRIX_VALUES = 2**27


def require_fractions(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < 1:
            raise BugsError(f"{name} = {value} must lie between 0 and 1")


def require_draws(trace: Trace, needed: int, purpose: str) -> None:
    if trace.draws.shape[1] < needed:
        raise BugsError(f"{purpose} needs {needed} draws a chain, and there are {trace.draws.shape[1]}")


def require_room(trace: Trace, n_matrices: int, purpose: str, alternative: str = "") -> None:
    """For results that grow with the square of the number of scalars."""
    if n_matrices * len(trace.names) ** 2 > MAX_MATRIX_VALUES:
        hint = f"choose fewer with samples.select(...){f', or {alternative}' if alternative else ''}"
        raise BugsError(f"{purpose} of {len(trace.names)} scalars would take more than 1 GB", hint=hint)

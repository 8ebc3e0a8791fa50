"""One row of the table of features."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Prepare = Callable[[Path, int], Callable[[], object]]


@dataclass(frozen=True)
class Feature:
    """`prepare(folder, n)` makes the inputs of size n, untimed, and returns the call to time.

    R then runs `r_setup` and times `r_call` in the same folder, with `n` and the functions of counterpart.R defined.
    `weighed` features run once more to find their peak memory, which would slow those made of many Python objects.
    """

    name: str
    unit: str
    sizes: tuple[int, int]
    prepare: Prepare
    r_call: str = ""
    r_setup: str = ""
    weighed: bool = False

"""What every reader returns."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bugs.errors import BugsError, BugsWarning


@dataclass(frozen=True)
class Dataset:
    """Named values.

    arrays:   float64, in their natural shape (x[i,j] is a[i-1,j-1]); NaN is missing.
    unusable: names that hold no numbers, each with the error to raise if the model uses it.
    labels:   the entries of a text column, or the levels of a categorical one.
    winbugs:  whether a file was in a syntax that only WinBUGS has.
    rng:      those of ".RNG.name" (str), ".RNG.seed" (int) and ".RNG.state" (int64 array) that were given.
    optional: names that a model may leave unused without a warning, such as a table's columns.
    """

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    unusable: dict[str, BugsError] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    winbugs: bool = False
    rng: dict[str, Any] = field(default_factory=dict)
    optional: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return [*self.arrays, *self.unusable]


def merge(parts: Iterable[Dataset], *, warn: bool = True) -> Dataset:
    """One data set from several. A later value replaces an earlier one of the same name."""
    merged = Dataset()
    optional: set[str] = set()
    winbugs = False
    for part in parts:
        for name in part.names:
            earlier = merged.arrays.pop(name, None)
            if warn and earlier is not None and not _same(earlier, part.arrays.get(name)):
                warnings.warn(f"{name} is given twice; the later value is used", BugsWarning, stacklevel=2)
            merged.unusable.pop(name, None)
            merged.labels.pop(name, None)
            optional.discard(name)
        merged.arrays.update(part.arrays)
        merged.unusable.update(part.unusable)
        merged.labels.update(part.labels)
        merged.rng.update(part.rng)
        optional |= part.optional
        winbugs |= part.winbugs
    return Dataset(merged.arrays, merged.unusable, merged.labels, winbugs, merged.rng, frozenset(optional))


def merge_peers(parts: Sequence[Dataset], what: str) -> Dataset:
    """One data set from parts that have no order, such as sheets. A name on which they differ is unusable."""
    seen: dict[str, np.ndarray | None] = {}
    clashes = {}
    for part in parts:
        for name in part.names:
            if name in seen and not _same(seen[name], part.arrays.get(name)):
                clashes[name] = BugsError(f"{name} is in more than one {what}", hint="rename all but one")
            seen[name] = part.arrays.get(name)
    return merge([*parts, Dataset(unusable=clashes, optional=frozenset(clashes))], warn=False)


def _same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    return first is not None and second is not None and np.array_equal(first, second, equal_nan=True)

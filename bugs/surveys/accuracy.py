"""Forecasts against the true result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bugs.algebra.graph import Values
from bugs.errors import BugsError
from bugs.formats import as_dataset
from bugs.surveys.reading import numbers, texts


def mwpe(true: ArrayLike, predicted: ArrayLike) -> Any:
    """The modified within-precinct error (Bautista et al. 2007), from (..., 2) shares of winner and runner-up.

    With P and Q the winner's true and predicted shares of those two, it is 2 (P - Q): negative for an overestimate.
    """
    pairs = [np.asarray(shares, float) for shares in (true, predicted)]
    if any(pair.shape[-1:] != (2,) for pair in pairs):
        raise BugsError("mwpe takes pairs of shares: the winner's and the runner-up's")
    actual, forecast = (pair[..., 0] / pair.sum(axis=-1) for pair in pairs)
    return 2 * (actual - forecast)


@dataclass(frozen=True, eq=False)
class Truth:
    shares: dict[str, Values]  # by district
    leaders: list[int]  # the winner and runner-up over all districts, so that every error has the same sign convention

    def error(self, district: str, predicted: Values) -> float:
        return float(mwpe(self.shares[district][self.leaders], predicted[self.leaders]))


def read_truth(source: Any, answers: Sequence[str], districts: Sequence[str], column: str | None) -> Truth:
    """From a value for each answer, or from a table with a column for each and a row for each district."""
    data = as_dataset({str(key): value for key, value in source.items()} if isinstance(source, Mapping) else source)
    try:
        names = texts(data, column) if column else [""]
        votes = np.column_stack([numbers(data, answer, len(names)) for answer in answers])
    except BugsError as error:
        error.message = f"in the true result, {error.message}"
        raise
    row = {name: k for k, name in enumerate(names)}
    if len(row) < len(names):
        raise BugsError(f"the true result has {next(n for k, n in enumerate(names) if row[n] != k)} more than once")
    if absent := [name for name in districts if name not in row]:
        raise BugsError(
            f"the true result has no row for {absent[0]}", hint=f"check the spelling in its column {column}"
        )
    votes = votes[[row[name] for name in districts]]
    leaders = np.argsort(-votes.sum(axis=0), kind="stable")[:2]
    if not (totals := votes[:, leaders].sum(axis=1)).all():
        raise BugsError(f"the true result gives the two leaders no votes in {districts[totals.argmin()] or 'all'}")
    return Truth(dict(zip(districts, votes / votes.sum(axis=1, keepdims=True))), leaders.tolist())


def paired_test(first: Values, second: Values) -> list[float]:
    """The mean and standard deviation of the differences, t, its degrees of freedom, and the two-sided p."""
    from scipy.special import stdtr

    differences = first - second
    mean, sd, df = differences.mean(), differences.std(ddof=1), len(differences) - 1
    t = mean / sd * np.sqrt(df + 1) if sd > 0 else np.nan
    return [mean, sd, t, df, 2 * stdtr(df, -abs(t))]

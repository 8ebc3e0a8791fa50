"""Dependence between draws and between scalars."""

from collections.abc import Sequence

import numpy as np

from bugs.coda.arguments import require_draws, require_room
from bugs.coda.spectrum import autocovariance, centre, inner
from bugs.coda.table import Table
from bugs.coda.trace import Trace, map_scalars
from bugs.errors import BugsError

LAGS = (0, 1, 5, 10, 50)


def autocorr(samples: Trace, lags: Sequence[int] = LAGS, relative: bool = True) -> np.ndarray:
    """(chain, lag, i, j): the correlation of scalar i with scalar j that many draws earlier.

    Lags count draws, or iterations if not `relative`. Those that reach past the chain are left out.
    """
    steps = _lags_in_draws(samples, lags, relative)
    n_chains, n_draws, n_scalars = samples.draws.shape
    require_room(samples, n_chains * len(steps), "autocorr", "use autocorr_diag")
    correlations = np.empty((n_chains, len(steps), n_scalars, n_scalars))
    for chain, result in zip(samples.draws, correlations):
        scaled = _unit_deviations(chain.T)
        result[:] = [scaled[:, step:] @ scaled[:, : n_draws - step].T for step in steps]
    return correlations


def autocorr_diag(samples: Trace, lags: Sequence[int] = LAGS, relative: bool = True) -> Table:
    """Each scalar's correlation with its own past, averaged over chains."""
    steps = _lags_in_draws(samples, lags, relative)
    columns = [f"Lag {step * samples.thin}" for step in steps]
    return Table(samples.names, columns, own_correlations(samples, steps).mean(axis=1))


def own_correlations(samples: Trace, steps: list[int]) -> np.ndarray:
    """(scalar, chain, lag)"""
    return map_scalars(lambda block: autocovariance(_unit_deviations(block), steps) * block.shape[2], samples.draws)


def crosscorr(samples: Trace) -> Table:
    """The correlation matrix of the scalars, over all chains."""
    require_room(samples, 1, "crosscorr")
    scaled = _unit_deviations(samples.draws.reshape(-1, len(samples.names)).T)
    return Table(samples.names, samples.names, scaled @ scaled.T)


def rejection_rate(samples: Trace) -> Table:
    """How often a draw equals the one before it."""
    require_draws(samples, 2, "rejection_rate")
    rates = map_scalars(lambda block: (block[:, :, 1:] == block[:, :, :-1]).mean(axis=(1, 2)), samples.draws)
    return Table(samples.names, ["Rejection rate"], rates[:, None])


def _unit_deviations(series: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        deviations = centre(series)
        deviations /= np.sqrt(inner(deviations, deviations))[..., None]
    return deviations


def _lags_in_draws(samples: Trace, lags: Sequence[int], relative: bool) -> list[int]:
    unit = 1 if relative else samples.thin
    given = np.ravel(lags).tolist()
    if any(lag < 0 or lag % unit for lag in given):
        raise BugsError(f"lags = {given} must be whole multiples of {unit}, and not negative")
    steps = [int(lag) // unit for lag in given if lag // unit < samples.draws.shape[1]]
    if not steps:
        raise BugsError(f"none of lags = {given} is within a chain of {samples.draws.shape[1]} draws")
    return steps

"""The stationarity and half-width tests of Heidelberger and Welch (1983)."""

import math

import numpy as np

from bugs.coda.arguments import require_draws, require_fractions
from bugs.coda.spectrum import centre, inner, spectrum_at_zero
from bugs.coda.table import ChainTables, chain_tables
from bugs.coda.trace import Trace, map_scalars
from bugs.errors import BugsError

COLUMNS = ("Stationary", "Start", "p-value", "Precise", "Mean", "Halfwidth")


def heidel_diag(samples: Trace, eps: float = 0.1, pvalue: float = 0.05) -> ChainTables:
    """Drop tenths of each chain, short of a half, until the rest passes for stationary.

    Start is the first draw kept, counted from 1. Precise says whether the 95% half-width of the rest's mean is within
    `eps` of that mean. Passed is 1 and failed is 0; what a failed first test leaves undefined is NaN.
    """
    require_fractions(pvalue=pvalue)
    if not eps > 0:
        raise BugsError(f"eps = {eps} must be positive")
    require_draws(samples, 10, "heidel_diag")
    n = samples.draws.shape[1]
    firsts = [math.ceil(tenth * n / 10) for tenth in range(5)]

    def figures(block: np.ndarray) -> np.ndarray:
        chains = block.reshape(-1, n)
        density = spectrum_at_zero(chains[:, math.ceil(n / 2) - 1 :])
        result = np.full((len(chains), len(COLUMNS)), np.nan)
        stationary, start, probability, precise, mean, halfwidth = result.T
        stationary[:] = 0
        for first in firsts:
            waiting, length = stationary == 0, n - first
            bridge = centre(chains[waiting, first:]).cumsum(axis=1)
            probability[waiting] = _cramer_von_mises_tail(inner(bridge, bridge) / (length**2 * density[waiting]))
            passed = waiting & (probability > pvalue)
            stationary[passed], start[passed] = 1, first + 1
            mean[passed] = chains[passed, first:].mean(axis=1)
            halfwidth[passed] = 1.96 * np.sqrt(spectrum_at_zero(chains[passed, first:]) / length)
            precise[passed] = np.abs(halfwidth[passed] / mean[passed]) <= eps
        return result.reshape(*block.shape[:2], -1)

    return chain_tables(samples.names, COLUMNS, map_scalars(figures, samples.draws))


def _cramer_von_mises_tail(statistics: np.ndarray) -> np.ndarray:
    """By the series of Anderson and Darling (1952), whose first 20 terms suffice up to 10, where the tail is 1e-22."""
    from scipy.special import gamma, kv

    k = np.arange(20)
    capped = np.minimum(statistics, 10)[:, None]
    u = (4 * k + 1) ** 2 / (16 * capped)
    terms = gamma(k + 0.5) / gamma(k + 1) * np.sqrt((4 * k + 1) / (np.pi**3 * capped)) * np.exp(-u) * kv(0.25, u)
    return np.maximum(1 - terms.sum(axis=1), 0)

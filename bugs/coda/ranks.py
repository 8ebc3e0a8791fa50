"""Rank-normalised split R-hat, and bulk and tail effective sample size.

Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16, 667-718. Arrays are (scalar, chain, draw).
"""

from functools import partial
from statistics import NormalDist

import numpy as np

from bugs.coda.quantiles import sorted_quantiles
from bugs.coda.spectrum import centre, inner
from bugs.coda.trace import map_scalars

MIN_DRAWS = 4


def rank_diagnostics(draws: np.ndarray) -> np.ndarray:
    """(chain, draw, scalar) to (scalar, [R-hat, bulk ESS, tail ESS]); NaN for constants, and with too few draws."""
    n_chains, n_draws, n_scalars = draws.shape
    if n_draws < MIN_DRAWS:
        return np.full((n_scalars, 3), np.nan)
    return map_scalars(partial(_figures, scores=_normal_scores(n_chains * (n_draws // 2) * 2)), draws)


def _figures(block: np.ndarray, scores: np.ndarray) -> np.ndarray:
    ordered = np.sort(block.reshape(len(block), -1))
    low, median, high = sorted_quantiles(ordered, (0.05, 0.5, 0.95)).T[:, :, None, None]
    half = block.shape[2] // 2
    split = np.concatenate([block[:, :, :half], block[:, :, -half:]], axis=1)
    normalised = _normalise(split, scores)
    # Discrete draws can make a folded series or an indicator constant; the remaining figure then stands alone.
    rhat = np.fmax(_rhat(normalised), _rhat(_normalise(np.abs(split - median), scores)))
    bulk = _effective_size(normalised)
    tail = np.fmin(_effective_size((split <= low).astype(float)), _effective_size((split <= high).astype(float)))
    figures = np.column_stack([rhat, bulk, np.where(np.isnan(tail), bulk, tail)])
    figures[~(ordered[:, 0] < ordered[:, -1])] = np.nan
    return figures


def _normal_scores(size: int) -> np.ndarray:
    """The scores of ranks 1, 1.5, 2, ..., size. The standard library's quantile spares a slow import of SciPy."""
    probabilities = (1 + np.arange(size) / 2 - 3 / 8) / (size + 1 / 4)
    lower = np.fromiter(map(NormalDist().inv_cdf, probabilities.tolist()), float, size)
    return np.concatenate([lower, -lower[-2::-1]])


def _normalise(block: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each draw's normal score among all chains, with ties at their average rank."""
    normalised = np.empty_like(block)
    for values, result in zip(block.reshape(len(block), -1), normalised.reshape(len(block), -1)):
        order = values.argsort()
        ordered = values[order]
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        result[order] = np.repeat(scores[edges[:-1] + edges[1:] - 1], np.diff(edges))
    return normalised


def _variances(block: np.ndarray, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean variance within chains, and the estimate of the posterior variance from all of them."""
    n = block.shape[2]
    within = inner(centred, centred).mean(axis=1) / (n - 1)
    return within, within * (n - 1) / n + block.mean(axis=2).var(axis=1, ddof=1)


def _rhat(block: np.ndarray) -> np.ndarray:
    within, total = _variances(block, centre(block))
    return np.sqrt(total / within)


def _effective_size(block: np.ndarray) -> np.ndarray:
    """Sums autocorrelations in pairs for as long as these are positive, made monotone (Geyer 1992)."""
    _, n_chains, n = block.shape
    centred = centre(block)
    within, total = _variances(block, centred)
    correlations = 1 - (within[:, None] - _mean_autocovariance(centred)) / total[:, None]
    correlations[:, 0] = 1
    n_pairs = max(1, (n - 1) // 2)
    pairs = correlations[:, 0 : 2 * n_pairs : 2] + correlations[:, 1 : 2 * n_pairs : 2]
    monotone = np.minimum.accumulate(pairs, axis=1)
    counted = monotone > 0
    counted[:, -1] = False
    scalars, stop = np.arange(len(block)), counted.sum(axis=1)
    last = correlations[scalars, 2 * stop]
    last = np.where(pairs[scalars, stop] >= 0, last, np.maximum(last, 0))
    time = 2 * monotone.sum(axis=1, where=counted) - 1 + last
    size = n_chains * n
    return np.where(total > 0, size / np.maximum(time, 1 / np.log10(size)), np.nan)


def _mean_autocovariance(centred: np.ndarray) -> np.ndarray:
    """(scalar, lag) at every lag, averaged over chains."""
    n = centred.shape[2]
    unit = 2 ** max(0, (2 * n).bit_length() - 3)
    length = -(-2 * n // unit) * unit  # at most 8 times a power of two, which transforms fast
    transform = np.fft.rfft(centred, length)
    power = (transform.real**2 + transform.imag**2).mean(axis=1)
    return np.fft.irfft(power, length)[:, :n] / n

"""The run length that Raftery and Lewis (1992) estimate for a quantile."""

import math
from statistics import NormalDist

import numpy as np

from bugs.coda.arguments import require_draws, require_fractions
from bugs.coda.quantiles import sorted_quantiles
from bugs.coda.table import ChainTables, chain_tables
from bugs.coda.trace import Trace, map_scalars

COLUMNS = ("Burn-in", "Total", "Lower bound", "Dependence factor")


def raftery_diag(
    samples: Trace, q: float = 0.025, r: float = 0.005, s: float = 0.95, converge_eps: float = 0.001
) -> ChainTables:
    """The iterations needed to estimate the probability at quantile `q` within `r`, with probability `s`.

    The lower bound is what independent draws would need, and the dependence factor is the total over that.
    """
    require_fractions(q=q, r=r, s=s, converge_eps=converge_eps)
    precision = (NormalDist().inv_cdf((1 + s) / 2) / r) ** 2
    minimum = math.ceil(q * (1 - q) * precision)
    require_draws(samples, minimum, f"raftery_diag with q = {q}, r = {r} and s = {s}")

    def run_length(below: np.ndarray) -> list[float]:
        step = _markov_step(below)
        moves = _count_runs(below[::step], 2)
        alpha, beta = moves[0, 1] / moves[0].sum(), moves[1, 0] / moves[1].sum()
        burnin = np.log(converge_eps * (alpha + beta) / max(alpha, beta)) / np.log(abs(1 - alpha - beta))
        kept = (2 - alpha - beta) * alpha * beta * precision / (alpha + beta) ** 3
        burnin = np.ceil(burnin) * step * samples.thin
        total = burnin + np.ceil(kept) * step * samples.thin
        return [burnin, total, minimum, float(f"{total / minimum:.3g}")]

    def figures(block: np.ndarray) -> np.ndarray:
        below = (block <= sorted_quantiles(np.sort(block), [q])).astype(np.intp)
        return np.array([[run_length(chain) for chain in scalar] for scalar in below])

    return chain_tables(samples.names, COLUMNS, map_scalars(figures, samples.draws))


def _markov_step(states: np.ndarray) -> int:
    """The least thinning at which BIC prefers a first-order Markov chain to a second-order one."""
    step = 1
    while len(states[::step]) > 3:
        counts = _count_runs(states[::step], 3)
        fitted = counts.sum(2, keepdims=True) * counts.sum(0, keepdims=True) / counts.sum((0, 2), keepdims=True)
        if 2 * np.sum(counts * np.log(counts / fitted), where=counts > 0) < 2 * np.log(counts.sum()):
            break
        step += 1
    return step


def _count_runs(states: np.ndarray, length: int) -> np.ndarray:
    """How often each sequence of `length` zeros and ones occurs, with an axis for each place."""
    shape = (2,) * length
    places = tuple(states[place : len(states) - length + 1 + place] for place in range(length))
    return np.bincount(np.ravel_multi_index(places, shape), minlength=2**length).reshape(shape)

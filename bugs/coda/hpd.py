"""Highest posterior density intervals."""

import numpy as np

from bugs.coda.arguments import require_draws, require_fractions
from bugs.coda.table import ChainTables, chain_tables
from bugs.coda.trace import Trace, map_scalars


def hpd_interval(samples: Trace, prob: float = 0.95) -> ChainTables:
    """For each chain, the shortest interval that holds `prob` of the draws. `samples.merge_chains()` pools them."""
    require_fractions(prob=prob)
    require_draws(samples, 2, "hpd_interval")
    n = samples.draws.shape[1]
    gap = max(1, min(n - 1, round(n * prob)))

    def figures(block: np.ndarray) -> np.ndarray:
        block.sort()
        first = (block[:, :, gap:] - block[:, :, :-gap]).argmin(axis=2, keepdims=True)
        return np.take_along_axis(block, first + np.array([0, gap]), axis=2)

    return chain_tables(samples.names, ["lower", "upper"], map_scalars(figures, samples.draws))

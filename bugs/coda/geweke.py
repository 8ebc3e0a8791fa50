"""Geweke's (1992) comparison of the start and end of each chain."""

import math

import numpy as np

from bugs.coda.arguments import require_draws, require_fractions
from bugs.coda.samples import Samples
from bugs.coda.spectrum import spectrum_at_zero
from bugs.coda.table import Table
from bugs.coda.trace import map_scalars
from bugs.errors import BugsError


def geweke_diag(samples: Samples, frac1: float = 0.1, frac2: float = 0.5) -> Table:
    """Z-scores, a column a chain, of the mean of the first `frac1` of the draws against that of the last `frac2`."""
    require_fractions(frac1=frac1, frac2=frac2)
    if frac1 + frac2 > 1:
        raise BugsError(f"frac1 = {frac1} and frac2 = {frac2} overlap: their sum must be at most 1")
    require_draws(samples, math.ceil(2 / min(frac1, frac2)), "geweke_diag")
    span = samples.end - samples.start
    n_early = samples.window(end=math.ceil(samples.start + frac1 * span)).n_draws
    n_late = samples.window(start=math.floor(samples.end - frac2 * span)).n_draws

    def figures(block: np.ndarray) -> np.ndarray:
        early, late = block[:, :, :n_early], block[:, :, -n_late:]
        variance = spectrum_at_zero(early) / n_early + spectrum_at_zero(late) / n_late
        origin = block[:, :, :1]  # so that rounding cannot part the two means of a constant
        return ((early - origin).mean(axis=2) - (late - origin).mean(axis=2)) / np.sqrt(variance)

    columns = [f"Chain {chain + 1}" for chain in range(samples.n_chains)]
    return Table(samples.names, columns, map_scalars(figures, samples.draws))

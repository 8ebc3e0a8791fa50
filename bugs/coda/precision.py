"""How precisely the draws estimate each mean."""

import numpy as np

from bugs.coda.arguments import require_draws
from bugs.coda.spectrum import spectrum_at_zero
from bugs.coda.table import Table
from bugs.coda.trace import Trace, map_scalars
from bugs.errors import BugsError


def effective_size(samples: Trace) -> Table:
    """coda's effective sample size: a sum over chains, and so blind to chains that disagree."""
    require_draws(samples, 2, "effective_size")

    def figures(block: np.ndarray) -> np.ndarray:
        density = spectrum_at_zero(block)
        sizes = np.where(density == 0, 0, block.shape[2] * block.var(axis=2, ddof=1) / density)
        return sizes.sum(axis=1, keepdims=True)

    return Table(samples.names, ["ESS"], map_scalars(figures, samples.draws))


def batch_se(samples: Trace, batch_size: int = 100) -> Table:
    """The standard error of each mean, from the spread of the means of consecutive batches."""
    if batch_size < 1 or batch_size % 1:
        raise BugsError(f"batch_size = {batch_size} must be a whole number, at least 1")
    size = int(batch_size)
    n_chains, n_draws, _ = samples.draws.shape
    require_draws(samples, size if n_chains > 1 else 2 * size, f"batch_se with batch_size = {size}")

    def figures(block: np.ndarray) -> np.ndarray:
        means = block[:, :, : n_draws - n_draws % size].reshape(len(block), -1, size).mean(axis=2)
        return np.sqrt(size * means.var(axis=1, ddof=1, keepdims=True) / (n_chains * n_draws))

    return Table(samples.names, ["Batch SE"], map_scalars(figures, samples.draws))

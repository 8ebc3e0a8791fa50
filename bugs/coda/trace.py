"""What every summary reads, and how to walk it in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

BLOCK_VALUES = 2**18


class Trace(Protocol):
    """Draws (chain, draw, scalar) of named scalars, made at iterations start, start + thin, ..."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def draws(self) -> np.ndarray: ...

    @property
    def start(self) -> int: ...

    @property
    def thin(self) -> int: ...


def iterations(trace: Trace) -> range:
    """The iteration number of each draw."""
    return range(trace.start, trace.start + trace.draws.shape[1] * trace.thin, trace.thin)


def map_scalars(figures: Callable[[np.ndarray], np.ndarray], draws: np.ndarray) -> np.ndarray:
    """Join the figures (scalar, ...) of a few scalars at a time, each block a fresh array (scalar, chain, draw).

    Constant and infinite draws are legal, and make figures NaN without NumPy's warnings.
    """
    n_chains, n_draws, n_scalars = draws.shape
    step = max(1, BLOCK_VALUES // (n_chains * n_draws))
    # Copying a block as it lies, and only then transposing it, reads the large array's memory just once.
    blocks = (draws[:, :, first : first + step].astype(float) for first in range(0, n_scalars, step))
    with np.errstate(all="ignore"):
        return np.concatenate([figures(np.ascontiguousarray(block.transpose(2, 0, 1))) for block in blocks])

"""Quantiles of draws that are already sorted."""

from collections.abc import Sequence

import numpy as np


def sorted_quantiles(ordered: np.ndarray, probabilities: Sequence[float]) -> np.ndarray:
    """R's type 7, (..., draw) to (..., probability). Sorting first is several times faster than `np.quantile`."""
    places = (ordered.shape[-1] - 1) * np.array(probabilities)
    below, above = ordered[..., np.floor(places).astype(int)], ordered[..., np.ceil(places).astype(int)]
    weight = places % 1
    quantiles = np.where(below == above, below, (1 - weight) * below + weight * above)
    return np.where(np.isnan(ordered[..., -1:]), np.nan, quantiles)

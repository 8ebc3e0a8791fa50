"""Serial dependence of series that lie along the last axis."""

import math

import numpy as np

# coda's tolerance, which is absolute: a series that varies by less has no time-series error there either.
STRAIGHT_LINE_SD = 1.5e-8
LONGEST_SERIAL_DOT = 10_000


def inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Sums of products. OpenBLAS wakes its threads for long ones, which on a busy machine takes 100 times the sum."""
    if first.shape[-1] <= LONGEST_SERIAL_DOT:
        return np.vecdot(first, second)
    return np.einsum("...i,...i", first, second)


def centre(series: np.ndarray) -> np.ndarray:
    """Deviations from the mean; exactly zero for a constant, whose mean may be inexact."""
    deviations = series - series[..., :1]
    deviations -= deviations.mean(axis=-1, keepdims=True)
    return deviations


def autocovariance(centred: np.ndarray, lags: range | list[int]) -> np.ndarray:
    """(..., draw) to (..., lag), with divisor n."""
    n = centred.shape[-1]
    return np.stack([inner(centred[..., lag:], centred[..., : n - lag]) for lag in lags], axis=-1) / n


def spectrum_at_zero(series: np.ndarray) -> np.ndarray:
    """n times the variance of the mean, (..., draw) to (...), from an autoregression whose order minimises AIC."""
    n = series.shape[-1]
    if n < 2:
        return np.full(series.shape[:-1], np.nan)
    centred = centre(series)
    covariances = autocovariance(centred, range(min(n - 1, int(10 * math.log10(n))) + 1))
    variances, coefficient_sums = _yule_walker(covariances)
    orders = np.arange(variances.shape[-1])
    criterion = np.nan_to_num(n * np.log(variances) + 2 * orders, nan=np.inf)
    densities = variances * n / (n - orders - 1) / (1 - coefficient_sums) ** 2
    density = np.take_along_axis(densities, criterion.argmin(axis=-1, keepdims=True), axis=-1)[..., 0]
    return np.where(_is_straight(centred), 0.0, density)


def _yule_walker(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The innovation variance and the sum of coefficients at every order, by the Levinson-Durbin recursion."""
    variances = covariances.copy()
    sums = np.zeros_like(covariances)
    coefficients = np.zeros_like(covariances)
    for order in range(1, covariances.shape[-1]):
        earlier = coefficients[..., : order - 1]
        predicted = inner(earlier, covariances[..., order - 1 : 0 : -1])
        partial = (covariances[..., order] - predicted) / variances[..., order - 1]
        earlier -= partial[..., None] * earlier[..., ::-1]
        coefficients[..., order - 1] = partial
        variances[..., order] = variances[..., order - 1] * (1 - partial**2)
        sums[..., order] = sums[..., order - 1] * (1 - partial) + partial
    return variances, sums


def _is_straight(centred: np.ndarray) -> np.ndarray:
    n = centred.shape[-1]
    time = np.arange(n) - (n - 1) / 2
    residuals = (inner(centred, time) / inner(time, time))[..., None] * time
    residuals -= centred
    return inner(residuals, residuals) / (n - 1) < STRAIGHT_LINE_SD**2

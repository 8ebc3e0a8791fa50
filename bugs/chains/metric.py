"""Fitting the Hamiltonian update's coordinates and metric to the draws so far. Arrays are (draw, coordinate)."""

from typing import Any, NamedTuple

import numpy as np

from bugs.algebra.graph import Values

SHARPENING = 1.6  # a node is tighter than its draws suggest, as the metric takes out what other nodes explain


class Metric(NamedTuple):
    scales: Values
    variances: Values
    directions: Values  # (direction, coordinate), orthonormal
    widest: float  # the largest sd of a coordinate, in the metric's units
    frequency: float  # the root mean square over directions, likewise


def fit_observations(x: Values, mu: Values, tau: Values) -> tuple[Values, Values]:
    """For each node the h and h m that best explain x as normal((tau mu + h m) / (tau + h), precision tau + h)."""
    spread, pull = x.var(axis=0) + 1e-300, tau * (x - mu)

    def explained(h: Values) -> tuple[Values, Values]:
        precision, residual = tau + h, pull + h * x  # (tau + h) (x - mean), but for h m
        hm = (residual / precision).sum(axis=0) / (1 / precision).sum(axis=0)
        return hm, (np.log(precision) - (residual - hm) ** 2 / precision).sum(axis=0)

    best, best_h = np.full(x.shape[1], -np.inf), 1 / spread
    for factor in (0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.6, 1, 1.6, 3, 8, 30):
        score = explained(factor / spread)[1]
        best_h, best = np.where(score > best, factor / spread, best_h), np.fmax(best, score)
    h, moved = SHARPENING * best_h, spread > 1e-290
    return np.where(moved, h, 1.0), np.where(moved, explained(h)[0], x[0])


def has_funnel(tau: Values, h: Values) -> bool:
    """Do the nodes' parents decide much of their place, or vary their spread by much?"""
    return not (np.median((tau / (tau + h)).mean(axis=0)) < 0.35 and np.log1p(tau / h).var(axis=0).sum() < 0.8)


def bending_cost(rank: Any, size: int) -> Any:
    """Nanoseconds at every step. Directions cost more once they outgrow the nearest cache."""
    return rank * (4 + size * np.where(rank * size > 5000, 0.13, 0.07))


def fit_metric(points: Values, slopes: Values, most: int, gradient_cost: float) -> Metric:
    """The metric that brings the draws nearest to a standard normal in Fisher divergence (Seyboldt et al.).

    It is the geometric mean of the draws' covariance and the inverse covariance of their gradients, which is exact
    for a normal posterior however slowly the draws mixed. Only directions that save more than they cost are kept.
    """
    count, size = points.shape
    x, g = points - points.mean(axis=0), slopes - slopes.mean(axis=0)
    scales = np.sqrt(x.std(axis=0) / g.std(axis=0))
    scales = np.where(np.isfinite(scales) & (scales > 0), scales, 1 / np.maximum(abs(slopes).mean(axis=0), 1))
    x, g = x / (scales * count**0.5), g * (scales / count**0.5)
    variances, directions = _directions(x, g) if most else (np.zeros(0), np.zeros((0, size)))

    order = np.argsort(-abs(np.log(variances)))
    variances, directions = variances[order], directions[order]
    noise = 1.25 + min(size / count, 1.0)
    remaining = np.append(variances, 1.0)[::-1]
    widest, narrowest = np.maximum.accumulate(remaining)[::-1], np.minimum.accumulate(remaining)[::-1]
    steps = np.sqrt(np.maximum(widest, noise) / np.minimum(narrowest, 1 / noise))
    rank = int((steps * (gradient_cost + bending_cost(np.arange(len(steps)), size)))[: most + 1].argmin())

    modelled = 1 + (variances[:rank] - 1) @ directions[:rank] ** 2
    along = (x @ directions[:rank].T) ** 2 / variances[:rank]
    ratios = np.concatenate([(x**2).sum(axis=0) / modelled, along.sum(axis=0), [widest[rank] / noise**0.5, 1.0]])
    curvature = ((g**2).sum() + (g @ directions[:rank].T) ** 2 @ (variances[:rank] - 1) @ np.ones(count)) / size
    return Metric(
        scales, variances[:rank], directions[:rank], float(np.sqrt(ratios.max())), np.clip(curvature, 1, 25) ** 0.5
    )


def fit_normal(points: Values, slopes: Values) -> tuple[Values, Values]:
    """A mean and a root of the covariance, as the metric has it. Both are exact for a normal posterior."""
    scales = points.std(axis=0)
    x, g = (points - points.mean(axis=0)) / scales, (slopes - slopes.mean(axis=0)) * scales
    variances, directions = _directions(x / len(x) ** 0.5, g / len(x) ** 0.5)
    root = np.sqrt(variances)[:, None] * directions * scales
    return points.mean(axis=0) + root.T @ (root @ slopes.mean(axis=0)), root


def _directions(x: Values, g: Values) -> tuple[Values, Values]:
    count, size = x.shape
    basis = None
    if size > 2 * count:
        both = np.concatenate([x, g])
        lengths, mixes = np.linalg.eigh(both @ both.T)
        kept = lengths > 1e-10 * lengths[-1]
        basis = (mixes[:, kept] / np.sqrt(lengths[kept])).T @ both
        x, g = x @ basis.T, g @ basis.T
    ridge = (1e-3 if 2 * size > count else 1e-8) * np.eye(x.shape[1])
    values, vectors = np.linalg.eigh(g.T @ g + ridge)
    root = vectors * np.sqrt(np.maximum(values, 1e-12))
    inner, turn = np.linalg.eigh(root.T @ (x.T @ x + ridge) @ root)
    half = (root / np.maximum(values, 1e-12)) @ turn * np.maximum(inner, 1e-20) ** 0.25
    variances, directions = np.linalg.eigh(half @ half.T)
    directions = directions.T if basis is None else directions.T @ basis
    return np.clip(variances, 1e-10, 1e10), directions


def iterations_per_draw(runs: list[Values]) -> list[Values]:
    """The autocorrelation time of each coordinate in each of some short runs of the same chain.

    Jumps are measured against the spread of all the runs together, so a run that only crept about shows as slow.
    """
    pooled = np.concatenate(runs)
    ranks = pooled.argsort(axis=0).argsort(axis=0) / len(pooled)
    times = []
    for run in np.split(ranks, np.cumsum([len(run) for run in runs])[:-1]):
        time = np.ones(run.shape[1])
        for lag in [lag for lag in (1, 3, 9, 27, 81) if lag * 8 <= len(run)]:
            correlation = np.minimum(1 - 6 * ((run[lag:] - run[:-lag]) ** 2).mean(axis=0), 0.9999)
            clear = correlation > (0 if lag == 1 else min(0.45, 0.05 + 4 * (lag / len(run)) ** 0.5))
            rate = np.where(clear, correlation, 0) ** (1 / lag)
            time = np.maximum(time, (1 + rate) / (1 - rate))
        times.append(time)
    return times

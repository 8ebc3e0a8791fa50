"""A posterior in brief, and how far another engine's draws lie from it."""

from typing import TypedDict

import numpy as np

from bugs.coda import Samples

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
LEAST_ESS = 25  # with fewer effective draws, the estimate of their number is too rough to judge by
MOST_ERRORS = 5.0


class Marginal(TypedDict):
    """Points of a scalar's distribution function. Unlike moments, they suit counts and heavy tails."""

    ess: float
    cuts: list[float]
    below: list[float]


def effective_draws(samples: Samples) -> dict[str, float]:
    """The smaller of bulk and tail ESS, so that antithetic draws gain nothing. Constants are left out."""
    figures = samples.convergence()
    smaller = np.minimum(figures.ess_bulk, figures.ess_tail)
    return {name: float(ess) for name, ess in zip(samples.names, smaller) if np.isfinite(ess)}


def describe(samples: Samples) -> dict[str, Marginal]:
    marginals = {}
    for name, ess in effective_draws(samples).items():
        draws = _draws_of(samples, name)
        cuts = np.quantile(draws, LEVELS, method="lower")
        cuts += 1e-5 * np.abs(cuts)  # CODA files round to six digits, and ties must fall on one side
        marginals[name] = Marginal(ess=ess, cuts=cuts.tolist(), below=_share_below(draws, cuts).tolist())
    return marginals


def largest_gap(samples: Samples, own: dict[str, Marginal], other: dict[str, Marginal]) -> tuple[float, str] | None:
    """The widest gap between distribution functions in Monte Carlo standard errors, and its scalar.

    `own` describes `samples`. The result is None if no scalar has enough effective draws to judge by.
    """
    gaps = []
    for name, marginal in other.items():
        if name not in samples.names:
            return np.inf, name
        own_ess = own[name]["ess"] if name in own else samples.n_draws  # a stuck scalar must be judged
        if min(own_ess, marginal["ess"]) >= LEAST_ESS:
            ours, theirs = _share_below(_draws_of(samples, name), np.array(marginal["cuts"])), marginal["below"]
            share = np.clip((ours + theirs) / 2, 0.01, 0.99)
            error = np.sqrt(share * (1 - share) * (1 / own_ess + 1 / marginal["ess"]))
            gaps.append((float(np.max(np.abs(ours - theirs) / error)), name))
    return max(gaps, default=None)


def _draws_of(samples: Samples, name: str) -> np.ndarray:
    return samples.draws[:, :, samples.names.index(name)].ravel()


def _share_below(draws: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return (draws[:, None] <= cuts).mean(axis=0)

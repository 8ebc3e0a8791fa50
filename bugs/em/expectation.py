"""The E step: the score and information of the observed data, from draws of the latent nodes.

With S and H the complete-data score and Hessian, the observed score is E[S] (Fisher's identity) and the observed
information is E[-H] - Var[S] (Louis 1982). Monte Carlo errors come from the spread among consecutive batches.
"""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Mask, Values
from bugs.em.complete import CompleteData
from bugs.em.held import HeldModel
from bugs.em.parameters import Parameters
from bugs.errors import BugsError

BATCHES = 32
BATCH_VALUES = 2_000_000  # that are held at a time
KEPT_DRAWS = 128
RETUNING_DISTANCE = 4  # complete-data standard errors
RIDGE = 1e-5  # keeps the metric regular where the complete data say nothing either
LEAST_SHARE = 1e-3  # of observed information that can be told from none
WIDEST = 10  # the standard error of a logarithm or a logit beyond which the estimate is as good as on its bound


@dataclass(frozen=True, eq=False)
class Slope:
    """The log likelihood near a point, along `axes` (coordinate, axis) that make both informations diagonal.

    The complete information is 1 along each axis, so `share` is the fraction of it that is observed; EM closes that
    fraction of its distance to the maximum in an iteration.
    """

    point: Values
    count: int  # of draws
    scores: Values  # (batch, coordinate)
    complete: Values  # the information
    axes: Values
    share: Values
    share_error: Values
    flat: Mask  # the axes along which no curvature can be seen
    missing: float  # the largest fraction of missing information
    scale: Values  # of each coordinate, roughly its complete-data standard error
    draws: Values  # a few of them

    def along(self, directions: Values) -> tuple[Values, Values]:
        """The score along a direction, or several as columns, and its Monte Carlo error."""
        scores = self.scores @ directions
        return scores.mean(axis=0), _error(scores)

    @property
    def covariance(self) -> Values:
        """The inverse of the observed information, leaving out flat axes."""
        return (self.axes[:, ~self.flat] / self.share[~self.flat]) @ self.axes[:, ~self.flat].T

    @property
    def noise(self) -> Values:
        """The Monte Carlo covariance of the point that a Newton step leads to."""
        steps = (self.scores - self.scores.mean(axis=0)) @ self.covariance
        return steps.T @ steps / max(len(steps) * (len(steps) - 1), 1)


def _error(batches: Values) -> Values:
    return batches.std(axis=0) / np.sqrt(max(len(batches) - 1, 1))


class Expectation:
    """`spread` is a generous scale for each coordinate."""

    def __init__(self, model: HeldModel, parameters: Parameters, complete: CompleteData, spread: Values) -> None:
        self.model, self.parameters, self.complete, self.spread = model, parameters, complete, spread
        self.exact = not len(complete.reads)  # nothing is latent, so one empty draw gives every expectation
        self.monitor = None if self.exact else model.watch(complete.reads)
        self.scale, self.total = spread, 0
        self._tuned_at = np.full(len(spread), np.inf)

    def move(self, point: Values, burnin: int) -> None:
        self.model.cells[self.parameters.cells] = self.parameters.values(point)
        if (abs(point - self._tuned_at) > RETUNING_DISTANCE * self.scale).any():
            self.model.tune()
            self._tuned_at = point
        self.draw(burnin)

    def draw(self, count: int) -> Values:
        if self.monitor is None:
            return np.zeros((1, 0))
        self.total += count
        return self.model.draw(self.monitor, count)

    def batches(self, point: Values, count: int) -> tuple[int, int]:
        """Go to a point; and say in how many batches, of what size, to take about `count` draws there."""
        if self.exact:
            return 1, 1
        size = max(1, min(count // BATCHES, BATCH_VALUES // len(self.complete.reads)))
        self.move(point, 50 + size)
        return count // size, size

    def scores(self, point: Values, count: int) -> Values:
        """(batch, coordinate)"""
        batches, size = self.batches(point, count)
        return np.array([self.complete.score(point, self.draw(size)).mean(axis=0) for _ in range(batches)])

    def slope(self, point: Values, count: int) -> Slope:
        batches, size = self.batches(point, count)
        means, variances, informations, kept = [], [], [], []
        for _ in range(batches):
            draws = self.draw(size)
            scores = self.complete.score(point, draws)
            means.append(scores.mean(axis=0))
            variances.append((scores - means[-1]).T @ (scores - means[-1]) / size)
            informations.append(self.complete.information(point, draws, self.scale) / size)
            kept.append(draws[:: max(1, size * BATCHES // KEPT_DRAWS)].copy() if len(kept) < BATCHES else draws[:0])
        scores, complete = np.array(means), np.mean(informations, axis=0)
        apart = scores - scores.mean(axis=0)
        missing = np.array(variances) + apart[:, :, None] * apart[:, None, :]
        observed = np.array(informations) - missing
        if not np.isfinite(observed).all():
            values = ", ".join(f"{n} = {v:.4g}" for n, v in zip(self.parameters.names, self.parameters.values(point)))
            raise BugsError(
                f"the likelihood has no derivative at {values:.300}",
                hint="give other initial values, and let the priors' supports keep the parameters where they are legal",
            )

        self.scale = scale = np.minimum(self.spread, abs(np.diag(complete)) ** -0.5)
        sizes, vectors = np.linalg.eigh(complete * np.outer(scale, scale))
        whitened = scale[:, None] * vectors / np.sqrt(abs(sizes) + RIDGE)
        share, rotation = np.linalg.eigh(whitened.T @ observed.mean(axis=0) @ whitened)
        axes = whitened @ rotation
        share_error = _error(((observed @ axes) * axes).sum(axis=1))
        most = float(np.clip(np.linalg.eigvalsh(whitened.T @ missing.mean(axis=0) @ whitened)[-1], 0, 1))
        widest = abs(axes[self.parameters.bounded]).max(axis=0, initial=0)
        flat = share < np.maximum(np.maximum(3 * share_error, LEAST_SHARE), (widest / WIDEST) ** 2)
        drawn = 0 if self.exact else batches * size
        return Slope(point, drawn, scores, complete, axes, share, share_error, flat, most, scale, np.concatenate(kept))

"""The E step: the score and information of the observed data, from draws of the latent nodes.

With S and H the complete-data score and Hessian, the observed score is E[S] (Fisher's identity) and the observed
information is E[-H] - Var[S] (Louis 1982). Monte Carlo errors come from the spread among consecutive batches.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Mask, Values
from bugs.coda.spectrum import autocovariance, centre
from bugs.em.complete import CompleteData
from bugs.em.held import TUNING, next_draws, watch_cells
from bugs.em.parameters import Parameters
from bugs.errors import BugsError
from bugs.model import Model

BATCHES = 32
HELD_VALUES = 1_000_000  # of the draws, at a time
BURNIN, LONG_RUN = 100, 20_000  # iterations
SLOW = 0.35  # a correlation between consecutive draws
KEPT_DRAWS = 128
HESSIAN_DRAWS, HESSIAN_THINNING = 32, 8  # Hessians are dear, and vary much less than squared scores do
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


def persistence(series: Values) -> float:
    """The largest correlation between consecutive rows, in any column."""
    covariances = autocovariance(centre(series.T), range(2)) if len(series) > 1 else np.zeros((1, 2))
    return float((covariances[:, 1] / np.maximum(covariances[:, 0], 1e-300)).max())


class Expectation:
    """`spread` is a generous scale for each coordinate."""

    def __init__(self, model: Model, parameters: Parameters, complete: CompleteData, spread: Values) -> None:
        self.model, self.parameters, self.complete, self.spread = model, parameters, complete, spread
        self.exact = not len(complete.reads)  # nothing is latent, so one empty draw gives every expectation
        self.monitor = None if self.exact else watch_cells(model, complete.reads)
        self.scale = spread
        self._tuned_at = self._point = np.full(len(spread), np.inf)
        self._parts: list[tuple[Values, Values, Values]] = []  # by batch: mean score, its variance, information
        self._drawn = self._size = 0

    def move(self, point: Values, count: int) -> None:
        """Burn in at a point where `count` draws are to be made. Tuning pays only for a long run or a slow chain."""
        self.model.cells(0)[self.parameters.cells] = self.parameters.values(point)
        burnin = BURNIN + count // BATCHES
        moved = (abs(point - self._tuned_at) > RETUNING_DISTANCE * self.scale).any()
        slow = persistence(self.complete.score(point, self.draw(min(burnin, self._room)))) > SLOW
        if moved and (slow or count > LONG_RUN) and not self.exact:
            self.model.tune(TUNING)
            self._tuned_at = point

    @property
    def _room(self) -> int:
        return max(1, HELD_VALUES // max(len(self.complete.reads), len(self.spread)))

    def draw(self, count: int) -> Values:
        return np.zeros((1, 0)) if self.monitor is None else next_draws(self.model, self.monitor, count)

    def _batches(self, point: Values, count: int, size: int = 0) -> Iterator[Values]:
        """About `count` draws at a point, in blocks (batch, draw, cell). With a `size`, a run there goes on."""
        if self.exact:
            yield np.zeros((1, 1, 0))
            return
        if not size:
            self.move(point, count)
            size = min(count // BATCHES, self._room)
        for done in range(0, count // size, at_once := self._room // size):
            batches = min(at_once, count // size - done)
            yield self.draw(batches * size).reshape(batches, size, -1)

    def scores(self, point: Values, count: int) -> Values:
        """(batch, coordinate)"""
        return np.concatenate([self.complete.score(point, block).mean(axis=1) for block in self._batches(point, count)])

    def slope(self, point: Values, count: int) -> Slope:
        """If the point is that of the last call, its draws count too."""
        if not np.array_equal(point, self._point):
            self._point, self._parts, self._drawn, self._size = point, [], 0, 0
        for block in self._batches(point, max(count - self._drawn, self._size), self._size):
            each = self.complete.score(point, block)
            centred = each - (means := each.mean(axis=1))[:, None]
            variances = centred.swapaxes(1, 2) @ centred / block.shape[1]
            thinned = block[:, :: np.clip(block.shape[1] // HESSIAN_DRAWS, 1, HESSIAN_THINNING)]
            self._parts.append((means, variances, self.complete.information(point, thinned, self.scale)))
            self._size = 0 if self.exact else block.shape[1]
            self._drawn += len(block) * self._size
        kept = np.concatenate(block)[:: max(1, len(block) * block.shape[1] // KEPT_DRAWS)].copy()
        scores, variances, informations = map(np.concatenate, zip(*self._parts))
        complete = informations.mean(axis=0)
        apart = scores - scores.mean(axis=0)
        missing = variances + apart[:, :, None] * apart[:, None, :]
        observed = informations - missing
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
        return Slope(point, self._drawn, scores, complete, axes, share, share_error, flat, most, scale, kept)

"""Fitting one chain's Hamiltonian update to snapshots of its state."""

from math import pi

import numpy as np

from bugs.algebra.graph import Values
from bugs.chains import metric
from bugs.chains.chain import Chain
from bugs.native import rows
from bugs.samplers import leapfrog, warps
from bugs.samplers.hamiltonian import Hamiltonian
from bugs.tape.layout import Cells

FEWEST_SNAPSHOTS = 10
STIFFEST_COUNT = 0.8  # its curvature: 1 over its variance, given all else
ROUNDING_BUDGET = 12.0  # the counts' squared curvatures add up to about 40 times the variance of a path's energy


class Fitter:
    """Snapshots are (draw, cell) arrays of the `cells`."""

    def __init__(self, chain: Chain, path: Hamiltonian, cells: Cells) -> None:
        self.chain, self.memory, self.path, self.cells = chain, chain.memory, path, cells
        self.tuning = chain.memory[path.tuning[0] :]
        self.needs_standardising = True
        self.draws: tuple[Values, Values] | None = None  # and their gradients, in the coordinates last fitted

    def refit(self, snapshots: Values) -> None:
        memory, path, tuning = self.memory, self.path, self.tuning
        if path.standardised.size and len(snapshots) >= FEWEST_SNAPSHOTS:
            x, mu, tau = self.replay(snapshots, [path.enter], path.standardised)[0].swapaxes(0, 1)
            memory[path.observations] = metric.fit_observations(x, mu, tau)
            self.needs_standardising = metric.has_funnel(tau, memory[path.observations[0]])
        points, slopes = self._gradients(snapshots)
        if len(snapshots) < FEWEST_SNAPSHOTS:
            points, slopes = self._probe(points[-1])
        moving = self._movable(points, slopes)
        points, slopes = points[:, moving], slopes[:, moving]
        usable = (abs(points) + abs(slopes) < 1e100).all(axis=1)  # their squares must not overflow
        memory[path.seen], tuning[leapfrog.LEGS_LEFT] = np.nan, 0
        if not usable.any():
            return
        points, slopes, continuous = points[usable], slopes[usable], len(path.position) - path.counts

        shapes = warps.fit_warps(points[:, :continuous], slopes[:, :continuous])
        columns = shapes[:, warps.COORDINATE].astype(int)
        points[:, columns], slopes[:, columns] = warps.warped(shapes, points, slopes)
        memory[path.warps[: len(shapes)]], tuning[leapfrog.WARPS] = shapes, len(shapes)

        self.draws, size = (points, slopes), len(path.position)
        most = len(path.variances) if min(len(points), len(snapshots)) >= FEWEST_SNAPSHOTS else 0
        plain_cost = path.gradient_cost + 30 + 0.6 * size
        fitted = metric.fit_metric(points, slopes, most, plain_cost)
        rank = len(fitted.variances)
        memory[path.scales], memory[path.directions], memory[path.variances] = 0, 0, 1
        memory[path.scales[moving]], memory[path.directions[:rank, moving]] = fitted.scales, fitted.directions
        memory[path.variances[:rank]] = fitted.variances[:, None] ** [1, 0.5]
        tuning[leapfrog.RANK], tuning[leapfrog.FREQUENCY] = rank, fitted.frequency
        # A quarter period of the widest direction, and more where it stands out, since it is then the slowest node.
        tuning[leapfrog.LENGTH] = pi / 2 * min(fitted.widest**1.6, 1.2 * fitted.widest, 20)
        tuning[leapfrog.STEP] = min(max(tuning[leapfrog.STEP], 0.4 * size**-0.25), 1 / fitted.frequency)
        tuning[leapfrog.STEP_COST] = plain_cost + metric.bending_cost(rank, size) + 6 * len(shapes)

    def share_of_counts(self, snapshots: Values) -> float:
        """That paths can move."""
        return float(self._movable(*self._gradients(snapshots))[-self.path.counts :].mean())

    def replay(self, snapshots: Values, tapes: list[rows.Code], *wanted: Cells) -> list[Values]:
        """What some tapes compute at each of the snapshots."""
        memory, present = self.memory, self.memory[self.cells]
        found = [np.empty((len(snapshots), *cells.shape)) for cells in wanted]
        for k, snapshot in enumerate(snapshots):
            memory[self.cells] = snapshot
            for tape in tapes:
                rows.execute(memory, tape)
            for values, cells in zip(found, wanted):
                values[k] = memory[cells]
        memory[self.cells] = present
        return found

    def _gradients(self, snapshots: Values) -> list[Values]:
        path = self.path
        return self.replay(snapshots, [path.prepare, path.enter, path.differentiate], path.position, path.slopes)

    def _movable(self, points: Values, slopes: Values) -> np.ndarray:
        """Rounding spoils a path's energy where counts are tightly held, so those are left to the sweeps."""
        moving, first = np.ones(slopes.shape[1], bool), slopes.shape[1] - self.path.counts
        curvatures = np.nan_to_num((slopes[:, first:] ** 2).mean(axis=0), nan=np.inf)
        curvatures = np.maximum(curvatures, 1 / (points[:, first:].var(axis=0) + 1e-9))
        order = np.argsort(curvatures, kind="stable")
        tight = (curvatures[order] > STIFFEST_COUNT) | (np.cumsum(curvatures[order] ** 2) > ROUNDING_BUDGET)
        moving[first + order[tight]] = False
        return moving

    def _probe(self, point: Values) -> tuple[Values, Values]:
        """With too few draws, the curvature near one of them has to do."""
        points = point + 1e-4 * np.random.Generator(self.chain.generator).standard_normal((8, len(point)))
        slopes = np.empty_like(points)
        for near, slope in zip(points, slopes):
            self.memory[self.path.position] = near
            rows.execute(self.memory, self.path.differentiate)
            slope[:] = self.memory[self.path.slopes]
        return points, slopes

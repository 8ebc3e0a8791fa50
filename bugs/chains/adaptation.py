"""Tuning one chain, and choosing its plan by effective draws per unit of counted work. No clock is read."""

from collections.abc import Callable
from math import ceil, pi
from threading import Event

import numpy as np

from bugs.algebra.graph import Values
from bugs.chains import metric
from bugs.chains.chain import Chain
from bugs.native import rows
from bugs.native.rows import RECORDER, TIMES, WORK
from bugs.planner.plan import GIBBS, HAMILTONIAN, HELD, MIXED, Plan
from bugs.samplers import hamiltonian, warps
from bugs.samplers import leapfrog as hmc
from bugs.samplers.hamiltonian import Hamiltonian
from bugs.tape import kernels
from bugs.tape.layout import Cells

CHUNK = 5e7  # nanoseconds of work between looks at Ctrl-C
SPARE_WORK = 5e7  # a cheap model is tuned for longer than was asked, up to this much work
MOST_ITERATIONS = 4000
WINDOWS = (0.05, 0.1, 0.2, 0.3)
TRIAL_WORK, MAX_TRIAL_CELLS = 6e6, 100_000
SLOW = 12  # sweeps for an effective draw, beyond which Gibbs sampling is never left to run alone
UNNOTICED = 2e4  # work in an iteration that is lost in the start-up time of a typical run
RECORDING = 40.0  # what monitors add to an iteration, at a guess
MAX_SNAPSHOT_CELLS = 6_000_000
COVERING_SHARE = 0.08  # of the Hamiltonian plan's work goes to Gibbs sweeps, which reach where paths diverge


class Stopped(Exception):
    pass


def adapt(chain: Chain, plan: Plan, iterations: int, stop: Event, progress: Callable[[float], None]) -> None:
    """`progress` gets the share that is done. If stopped, the chain keeps a valid state and a usable plan."""
    tuner = _Tuner(chain, plan, stop, progress)
    try:
        with np.errstate(all="ignore"):
            if plan.hamiltonian:
                tuner.tune(plan.hamiltonian, iterations)
            else:
                tuner.warm_up(iterations, 1.0, np.inf)
    except Stopped:
        pass
    finally:
        chain.memory[plan.setting.learning_rate] = 0
        if plan.hamiltonian:
            chain.memory[plan.hamiltonian.tuning[hmc.FALLING]] = 0
        chain.run(plan.redraw())


class _Tuner:
    def __init__(self, chain: Chain, plan: Plan, stop: Event, progress: Callable[[float], None]) -> None:
        self.chain, self.memory, self.plan, self.stop, self.progress = chain, chain.memory, plan, stop, progress
        self.done = 0.0
        self.costs = {GIBBS: 0.0, HAMILTONIAN: 0.0}  # of an iteration of each plan, when it last ran

    def run(self, choice: int, count: int, share: float, cells: Cells, keep: int, limit: float = np.inf) -> Values:
        """Up to `count` iterations within a `limit` of work. Returns about `keep` snapshots of `cells`."""
        code, cost = self.plan.iteration(choice, cells)
        tape = rows.tape(kernels.repeat(TIMES, rows.joined([code, kernels.record(RECORDER, cells)]), cost))
        period = ceil(count / keep)
        snapshots = np.empty((ceil(count / period), len(cells)))
        kernels.aim(self.memory, RECORDER, snapshots, 0, period)
        begun, done, work = self.memory[WORK], 0, 0.0
        while done < count and (work < limit or done < 3):
            if self.stop.is_set():
                raise Stopped
            self.memory[TIMES] = step = min(
                count - done, max(1, int(min(CHUNK, limit) * done / (work + 1))), 4 * done + 1
            )
            self.chain.run(tape)
            done, work = done + step, self.memory[WORK] - begun
            self.progress(self.done + share * done / count)
        self.done, self.costs[choice] = self.done + share, work / done
        return snapshots[: ceil(done / period)]

    def warm_up(self, count: int, share: float, limit: float, cells: Cells | None = None, keep: int = 1) -> Values:
        """Gibbs sweeps, in which slice widths follow the chain quickly and then settle."""
        for rate, part in ((0.2, 0.4), (0.04, 0.6)):
            self.memory[self.plan.setting.learning_rate] = rate
            watched = np.zeros(0, np.int32) if cells is None else cells
            snapshots = self.run(GIBBS, ceil(count * part), share * part, watched, keep, limit * part)
        return snapshots

    def tune(self, path: Hamiltonian, asked: int) -> None:
        memory, plan, size = self.memory, self.plan, len(path.position)
        tuning, guess = memory[path.tuning[0] :], 10 * path.gradient_cost + 200
        count = max(asked, int(min(SPARE_WORK / guess, MOST_ITERATIONS)), 50)
        allowance = 2 * SPARE_WORK + count * guess
        keep = int(np.clip(MAX_SNAPSHOT_CELLS // len(path.watched), 10, 400 if size < 200 else 160))
        memory[plan.setting.learning_rate] = 0.04
        if plan.has_gibbs:
            earlier = self.warm_up(ceil(0.15 * count), 0.15, 0.3 * allowance, path.watched, keep)
        else:
            earlier = memory[path.watched][None]
        if not tuning[hmc.PATHS]:
            self.refit(path, earlier)
        for share in WINDOWS:
            tuning[hmc.FALLING] = share == WINDOWS[0]
            snapshots = self.window(path, ceil(share * count), share, path.watched, keep)
            pooled = (
                np.concatenate([earlier[len(earlier) // 2 :], snapshots]) if len(snapshots) < keep // 2 else snapshots
            )
            self.refit(path, pooled[len(pooled) // 4 :] if share == WINDOWS[0] else pooled)
            earlier = snapshots

        self.window(path, ceil(0.04 * count), 0.04, path.watched[:0], 1)
        self.choose(path, count)
        tuning[hmc.PATHS], tuning[hmc.DIVERGENCES] = 1, 0

    def choose(self, path: Hamiltonian, count: int) -> None:
        """Run each plan for a while, and compare the work that its slowest node needs for an effective draw."""
        memory, plan, costs = self.memory, self.plan, self.costs
        tracked = np.append(plan.watched, plan.switches)

        def length(choice: int) -> int:
            return ceil(max(0.1 * count, min(TRIAL_WORK / max(costs[choice], 1), MAX_TRIAL_CELLS / len(tracked))))

        run = self.window(path, length(HAMILTONIAN), 0.1, tracked, length(HAMILTONIAN), afresh=False)
        switched = (np.diff(run[:, len(plan.watched) :], axis=0) != 0).mean(axis=0)
        choice, path_share = HAMILTONIAN, 0.4
        if plan.has_gibbs and (plan.relaxation or (switched < 0.1).any()):
            # A metric suits one mode only, and Gibbs sweeps are the way to the others, or along a constraint.
            choice, path_share = MIXED, 0.1
            self.find_modes(path, count)
        elif plan.has_gibbs and plan.trial:
            limit = max(TRIAL_WORK, 0.1 * count * costs[HAMILTONIAN])
            other = self.run(GIBBS, length(GIBBS), 0.06, tracked, length(GIBBS), limit)
            paths, sweeps = metric.iterations_per_draw([draws[:, : len(plan.watched)] for draws in (run, other)])
            gain = sweeps.max() * (costs[GIBBS] + RECORDING) / (paths.max() * (costs[HAMILTONIAN] + RECORDING))
            gain *= 1 + 20 * sweeps.max() / len(other)  # a short run hides the slowest directions of a slow sampler
            if sweeps.max() < SLOW:
                choice = HAMILTONIAN if gain > 1 else GIBBS
            elif gain < 1.5:  # users keep their iteration counts, and the two are slow in different places
                choice = MIXED
        memory[plan.choice] = choice
        if choice == MIXED:
            memory[plan.clock : plan.clock + 2] = 0, ceil((1 / path_share - 1) * costs[HAMILTONIAN] / costs[GIBBS])

    def find_modes(self, path: Hamiltonian, count: int) -> None:
        """Sweeps may never leave a mode, so hold each switch at each of its values in turn, and see where they go."""
        memory, plan, ranges = self.memory, self.plan, self.plan.setting.supports.ranges
        if not plan.jumps:
            return
        state, modes = memory[: len(ranges.lower)].copy(), []
        settings = [
            (cell, value) for cell in plan.switches for value in np.arange(ranges.lower[cell], ranges.upper[cell] + 1)
        ]
        others = [(cell, value) for cell, value in settings if value != state[cell]]
        held = [(plan.switches[0], state[plan.switches[0]]), *others][: len(plan.jumps.modes)]
        sweeps = ceil(max(0.1 * count, min(SPARE_WORK / (4 * len(held) * self.costs[GIBBS]), 2000)))
        keep = min(300, MAX_SNAPSHOT_CELLS // len(path.watched) + 1)
        for cell, value in held:
            memory[cell] = value
            try:
                draws = self.run(HELD, sweeps, 0.06 / len(held), path.watched, keep, count * self.costs[GIBBS])
            finally:  # the value may be impossible
                memory[rows.RESERVED : len(state)] = state[rows.RESERVED :]
            modes += self.replay(path, draws[len(draws) // 3 :], [path.enter], path.position)
        plan.jumps.fit(memory, modes)

    def window(
        self, path: Hamiltonian, count: int, share: float, cells: Cells, keep: int, afresh: bool = True
    ) -> Values:
        tuning, gibbs = self.memory[path.tuning[0] :], self.costs[GIBBS]
        tuning[hmc.TUNED] *= not afresh
        affordable = self.affordable() / tuning[hmc.STEP_COST] if gibbs else 60
        tuning[hmc.MAX_STEPS] = max(10, min(affordable, 200, hamiltonian.LONGEST_PATH / tuning[hmc.STEP_COST]))
        stepping = np.clip(tuning[hmc.LENGTH] / tuning[hmc.STEP], 1, tuning[hmc.MAX_STEPS]) * tuning[hmc.STEP_COST]
        fixed = tuning[hmc.PATH_COST] + RECORDING + sum(update.cost for update in self.plan.others)
        tuning[hmc.ACCEPTANCE] = 0.84 + 0.13 * fixed / (fixed + stepping)  # where steps are cheap, waste fewer paths
        period = ceil(gibbs / (COVERING_SHARE * (stepping + fixed))) or 1
        self.memory[self.plan.clock : self.plan.clock + 2] = period - 1, period
        return self.run(HAMILTONIAN, count, share, cells, keep)

    def affordable(self) -> float:
        """Users keep their iteration counts, so a path may not cost more than an iteration of JAGS.

        That is over ten times a sweep's exact draws, but only three times its slices where JAGS uses Metropolis.
        """
        exact = self.plan.iteration(GIBBS, self.plan.watched)[1]
        sliced = max(self.costs[GIBBS] - exact, 0)
        return 10 * exact + min(10 * sliced, 3 * sliced + UNNOTICED)

    def refit(self, path: Hamiltonian, snapshots: Values) -> None:
        memory, tuning = self.memory, self.memory[path.tuning[0] :]
        if path.standardised.size and len(snapshots) >= 10:
            (nodes,) = self.replay(path, snapshots, [path.enter], path.standardised)
            memory[path.observations] = metric.fit_observations(*nodes.swapaxes(0, 1))
        points, slopes = self.replay(path, snapshots, [path.enter, path.differentiate], path.position, path.slopes)
        if len(snapshots) < 10:
            points, slopes = self.probe(path, points[-1])
        usable = (abs(points) + abs(slopes) < 1e100).all(axis=1)  # their squares must not overflow
        memory[path.seen] = np.nan
        if not usable.any():
            return
        most = len(path.variances) if min(usable.sum(), len(snapshots)) >= 10 else 0
        points, slopes = points[usable], slopes[usable]
        shapes = warps.fit_warps(points, slopes)
        columns = shapes[:, warps.COORDINATE].astype(int)
        points[:, columns], slopes[:, columns] = warps.warped(shapes, points, slopes)
        memory[path.warps[: len(shapes)]], tuning[hmc.WARPS] = shapes, len(shapes)
        fitted = metric.fit_metric(points, slopes, most, path.gradient_cost + 0.6 * len(path.position))
        rank = len(fitted.variances)
        memory[path.scales], memory[path.directions[:rank]] = fitted.scales, fitted.directions
        memory[path.variances], memory[path.variances[:rank]] = 1, fitted.variances[:, None] ** [1, 0.5]
        tuning[hmc.RANK], tuning[hmc.LENGTH] = rank, pi / 2 * min(fitted.widest**1.6, 1.2 * fitted.widest, 20)
        tuning[hmc.FREQUENCY] = fitted.frequency
        tuning[hmc.STEP] = min(max(tuning[hmc.STEP], 0.4 * len(path.position) ** -0.25), 1 / fitted.frequency)
        tuning[hmc.STEP_COST] = (
            path.gradient_cost
            + 10
            + (0.6 + rank * metric.DIRECTION_COST) * len(path.position)
            + 6 * (rank + len(shapes))
        )

    def probe(self, path: Hamiltonian, point: Values) -> tuple[Values, Values]:
        """With too few draws, the curvature near one of them has to do."""
        points = point + 1e-4 * np.random.Generator(self.chain.generator).standard_normal((8, len(point)))
        slopes = np.empty_like(points)
        for near, slope in zip(points, slopes):
            self.memory[path.position] = near
            rows.execute(self.memory, path.differentiate)
            slope[:] = self.memory[path.slopes]
        return points, slopes

    def replay(self, path: Hamiltonian, snapshots: Values, tapes: list[rows.Code], *wanted: Cells) -> list[Values]:
        """What some tapes compute at each of the snapshots."""
        memory, present = self.memory, self.memory[path.watched]
        found = [np.empty((len(snapshots), *cells.shape)) for cells in wanted]
        for k, snapshot in enumerate(snapshots):
            memory[path.watched] = snapshot
            for tape in tapes:
                rows.execute(memory, tape)
            for values, cells in zip(found, wanted):
                values[k] = memory[cells]
        memory[path.watched] = present
        return found

"""Choosing a tuned chain's plan: run each for a while, and compare the work that an effective draw needs."""

from math import ceil

import numpy as np

from bugs.algebra.graph import Values
from bugs.chains import metric
from bugs.chains.fitting import Fitter
from bugs.chains.runner import MAX_SNAPSHOT_CELLS, RECORDING, SPARE_WORK, Runner
from bugs.native import rows
from bugs.planner.plan import GIBBS, HAMILTONIAN, LEAPS, MIXED
from bugs.samplers import leapfrog

TRIAL_WORK, MAX_TRIAL_CELLS = 6e6, 100_000
SLOW = 12  # sweeps for an effective draw, beyond which Gibbs sampling is never left to run alone
SHARE_WITH_LEAPS = 0.15  # of the work among independent proposals goes to paths
STALLED = 1e-3  # of a path: steps shrink to this where paths run into walls
LEAST_ACCEPTED = 0.72  # of independent proposals


class Trials:
    """`count` is the length of the whole adaptation."""

    def __init__(self, runner: Runner, fitter: Fitter, count: int) -> None:
        self.runner, self.fitter, self.count, self.memory, self.plan = runner, fitter, count, runner.memory, runner.plan
        self.watched = self.plan.watched(fitter.path)

    def choose(self) -> None:
        runner, plan, path, tuning = self.runner, self.plan, self.fitter.path, self.fitter.tuning
        length = self._length(runner.path_cost)
        run = runner.window(path, length, 0.1, np.append(self.watched, plan.switches), length, final=True)
        run, switches = np.split(run, [len(self.watched)], axis=1)
        self.memory[plan.choice : plan.choice + 2] = HAMILTONIAN, plan.paths.index(path)
        if plan.has_gibbs and (plan.relaxation or ((np.diff(switches, axis=0) != 0).mean(axis=0) < 0.1).any()):
            # A metric suits one mode only, and Gibbs sweeps are the way to the others, or along a constraint.
            self._find_modes()
            self._mix(9 * runner.path_cost / runner.sweep_cost)
        elif not (plan.has_gibbs and plan.trial):
            self._try_leaps(self._work_with_paths(run))
        elif tuning[leapfrog.STEP] < STALLED * tuning[leapfrog.LENGTH]:
            self.memory[plan.choice] = GIBBS
        else:
            self._try_sweeps(run)

    def _length(self, cost: float) -> int:
        cells = len(self.watched) + len(self.plan.switches)
        return ceil(max(0.1 * self.count, min(TRIAL_WORK / max(cost, 1), MAX_TRIAL_CELLS / cells)))

    def _work_with_paths(self, run: Values) -> float:
        """For an effective draw of the slowest node."""
        return float(metric.iterations_per_draw([run])[0].max() * (self.runner.path_cost + RECORDING))

    def _mix(self, period: float) -> None:
        self.memory[[self.plan.choice, self.plan.clock, self.plan.clock + 1]] = MIXED, 0, ceil(period)

    def _try_sweeps(self, run: Values) -> None:
        runner, path_cost = self.runner, self.runner.path_cost
        length, limit = self._length(runner.sweep_cost), max(TRIAL_WORK, 0.1 * self.count * path_cost)
        other, runner.sweep_cost = runner.run(self.plan.sweep(), length, 0.06, self.watched, length, limit)
        by_paths, by_sweeps = (times.max() for times in metric.iterations_per_draw([run, other]))
        # A short run hides the slowest directions of a slow sampler.
        with_paths = by_paths * (path_cost + RECORDING) * (1 + 10 * by_paths / len(run))
        with_sweeps = by_sweeps * (runner.sweep_cost + RECORDING) * (1 + 20 * by_sweeps / len(other))
        budget = max(runner.affordable(), 4 * self.fitter.tuning[leapfrog.STEP_COST])
        if by_sweeps < SLOW and with_sweeps < with_paths:
            self.memory[self.plan.choice] = GIBBS
            self._try_leaps(with_sweeps)
        elif by_sweeps >= SLOW and with_sweeps < 1.5 * with_paths:  # the two are slow in different places
            self._mix(1.5 * path_cost / runner.sweep_cost)
        elif path_cost > 1.5 * budget:  # many paths need finer steps
            self._mix(path_cost / (budget - runner.sweep_cost))
        else:
            self._try_leaps(self._work_with_paths(run))

    def _try_leaps(self, best: float) -> None:
        """Take independent proposals if they beat the `best` work so far, whose tails were not looked at."""
        plan, path, draws = self.plan, self.fitter.path, self.fitter.draws
        leap = plan.leaps.get(path)
        if not leap or not draws or len(draws[0]) < 4 * len(leap.centre) + 20 or not draws[0].std(axis=0).all():
            return
        leap.fit(self.memory, *metric.fit_normal(*draws))
        period = min(ceil(1.5 * self.runner.path_cost / (SHARE_WITH_LEAPS * (leap.update.cost + RECORDING))), 30)
        self.memory[leap.clock : leap.clock + 2], length = (period, period), self._length(leap.update.cost)
        run, cost = self.runner.run(plan.iteration(LEAPS, path, self.watched), length, 0, self.watched, length)
        # Only the share accepted is steady enough for all chains to decide alike, and the dearest sets their pace.
        # Effective draws in the tails go as a high power of it.
        accepted = (np.diff(run, axis=0) != 0).any(axis=1).mean()
        redraws = 0.3 * sum(update.cost for update in plan.summed)  # monitors that are not yet set may need them
        if accepted > LEAST_ACCEPTED and (cost + RECORDING + redraws) / accepted**3.2 < 1.2 * best + redraws:
            self.memory[plan.choice] = LEAPS

    def _find_modes(self) -> None:
        """Sweeps may never leave a mode, so hold each switch at each of its values in turn, and see where they go."""
        memory, plan, runner, path, count = self.memory, self.plan, self.runner, self.fitter.path, self.count
        if not plan.jumps:
            return
        ranges = plan.setting.supports.ranges
        state, modes = memory[: len(ranges.lower)].copy(), []
        settings = [
            (cell, value) for cell in plan.switches for value in np.arange(ranges.lower[cell], ranges.upper[cell] + 1)
        ]
        others = [(cell, value) for cell, value in settings if value != state[cell]]
        held = [(plan.switches[0], state[plan.switches[0]]), *others][: len(plan.jumps.modes)]
        sweeps = ceil(max(0.1 * count, min(SPARE_WORK / (4 * len(held) * runner.sweep_cost), 2000)))
        keep, sweep = min(300, MAX_SNAPSHOT_CELLS // len(runner.state) + 1), plan.holding_switches()
        for cell, value in held:
            memory[cell] = value
            try:
                draws, _ = runner.run(sweep, sweeps, 0.06 / len(held), runner.state, keep, count * runner.sweep_cost)
            finally:  # the value may be impossible
                memory[rows.RESERVED : len(state)] = state[rows.RESERVED :]
            modes += self.fitter.replay(draws[len(draws) // 3 :], [path.enter], path.position)
        plan.jumps.fit(memory, modes)

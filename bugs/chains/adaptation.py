"""Tuning one chain, and choosing its plan by effective draws per unit of counted work. No clock is read."""

from collections.abc import Callable
from math import ceil
from threading import Event

import numpy as np

from bugs.algebra.builder import flat
from bugs.algebra.graph import Values
from bugs.chains import metric
from bugs.chains.chain import Chain
from bugs.chains.fitting import Fitter
from bugs.native import rows
from bugs.native.rows import RECORDER, TIMES, WORK
from bugs.planner.plan import GIBBS, HAMILTONIAN, LEAPS, MIXED, Plan, Rows
from bugs.samplers import leapfrog
from bugs.samplers.hamiltonian import FINEST_WITH_COUNTS, LONGEST_PATH, Hamiltonian
from bugs.tape import kernels
from bugs.tape.layout import Cells

CHUNK = 5e7  # nanoseconds of work between looks at Ctrl-C
SPARE_WORK = 5e7  # a cheap model is tuned for longer than was asked, up to this much work
MOST_ITERATIONS = 4000
WINDOWS = (0.05, 0.1, 0.2, 0.3)
TRIAL_WORK, MAX_TRIAL_CELLS = 6e6, 100_000
SLOW = 12  # sweeps for an effective draw, beyond which Gibbs sampling is never left to run alone
UNNOTICED = 1.2e4  # work in an iteration that is lost in the start-up time of a typical run
RECORDING = 40.0  # what monitors add to an iteration, at a guess
MAX_SNAPSHOT_CELLS = 6_000_000
# The share of a Hamiltonian plan's work that goes to sweeps, which reach where paths fail and move small counts.
LEAST_COVERING, MOST_COVERING = 0.06, 0.3
SHARE_WITH_LEAPS = 0.15  # of the work among independent proposals goes to paths
STALLED = 1e-3  # of a path: steps shrink to this where paths run into walls
LONGEST_STAY = 2.4  # iterations for an effective draw, beyond which independent proposals are not trusted


class Stopped(Exception):
    pass


def adapt(chain: Chain, plan: Plan, iterations: int, stop: Event, progress: Callable[[float], None]) -> None:
    """`progress` gets the share that is done. If stopped, the chain keeps a valid state and a usable plan."""
    tuner = _Tuner(chain, plan, stop, progress)
    try:
        with np.errstate(all="ignore"):
            if plan.paths:
                tuner.tune(iterations)
            else:
                tuner.warm_up(iterations, 1.0, np.inf, np.zeros(0, np.int32), 1)
    except Stopped:
        pass
    finally:
        chain.memory[plan.setting.learning_rate] = 0
        for path in plan.paths:
            chain.memory[path.tuning[leapfrog.FALLING]] = 0
        chain.run(plan.redraw())


class _Tuner:
    def __init__(self, chain: Chain, plan: Plan, stop: Event, progress: Callable[[float], None]) -> None:
        self.chain, self.memory, self.plan, self.stop, self.progress = chain, chain.memory, plan, stop, progress
        self.done = 0.0
        self.sweep_cost = self.path_cost = 0.0  # of an iteration of each plan, when it last ran
        self.state = np.unique(flat(path.watched for path in plan.paths))

    def run(
        self, iteration: Rows, count: int, share: float, cells: Cells, keep: int, limit: float = np.inf
    ) -> tuple[Values, float]:
        """Up to `count` iterations within a `limit` of work: about `keep` snapshots of `cells`, and the work of one."""
        code, cost = iteration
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
        self.done += share
        return snapshots[: ceil(done / period)], work / done

    def warm_up(self, count: int, share: float, limit: float, cells: Cells, keep: int) -> Values:
        """Gibbs sweeps, in which slice widths follow the chain quickly and then settle."""
        for rate, part in ((0.2, 0.4), (0.04, 0.6)):
            self.memory[self.plan.setting.learning_rate] = rate
            snapshots, self.sweep_cost = self.run(
                self.plan.sweep(), ceil(count * part), share * part, cells, keep, limit * part
            )
        return snapshots

    def tune(self, asked: int) -> None:
        memory, plan = self.memory, self.plan
        general, *rivals = (Fitter(self.chain, path, self.state) for path in plan.paths)
        guess = 10 * general.path.gradient_cost + 200
        count = max(asked, int(min(SPARE_WORK / guess, MOST_ITERATIONS)), 50)
        keep = int(np.clip(MAX_SNAPSHOT_CELLS // len(self.state), 10, 400 if len(general.path.position) < 200 else 160))
        memory[plan.setting.learning_rate] = 0.04
        earlier = memory[self.state][None]
        if plan.has_gibbs:
            earlier = self.warm_up(ceil(0.15 * count), 0.15, 0.3 * (2 * SPARE_WORK + count * guess), self.state, keep)

        with_counts = (r for r in rivals if r.path.counts and r.share_of_counts(earlier[len(earlier) // 2 :]) > 0.3)
        fitter = next(with_counts, general)
        if not fitter.tuning[leapfrog.PATHS]:
            fitter.refit(earlier)
        for number, share in enumerate(WINDOWS):
            fitter.tuning[leapfrog.FALLING] = not number
            snapshots = self.window(fitter.path, ceil(share * count), share, self.state, keep)
            stalled = number == 2 and fitter.tuning[leapfrog.STEP] < 1.2 * FINEST_WITH_COUNTS
            if len(snapshots) < keep // 2:
                earlier, snapshots = snapshots, np.concatenate([earlier[len(earlier) // 2 :], snapshots])
            else:
                earlier = snapshots
            fitter = general if stalled and fitter.path.counts else fitter
            fitter.refit(snapshots if number else snapshots[len(snapshots) // 4 :])
            if number == 2 and fitter is general and not general.needs_standardising and not plan.jumps:
                fitter = next((rival for rival in rivals if not rival.path.counts), general)
                fitter.refit(snapshots)

        self.window(fitter.path, ceil(0.04 * count), 0.04, self.state[:0], 1)
        self.choose(fitter, count)
        fitter.tuning[leapfrog.PATHS], fitter.tuning[leapfrog.DIVERGENCES] = 1, 0

    def choose(self, fitter: Fitter, count: int) -> None:
        """Run each plan for a while, and compare the work that its slowest node needs for an effective draw."""
        memory, plan, watched = self.memory, self.plan, self.plan.watched(fitter.path)
        tracked = np.append(watched, plan.switches)

        def length(cost: float) -> int:
            return ceil(max(0.1 * count, min(TRIAL_WORK / max(cost, 1), MAX_TRIAL_CELLS / len(tracked))))

        run = self.window(fitter.path, length(self.path_cost), 0.1, tracked, length(self.path_cost), final=True)
        switched = (np.diff(run[:, len(watched) :], axis=0) != 0).mean(axis=0)
        memory[plan.choice : plan.choice + 2] = HAMILTONIAN, plan.paths.index(fitter.path)
        if plan.has_gibbs and (plan.relaxation or (switched < 0.1).any()):
            # A metric suits one mode only, and Gibbs sweeps are the way to the others, or along a constraint.
            self.find_modes(fitter, count)
            return self.mix(9 * self.path_cost / self.sweep_cost)
        if plan.has_gibbs and plan.trial and fitter.tuning[leapfrog.STEP] < STALLED * fitter.tuning[leapfrog.LENGTH]:
            memory[plan.choice] = GIBBS
            return None
        run, sweeps = run[:, : len(watched)], length(self.sweep_cost)
        best = metric.iterations_per_draw([run])[0].max() * (self.path_cost + RECORDING)
        if plan.has_gibbs and plan.trial:
            limit = max(TRIAL_WORK, 0.1 * count * self.path_cost)
            other, self.sweep_cost = self.run(plan.sweep(), sweeps, 0.06, watched, sweeps, limit)
            by_paths, by_sweeps = (times.max() for times in metric.iterations_per_draw([run, other]))
            # A short run hides the slowest directions of a slow sampler.
            with_paths = by_paths * (self.path_cost + RECORDING) * (1 + 10 * by_paths / len(run))
            with_sweeps = by_sweeps * (self.sweep_cost + RECORDING) * (1 + 20 * by_sweeps / len(other))
            budget = max(self.affordable(), 4 * fitter.tuning[leapfrog.STEP_COST])
            if by_sweeps < SLOW and with_sweeps < with_paths:
                memory[plan.choice], best = GIBBS, with_sweeps
            elif by_sweeps >= SLOW and with_sweeps < 1.5 * with_paths:  # the two are slow in different places
                return self.mix(1.5 * self.path_cost / self.sweep_cost)
            elif self.path_cost > 1.5 * budget:  # many paths need finer steps
                return self.mix(self.path_cost / (budget - self.sweep_cost))
        if self.work_with_leaps(fitter, watched, length) < 1.2 * best + 0.3 * self.redraw_cost():
            memory[plan.choice] = LEAPS

    def mix(self, period: float) -> None:
        self.memory[[self.plan.choice, self.plan.clock, self.plan.clock + 1]] = MIXED, 0, ceil(period)

    def redraw_cost(self) -> float:
        """Monitors that are not yet set may read the summed-out nodes, and then fewer iterations are worth more."""
        return sum(update.cost for update in self.plan.summed)

    def work_with_leaps(self, fitter: Fitter, watched: Cells, length: Callable[[float], int]) -> float:
        """For an effective draw, by independent proposals."""
        leap, draws = self.plan.leaps.get(fitter.path), fitter.draws
        if not leap or not draws or len(draws[0]) < 4 * len(leap.centre) + 20 or not draws[0].std(axis=0).all():
            return np.inf
        leap.fit(self.memory, *metric.fit_normal(*draws))
        period = min(ceil(1.5 * self.path_cost / (SHARE_WITH_LEAPS * (leap.update.cost + RECORDING))), 30)
        self.memory[leap.clock : leap.clock + 2], count = (period, period), length(leap.update.cost)
        run, cost = self.run(self.plan.iteration(LEAPS, fitter.path, watched), count, 0, watched, count)
        stay = max(metric.iterations_per_stay(run), metric.iterations_per_draw([run])[0].max())
        return stay * (cost + RECORDING + 0.3 * self.redraw_cost()) if stay < LONGEST_STAY else np.inf

    def find_modes(self, fitter: Fitter, count: int) -> None:
        """Sweeps may never leave a mode, so hold each switch at each of its values in turn, and see where they go."""
        memory, plan, ranges, path = self.memory, self.plan, self.plan.setting.supports.ranges, fitter.path
        if not plan.jumps:
            return
        state, modes = memory[: len(ranges.lower)].copy(), []
        settings = [
            (cell, value) for cell in plan.switches for value in np.arange(ranges.lower[cell], ranges.upper[cell] + 1)
        ]
        others = [(cell, value) for cell, value in settings if value != state[cell]]
        held = [(plan.switches[0], state[plan.switches[0]]), *others][: len(plan.jumps.modes)]
        sweeps = ceil(max(0.1 * count, min(SPARE_WORK / (4 * len(held) * self.sweep_cost), 2000)))
        keep, sweep = min(300, MAX_SNAPSHOT_CELLS // len(self.state) + 1), plan.holding_switches()
        for cell, value in held:
            memory[cell] = value
            try:
                draws, _ = self.run(sweep, sweeps, 0.06 / len(held), self.state, keep, count * self.sweep_cost)
            finally:  # the value may be impossible
                memory[rows.RESERVED : len(state)] = state[rows.RESERVED :]
            modes += fitter.replay(draws[len(draws) // 3 :], [path.enter], path.position)
        plan.jumps.fit(memory, modes)

    def window(
        self, path: Hamiltonian, count: int, share: float, cells: Cells, keep: int, final: bool = False
    ) -> Values:
        tuning, plan = self.memory[path.tuning[0] :], self.plan
        tuning[leapfrog.TUNED] *= final
        step_cost = tuning[leapfrog.STEP_COST]
        affordable = self.affordable() / step_cost if self.sweep_cost else 60
        affordable = max(affordable, 3) if final else max(2 * affordable, 15)  # fitting needs draws that are far apart
        tuning[leapfrog.MAX_STEPS] = most = min(affordable, 200, max(LONGEST_PATH / step_cost, 3))
        stepping = np.clip(tuning[leapfrog.LENGTH] / tuning[leapfrog.STEP], 1, most) * step_cost
        fixed = tuning[leapfrog.PATH_COST] + RECORDING + sum(update.cost for update in plan.others if not path.counts)
        # Waste fewer paths where steps are cheap, or where there are few coordinates, as failures then gather in the
        # tails. With counts, rounding wastes some whatever the step.
        waste = (0.03 + 0.15 * stepping / (fixed + stepping)) * (len(path.position) + 1) / (len(path.position) + 11)
        tuning[leapfrog.ACCEPTANCE] = 0.6 if path.counts else 1 - waste
        misfit = tuning[leapfrog.FREQUENCY] - 1.08  # over 0 where the posterior is far from normal
        covering = MOST_COVERING if path.counts else np.clip(LEAST_COVERING + misfit, LEAST_COVERING, MOST_COVERING)
        period = ceil((self.sweep_cost + step_cost + tuning[leapfrog.PATH_COST]) / (covering * (stepping + fixed)))
        self.memory[plan.clock : plan.clock + 2] = period - 1, period
        limit = SPARE_WORK + 3 * count * (
            most * step_cost + fixed + self.sweep_cost
        )  # in case every path needs mending
        snapshots, self.path_cost = self.run(plan.iteration(HAMILTONIAN, path, cells), count, share, cells, keep, limit)
        return snapshots

    def affordable(self) -> float:
        """Users keep their iteration counts, so a path may not cost more than an iteration of JAGS.

        That is at least several sweeps, but fewer where they slice, and a few nanoseconds for each node of the model.
        """
        exact = self.plan.sweep()[1]
        return max(5 * exact + 1.3 * max(self.sweep_cost - exact, 0), 12 * self.plan.nodes) + UNNOTICED

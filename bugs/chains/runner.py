"""Short runs of one chain during adaptation, and what their iterations cost."""

from collections.abc import Callable
from math import ceil
from threading import Event

import numpy as np

from bugs.algebra.builder import flat
from bugs.algebra.graph import Values
from bugs.chains.chain import Chain
from bugs.native import rows
from bugs.native.rows import RECORDER, TIMES, WORK
from bugs.planner.plan import HAMILTONIAN, Plan, Rows
from bugs.samplers import leapfrog
from bugs.samplers.hamiltonian import LONGEST_PATH, Hamiltonian
from bugs.tape import kernels
from bugs.tape.layout import Cells

CHUNK = 5e7  # nanoseconds of work between looks at Ctrl-C
SPARE_WORK = 5e7  # a cheap model is tuned for longer than was asked, up to this much work
UNNOTICED = 1.2e4  # work in an iteration that is lost in the start-up time of a typical run
RECORDING = 40.0  # what monitors add to an iteration, at a guess
MAX_SNAPSHOT_CELLS = 6_000_000
# The share of a Hamiltonian plan's work that goes to sweeps, which reach where paths fail and move small counts.
LEAST_COVERING, MOST_COVERING = 0.06, 0.3


class Stopped(Exception):
    pass


class Runner:
    """Each run is a `share` of the whole adaptation, for the progress bar."""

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
        limit = SPARE_WORK + 3 * count * (most * step_cost + fixed + self.sweep_cost)  # if every path needs mending
        snapshots, self.path_cost = self.run(plan.iteration(HAMILTONIAN, path, cells), count, share, cells, keep, limit)
        return snapshots

    def affordable(self) -> float:
        """Users keep their iteration counts, so a path may not cost more than an iteration of JAGS.

        That is at least several sweeps, but fewer where they slice, and a few nanoseconds for each node of the model.
        """
        exact = self.plan.sweep()[1]
        return max(5 * exact + 1.3 * max(self.sweep_cost - exact, 0), 12 * self.plan.nodes) + UNNOTICED

"""Tuning one chain. Work is counted and no clock is read, so a seed fixes the draws."""

from collections.abc import Callable
from math import ceil
from threading import Event

import numpy as np

from bugs.chains.chain import Chain
from bugs.chains.fitting import Fitter
from bugs.chains.runner import MAX_SNAPSHOT_CELLS, SPARE_WORK, Runner, Stopped
from bugs.chains.trials import Trials
from bugs.planner.plan import Plan
from bugs.samplers import leapfrog
from bugs.samplers.hamiltonian import FINEST_WITH_COUNTS

MOST_ITERATIONS = 4000  # that a cheap model is tuned for, if fewer were asked
WINDOWS = (0.05, 0.1, 0.2, 0.3)
SETTLED = 2  # the window after which the form of the Hamiltonian update may change for the last time


def adapt(chain: Chain, plan: Plan, iterations: int, stop: Event, progress: Callable[[float], None]) -> None:
    """`progress` gets the share that is done. If stopped, the chain keeps a valid state and a usable plan."""
    runner = Runner(chain, plan, stop, progress)
    try:
        with np.errstate(all="ignore"):
            if plan.paths:
                _tune(runner, iterations)
            else:
                runner.warm_up(iterations, 1.0, np.inf, np.zeros(0, np.int32), 1)
    except Stopped:
        pass
    finally:
        chain.memory[plan.setting.learning_rate] = 0
        for path in plan.paths:
            chain.memory[path.tuning[leapfrog.FALLING]] = 0
        chain.run(plan.redraw())


def _tune(runner: Runner, asked: int) -> None:
    memory, plan = runner.memory, runner.plan
    general, *rivals = (Fitter(runner.chain, path, runner.state) for path in plan.paths)
    guess = 10 * general.path.gradient_cost + 200
    count = max(asked, int(min(SPARE_WORK / guess, MOST_ITERATIONS)), 50)
    keep = int(np.clip(MAX_SNAPSHOT_CELLS // len(runner.state), 10, 400 if len(general.path.position) < 200 else 160))
    memory[plan.setting.learning_rate] = 0.04
    earlier = memory[runner.state][None]
    if plan.has_gibbs:
        earlier = runner.warm_up(ceil(0.15 * count), 0.15, 0.3 * (2 * SPARE_WORK + count * guess), runner.state, keep)

    with_counts = (r for r in rivals if r.path.counts and r.share_of_counts(earlier[len(earlier) // 2 :]) > 0.3)
    fitter = next(with_counts, general)
    if not fitter.tuning[leapfrog.PATHS]:
        fitter.refit(earlier)
    for number, share in enumerate(WINDOWS):
        fitter.tuning[leapfrog.FALLING] = not number
        snapshots = runner.window(fitter.path, ceil(share * count), share, runner.state, keep)
        borrowed = earlier[len(earlier) // 2 :] if len(snapshots) < keep // 2 else earlier[:0]
        earlier, snapshots = snapshots, np.concatenate([borrowed, snapshots])
        if number == SETTLED and fitter.path.counts and fitter.tuning[leapfrog.STEP] < 1.2 * FINEST_WITH_COUNTS:
            fitter = general
        fitter.refit(snapshots if number else snapshots[len(snapshots) // 4 :])
        if number == SETTLED and fitter is general and not general.needs_standardising and not plan.jumps:
            fitter = next((rival for rival in rivals if not rival.path.counts), general)
            fitter.refit(snapshots)

    runner.window(fitter.path, ceil(0.04 * count), 0.04, runner.state[:0], 1)
    Trials(runner, fitter, count).choose()
    fitter.tuning[leapfrog.PATHS], fitter.tuning[leapfrog.DIVERGENCES] = 1, 0

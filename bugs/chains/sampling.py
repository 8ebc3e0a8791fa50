"""Advancing all chains together, and handing their draws to the monitors."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from bugs.algebra.graph import LEAF
from bugs.algebra.rewrite import rewrite
from bugs.chains.chain import Chain, in_parallel
from bugs.chains.monitors import Monitor
from bugs.errors import BugsError
from bugs.graph.posterior import Posterior
from bugs.native import rows
from bugs.native.rows import TIMES
from bugs.planner.plan import Plan
from bugs.samplers.hamiltonian import Hamiltonian
from bugs.tape import kernels
from bugs.tape.lower import lower

Progress = Callable[[int, int], None]

ROUND_SECONDS = 0.15
ROUND_VALUES = 1_000_000  # that a monitor which only summarises holds at a time


class Sampling:
    """The tapes for one set of monitors. Nodes that are drawn forward are computed only if a monitor needs them."""

    def __init__(self, posterior: Posterior, plan: Plan, monitors: list[Monitor], chains: list[Chain]) -> None:
        self.plan, self.monitors, self.chains = plan, list(monitors), chains
        layout, builder = plan.setting.layout.copy(), posterior.simulator() if monitors else None
        known, recording, reads, cost = layout.size, rows.END[:0], np.zeros(0, np.int32), 0.0
        self.clock, self.recorders, self.widths = layout.reserve(2), [layout.reserve(3) for _ in monitors], []
        if builder:
            wanted = [monitor.quantity.build(posterior.dag, builder).nodes(builder) for monitor in monitors]
            graph, roots = rewrite(*builder.finish(*wanted), posterior.supports)
            lowered, reads = lower(graph, roots, layout), graph.cells(graph.having(LEAF))
            records = [kernels.record(recorder, lowered.cells[root]) for recorder, root in zip(self.recorders, roots)]
            thinned = all(monitor.thin > 1 for monitor in monitors)
            recording = rows.joined(
                [kernels.every(self.clock, lowered.stages[0]) if thinned else lowered.stages[0], *records]
            )
            self.widths, cost = [len(root) for root in roots], lowered.costs[0]
        self.tapes: dict[tuple[int, Hamiltonian | None], rows.Code] = {}
        for chain in chains:
            chain.memory = layout.memory(chain.memory[:known])
            if (choice := plan.chosen(chain.memory)) not in self.tapes:
                code, fixed = plan.iteration(*choice, reads)
                self.tapes[choice] = rows.tape(kernels.repeat(TIMES, rows.joined([code, recording]), fixed + cost))
        self.per_round, self.done = 1, 0

    def advance(self, iteration: int, count: int, threads: int, progress: Progress | None) -> None:
        """However it ends, every chain and monitor has then had `self.done` iterations."""
        self.done = 0
        summarising = [width for monitor, width in zip(self.monitors, self.widths) if not monitor.keeps_draws]
        longest = max(1, ROUND_VALUES // sum(summarising)) if sum(summarising) else count
        traces = self._traces(iteration, count)
        done, stop = 0, Event()
        try:
            with ThreadPoolExecutor(threads) as pool:
                while done < count and not stop.is_set():
                    step, begun = min(self.per_round, count - done, longest), time.perf_counter()
                    buffers = self._aim(iteration, done, step, traces)
                    in_parallel(pool, self._run, len(self.chains), stop)
                    done += step
                    for monitor, buffer in buffers.items():
                        monitor.absorb(buffer)
                    for chain in range(len(self.chains) if progress else 0):
                        progress(chain, done)  # type: ignore[misc]
                    if step == self.per_round:
                        self.per_round = max(1, int(step * min(ROUND_SECONDS / (time.perf_counter() - begun), 30)))
        finally:
            for monitor, trace in traces.items():
                monitor.absorb(trace[:, : monitor.due(iteration, done)[1]])
            self.done = done
        if stop.is_set():
            raise KeyboardInterrupt

    def _run(self, index: int) -> None:
        chain = self.chains[index]
        chain.run(self.tapes[self.plan.chosen(chain.memory)])

    def _traces(self, iteration: int, count: int) -> dict[Monitor, np.ndarray]:
        shapes = {
            monitor: (len(self.chains), monitor.due(iteration, count)[1], width)
            for monitor, width in zip(self.monitors, self.widths)
            if monitor.keeps_draws
        }
        needed = sum(8 * chains * draws * width for chains, draws, width in shapes.values())
        if needed > 2**30:
            import psutil

            if needed > (available := psutil.virtual_memory().available):
                largest = max(shapes, key=lambda monitor: shapes[monitor][1] * shapes[monitor][2])
                chains, draws, width = shapes[largest]
                raise BugsError(
                    f"the monitors need {needed / 1e9:,.1f} GB and {available / 1e9:,.1f} GB is free: "
                    f"{largest.request} alone is {chains} x {draws:,} x {width:,} (chains x draws x values)",
                    hint="thin the draws, monitor fewer nodes or their means, or stream to disk with bugs run --out",
                )
        return {monitor: np.empty(shape) for monitor, shape in shapes.items()}

    def _aim(
        self, iteration: int, done: int, step: int, traces: dict[Monitor, np.ndarray]
    ) -> dict[Monitor, np.ndarray]:
        """Point each chain's recorders at the room for this round. Returns the buffers that are not traces."""
        buffers, waits = {}, [monitor.due(iteration + done, step)[0] for monitor in self.monitors]
        for monitor, recorder, width, wait in zip(self.monitors, self.recorders, self.widths, waits):
            if monitor in traces:
                room = traces[monitor][:, monitor.due(iteration, done)[1] :]
            else:
                room = buffers[monitor] = np.empty((len(self.chains), monitor.due(iteration + done, step)[1], width))
            for chain, own in zip(self.chains, room):
                kernels.aim(chain.memory, recorder, own, wait, monitor.thin)
        period = np.gcd.reduce([0, *(monitor.thin for monitor in self.monitors), *np.diff(waits).astype(int)]) or 1
        for chain in self.chains:
            chain.memory[[TIMES, self.clock, self.clock + 1]] = step, min(waits, default=0) % period, period
        return buffers

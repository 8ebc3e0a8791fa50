"""The model object that the command line, scripts and the Python API all drive."""

import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from bugs.algebra.builder import MAX_NODES, TooLarge, flat
from bugs.algebra.graph import LATENT
from bugs.chains import adaptation, explanation, requests
from bugs.chains.chain import Chain, in_parallel
from bugs.chains.explanation import Updater
from bugs.chains.monitors import Monitor
from bugs.chains.requests import UnknownVariable
from bugs.chains.sampling import Progress, Sampling
from bugs.chains.start import Starter
from bugs.chains.state import States
from bugs.errors import BugsError, BugsWarning, suggestion
from bugs.formats import Dataset
from bugs.graph.compile import compile_model, with_data_block
from bugs.graph.posterior import find_posterior
from bugs.language.syntax import Program
from bugs.native.blas import one_blas_thread
from bugs.planner import RULES
from bugs.planner.plan import Plan, make_plan
from bugs.samplers.leapfrog import DIVERGENCES

__all__ = ["Model", "Monitor", "UnknownVariable"]

RETUNING = 500  # uncounted iterations, for a chain that has to run without the tuning that it needs


class Size(NamedTuple):
    observed: int
    unobserved: int
    nodes: int


class Model:
    """A compiled model with its chains, which count from 0. `without` names planner rules to switch off."""

    def __init__(
        self,
        program: Program,
        data: Dataset,
        *,
        n_chains: int = 1,
        seed: int | None = None,
        without: Collection[str] = (),
        threads: int | None = None,
        first_chain: int = 0,  # for a model that holds only the later chains of a run
    ) -> None:
        for rule in without:
            if rule not in RULES:
                raise BugsError(f"there is no rule {rule}", hint=suggestion(rule, RULES) or f"use {', '.join(RULES)}")
        self.program, self.n_chains, self.without, self.threads = program, n_chains, tuple(without), threads
        self.iteration, self.adapting = 0, True
        self.monitors: list[Monitor] = []
        self._past_notes: set[str] = set()  # about draws that the monitors no longer hold
        data_seed, *seeds = np.random.SeedSequence(seed).generate_state(first_chain + n_chains + 1, np.uint64).tolist()
        with _within_limits():
            self.dataset = with_data_block(program, data, data_seed)
        self._compile([np.random.SFC64(seed) for seed in seeds[first_chain:]])

    def _compile(self, generators: list[np.random.SFC64]) -> None:
        with _within_limits():
            self.dag = compile_model(self.program, self.dataset)
            self.posterior = find_posterior(self.dag, self.without)
        self._states = States(self.posterior)
        self._chains = [Chain(np.full(self.dag.size, np.nan), generator) for generator in generators]
        self._plan: Plan | None = None
        self._sampling: Sampling | None = None

    # What the model is

    @property
    def data(self) -> dict[str, np.ndarray]:
        return self.dataset.arrays

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: named.shape for name, named in self.dag.variables.items()}

    @property
    def size(self) -> Size:
        observed = sum(nodes.count for nodes in self.dag.stochastics if nodes.observed)
        unobserved = sum(nodes.count for nodes in self.dag.stochastics) - observed
        return Size(observed, unobserved, self.dag.graph.size + observed)

    def top_level(self) -> list[str]:
        """The variables that have an unobserved node with no random parent."""
        graph = self.dag.graph
        random = graph.descendants(graph.op == LATENT)
        top = [s for s in self.dag.stochastics if not s.observed and not random[graph.arg(s.value[s.cells >= 0])].all()]
        return list(dict.fromkeys(nodes.name for nodes in top if nodes.name not in self.data)) or list(
            self._states.latent
        )

    def observed_names(self) -> list[str]:
        return list(dict.fromkeys(nodes.name for nodes in self.dag.stochastics if nodes.observed))

    def log_density(self, values: Mapping[str, np.ndarray]) -> float:
        """The joint log density, with all constants, at these values of every unobserved stochastic node."""
        return self._states.log_density(values)

    def updaters(self) -> list[Updater]:
        return explanation.updaters(self.posterior, self.plan, self._chains)

    def notes(self) -> list[str]:
        """Warnings about the run so far."""
        found = explanation.notes(self.posterior, self._plan, self._chains) if self._plan else []
        live = [note for monitor in self.monitors for note in requests.not_numbers(monitor)]
        return found + sorted({*self._past_notes, *live})

    # State

    def set_values(self, values: Mapping[str, np.ndarray], chain: int) -> None:
        """NaN leaves a cell alone. A chain that has started takes only values that are possible."""
        own = self._chains[chain]
        if self._plan is None:
            self._states.write(values, own.memory)
            return
        aside = Chain(self.cells(chain).copy(), own.generator)
        self._states.write(self.values(chain), aside.memory)
        self._states.write(values, aside.memory)
        Starter(self.posterior).start(aside)
        self.cells(chain)[:] = aside.memory

    def cells(self, chain: int) -> np.ndarray:
        """The chain's own cells of the graph, to read or to write unchecked: a view, good until the model next runs."""
        return self._chains[chain].memory[: self.dag.size]

    def values(self, chain: int) -> dict[str, np.ndarray]:
        """The unobserved stochastic nodes, with NaN in other cells. Asking does not change later draws."""
        own = self._chains[chain]
        aside = Chain(own.memory, np.random.SFC64(own.generator_state().tolist()))
        if self._plan and self._plan.summed and own.memory[self._plan.choice]:
            aside.memory = own.memory.copy()
            aside.run(self._plan.redraw())
        return self._states.read(aside.memory, aside.generator)

    def seed_chain(self, chain: int, seed: int) -> None:
        self._chains[chain].generator = np.random.SFC64(seed)

    def rng_state(self, chain: int) -> np.ndarray:
        return self._chains[chain].generator_state()

    def set_rng_state(self, chain: int, state: Any) -> None:
        self._chains[chain].set_generator_state(state)

    # Running

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            raise BugsError("the model is not initialized")
        return self._plan

    def initialize(self) -> None:
        with _within_limits():
            starter = Starter(self.posterior)
            for chain in self._chains:
                starter.start(chain)
                self._states.check_forward(chain.memory)
            del starter
            self._install(make_plan(self.posterior, self.without))

    def _install(self, plan: Plan) -> None:
        for chain in self._chains:
            chain.memory = plan.setting.layout.memory(chain.memory[: self.dag.size])
            chain.memory[:2] = 0
        self._plan, self._sampling = plan, None

    def hold(self, cells: np.ndarray) -> None:
        """From now on no update moves these cells, which must make up whole nodes and have values."""
        held, posterior = np.zeros(self.dag.size + 1, bool), self.posterior
        held[cells] = True
        factors = [
            part
            for nodes in posterior.factors
            for part in nodes.take(~held[nodes.cells].reshape(nodes.count, -1).any(axis=1))
        ]
        self.posterior = replace(posterior, factors=factors, free=posterior.free & ~held[:-1])
        self._install(make_plan(self.posterior, self.without))
        self.adapting = True

    def adapt(self, n: int, progress: Progress | None = None) -> None:
        """Tune for n iterations. After adaptation has ended they are ordinary ones."""
        if not self.adapting:
            self.update(n, progress)
        elif n > 0:
            self.tune(n, progress)
            self.iteration += n

    def tune(self, n: int, progress: Progress | None = None) -> None:
        """Fit the samplers to where the chains now are, in n iterations that are not counted."""
        plan, stop = self.plan, Event()

        def tune(index: int) -> None:
            def report(share: float) -> None:
                if progress:
                    progress(index, min(round(share * n), n))

            adaptation.adapt(self._chains[index], plan, n, stop, report)
            report(1.0)

        self._sampling = None
        with one_blas_thread(), ThreadPoolExecutor(self._threads) as pool:
            in_parallel(pool, tune, self.n_chains, stop)
        if stop.is_set():
            raise KeyboardInterrupt

    def end_adaptation(self) -> None:
        if self.adapting:
            plan = self.plan
            if not plan.has_gibbs and not all(chain.memory[plan.choice] for chain in self._chains):
                self.tune(RETUNING)
            for chain in self._chains:
                chain.memory[plan.setting.failures] = 0
                for path in plan.paths:
                    chain.memory[path.tuning[DIVERGENCES]] = 0
            self.adapting = False

    def update(self, n: int, progress: Progress | None = None) -> None:
        """Ctrl-C leaves all chains and monitors at the same iteration."""
        self.end_adaptation()
        sampling = self._prepare()
        try:
            sampling.advance(self.iteration, n, self._threads, progress)
        finally:
            self.iteration += sampling.done

    @property
    def _threads(self) -> int:
        return min(self.threads or os.cpu_count() or 1, self.n_chains)

    def _prepare(self) -> Sampling:
        if self._sampling is None or self._sampling.monitors != self.monitors:
            with _within_limits():
                self._sampling = Sampling(self.posterior, self.plan, self.monitors, self._chains)
        return self._sampling

    # Monitors

    def preview_monitor(self, request: str) -> Monitor:
        """What a request would record, or the mistake in it. Nothing is set."""
        return requests.make_monitor(self.dag, request, "trace", **self._settings(1))

    def set_monitor(self, request: str, thin: int = 1, kind: str = "trace") -> Monitor:
        """It records the first iteration after this one, and then every `thin`-th."""
        return self.add_monitor(requests.make_monitor(self.dag, request, kind, **self._settings(thin)))

    def predictive(self, names: Collection[str] | None = None, thin: int = 1) -> Monitor:
        """Monitor replicates of observed nodes."""
        return self.add_monitor(requests.predictive_monitor(self.dag, names, **self._settings(thin)))

    def clear_monitor(self, monitor: Monitor) -> None:
        self._past_notes.update(requests.not_numbers(monitor))
        self.monitors.remove(monitor)

    def forget_draws(self, monitor: Monitor) -> None:
        """Empty a trace monitor whose draws are stored elsewhere."""
        self._past_notes.update(requests.not_numbers(monitor))
        monitor.take()

    def _settings(self, thin: int) -> dict[str, int]:
        return {"thin": thin, "start": self.iteration + 1, "chains": self.n_chains}

    def add_monitor(self, monitor: Monitor) -> Monitor:
        self.monitors.append(monitor)
        if self._plan and not self.adapting and self.dag.graph.size * len(self.monitors) ** 2 < 2_000_000:
            try:
                self._prepare()  # while it is cheap, so that a mistake shows at the monitor that caused it
            except BaseException:
                self.monitors.remove(monitor)
                raise
        return monitor

    # Storing

    def checkpoint(self) -> dict[str, np.ndarray]:
        """Plain arrays from which `restore` continues. `values/NAME` is (chain, *shape), and serves any version."""
        kept, states = flat(self.plan.setting.layout.kept), [self.values(chain) for chain in range(self.n_chains)]
        return {
            "iteration": np.array(self.iteration),
            "adapting": np.array(self.adapting),
            "generators": np.array([chain.generator_state() for chain in self._chains]),
            "plan": np.array(self.plan.signature()),
            "cells": np.array([chain.memory[kept] for chain in self._chains]),
            **{f"values/{name}": np.array([state[name] for state in states]) for name in states[0]},
        }

    def restore(self, checkpoint: Mapping[str, np.ndarray]) -> None:
        """In place of `initialize`. If the plan differs from the stored one, the chains are tuned afresh."""
        for index, chain in enumerate(self._chains):
            self.set_values({k[7:]: v[index] for k, v in checkpoint.items() if k.startswith("values/")}, index)
            chain.set_generator_state(checkpoint["generators"][index])
        with _within_limits():
            self._install(make_plan(self.posterior, self.without))
        if str(checkpoint["plan"]) == self.plan.signature():
            for chain, cells in zip(self._chains, checkpoint["cells"]):
                chain.memory[flat(self.plan.setting.layout.kept)] = cells
        else:
            self.tune(RETUNING)
        self.iteration, self.adapting = int(checkpoint["iteration"]), bool(checkpoint["adapting"])

    def __getstate__(self) -> dict[str, Any]:
        """Tapes hold addresses, so they are written anew on the other side."""
        rebuilt = ("dag", "posterior", "_states", "_plan", "_sampling")
        state = {name: value for name, value in vars(self).items() if name not in rebuilt}
        state["_chains"] = [Chain(chain.memory[: self.dag.size].copy(), chain.generator) for chain in self._chains]
        return {**state, "checkpoint": self.checkpoint() if self._plan else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        checkpoint, chains = state.pop("checkpoint"), state.pop("_chains")
        vars(self).update(state)
        with warnings.catch_warnings(action="ignore", category=BugsWarning):
            self._compile([])
        self._chains = chains
        if checkpoint:
            self.restore(checkpoint)


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise BugsError(
            f"the model is too large: its graph would pass {MAX_NODES:,} nodes and arguments",
            hint="look for a long sum or a random index inside a long loop, and aggregate the data if you can",
        ) from None

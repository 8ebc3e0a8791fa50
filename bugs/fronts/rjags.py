"""The functions of rjags that build a model and sample from it, with _ for the dot."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bugs.coda import Samples
from bugs.errors import BugsError, warn
from bugs.formats import Dataset, as_dataset
from bugs.fronts.arguments import ModelFile, iterations, kept_draws, listed, model_source, whole_number
from bugs.fronts.inits import generator_inits, inits_by_chain, set_inits
from bugs.fronts.monitors import KINDS, as_samples, monitor_array, monitoring, trace_requests
from bugs.fronts.progress import progress_bars
from bugs.language import parse
from bugs.language.syntax import Dialect
from bugs.model import Model, Monitor


class JagsModel(Model):
    """A model with the methods that rjags gives one."""

    n_adapt = 0

    def recompile(self) -> None:
        """Build the model again at its current values, count iterations from 0, and adapt for as long as at first."""
        program, starts = self.program, state(self, internal=True)
        settled = replace(program, data=())  # what the data block made is among the data by now
        super().__init__(settled, self.dataset, n_chains=self.n_chains, without=self.without, threads=self.threads)
        self.program = program
        self.start([as_dataset(values) for values in starts], self.n_adapt, quiet=False)

    def start(self, starts: list[Dataset], n_adapt: int, quiet: bool) -> None:
        for chain, values in enumerate(starts):
            set_inits(self, values, chain)
        self.initialize()
        self.n_adapt = n_adapt
        adapt(self, n_adapt, progress_bar=not quiet)

    def nchain(self) -> int:
        return self.n_chains

    def state(self, internal: bool = False) -> list[dict[str, Any]]:
        return state(self, internal)

    def iter(self) -> int:
        return self.iteration

    def model(self) -> str:
        return self.program.source.text

    def describe_size(self) -> str:
        size = self.size
        dialect = "WinBUGS" if self.program.dialect == "winbugs" else "JAGS"
        return (
            f"{self.program.source.name} ({dialect} dialect): {size.observed:,} observed and {size.unobserved:,} "
            f"unobserved stochastic nodes, {size.nodes:,} nodes in all"
        )

    def __repr__(self) -> str:
        chains = f"{self.n_chains} chain{'s' * (self.n_chains != 1)} at iteration {self.iteration}"
        return f"{self.model().strip()}\n\n{self.describe_size()}\n{chains}"


def jags_model(
    file: ModelFile | None = None,
    data: Any = None,
    inits: Any = None,
    n_chains: int = 1,
    n_adapt: int = 1000,
    quiet: bool = False,
    *,
    code: str | None = None,
    seed: int | None = None,
    dialect: Dialect | None = None,
    without: str | Collection[str] = (),
    threads: int | None = None,
) -> JagsModel:
    """Compile the model in `file` or `code`, initialise its chains and adapt its samplers.

    data:    a mapping, a data frame, a path, or a list of those. NaN, None and masked entries are missing.
    inits:   a mapping or path for all chains, a list with one for each, or a function that returns a mapping and may
             take the number of the chain, from 1. What is not given is found automatically.
    quiet:   show no progress bar.
    without: rules of the planner to switch off.
    """
    n_chains, n_adapt = whole_number("n_chains", n_chains, 1), whole_number("n_adapt", n_adapt)
    source = model_source(file, code)
    dataset = as_dataset(data)
    starts = inits_by_chain(inits, n_chains)
    model = JagsModel(
        parse(source, dialect, winbugs_data=dataset.winbugs),
        dataset,
        n_chains=n_chains,
        seed=None if seed is None else whole_number("seed", seed),
        without=listed(without),
        threads=None if threads is None else whole_number("threads", threads, 1),
    )
    model.start(starts, n_adapt, quiet)
    return model


recompile = JagsModel.recompile


def adapt(model: Model, n_iter: int, end_adaptation: bool = False, *, progress_bar: bool | str = True) -> bool:
    """Tune the samplers for `n_iter` more iterations, unless adaptation has ended. They are usable after any number."""
    n_iter = iterations(n_iter)
    if model.adapting and n_iter:
        with progress_bars("Adapting", n_iter, model.n_chains, wanted=_wanted(progress_bar)) as progress:
            model.adapt(n_iter, progress)
    if model.adapting and end_adaptation:
        model.end_adaptation()
    return True


def update(model: Model, n_iter: int = 1, *, progress_bar: bool | str = True) -> None:
    """Advance every chain by `n_iter` iterations. This ends adaptation."""
    n_iter = iterations(n_iter)
    label = "Sampling" if model.monitors else "Burning in"
    with progress_bars(label, n_iter, model.n_chains, wanted=_wanted(progress_bar)) as progress:
        model.update(n_iter, progress)


def coda_samples(
    model: Model,
    variable_names: str | Iterable[str],
    n_iter: int,
    thin: int = 1,
    na_rm: bool = True,
    *,
    progress_bar: bool | str = True,
) -> Samples:
    """Run `n_iter` iterations and keep every `thin`-th draw of the named variables or subsets, sorted by name.

    Without `na_rm`, the undefined cells of whole variables are kept too, as NaN.
    """
    with recording(model, trace_requests(variable_names), n_iter, thin, progress_bar) as monitors:
        return as_samples(model, monitors, na_rm)


def jags_samples(
    model: Model,
    variable_names: str | Iterable[str],
    n_iter: int,
    thin: int = 1,
    type: str | Sequence[str] = "trace",
    force_list: bool = False,
    *,
    progress_bar: bool | str = True,
) -> dict[str, Any]:
    """Run `n_iter` iterations and return an array (*shape, iteration, chain) for each variable.

    `type` is "trace", or "mean" or "variance", which have no iteration axis; or a list with one for each name.
    With several types, or `force_list`, the result has a dictionary of arrays for each type.
    """
    names, kinds = listed(variable_names), listed(type)
    if unknown := set(kinds) - set(KINDS):
        raise BugsError(f"there are no monitors of type {min(unknown)!r}", hint=f"the types are {', '.join(KINDS)}")
    if len(kinds) not in (1, len(names)):
        raise BugsError(f"there are {len(kinds)} types for {len(names)} names", hint="give one type, or one a name")
    results: dict[str, Any] = {kind: {} for kind in kinds}
    with recording(model, sorted(zip(names, kinds * len(names))), n_iter, thin, progress_bar) as monitors:
        for monitor in monitors:
            results[monitor.kind][monitor.request] = monitor_array(monitor)[0]
    return results if force_list or len(results) > 1 else results[kinds[0]]


def coef(model: Model, chain: int = 1) -> dict[str, np.ndarray]:
    """The current values of the unobserved stochastic nodes in one chain, counted from 1. Other cells are NaN."""
    if whole_number("chain", chain, 1) > model.n_chains:
        raise BugsError(f"there is no chain {chain}: the model has {model.n_chains}")
    return model.values(int(chain) - 1)


def state(model: Model, internal: bool = False) -> list[dict[str, Any]]:
    """Each chain's current values, fit to be `inits`; if `internal`, with the state of its generator."""
    chains = range(model.n_chains)
    return [{**model.values(chain), **(generator_inits(model, chain) if internal else {})} for chain in chains]


def variable_names(model: Model) -> list[str]:
    return sorted(model.shapes)


def list_samplers(model: Model) -> dict[str, list[str]]:
    """The nodes that each kind of sampler updates."""
    nodes: dict[str, list[str]] = {}
    for updater in model.updaters():
        if updater.in_use:
            nodes.setdefault(updater.sampler, []).extend(updater.nodes)
    return nodes


@contextmanager
def recording(
    model: Model,
    requests: list[tuple[str, str]],
    n_iter: int,
    thin: int,
    progress_bar: bool | str,
    lenient: bool = True,
) -> Iterator[list[Monitor]]:
    """Monitors for (name, kind) requests that have recorded iterations thin, 2 thin, ... up to `n_iter`."""
    n_draws, thin = kept_draws(n_iter, thin), int(thin)
    with monitoring(model, requests, thin, lenient=lenient) as monitors:
        update(model, n_draws * thin, progress_bar=progress_bar)
        warn(*model.notes())
        yield monitors


def _wanted(progress_bar: bool | str) -> bool:
    return bool(progress_bar) and progress_bar != "none"

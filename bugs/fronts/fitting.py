"""Whole fits in one call, here or on any `concurrent.futures.Executor`."""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np

from bugs.coda import Samples
from bugs.errors import BugsError, Source, suggestion, warn
from bugs.formats import Dataset, as_dataset
from bugs.fronts.arguments import ModelFile, kept_draws, listed, model_source, whole_number
from bugs.fronts.inits import inits_by_chain
from bugs.fronts.monitors import as_samples, tracing
from bugs.fronts.rjags import JagsModel, update
from bugs.language import parse
from bugs.language.syntax import Dialect, Program

Result = tuple[Any, list[str]]  # with the warnings, which a worker could not show


@dataclass(frozen=True)
class _Job:
    """All that a worker needs. It reads no file."""

    source: Source
    dialect: Dialect | None
    without: list[str]
    requests: list[str] | None
    n_adapt: int
    burnin: int
    n_iter: int
    thin: int
    seed: int
    starts: list[Dataset]  # one for each chain
    data: Dataset | BugsError  # or why it could not be read
    first_chain: int = 0
    threads: int | None = None
    quiet: bool = False
    summarise: Callable[[Samples], Any] | None = None


def fit(
    file: ModelFile | None = None,
    data: Any = None,
    variable_names: str | Iterable[str] | None = None,
    *,
    executor: Executor | None = None,
    **options: Any,
) -> Samples:
    """Compile, adapt, burn in and sample, as `bugs run` does. With an `executor`, each chain is a task of its own.

    options: n_iter=5000, thin=1, burnin=1000, n_adapt=1000, n_chains=4, and code, inits, seed, dialect, without,
             threads and quiet as for `jags_model`.
    """
    job = replace(_job(file, variable_names, **options), data=as_dataset(data))
    jobs = [job]
    if executor:
        if "pD" in (job.requests or ()):
            raise BugsError("pD compares chains, so they cannot run apart", hint="leave out pD, or the executor")
        jobs = [replace(job, starts=[start], first_chain=chain) for chain, start in enumerate(job.starts)]
    parts = []
    for part, notes in _results(jobs, executor):
        if isinstance(part, BugsError):
            raise part
        parts.append(part)
        warn(*notes)
    first, draws = parts[0], np.concatenate([part.draws for part in parts])
    return Samples(draws, first.names, first.start, first.thin, shapes=first.shapes)


def fit_many(
    file: ModelFile | None = None,
    datasets: Iterable[Any] = (),
    variable_names: str | Iterable[str] | None = None,
    *,
    executor: Executor | None = None,
    summarise: Callable[[Samples], Any] | None = None,
    keep_going: bool = False,
    **options: Any,
) -> list[Any]:
    """Fit one model to each data set. Result k is that of `fit` with the seed `seed + k`.

    summarise:  applied to each fit's samples where they are made; its results are returned in their place.
    keep_going: a fit that fails gives its `BugsError` as its result, instead of raising it.
    """
    if isinstance(datasets, str | PathLike | Mapping) or hasattr(datasets, "columns"):
        raise BugsError("datasets must be a list, with an entry for each fit", hint="for one data set, use fit")
    job = _job(file, variable_names, **options)
    job = replace(job, threads=job.threads or (1 if executor else None), summarise=summarise)
    jobs = (replace(job, data=_dataset_or_error(data), seed=job.seed + k) for k, data in enumerate(datasets))
    results = []
    for k, (result, notes) in enumerate(_results(jobs, executor)):
        if isinstance(result, BugsError):
            result.message = f"datasets[{k}]: {result.message}"
            if not keep_going:
                raise result
            notes = [result.message]
        else:
            notes = [f"datasets[{k}]: {note}" for note in notes]
        results.append(result)
        warn(*notes)
    return results


def _job(
    file: ModelFile | None,
    variable_names: str | Iterable[str] | None,
    *,
    code: str | None = None,
    inits: Any = None,
    n_chains: int = 4,
    n_adapt: int = 1000,
    burnin: int = 1000,
    n_iter: int = 5000,
    thin: int = 1,
    seed: int | None = None,
    dialect: Dialect | None = None,
    without: str | Collection[str] = (),
    threads: int | None = None,
    quiet: bool = False,
    **unknown: Any,
) -> _Job:
    for name in unknown:
        known = list(_job.__kwdefaults__ or ())
        raise BugsError(f"there is no option {name}", hint=suggestion(name, known) or f"use {', '.join(known)}")
    return _Job(
        model_source(file, code),
        dialect,
        listed(without),
        None if variable_names is None else listed(variable_names),
        whole_number("n_adapt", n_adapt),
        whole_number("burnin", burnin),
        kept_draws(n_iter, thin) * int(thin),
        int(thin),
        secrets.randbits(63) if seed is None else whole_number("seed", seed),  # chains apart share one data block
        inits_by_chain(inits, whole_number("n_chains", n_chains, 1)),
        Dataset(),
        threads=None if threads is None else whole_number("threads", threads, 1),
        quiet=quiet,
    )


def _dataset_or_error(data: Any) -> Dataset | BugsError:
    try:
        return as_dataset(data)
    except BugsError as error:
        return error


def _results(jobs: Iterable[_Job], executor: Executor | None) -> Iterator[Result]:
    """In order. Tasks that have not begun are cancelled if the caller gives up."""
    if executor is None:
        yield from (_attempt(job, shown=job.summarise is None and not job.quiet) for job in jobs)
        return
    futures = []
    try:
        for job in jobs:
            futures.append(executor.submit(_attempt, job))
        for future in futures:
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


@lru_cache(maxsize=8)
def _parsed(source: Source, dialect: Dialect | None, winbugs_data: bool) -> Program:
    return parse(source, dialect, winbugs_data=winbugs_data)


def _attempt(job: _Job, shown: bool = False) -> Result:
    if isinstance(job.data, BugsError):
        return job.data, []
    try:
        model = JagsModel(
            _parsed(job.source, job.dialect, job.data.winbugs),
            job.data,
            n_chains=len(job.starts),
            seed=job.seed,
            without=job.without,
            threads=job.threads,
            first_chain=job.first_chain,
        )
        requests = model.top_level() if job.requests is None else job.requests
        for request in requests:  # a misspelt name should not cost a burn-in
            model.preview_monitor(request)
        model.start(job.starts, job.n_adapt, quiet=not shown)
        update(model, job.burnin, progress_bar=shown)
        with tracing(model, requests, job.thin) as monitors:
            update(model, job.n_iter, progress_bar=shown)
            samples = as_samples(model, monitors)
    except BugsError as error:
        return error, []
    notes = [note.replace("chain 1:", f"chain {job.first_chain + 1}:", 1) for note in model.notes()]
    return job.summarise(samples) if job.summarise else samples, notes

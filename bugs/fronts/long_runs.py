"""Runs that are stored as they go, and runs that go on until they have converged."""

import os
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path, PurePath

from bugs.coda import Samples, write_coda
from bugs.errors import BugsError, warn
from bugs.fronts.arguments import iterations, kept_draws, listed, whole_number
from bugs.fronts.monitors import as_samples, tracing
from bugs.fronts.progress import progress_bars
from bugs.fronts.rjags import JagsModel, adapt
from bugs.language import parse
from bugs.model import Model, Monitor
from bugs.runs.files import intact
from bugs.runs.folder import Settings, Standing, StoredRun, create_run
from bugs.runs.pacing import steps
from bugs.runs.until import Outcome, run_until

CHUNK_VALUES = 2**21  # draws are saved once this many wait in memory
SAVE_SECONDS = (2, 300)  # and otherwise after a twentieth of the time so far, within these limits
MAX_SECONDS = 600

Folder = str | os.PathLike[str]


def sample_until(
    model: Model,
    variable_names: str | Iterable[str],
    ess: float = 1000,
    max_seconds: float = MAX_SECONDS,
    *,
    n_iter: int = 1000,
    thin: int = 1,
    progress_bar: bool = True,
) -> Outcome[Samples]:
    """Run `n_iter` iterations, then more until every R-hat is good and every bulk and tail ESS is at least `ess`."""
    import psutil

    n_draws, ess = kept_draws(n_iter, thin), whole_number("ess", ess, 1)
    if not (isinstance(max_seconds, Real) and max_seconds > 0):
        raise BugsError(f"max_seconds = {max_seconds!r} must be a positive number")
    first, thin = model.iteration, int(thin)
    with tracing(model, variable_names, thin) as monitors:

        def extend(n_draws: int, deadline: float) -> Samples:
            last = first + n_draws * thin
            with progress_bars("Sampling", last - model.iteration, model.n_chains, wanted=progress_bar) as progress:
                for _ in steps(model, last, last, progress):
                    if monitors[0].count and time.monotonic() > deadline:
                        break
            return as_samples(model, monitors)

        outcome = run_until(extend, n_draws, ess, max_seconds, psutil.virtual_memory().available)
    _warn_of(model, outcome)
    return outcome


def store_run(
    model: Model, variable_names: str | Iterable[str], n_iter: int, folder: Folder, thin: int = 1
) -> StoredRun:
    """As `coda_samples`, but the draws and checkpoints go to `folder`, from which `resume_run` can continue."""
    kept_draws(n_iter, thin)
    run = begin_run(model, Path(folder), listed(variable_names), Standing(int(n_iter)), int(thin))
    with run.writing():
        continue_run(run, model)
    return run


def resume_run(folder: Folder, n_iter: int = 0) -> StoredRun:
    """Finish a stored run, and make it `n_iter` iterations longer."""
    run, n_iter = StoredRun(folder), iterations(n_iter)
    with run.writing():
        model = restore_model(run)
        if n_iter:
            lengthen(run, n_iter)
        continue_run(run, model)
    return run


def begin_run(
    model: Model,
    folder: Path,
    requests: list[str],
    standing: Standing,
    thin: int,
    n_adapt: int = 0,
    burnin: int = 0,
    command: Sequence[str] = (),
) -> StoredRun:
    with tracing(model, requests, thin) as monitors:
        settings = Settings(
            model=PurePath(model.program.source.name).name,
            dialect=model.program.dialect,
            without=list(model.without),
            chains=model.n_chains,
            adapt=n_adapt,
            discard=model.iteration + n_adapt + burnin,
            thin=thin,
            monitors=requests,
            names=_names(monitors),
            shapes={monitor.request: monitor.shape for monitor in monitors if monitor.request in model.shapes},
            labels=model.dataset.labels,
            command=list(command),
        )
    return create_run(folder, settings, standing, model.program.source.text, model.data, model.checkpoint())


def restore_model(run: StoredRun, threads: int | None = None) -> JagsModel:
    settings = run.settings
    program = replace(parse(run.source(), settings.dialect), data=())  # what the data block made is among the data
    model = JagsModel(program, run.dataset(), n_chains=settings.chains, without=settings.without, threads=threads)
    with intact(run.store / "checkpoint.npz"):
        model.restore(run.checkpoint)
        if str(run.checkpoint["plan"]) != model.plan.signature():
            warn("another version stored this run; it continues validly, but not with the draws of that version")
    return model


def lengthen(run: StoredRun, n_iter: int) -> None:
    """By a fixed number of iterations, which ends any quest for an effective sample size."""
    run.save(run.checkpoint, iterations=iterations(run.standing.iterations + n_iter), ess=0)


def continue_run(run: StoredRun, model: Model) -> Outcome | None:
    """Take a run from its checkpoint, at which `model` stands, to its end, and write its CODA files."""
    if model.adapting:  # in one piece, since tuning in several would give other draws
        adapt(model, run.settings.adapt, end_adaptation=True)
        run.save(model.checkpoint())
    _Saver(run, model, []).advance("Burning in", run.settings.discard)
    outcome = None
    with tracing(model, run.settings.monitors, run.thin, run.start + run.standing.draws * run.thin) as monitors:
        if _names(monitors) != run.names:
            raise BugsError(f"the model in {run.store} no longer gives the stored scalars", hint="undo edits to it")
        saver = _Saver(run, model, monitors)

        def extend(n_draws: int, deadline: float = float("inf")) -> StoredRun:
            if n_draws * run.thin > run.standing.iterations:
                run.save(run.checkpoint, iterations=n_draws * run.thin)
            saver.advance("Sampling", run.settings.discard + n_draws * run.thin, deadline)
            return run

        n_draws, ess = run.standing.iterations // run.thin, run.standing.ess
        if ess:
            outcome = run_until(extend, n_draws, ess, run.standing.seconds, shutil.disk_usage(run.store).free)
        else:
            extend(n_draws)
    write_coda(run.folder / "CODA", run)
    _warn_of(model, outcome)
    return outcome


class _Saver:
    def __init__(self, run: StoredRun, model: Model, monitors: list[Monitor]) -> None:
        self.run, self.model, self.monitors = run, model, monitors
        self.room = max(1, CHUNK_VALUES // max(1, model.n_chains * sum(len(monitor.cells) for monitor in monitors)))
        self.begun = self.saved_at = time.monotonic()
        self.cost = 0.0

    @property
    def waiting(self) -> int:
        return self.monitors[0].count if self.monitors else 0

    def advance(self, label: str, last: int, deadline: float = float("inf")) -> None:
        model, (soonest, latest) = self.model, SAVE_SECONDS
        with progress_bars(label, last - model.iteration, model.n_chains) as progress:
            try:
                for _ in steps(model, last, self.room * self.run.thin, progress):
                    now = time.monotonic()
                    if now > deadline and self.waiting + self.run.standing.draws:
                        break
                    interval = min(max(soonest, (now - self.begun) / 20, 20 * self.cost), latest)
                    if self.waiting >= self.room or now - self.saved_at > interval:
                        self.save()
            except KeyboardInterrupt:
                self.save()
                raise
        self.save()

    def save(self) -> None:
        """Does nothing if Ctrl-C has come between the model and its monitors: the last checkpoint then stands."""
        run, begun = self.run, time.monotonic()
        due = max(0, self.model.iteration - run.settings.discard) // run.thin - run.standing.draws
        if self.model.iteration == run.checkpoint["iteration"] or any(m.count != due for m in self.monitors):
            return
        draws = as_samples(self.model, self.monitors).draws if due else None
        for monitor in self.monitors:
            self.model.forget_draws(monitor)
        run.save(self.model.checkpoint(), draws)
        self.saved_at = time.monotonic()
        self.cost = self.saved_at - begun


def _names(monitors: list[Monitor]) -> list[str]:
    return list(dict.fromkeys(name for monitor in monitors for name in monitor.names))


def _warn_of(model: Model, outcome: Outcome | None) -> None:
    warn(*model.notes())
    if outcome and not outcome.converged:
        warn(outcome.message)

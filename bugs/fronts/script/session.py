"""The commands of a script that build and run a model. The console's texts are those of JAGS, which programs read."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from bugs.errors import BugsError, Source, warn
from bugs.formats import Dataset, as_dataset, read_data, read_source, write_dump
from bugs.fronts.console import say
from bugs.fronts.inits import check_chain_count, generator_inits, is_seeded, set_inits, shared_inits, warn_of_twins
from bugs.fronts.monitors import KINDS, is_unavailable, variable_of
from bugs.fronts.progress import Progress, progress_bars
from bugs.fronts.script import files
from bugs.fronts.script.stars import MAX_WIDTH, Stars
from bugs.language import parse
from bugs.language.syntax import Dialect
from bugs.model import Model, Monitor, UnknownVariable


class OutOfOrder(BugsError):
    """A command that came too early or too late, and did nothing."""


class Session:
    """Has a method for each command, of the same name, that takes the command's arguments and options."""

    def __init__(
        self, dialect: Dialect | None = None, without: Collection[str] = (), threads: int | None = None
    ) -> None:
        self.dialect = dialect
        self.without = without
        self.threads = threads
        self.data = Dataset()
        self.seed: int | None = None
        self.source: Source | None = None
        self.interactive = False
        self._forget_model()

    def _forget_model(self) -> None:
        self.model: Model | None = None
        self.initialized = False
        self.adapted = False
        self.seeded_chains: dict[int, Dataset] = {}  # with the initial values that seeded each
        self.early_monitors: list[tuple[str, int, str]] = []
        self.notes_given: set[str] = set()

    def _compiled(self, action: str) -> Model:
        if self.model is None:
            raise BugsError(f"Can't {action}. No model!", hint="model in, data in and compile come first")
        return self.model

    def _running(self, action: str) -> Model:
        model = self._compiled(action)
        if not self.initialized:
            raise OutOfOrder(f"Can't {action}. Model not initialized", hint="initialize comes first")
        return model

    # The model and its data

    def model_in(self, path: str) -> None:
        if self.source:
            say("Replacing existing model")
            self.model_clear()
        source = read_source(path)
        parse(source, "jags")  # for syntax errors only: the data, which help to tell the dialect, may come later
        self.source = source

    def model_clear(self) -> None:
        say("Deleting model")
        self.source = None
        self._forget_model()

    def data_in(self, path: str) -> None:
        say(f"Reading data file {path}")
        self.data = as_dataset([self.data, read_data(path)])

    def data_to(self, path: str) -> None:
        write_dump(path, self.model.data if self.model else self.data.arrays)

    def data_clear(self) -> None:
        say("Clearing data table")
        self.data = Dataset()

    def compile(self, nchains: int = 1) -> None:
        if self.source is None:
            raise BugsError("Nothing to compile", hint="read a model first: model in FILE")
        check_chain_count(nchains)
        self._forget_model()
        say("Compiling model graph\n   Resolving undeclared variables\n   Allocating nodes")
        program = parse(self.source, self.dialect, winbugs_data=self.data.winbugs)
        self.model = Model(
            program, self.data, n_chains=nchains, seed=self.seed, without=self.without, threads=self.threads
        )
        size = self.model.size
        say(f"Graph information:\n   Observed stochastic nodes: {size.observed}")
        say(f"   Unobserved stochastic nodes: {size.unobserved}\n   Total graph size: {size.nodes}")

    # Initial values

    def parameters_in(self, path: str, chain: int | None = None) -> None:
        model = self._compiled("set initial values")
        say(f"Reading parameter file {path}")
        inits = read_data(path)
        starts = (
            dict(enumerate(shared_inits(inits, model.n_chains)))
            if chain is None
            else {_chain_index(model, chain): inits}
        )
        for index, values in starts.items():
            set_inits(model, values, index)
            if is_seeded(values):
                self.seeded_chains[index] = values

    def parameters_to(self, path: str, chain: int = 1) -> None:
        model = self._compiled("write parameters")
        index = _chain_index(model, chain)
        write_dump(path, {**generator_inits(model, index), **dict(sorted(model.values(index).items()))})

    def set_seed(self, seed: int) -> None:
        self.seed = seed
        if self.model and not self.initialized:
            for chain, chain_seed in enumerate(np.random.SeedSequence(seed).generate_state(self.model.n_chains)):
                if chain not in self.seeded_chains:
                    self.model.seed_chain(chain, int(chain_seed))

    def initialize(self) -> None:
        model = self._compiled("initialize")
        if self.initialized:
            say("Model is already initialized")
            return
        say("Initializing model")
        warn_of_twins(self.seeded_chains.values())
        model.initialize()
        self.initialized = True
        for request in self.early_monitors:
            self.monitor(*request)

    # Sampling

    def adapt(self, n_iter: int, by: int | None = None) -> None:
        model = self._running("adapt")
        if not model.adapting:
            say("Adaptation skipped: model is not in adaptive mode.")
            return
        say(f"Adapting {n_iter}")
        with self._progress(model, "Adapting", "+", n_iter, by) as progress:
            model.adapt(n_iter, progress)
        self.adapted = True
        say("Adaptation successful")

    autoadapt = adapt

    def update(self, n_iter: int, by: int | None = None) -> None:
        say(f"Updating {n_iter}")
        model = self._running("update")
        with self._progress(model, "Updating", "*", n_iter, by) as progress:
            half = n_iter // 2 if model.adapting and not self.adapted else 0
            if half:
                model.adapt(half, progress)
            model.update(n_iter - half, progress and (lambda chain, done: progress(chain, half + done)))

    @contextmanager
    def _progress(
        self, model: Model, label: str, symbol: str, n_iter: int, by: int | None
    ) -> Iterator[Progress | None]:
        if by is None and self.interactive:
            by = n_iter // MAX_WIDTH
        if by and by <= n_iter:
            stars = Stars(symbol, n_iter, by, model.n_chains)
            yield stars.advance
            stars.finish()
        else:
            with progress_bars(label, n_iter, model.n_chains, wanted=by is None) as progress:
                yield progress

    # Monitors

    def monitor(self, request: str, thin: int = 1, type: str = "trace") -> None:
        model = self._compiled("set monitor")
        if thin < 1:
            raise BugsError("thin must be at least 1")
        if not self.initialized:
            self.early_monitors.append((request, thin, type))
        elif obstacle := _set_monitor(model, request, thin, type):
            warn(f"Failed to set {type} monitor for {request}: {obstacle}")

    monitor_set = monitor

    def monitor_clear(self, request: str, type: str = "trace") -> None:
        model = self._running("clear monitor")
        monitors = [monitor for monitor in model.monitors if request in ("*", monitor.request) and monitor.kind == type]
        if not monitors:
            warn(f"Failed to clear {type} monitor for node {request}: there is none")
        for monitor in monitors:
            model.clear_monitor(monitor)

    def coda(self, request: str, stem: str = "CODA") -> None:
        model = self._running("dump CODA output")
        if monitors := _matching(model, request):
            files.write_monitors_as_coda(stem, monitors)
        else:
            warn(
                f"No Monitor {request} found. There are no matching monitors"
                if model.monitors
                else "There are no monitors"
            )
        for note in model.notes():
            if note not in self.notes_given:
                self.notes_given.add(note)
                warn(note)

    def monitors_to(self, path: str, type: str = "trace") -> None:
        if monitors := [monitor for monitor in self._running("dump monitors").monitors if monitor.kind == type]:
            files.write_monitors_as_dump(path, type, monitors)
        else:
            warn(f"There are no monitors of type {type}")

    def samplers_to(self, path: str) -> None:
        files.write_samplers(path, self._running("dump samplers"))


def _set_monitor(model: Model, request: str, thin: int, kind: str) -> str:
    """Set the monitor, or say why not where JAGS too would carry on without it."""
    if kind not in KINDS:
        return f"the types are {', '.join(KINDS)}"
    if any((monitor.request, monitor.kind) == (request, kind) for monitor in model.monitors):
        return "Monitor already exists and cannot be duplicated"
    model.end_adaptation()
    try:
        model.set_monitor(request, thin, kind)
    except UnknownVariable as error:
        return f"Variable {variable_of(request)} not found" + (f"; {error.hint}" if error.hint else "")
    except BugsError as error:
        if not is_unavailable(request, error):
            raise
        return "; ".join(filter(None, [error.message, error.hint]))
    return ""


def _matching(model: Model, request: str) -> list[Monitor]:
    """The monitors set with this request; failing that, all of this variable, or for * all there are."""
    exact = [monitor for monitor in model.monitors if monitor.request == request]
    return exact or [monitor for monitor in model.monitors if request in ("*", variable_of(monitor.request))]


def _chain_index(model: Model, chain: int) -> int:
    if not 1 <= chain <= model.n_chains:
        raise BugsError(f"Invalid chain number {chain}", hint=f"the model was compiled with nchains({model.n_chains})")
    return chain - 1

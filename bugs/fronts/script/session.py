"""Carry out the commands of a script. The console's texts are those of JAGS, since programs look for them."""

import os
import time
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from bugs.errors import BugsError, BugsWarning, Source
from bugs.formats import Dataset, as_dataset, read_data, read_source, write_dump
from bugs.fronts.console import report, say
from bugs.fronts.inits import check_chain_count, generator_inits, is_seeded, set_inits
from bugs.fronts.modules import JAGS_VERSION, Modules
from bugs.fronts.monitors import KINDS, variable_of
from bugs.fronts.progress import Progress, progress_bars
from bugs.fronts.script import files
from bugs.fronts.script.parser import ScriptParser
from bugs.fronts.script.stars import MAX_WIDTH, Stars
from bugs.language import parse
from bugs.language.parser import REQUEST
from bugs.language.syntax import Dialect
from bugs.model import Model, Monitor, UnknownVariable

MAX_SCRIPT_DEPTH = 20
# An error in these is about the model, not about the line of the script.
SAMPLING = {"initialize", "adapt", "autoadapt", "update"}
# As in JAGS, an error in these deletes the model, so that a program which feeds commands sees every later one fail.
FATAL = {"model_in", "compile", "parameters_in", "monitor", "monitor_set", *SAMPLING}


class _OutOfOrder(BugsError):
    """A command that came too early or too late, and did nothing."""


class Session:
    """Has a method for each command, of the same name, that takes the command's arguments and options."""

    def __init__(
        self, dialect: Dialect | None = None, without: Collection[str] = (), threads: int | None = None
    ) -> None:
        self.dialect = dialect
        self.without = without
        self.threads = threads
        self.modules = Modules()
        self.data = Dataset()
        self.seed: int | None = None
        self.source: Source | None = None
        self.interactive = False
        self.finished = False
        self.depth = 0
        self._forget_model()

    def _forget_model(self) -> None:
        self.model: Model | None = None
        self.initialized = False
        self.adapted = False
        self.seeded_chains: set[int] = set()
        self.early_monitors: list[tuple[str, int, str]] = []
        self.notes_given: set[str] = set()

    def greet(self) -> None:
        say(f"Welcome to JAGS {JAGS_VERSION} as spoken by bugs, on {time.ctime()}")
        for name in self.modules.loaded:
            say(f"Loading module: {name}: ok")

    def converse(self, lines: Iterator[str]) -> None:
        """Prompt for commands, and carry on after errors."""
        self.interactive = True
        parser = ScriptParser("<stdin>")
        while not self.finished:
            say(". ", end="")
            if (line := next(lines, None)) is None:
                return
            try:
                self._execute(parser, line)
            except BugsError as error:
                report(error)
            except KeyboardInterrupt:
                say("\nInterrupted" + (f" at iteration {self.model.iteration}" if self.model else ""))

    def run(self, path: str) -> None:
        """Run a script file up to its first error."""
        if self.depth == MAX_SCRIPT_DEPTH:
            raise BugsError(f"scripts run one another more than {MAX_SCRIPT_DEPTH} deep", hint="does one run itself?")
        parser = ScriptParser(path)
        self.depth += 1
        try:
            for line in read_source(path).text.split("\n"):
                self._execute(parser, line)
                if self.finished:
                    return
            parser.finish()
        finally:
            self.depth -= 1

    def _execute(self, parser: ScriptParser, line: str) -> None:
        command = parser.parse(line)
        if command is None:
            return
        try:
            getattr(self, command.name)(*command.arguments, **command.options)
        except BugsError as error:
            if error.position.source.name == REQUEST if error.position else command.name not in SAMPLING:
                error.position = parser.position
            if self.interactive and command.name in FATAL and self.model and not isinstance(error, _OutOfOrder):
                self.model_clear()
            raise

    def _compiled(self, action: str) -> Model:
        if self.model is None:
            raise BugsError(f"Can't {action}. No model!", hint="model in, data in and compile come first")
        return self.model

    def _running(self, action: str) -> Model:
        model = self._compiled(action)
        if not self.initialized:
            raise _OutOfOrder(f"Can't {action}. Model not initialized", hint="initialize comes first")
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
        if self.initialized:
            raise _OutOfOrder("Model is already initialized", hint="parameters in goes between compile and initialize")
        say(f"Reading parameter file {path}")
        inits = read_data(path)
        for index in range(model.n_chains) if chain is None else [_chain_index(model, chain)]:
            set_inits(model, inits, index)
            if is_seeded(inits):
                self.seeded_chains.add(index)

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
            _warn(f"Failed to set {type} monitor for {request}: {obstacle}")

    monitor_set = monitor

    def monitor_clear(self, request: str, type: str = "trace") -> None:
        model = self._running("clear monitor")
        monitors = [monitor for monitor in _matching(model, request) if monitor.kind == type]
        if not monitors:
            _warn(f"Failed to clear {type} monitor for node {request}: there is none")
        for monitor in monitors:
            model.clear_monitor(monitor)

    def coda(self, request: str, stem: str = "CODA") -> None:
        model = self._running("dump CODA output")
        if monitors := _matching(model, request):
            files.write_monitors_as_coda(stem, monitors)
        else:
            _warn(
                f"No Monitor {request} found. There are no matching monitors"
                if model.monitors
                else "There are no monitors"
            )
        for note in model.notes():
            if note not in self.notes_given:
                self.notes_given.add(note)
                _warn(note)

    def monitors_to(self, path: str, type: str = "trace") -> None:
        if monitors := [monitor for monitor in self._running("dump monitors").monitors if monitor.kind == type]:
            files.write_monitors_as_dump(path, type, monitors)
        else:
            _warn(f"There are no monitors of type {type}")

    def samplers_to(self, path: str) -> None:
        files.write_samplers(path, self._running("dump samplers"))

    # Modules

    def load(self, name: str) -> None:
        say(f"Loading module: {name}: {'ok' if self.modules.load(name) else 'file not found'}")

    def unload(self, name: str) -> None:
        say(f"Unloading module: {name}")
        self.modules.unload(name)

    def list_modules(self) -> None:
        say("\n  ".join(["Modules:", *self.modules.loaded]))

    def list_factories(self, type: str = "sampler") -> None:
        factories = self.modules.factories(type)
        width = max(map(len, ["Name", *factories]))
        say(f"{'Name':{width}} Status")
        for name, on in factories.items():
            say(f"{name:{width}}  {'on' if on else 'off'}")

    def set_factory(self, name: str, on: bool, type: str = "sampler") -> None:
        self.modules.set_factory(name, type, on)

    # The process

    def cd(self, folder: str) -> None:
        with _folder_errors(f"change to the folder {folder}"):
            os.chdir(folder)

    def pwd(self) -> None:
        with _folder_errors("find the working folder"):
            say(os.getcwd())

    def dir(self) -> None:
        with _folder_errors("list the working folder"):
            say("\n".join(sorted(os.listdir())))

    def exit(self) -> None:
        self.finished = True


def _set_monitor(model: Model, request: str, thin: int, kind: str) -> str:
    """Set the monitor, or say why not where JAGS too would carry on without it."""
    if kind not in KINDS:
        return f"the types are {', '.join(KINDS)}"
    if any((monitor.request, monitor.kind) == (request, kind) for monitor in model.monitors):
        return "Monitor already exists and cannot be duplicated"
    if request in ("pD", "popt") and request not in model.shapes and model.n_chains < 2:
        return "it needs at least 2 chains"
    if model.adapting:
        model.end_adaptation()
    try:
        model.set_monitor(request, thin, kind)
    except UnknownVariable as error:
        return f"Variable {variable_of(request)} not found" + (f"; {error.hint}" if error.hint else "")
    return ""


def _matching(model: Model, request: str) -> list[Monitor]:
    """The monitors set with this request; failing that, all of this variable, or for * all there are."""
    exact = [monitor for monitor in model.monitors if monitor.request == request]
    return exact or [monitor for monitor in model.monitors if request in ("*", variable_of(monitor.request))]


def _chain_index(model: Model, chain: int) -> int:
    if not 1 <= chain <= model.n_chains:
        raise BugsError(f"Invalid chain number {chain}", hint=f"the model was compiled with nchains({model.n_chains})")
    return chain - 1


def _warn(message: str) -> None:
    warnings.warn(message, BugsWarning, stacklevel=2)


@contextmanager
def _folder_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BugsError(f"cannot {action}: {error.strerror}") from None

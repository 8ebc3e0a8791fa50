"""A stored run. docs/long-runs.md gives the format. Replacing the checkpoint is what makes new draws count."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from bugs.coda import Samples
from bugs.coda.names import find_columns, group_by_variable
from bugs.errors import BugsError, Source
from bugs.formats import Dataset
from bugs.language.syntax import Dialect
from bugs.runs.chunks import StoredDraws, write_chunk
from bugs.runs.files import intact, read_arrays, replace_durably, write_arrays

FORMAT = 1
STORE = "stored-run"


@dataclass(frozen=True)
class Settings:
    """What never changes in a run."""

    model: str  # what messages call it
    dialect: Dialect
    without: list[str]
    chains: int
    adapt: int
    discard: int  # the last iteration of the burn-in
    thin: int
    monitors: list[str]
    names: list[str]
    shapes: dict[str, tuple[int, ...]]
    labels: dict[str, list[str]]
    command: list[str]  # that repeats the run, less --iter; empty if it was begun from Python


@dataclass(frozen=True)
class Standing:
    """How far a run has come, and where it is going."""

    iterations: int  # to monitor in all
    ess: float = 0  # if positive, `iterations` is raised until the run has converged
    seconds: float = 0  # that one sitting may spend on that
    draws: int = 0  # stored for each chain


class StoredRun:
    """Also the `Trace` of the draws stored so far."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder, self.store = Path(folder), Path(folder, STORE)
        if not holds_run(folder):
            raise BugsError(f"{folder} holds no stored run", hint="give the folder that was the --out of bugs run")
        with intact(path := self.store / "run.json"):
            entries = json.loads(path.read_bytes())
            if (found := entries.pop("format")) != FORMAT:
                raise BugsError(f"{folder} is in format {found}, and this version reads {FORMAT}", hint="upgrade bugs")
            entries["shapes"] = {name: tuple(shape) for name, shape in dict(entries["shapes"]).items()}
            self.settings = Settings(**entries)
            self.names, self.thin = list(self.settings.names), int(self.settings.thin)
            self.start = self.settings.discard + self.thin
        self._load()

    def __repr__(self) -> str:
        chains, planned = self.settings.chains, self.standing.iterations // self.thin
        return f"<Stored run in {self.folder}: {self.standing.draws:,} of {planned:,} draws in each of {chains} chains>"

    def _load(self) -> None:
        self.checkpoint = read_arrays(path := self.store / "checkpoint.npz")
        with intact(path):
            self.standing = Standing(*(self.checkpoint.pop(f"run/{field.name}").item() for field in fields(Standing)))

    @property
    def finished(self) -> bool:
        return self.standing.draws >= self.standing.iterations // self.thin

    @property
    def draws(self) -> Any:
        if not self.standing.draws:
            raise BugsError(f"the run in {self.folder} has no draws yet", hint="wait for it, or use bugs resume")
        return StoredDraws(self.store / "draws", (self.settings.chains, self.standing.draws, len(self.names)))

    def samples(self, variables: str | Iterable[str] | None = None) -> Samples:
        """The draws of some variables, or of all, in memory."""
        known = group_by_variable(self.names, self.settings.shapes)
        columns = list(range(len(self.names))) if variables is None else find_columns(variables, known)
        names = [self.names[column] for column in columns]
        return Samples(self.draws[:, :, columns], names, self.start, self.thin, shapes=self.settings.shapes)

    def source(self) -> Source:
        with intact(path := self.store / "model.bug"):
            return Source(self.settings.model, path.read_bytes().decode())

    def dataset(self) -> Dataset:
        arrays = read_arrays(self.store / "data.npz")
        return Dataset(arrays, labels=self.settings.labels, optional=frozenset(arrays))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock of one that is killed."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.store / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise BugsError(f"the run in {self.folder} is still going", hint="wait for it, or stop it") from None
        except OSError as error:
            raise BugsError(f"cannot write in the folder {self.folder}: {error.strerror}") from None
        try:
            self._load()
            for draft in (*self.store.rglob(".*.tmp"), *self.folder.glob(".CODA*.tmp")):
                draft.unlink()
            yield
        finally:
            lock.release()

    def save(self, checkpoint: Mapping[str, np.ndarray], draws: np.ndarray | None = None, **changes: Any) -> None:
        """Store the chains' state with the draws made since the last save, and any `changes` to the standing."""
        standing = replace(self.standing, **changes)
        if draws is not None:
            write_chunk(self.store / "draws", standing.draws, draws)
            standing = replace(standing, draws=standing.draws + draws.shape[1])
        _write_checkpoint(self.store, checkpoint, standing)
        self.checkpoint, self.standing = dict(checkpoint), standing


def holds_run(folder: str | os.PathLike[str]) -> bool:
    return os.path.isdir(Path(folder, STORE))


def create_run(
    folder: Path,
    settings: Settings,
    standing: Standing,
    text: str,
    data: Mapping[str, np.ndarray],
    checkpoint: Mapping[str, np.ndarray],
) -> StoredRun:
    """The store appears whole or not at all, and the renaming fails if another run has got there first."""
    draft = folder / f".{STORE}.{os.urandom(6).hex()}.tmp"
    try:
        if os.path.lexists(folder / STORE) or any(folder.glob("CODA*.txt")):
            hint = "choose another folder" + ", or continue that run with bugs resume" * holds_run(folder)
            raise BugsError(f"{folder} already holds a run", hint=hint)
        (draft / "draws").mkdir(parents=True)
        description = json.dumps({"format": FORMAT, **asdict(settings)}, indent=1) + "\n"
        for name, content in (("run.json", description), ("model.bug", text)):
            with replace_durably(draft / name) as file:
                file.write(content.encode(errors="replace"))
        write_arrays(draft / "data.npz", data)
        _write_checkpoint(draft, checkpoint, standing)
        draft.rename(folder / STORE)
    except OSError as error:
        raise BugsError(f"cannot create the folder {folder / STORE}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return StoredRun(folder)


def _write_checkpoint(store: Path, checkpoint: Mapping[str, np.ndarray], standing: Standing) -> None:
    own = {f"run/{name}": np.array(value) for name, value in asdict(standing).items()}
    write_arrays(store / "checkpoint.npz", {**checkpoint, **own})

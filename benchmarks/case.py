"""A model with its data and run lengths, kept as a folder that any engine can run."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bugs.errors import BugsError

FILES = ("model.bug", "data.R", "inits.R")
SETTINGS = ("monitor", "modules", "adapt", "burnin", "iter")


@dataclass(frozen=True)
class Case:
    """`folder` holds model.bug, data.R, case.json and perhaps inits.R."""

    folder: Path
    monitor: Sequence[str]
    modules: Sequence[str]
    adapt: int
    burnin: int
    iter: int

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def fingerprint(self) -> str:
        files = [path.read_bytes() for name in FILES if (path := self.folder / name).exists()]
        return hashlib.sha256(repr([*files, *(getattr(self, key) for key in SETTINGS)]).encode()).hexdigest()

    def save(self) -> None:
        settings = {key: getattr(self, key) for key in SETTINGS}
        (self.folder / "case.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def read_case(folder: Path) -> Case:
    path = folder / "case.json"
    try:
        settings = json.loads(path.read_bytes())
        return Case(folder.resolve(), **{key: settings[key] for key in SETTINGS})
    except (ValueError, KeyError, TypeError) as error:
        raise BugsError(f"{path} must be a JSON object with {', '.join(SETTINGS)} ({error})") from None


def find_cases(folder: Path) -> list[Case]:
    """The case in this folder, or all those below it."""
    cases = [read_case(path.parent) for path in sorted(folder.rglob("case.json"))]
    if not cases:
        raise BugsError(f"there is no case.json in {folder} or below it")
    return cases

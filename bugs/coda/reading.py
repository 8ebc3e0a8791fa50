"""Reading the CODA files of JAGS and WinBUGS."""

import os
import re
import warnings
from collections.abc import Iterable
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bugs.coda.names import find_columns, group_by_variable, list_names
from bugs.coda.samples import Samples
from bugs.errors import BugsError, BugsWarning, Position
from bugs.formats import read_source
from bugs.formats.source import FilePath

INDEX_LINE = re.compile(r"(\S+)\s+([0-9]{1,15})\s+([0-9]{1,15})")


class Entry(NamedTuple):
    """A scalar and its lines in each chain file, counted from 0."""

    name: str
    lines: range


def read_coda(
    index: FilePath = "CODA",
    chains: FilePath | Iterable[FilePath] | None = None,
    *,
    variables: str | Iterable[str] | None = None,
) -> Samples:
    """Read an index file and its chain files.

    `index` is the file, its stem (as in `write_coda`) or a folder that holds CODAindex.txt. Without `chains`, the files
    STEMchain1.txt, STEMchain2.txt, ... are read. Variables recorded at different iterations are cut to those in common.
    """
    index_path = _find_index(index)
    entries = _read_index(index_path)
    if variables is not None:
        known = group_by_variable([entry.name for entry in entries], {})
        entries = [entries[column] for column in find_columns(variables, known)]
    if chains is None:
        paths = _find_chains(index_path)
    else:
        paths = [Path(chains)] if isinstance(chains, str | os.PathLike) else [Path(path) for path in chains]
    if not paths or not entries:
        raise BugsError(f"there are no draws to read with {index_path}", hint="check the chain files and variables")
    for chain, path in enumerate(paths):
        numbers, values = _read_chain(path, max(entry.lines.stop for entry in entries))
        if chain == 0:
            first_numbers = numbers
            kept = _common_iterations(entries, numbers, path)
            draws = np.empty((len(paths), len(kept), len(entries)))
        elif not np.array_equal(numbers, first_numbers):
            raise BugsError(f"{path} and {paths[0]} hold different iterations, so they are not chains of one run")
        for column, (_, lines) in enumerate(entries):
            own = slice(lines.start, lines.stop)
            draws[chain, :, column] = values[own][np.searchsorted(numbers[own], kept)]
    return Samples(draws, [entry.name for entry in entries], kept[0], kept[1] - kept[0] if len(kept) > 1 else 1)


def _find_index(index: FilePath) -> Path:
    for path in (Path(index), Path(f"{os.fspath(index)}index.txt"), Path(index, "CODAindex.txt")):
        if path.is_file():
            return path
    raise BugsError(f"found no CODA index at {index}", hint="give the index file, or the folder with CODAindex.txt")


def _find_chains(index: Path) -> list[Path]:
    match = re.fullmatch(r"(.*)[iI]ndex(0?)\.txt", index.name)
    if not match:
        raise BugsError(f"cannot tell which chain files belong to {index}", hint="list them as the second argument")
    paths = (index.with_name(f"{match[1]}chain{number}.txt") for number in ([0] if match[2] else count(1)))
    return list(takewhile(Path.is_file, paths))


def _read_index(path: Path) -> list[Entry]:
    source = read_source(path)
    entries = []
    last = 0
    for number, line in enumerate(source.text.split("\n"), 1):
        if not line.strip():
            continue
        match = INDEX_LINE.fullmatch(line.strip())
        position = Position(source, number, 1, len(line))
        if not match:
            raise BugsError("this is not a line of a CODA index", position, hint="expected: name first last")
        if not last < int(match[2]) <= int(match[3]):
            raise BugsError(f"the lines of {match[1]} must be a range that begins after line {last}", position)
        last = int(match[3])
        entries.append(Entry(match[1], range(int(match[2]) - 1, last)))
    return entries


def _read_chain(path: Path, n_lines: int) -> tuple[np.ndarray, np.ndarray]:
    """The iteration numbers and values."""
    try:
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):  # of an empty file
            lines = (line.replace("NA", "NaN") for line in file)
            table = np.loadtxt(lines, dtype=[("iteration", np.int64), ("value", float)], ndmin=1, comments=None)
    except OSError as error:
        raise BugsError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        reason = str(error).partition(";")[0]
        raise BugsError(f"{path} is not a CODA chain file: {reason}", hint="expected: iteration value") from None
    if len(table) < n_lines:
        raise BugsError(f"{path} has {len(table)} lines, but its index needs {n_lines}", hint="was it cut short?")
    return table["iteration"][:n_lines].copy(), table["value"]


def _common_iterations(entries: list[Entry], numbers: np.ndarray, path: Path) -> np.ndarray:
    series = {}
    for name, lines in entries:
        own = numbers[lines.start : lines.stop]
        steps = np.diff(own)
        if (steps <= 0).any() or (steps != steps[:1]).any():
            raise BugsError(f"the iterations of {name} in {path} do not rise evenly", hint="is this the right index?")
        series[name] = own
    common = min(series.values(), key=len)
    for own in series.values():
        if not np.array_equal(own, common):
            common = np.intersect1d(common, own, assume_unique=True)
    hint = "choose some with read_coda(..., variables=[...])"
    if not len(common):
        raise BugsError(f"the variables in {path} have no iteration in common", hint=hint)
    if longer := [name for name, own in series.items() if len(own) > len(common)]:
        message = f"kept only the {len(common)} draws of {list_names(longer)} at iterations that all variables share"
        warnings.warn(f"{message}; {hint}", BugsWarning, stacklevel=3)
    return common

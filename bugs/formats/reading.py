"""Choosing the reader for a file or an object."""

import os
from collections.abc import Mapping
from typing import Any

from bugs.errors import BugsError, Source
from bugs.formats.dataset import Dataset, merge
from bugs.formats.r_dump import read_dump
from bugs.formats.source import FilePath, read_source
from bugs.formats.values import as_table, from_entries, from_table


def read_data(path: FilePath) -> Dataset:
    """The data or initial values in a file."""
    return read_dump(read_source(path))


def parse_assignment(text: str) -> Dataset:
    """The variable in a command-line setting such as `N=23` or `x=c(1,2,3)`."""
    return read_dump(Source("--set", text))


def as_dataset(data: Any) -> Dataset:
    """A mapping, data frame, path or list of those as one data set. Later entries replace earlier ones."""
    if data is None:
        return Dataset()
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return read_data(data)
    if isinstance(data, list | tuple):
        return merge(as_dataset(part) for part in data)
    if (table := as_table(data)) is not None:
        return from_table(table, "the data frame")
    if isinstance(data, Mapping):
        return from_entries(data.items(), "the data")
    raise BugsError(
        f"data must be a mapping, a data frame, a path or a list of those, not {type(data).__name__}",
        hint='give each value a name: {"y": values}',
    )

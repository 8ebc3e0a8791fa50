"""Choosing the reader for a file or an object."""

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bugs.errors import BugsError, BugsWarning, Source
from bugs.formats.containers import archive_members, unpack
from bugs.formats.dataset import Dataset, merge
from bugs.formats.delimited import read_delimited
from bugs.formats.entries import as_table, from_entries, from_table
from bugs.formats.json_data import read_json
from bugs.formats.numpy_files import read_numpy
from bugs.formats.r_binary import is_r_binary, read_r_binary
from bugs.formats.r_dump import looks_like_dump, read_dump
from bugs.formats.source import FilePath, decode, read_bytes
from bugs.formats.workbook import read_workbook

JSON_START = re.compile(r"\s*+(?:\{|\[\s*+(?:[-\[\]{\"\d]|null|true|false|NaN))")
MODEL_START = re.compile(r"(?:\s|#[^\n]*+)*+(?:(?:model|data)\s*+\{|var\s[^{}]*+\{)")
CODE = re.compile(r"^[^\n#<]*+<-|^list *\(|^END$", re.MULTILINE)
PLAIN_LIST = re.compile(r"([^=]++)=([^(,]*+,[^(]*+)")
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password",
    b"CDOo": "a WinBUGS compound document",
    b"\x80\x04": "a pickle, and data files are never unpickled",
    b"\x80\x05": "a pickle, and data files are never unpickled",
    b"PAR1\x15": "a Parquet file",
}
SAVE_AS = "save the data as CSV, xlsx, JSON, .npz, .rds, an R dump or WinBUGS text"


def read_data(path: FilePath) -> Dataset:
    """The data or initial values in a file. Its content tells the format."""
    name = os.fspath(path)
    content = unpack(name, read_bytes(path))
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = archive_members(name, content)
        if all(member.endswith(".npy") for member in members):
            return read_numpy(name, content)
        if "[Content_Types].xml" in members:
            return read_workbook(name, content)
        raise BugsError(f"{name} is a zip archive, but neither xlsx nor .npz", hint=SAVE_AS)
    if content.startswith(b"\x93NUMPY"):
        return read_numpy(name, content)
    if is_r_binary(content):
        return read_r_binary(name, content)
    for magic, description in OTHER_FORMATS.items():
        if content.startswith(magic):
            raise BugsError(f"{name} is {description}", hint=SAVE_AS)
    source = decode(name, content)
    del content
    return read_text(source)


def read_text(source: Source) -> Dataset:
    if "\0" in source.text:
        raise BugsError(f"{source.name} holds NUL bytes: it is damaged, or in an unknown binary format", hint=SAVE_AS)
    if not source.text or source.text.isspace():
        warnings.warn(f"{source.name} is empty", BugsWarning, stacklevel=2)
        return Dataset()
    suffix = Path(source.name).suffix.lower()
    if JSON_START.match(source.text) or suffix == ".json":
        return read_json(source)
    named_as_table = suffix in (".csv", ".tsv")
    if looks_like_dump(source):
        try:
            return read_dump(source)
        except BugsError:  # a table's title or header can look like R, as "N = 23 polls" does
            if not named_as_table or CODE.search(source.text):
                raise
    elif MODEL_START.match(source.text):
        raise BugsError(f"{source.name} holds a model, not data")
    elif not named_as_table and CODE.search(source.text):
        return read_dump(source)
    return read_delimited(source)


def parse_assignment(text: str) -> Dataset:
    """The variable in a command-line setting such as `N=23`, `x=1,2,3` or `x=c(1,2,3)`."""
    if "=" not in text and "<-" not in text:
        raise BugsError(f"--set {text} gives no value", hint="write name=value, such as --set N=23")
    if re.fullmatch(r"[^=(]++=[^=(,]++,[^=(]++=.*", text):
        raise BugsError(f"--set {text} names several variables", hint="give each its own --set")
    if (listed := PLAIN_LIST.fullmatch(text)) and "=" not in listed[2]:
        values = listed[2].strip().removeprefix("[").removesuffix("]")
        if re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+", values):
            raise BugsError(f"--set {text} could be one number or several", hint="leave out the commas, or use c(...)")
        text = f"{listed[1]}=c({values})"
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
        return from_entries(data.items(), "the data", open_lists=False)
    raise BugsError(
        f"data must be a mapping, a data frame, a path or a list of those, not {type(data).__name__}",
        hint='give each value a name: {"y": values}',
    )

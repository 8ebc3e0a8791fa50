"""From a path to its bytes and its text."""

import io
import os
from contextlib import suppress
from pathlib import Path

from bugs.errors import BugsError, Position, Source, suggestion

FilePath = str | os.PathLike[str]

# What editors and spreadsheets save in: Unicode, and the code pages of Windows.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1250", "cp1251", "cp1252"]
ENCODINGS += ["cp932", "cp949", "gb18030", "big5"]


def read_bytes(path: FilePath) -> bytes:
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        neighbours = []
        with suppress(OSError):
            neighbours = os.listdir(Path(path).parent)
        raise BugsError(f"cannot read {path}: no such file", hint=suggestion(Path(path).name, neighbours)) from None
    except (OSError, ValueError) as error:
        raise BugsError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def decode(name: str, content: bytes) -> Source:
    """The text of a file, every line ending in a plain line feed."""
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    return Source(name, io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8", errors="replace").read())


def read_source(path: FilePath) -> Source:
    """The text of a model, script or data file."""
    return decode(os.fspath(path), read_bytes(path))


def position_at(source: Source, offset: int, length: int = 1) -> Position:
    line_start = source.text.rfind("\n", 0, offset) + 1
    return Position(source, source.text.count("\n", 0, offset) + 1, offset - line_start + 1, length)

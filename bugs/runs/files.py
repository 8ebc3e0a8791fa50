"""The NumPy files of a stored run: on the disk before they count, and never unpickled."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bugs.errors import BugsError
from bugs.formats import replace_atomically


@contextmanager
def replace_durably(path: Path) -> Iterator[BinaryIO]:
    with replace_atomically(path) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Blame this file for whatever goes wrong in reading it."""
    try:
        yield
    except (OSError, ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise BugsError(
            f"{path} is missing or damaged ({reason})", hint="restore it from a copy, or run again"
        ) from None


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As `numpy.savez` does, which would mistake a variable named `file` for its own argument."""
    with replace_durably(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with intact(path), path.open("rb") as file:
        return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))

"""Calling other libraries' readers, so that their failures read as ours."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from bugs.errors import BugsError


def import_extra(library: str, file_name: str) -> ModuleType:
    try:
        return importlib.import_module(library)
    except ImportError:
        hint = f'run pip install {library}, or pip install ".[data]" in a clone of bugs'
        raise BugsError(f"reading {file_name} needs the {library} package", hint=hint) from None


@contextmanager
def reading(file_name: str, kind: str) -> Iterator[None]:
    """Readers of binary formats raise errors of every type on a damaged file."""
    try:
        yield
    except BugsError:
        raise
    except Exception as error:
        message = f"cannot read {file_name} as {kind}: {str(error)[:200] or type(error).__name__}"
        raise BugsError(message, hint="if the file is whole, save only the data again, or as CSV") from error

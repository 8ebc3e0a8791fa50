"""Calling other libraries' readers, so that their failures read as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from bugs.errors import BugsError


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

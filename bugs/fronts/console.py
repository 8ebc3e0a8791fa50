"""The one place that prints output, warnings and errors."""

import codecs
import errno
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from bugs.errors import BugsError, BugsWarning

MAX_ERRORS = 20
PLAIN_BOXES = str.maketrans("┌│", "+|")


def say(text: object = "", *, end: str = "\n") -> None:
    _write(sys.stdout, f"{text}{end}")


def report(error: BugsError) -> None:
    errors = [error, *error.others]
    _write(sys.stderr, "\n".join(f"error: {each}\n" for each in errors[:MAX_ERRORS]))
    if len(errors) > MAX_ERRORS:
        _write(sys.stderr, f"\n... and {len(errors) - MAX_ERRORS} more errors\n")


@contextmanager
def plain_output() -> Iterator[None]:
    """Show each warning as a plain message, and let any text through a console that is not UTF-8."""
    codecs.register_error("bugs.plain", _plain_characters)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bugs.plain")
    with warnings.catch_warnings(action="always", category=BugsWarning):
        warnings.showwarning = lambda message, *_, **__: _write(sys.stderr, f"warning: {message}\n")
        yield


def _plain_characters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(PLAIN_BOXES)
    return text.encode("ascii", "replace").decode(), error.end


def _write(stream: TextIO, text: str) -> None:
    """When the reader of a pipe has gone the run carries on unheard, so that it still writes its files."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise BugsError(f"cannot write the output: {error.strerror}") from None

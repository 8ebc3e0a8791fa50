"""Writing a file so that a full disk or a kill leaves the earlier one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bugs.errors import BugsError


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
        try:
            with open(draft, "xb") as file:
                with suppress(OSError):
                    draft.chmod(target.stat().st_mode)
                yield file
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        hint = "create its folder first" if isinstance(error, FileNotFoundError) else ""
        raise BugsError(f"cannot write {path}: {error.strerror or error}", hint=hint) from None

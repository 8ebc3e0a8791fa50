"""Checks of the arguments that the functions of the Python API have in common."""

import numbers
import os
from collections.abc import Iterable
from typing import IO, Any

from bugs.errors import BugsError, Source
from bugs.formats import read_source

MOST_ITERATIONS = 10**15

ModelFile = str | os.PathLike[str] | IO[str] | Source


def model_source(file: ModelFile | None, code: str | None) -> Source:
    if file is None and isinstance(code, str):
        return Source("<model>", code)
    if code is None and isinstance(file, Source):
        return file
    if code is None and isinstance(file, str | os.PathLike) and not ("~" in str(file) and "{" in str(file)):
        return read_source(file)
    if code is None and file is not None and hasattr(file, "read") and isinstance(text := file.read(), str):
        return Source(str(getattr(file, "name", "<model>")), text)
    raise BugsError("give either the path of a model file, or the model's text as code=")


def kept_draws(n_iter: int, thin: int) -> int:
    n_iter, thin = iterations(n_iter, 1), whole_number("thin", thin, 1)
    if thin > n_iter:
        raise BugsError(f"thin = {thin} keeps none of the {n_iter} iterations", hint="raise n_iter or lower thin")
    return n_iter // thin


def iterations(n_iter: int, least: int = 0) -> int:
    if (count := whole_number("n_iter", n_iter, least)) > MOST_ITERATIONS:
        raise BugsError(f"{count:,} iterations would never end", hint="ask for fewer")
    return count


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """R users write 1e4 for a count, so a float will do."""
    if not isinstance(value, numbers.Real) or value < least or value % 1:
        raise BugsError(f"{name} = {value!r} must be a whole number, at least {least}")
    return int(value)  # type: ignore[call-overload]


def listed(names: str | Iterable[str]) -> list[str]:
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in given):
        raise BugsError(f"expected a name or a list of names, not {names!r:.60}")
    return given

"""The few R functions that spell out data. Nothing else in a file is evaluated."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bugs.formats.entries import Table
from bugs.formats.limits import MAX_DEPTH
from bugs.formats.values import Factor

TEXT_WEIGHT = 10  # a number turned into text takes about this many times the memory


class Malformed(Exception):
    """A mistake in a call. The parser adds where it is."""

    def __init__(self, message: str, hint: str = "") -> None:
        self.message = message
        self.hint = hint


@dataclass(frozen=True)
class Call:
    """Arguments in order, with "" for no name. `reserve(n)` refuses if n more values are too many to generate."""

    function: str
    arguments: list[tuple[str, Any]]
    reserve: Callable[[float], None]

    def bind(self, *parameters: str) -> list[Any]:
        """The value of each parameter, matched by name and then by position; None if absent."""
        named = {name: value for name, value in self.arguments if name}
        unnamed = [value for name, value in self.arguments if not name]
        values = [named.pop(p) if p in named else unnamed.pop(0) if unnamed else None for p in parameters]
        if named or unnamed:
            raise Malformed(f"in a data file {self.function}() takes only {', '.join(parameters)}")
        return values


def vector(value: Any) -> np.ndarray:
    """Numbers or text in R's order, first index fastest."""
    if isinstance(value, Factor):
        value = value.codes
    if not isinstance(value, float | str | np.ndarray):
        raise Malformed("expected numbers or text here")
    return np.asarray(value, dtype=object if isinstance(value, str) else None).ravel(order="F")


def numbers(value: Any) -> np.ndarray:
    cells = vector(value)
    if cells.dtype == object:
        raise Malformed("expected numbers here, not text", "remove the quotes")
    return cells


def counts(value: Any) -> list[int]:
    cells = numbers(value)
    if not (np.isfinite(cells) & (cells >= 0) & (cells == np.floor(cells))).all():
        raise Malformed("sizes must be whole numbers, 0 or more")
    if not 0 < cells.size <= MAX_DEPTH or cells.max() > 2**53:
        raise Malformed(f"expected from 1 to {MAX_DEPTH} sizes, none beyond 2^53")
    return [int(cell) for cell in cells]


def count(value: Any) -> int:
    size, *others = counts(value)
    if others:
        raise Malformed("expected one size here")
    return size


def shaped(cells: np.ndarray, shape: list[int], *, by_row: bool = False) -> np.ndarray:
    if math.prod(shape) != cells.size:
        dimensions = " x ".join(map(str, shape))
        raise Malformed(f"a {dimensions} array has {math.prod(shape)} values, but {cells.size} are given")
    return cells.reshape(shape, order="C" if by_row else "F") if cells.size else cells


def combine(call: Call) -> np.ndarray:
    parts = [value for _, value in call.arguments if value is not None]
    if all(isinstance(part, float) for part in parts):
        return np.array(parts)
    if all(isinstance(part, float | str) for part in parts):
        return np.array(parts, dtype=object)
    vectors = [vector(part) for part in parts]
    if any(cells.dtype == object for cells in vectors):
        call.reserve(TEXT_WEIGHT * sum(cells.size for cells in vectors if cells.dtype != object))
    return np.concatenate(vectors)


def make_list(call: Call) -> dict[str, Any] | list[Any]:
    names = [name for name, _ in call.arguments]
    if all(names) and len(set(names)) == len(names):
        return {name: value for name, value in call.arguments if value is not None}
    if repeated := [name for name, after in zip(sorted(names), sorted(names)[1:]) if name and name == after]:
        raise Malformed(f"{repeated[0]} is given twice in this list")
    return [value for _, value in call.arguments]


def structure(call: Call, *, by_row: bool = False) -> Any:
    attributes = dict(reversed(call.arguments))
    if len(attributes) < len(call.arguments) or ("" in attributes) == (".Data" in attributes):
        raise Malformed("structure() takes one vector of values and named attributes", "put the values in c(...)")
    return with_attributes(attributes.get(".Data", attributes.get("")), attributes, by_row=by_row)


def with_attributes(value: Any, attributes: dict[str, Any], *, by_row: bool = False) -> Any:
    """A vector or list as the array, factor, table or named list that its attributes make it."""
    classes = _texts(attributes.get("class"))
    names = _texts(attributes.get("names", attributes.get(".Names")))
    levels = _texts(attributes.get("levels", attributes.get(".Label")))
    if "integer64" in classes:
        raise Malformed("integer64 values cannot be read", "convert them with as.numeric() in R")
    if isinstance(value, dict | list) or value is None:
        members = list(value.items() if isinstance(value, dict) else zip(names, value or []))
        return (
            Table(members)
            if "data.frame" in classes
            else {name: member for name, member in members if name and member is not None} or value
        )
    if (shape := attributes.get("dim", attributes.get(".Dim"))) is not None:
        value = shaped(vector(value), counts(shape), by_row=by_row)
    elif misspelt := [name for name in attributes if name.lower().strip(".") in ("dim", "dims")]:
        raise Malformed(f"{misspelt[0]} is not an attribute that gives a shape", "write .Dim")
    if levels:
        return Factor(numbers(value).reshape(np.shape(value), order="F"), levels)
    return value


def _texts(attribute: Any) -> list[str]:
    if attribute is None or (cells := vector(attribute)).dtype != object:
        return []
    return [str(cell) for cell in cells]


def _filled(call: Call, values: Any, shape: list[int], *, by_row: bool = False) -> np.ndarray:
    cells = vector(values)
    if cells.size == 1:
        call.reserve(math.prod(map(float, shape)) if all(shape) else 0)
        cells = cells.repeat(math.prod(shape))
    return shaped(cells, shape, by_row=by_row)


def array(call: Call) -> np.ndarray:
    values, shape, _ = call.bind("data", "dim", "dimnames")
    return _filled(call, values, counts(shape))


def matrix(call: Call) -> np.ndarray:
    values, rows, columns, by_row, _ = call.bind("data", "nrow", "ncol", "byrow", "dimnames")
    size = vector(values).size
    if rows is None:
        width = 1 if columns is None else count(columns)
        height = -(-size // max(width, 1))
    else:
        height = count(rows)
        width = -(-size // max(height, 1)) if columns is None else count(columns)
    return _filled(call, values, [height, width], by_row=by_row is not None and count(by_row) > 0)


def repeat(call: Call) -> np.ndarray:
    values, times, length, each = call.bind("x", "times", "length.out", "each")
    if length is not None:
        raise Malformed("in a data file rep() takes only x, times, each")
    cells = vector(values)
    times, each = (1 if given is None else count(given) for given in (times, each))
    call.reserve(max(cells.size, 1) * max(times, 1) * max(each, 1))
    return np.tile(cells.repeat(each), times)


def zeros(call: Call) -> np.ndarray:
    (length,) = call.bind("length")
    return _filled(call, 0.0, [0 if length is None else count(length)])


def as_numeric(call: Call) -> np.ndarray:
    cells = numbers(*call.bind("x"))
    return np.trunc(cells) if call.function == "as.integer" else cells


CONSTRUCTORS: dict[str, Callable[[Call], Any]] = {
    "c": combine,
    "list": make_list,
    "structure": structure,
    "array": array,
    "matrix": matrix,
    "rep": repeat,
    **dict.fromkeys(["numeric", "double", "integer", "logical", "character"], zeros),
    **dict.fromkeys(["as.numeric", "as.double", "as.integer"], as_numeric),
}

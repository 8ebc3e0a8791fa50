"""From scalar names such as b[2,1] to the arrays that they are cells of."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugs.errors import BugsError, suggestion

CELL = re.compile(r"([^\[\]]+)\[([1-9][0-9]{0,8}(?:,[1-9][0-9]{0,8})*)\]")
SUBSET = re.compile(r"([^\[\]]+)\[([^\[\]]*)\]")
RANGE = re.compile(r"([0-9]{1,9})(?::([0-9]{1,9}))?")
MAX_UNDEFINED_VALUES = 2**28


@dataclass(frozen=True)
class Cells:
    """An array of the given shape, whose cells at `indices` (cell, axis; from 0) are held in `columns`."""

    shape: tuple[int, ...]
    indices: np.ndarray
    columns: np.ndarray

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.lexsort(self.indices.T[::-1])

    def within(self, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """The places of the cells in a box. Only those that sort between its corners are looked at."""
        start = bisect_left(self._sorted, firsts.tolist(), key=self._index)
        stop = bisect_right(self._sorted, lasts.tolist(), key=self._index)
        near = np.sort(self._sorted[start:stop])
        return near[((self.indices[near] >= firsts) & (self.indices[near] <= lasts)).all(axis=1)]

    def _index(self, place: int) -> list[int]:
        return self.indices[place].tolist()

    def gather(self, draws: np.ndarray) -> np.ndarray:
        """(chain, draw, scalar) to (chain, draw, *shape), with NaN in the cells that no column holds."""
        if not self.shape:
            return draws[:, :, self.columns[0]].copy()
        n_undefined = math.prod(self.shape) - len(self.columns)
        if n_undefined * draws.shape[0] * draws.shape[1] > MAX_UNDEFINED_VALUES:
            raise BugsError(
                f"an array of shape {self.shape} is too large to fill in: only {len(self.columns)} cells have draws",
                hint="ask for a subset, such as b[101:110]",
            )
        array = np.full(draws.shape[:2] + self.shape, np.nan)
        array[:, :, *self.indices.T] = draws[:, :, self.columns]
        return array


def group_by_variable(names: Sequence[str], shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Cells]:
    """Each variable's cells. Unless `shapes` says otherwise, a variable extends to its largest index."""
    found: dict[str, dict[tuple[int, ...], int]] = {}
    for column, name in enumerate(names):
        match = CELL.fullmatch(name)
        variable, index = (match[1], tuple(int(i) - 1 for i in match[2].split(","))) if match else (name, ())
        found.setdefault(variable, {}).setdefault(index, column)
    variables = {}
    for variable, columns in found.items():
        if len({len(index) for index in columns}) > 1:
            raise BugsError(f"the cells of {variable} do not all have the same number of indices")
        indices = np.array(list(columns), dtype=np.intp)
        shape = tuple((indices.max(axis=0) + 1).tolist())
        if len(shapes.get(variable, ())) == len(shape) > 0:
            shape = tuple(map(max, shape, shapes[variable]))
        variables[variable] = Cells(shape, indices, np.array(list(columns.values())))
    return variables


def find_cells(request: str, variables: Mapping[str, Cells]) -> Cells:
    """The cells meant by "b", "b[2:4]" or "b[,1]". As in BUGS, indices count from 1 and ranges include their end."""
    if not isinstance(request, str):
        raise BugsError(f"{request!r} is not the name of a variable", hint='write a name such as "b" or "b[2:4]"')
    if request in variables:
        return variables[request]
    text = "".join(request.split())
    match = SUBSET.fullmatch(text)
    name = match[1] if match else text
    if name not in variables:
        hint = suggestion(name, variables) or f"there are draws of {list_names(list(variables), 12)}"
        raise BugsError(f"there are no draws of {name}", hint=hint)
    if not match or not match[2]:
        return variables[name]
    cells = _subset(variables[name], match[2].split(","), request)
    if not len(cells.columns):
        raise BugsError(f"there are no draws of {request}", hint="those cells are undefined or were not monitored")
    return cells


def find_columns(requests: str | Iterable[str], variables: Mapping[str, Cells]) -> list[int]:
    """The columns that hold these variables or subsets, each once."""
    wanted = [requests] if isinstance(requests, str) else requests
    return list(dict.fromkeys(column for request in wanted for column in find_cells(request, variables).columns))


def _subset(cells: Cells, subscripts: list[str], request: str) -> Cells:
    if not cells.shape and set(subscripts) <= {"", "1", "1:1"}:  # an array of one cell is named without brackets
        return cells
    if len(subscripts) != len(cells.shape):
        raise BugsError(f"{request} has the wrong number of indices for a variable of shape {cells.shape}")
    firsts, lasts = np.array([_bounds(text, extent, request) for text, extent in zip(subscripts, cells.shape)]).T
    inside = cells.within(firsts, lasts)
    axes = [axis for axis, text in enumerate(subscripts) if not text.isdigit()]
    shape = tuple((lasts - firsts + 1)[axes].tolist())
    return Cells(shape, (cells.indices[inside] - firsts)[:, axes], cells.columns[inside])


def _bounds(subscript: str, extent: int, request: str) -> tuple[int, int]:
    match = RANGE.fullmatch(subscript or f"1:{extent}")
    if not match:
        raise BugsError(f"cannot read the index {subscript} in {request}", hint="write a number, first:last or nothing")
    first, last = int(match[1]), int(match[2] or match[1])
    if not 1 <= first <= last <= extent:
        raise BugsError(f"the index {subscript} in {request} is outside 1:{extent}")
    return first - 1, last - 1


def list_names(names: Sequence[str], limit: int = 5) -> str:
    """'a, b, c and 7 more'"""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")

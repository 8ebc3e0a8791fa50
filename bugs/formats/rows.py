"""Rows of cells, held so that a question about all of them is one array operation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Row = tuple[int, list[Any]]  # its line or row number, and its cells, with "" for an empty one


@dataclass(frozen=True)
class Rows:
    """Some of a sheet's rows, each of at least one cell. Every array but `cells` has an entry for each row."""

    cells: np.ndarray  # of the whole sheet, row after row, without blanks round their text
    lines: np.ndarray
    starts: np.ndarray  # in `cells`
    widths: np.ndarray
    reaches: np.ndarray  # the width without the empty cells at the end

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> Row:
        start = self.starts[index]
        return int(self.lines[index]), self.cells[start : start + self.widths[index]].tolist()

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def take(self, which: slice | np.ndarray) -> "Rows":
        return Rows(self.cells, self.lines[which], self.starts[which], self.widths[which], self.reaches[which])

    def column(self, index: int) -> list[Any]:
        """With "" for rows that are too short."""
        column = self.cells.take(self.starts + index, mode="clip")
        column[self.widths <= index] = ""
        return column.tolist()


def gather_rows(rows: Iterable[Row], strip: Callable[[Any], Any] | None = None) -> Rows:
    """No row's list is kept, since the garbage collector would visit them again and again."""
    cells: list[Any] = []
    lines, widths = [], []
    for line, row in rows:
        cells += row
        lines.append(line)
        widths.append(len(row))
    return make_rows(map(strip, cells) if strip else cells, lines, widths)


def make_rows(cells: Iterable[Any], lines: ArrayLike, widths: ArrayLike) -> Rows:
    """`cells` run row after row."""
    sizes = np.array(widths, np.intp)
    flat, starts = np.fromiter(cells, object, sizes.sum()), sizes.cumsum() - sizes
    last_filled = np.maximum.reduceat(np.arange(1, len(flat) + 1) * (flat != ""), starts)
    return Rows(flat, np.array(lines, np.intp), starts, sizes, np.maximum(last_filled - starts, 0))

"""Handing out the cells of a chain's memory."""

import numpy as np
from numpy.typing import ArrayLike

from bugs.algebra.builder import TooLarge
from bugs.algebra.graph import Nodes, Values
from bugs.native.rows import RESERVED

Cells = Nodes

LINE = 8  # cells in a cache line, and in the widest vector


class Layout:
    """The cells in use and their first values. Cells that are `kept` make up a chain's state; the rest is scratch."""

    def __init__(self, size: int = RESERVED) -> None:
        self.size = size
        self.kept: list[Cells] = []
        self._initial: list[tuple[int, Values]] = []

    def copy(self) -> "Layout":
        other = Layout(self.size)
        other.kept, other._initial = list(self.kept), list(self._initial)
        return other

    def reserve(self, count: int) -> int:
        """The first of `count` zeroed cells."""
        first = aligned(self.size) if count >= LINE else self.size
        self.size = first + int(count)
        if self.size >= 2**31 - 1:
            raise TooLarge
        return first

    def place(self, values: ArrayLike) -> int:
        """The first of some cells that start with these values."""
        values = np.array(values, np.float64).ravel()
        first = self.reserve(len(values))
        self._initial.append((first, values))
        return first

    def keep(self, values: ArrayLike) -> Cells:
        """Cells that carry values from one iteration to the next."""
        cells = self.place(values) + np.arange(np.size(values), dtype=np.int32)
        self.kept.append(cells)
        return cells.reshape(np.shape(values))

    def memory(self, earlier: Values | None = None) -> Values:
        """A new memory, or one that extends a memory made when fewer cells were in use."""
        buffer = np.zeros(self.size + 3 * LINE)  # vector kernels may read a little past the last cell
        memory = buffer[-buffer.ctypes.data // 8 % LINE :][: self.size]
        known = 0 if earlier is None else len(earlier)
        if earlier is not None:
            memory[:known] = earlier
        for first, values in self._initial:
            if first >= known:
                memory[first : first + len(values)] = values
        return memory


def aligned(count: int) -> int:
    return -(-count // LINE) * LINE

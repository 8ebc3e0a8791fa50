"""The instances of a statement inside its loops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.graph import Values, grouped

MAX_CELLS = 20_000_000  # lanes of one statement, and cells of one array

Result = TypeVar("Result")
Operand = NDArray[Any]  # int32 nodes or float64 numbers; axis 0 is the lanes, or has length 1


@dataclass(frozen=True)
class Lanes:
    """The value of each loop counter in each lane."""

    count: int = 1
    counters: dict[str, Values] = field(default_factory=dict)

    def take(self, chosen: NDArray[Any]) -> "Lanes":
        return Lanes(len(chosen), {name: values[chosen] for name, values in self.counters.items()})

    def label(self, lane: int | np.integer) -> str:
        values = ", ".join(f"{name} = {values[lane]:.12g}" for name, values in self.counters.items())
        return f"with {values}" if values else ""


class Ragged(Exception):
    """A range has different lengths in different lanes."""

    def __init__(self, lengths: NDArray[Any]) -> None:
        self.lengths = lengths


def are_nodes(operand: Operand) -> bool:
    return operand.dtype == np.int32


def by_shape(lanes: Lanes, work: Callable[[Lanes], Result]) -> Iterator[tuple[NDArray[Any], Result]]:
    """Do `work` on subsets of the lanes in which every range has one length. Yields each subset with its result."""
    try:
        result = work(lanes)
    except Ragged as ragged:
        lengths = ragged.lengths
    else:
        yield np.arange(lanes.count), result
        return
    for chosen in grouped(lengths):
        for within, result in by_shape(lanes.take(chosen), work):
            yield chosen[within], result


def cell_name(name: str, shape: tuple[int, ...], offset: int | np.integer) -> str:
    """`b[2,1]` for a row-major offset. An array of one cell has no brackets."""
    if np.prod(shape) == 1:
        return name
    return f"{name}[{','.join(str(index + 1) for index in np.unravel_index(offset, shape))}]"


def block_name(name: str, shape: tuple[int, ...], offsets: NDArray[Any]) -> str:
    """`b[2,1:3]`: the smallest block that holds these cells."""
    if np.prod(shape) == 1:
        return name
    ends = [(axis.min() + 1, axis.max() + 1) for axis in np.unravel_index(offsets, shape)]
    return f"{name}[{','.join(str(low) if low == high else f'{low}:{high}' for low, high in ends)}]"


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) + " values" if np.prod(shape) != 1 else "one value"


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(extent for extent in shape if extent != 1)

"""The layout of a tape and of a chain's memory.

A tape is an int32 array of rows that ends with END. A row is a kernel's address (two words), the row's length,
then the kernel's own fields. Rows name cells of the chain's float64 memory by offset, and may hold whole tapes.
"""

import ctypes
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs.native.jit import Kernel, inline
from bugs.native.pointers import Floats, Ints, at, call, load_address

Code = NDArray[np.int32]

LENGTH, HEAD = 2, 3
END: Code = np.zeros(HEAD, np.int32)

# The first cells of every memory: the address of the bit generator, and the work counted so far.
GENERATOR, WORK = 0, 1
SPREAD, CAP = 2, 3  # how far initial guesses scatter, and how far from a bound they lie
TIMES, RECORDER, RESERVED = 4, 5, 8  # how many iterations to run; and the three cells of adaptation's recorder


def fields(*names: str) -> Any:
    """Where each field of a kernel's row lies; `tail` is the first word after them."""
    words = " ".join([*names, "tail"]).split()
    return namedtuple("Fields", words)(*range(HEAD, HEAD + len(words)))  # type: ignore[call-arg]


def row(kernel: Kernel, layout: Any, **values: ArrayLike) -> Code:
    """A row. An array is kept after `tail`, and its field holds its offset from the start of the row."""
    head = np.zeros(layout.tail, np.int32)
    parts = [head, np.asarray(values.pop("tail", ()), np.int32).ravel()]
    length = len(head) + len(parts[1])
    for name, value in values.items():
        if np.ndim(value):
            parts.append(np.asarray(value, np.int32).ravel())
            value, length = length, length + len(parts[-1])
        head[getattr(layout, name)] = value
    head[:LENGTH] = np.array([kernel.address], np.int64).view(np.int32)
    head[LENGTH] = length
    return np.concatenate(parts)


def tape(*parts: Code) -> Code:
    return np.concatenate([*parts, END])


def joined(parts: Sequence[Code]) -> Code:
    """Rows in sequence, not yet ended."""
    return np.concatenate([END[:0], *parts])


@inline
def field(row: Ints, name: int) -> Ints:
    """The array or tape that a field refers to."""
    return at(row, row[name])


@inline
def run(memory: Floats, row: Ints) -> None:
    while row[LENGTH]:
        call(load_address(row), memory, row)
        row = at(row, row[LENGTH])


@Kernel
def _run_tape(memory: Floats, row: Ints) -> None:
    run(memory, row)


_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


def execute(memory: NDArray[np.float64], code: Code) -> None:
    """Run a whole tape, without the GIL."""
    _Entry(_run_tape.address)(memory.ctypes.data, code.ctypes.data)


def attach(memory: NDArray[np.float64], generator: np.random.BitGenerator) -> None:
    """Have the kernels that run on `memory` draw from `generator`, which the caller keeps alive."""
    memory.view(np.int64)[GENERATOR] = generator.ctypes.bit_generator.value

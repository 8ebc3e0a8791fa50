"""The rows and constants that lowering writes, and the compiled steps that append to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.graph import Values
from bugs.native.jit import inline
from bugs.native.rows import HEAD, LENGTH, Code
from bugs.tape.layout import LINE


class Output(NamedTuple):
    code: Code
    numbers: Values
    used: NDArray[np.int64]  # see below
    kernels: NDArray[np.int64]  # by operation code


WORDS, NUMBERS, FIRST_CELL = range(3)  # of `used`: the words and numbers written, and where the numbers will lie


@inline
def put_word(output: Output, word: int) -> None:
    output.code[output.used[WORDS]] = word
    output.used[WORDS] += 1


@inline
def put_number(output: Output, number: float) -> None:
    output.numbers[output.used[NUMBERS]] = number
    output.used[NUMBERS] += 1


@inline
def next_cell(output: Output) -> int:
    return output.used[NUMBERS] + output.used[FIRST_CELL]


@inline
def align_numbers(output: Output) -> None:
    output.used[NUMBERS] = (output.used[NUMBERS] + LINE - 1) & -LINE


@inline
def open_row(output: Output, kernel: int) -> int:
    row = output.used[WORDS]
    output.code[row], output.code[row + 1] = output.kernels[kernel] & 0xFFFFFFFF, output.kernels[kernel] >> 32
    output.used[WORDS] += HEAD
    return row


@inline
def close_row(output: Output, row: int) -> None:
    output.code[row + LENGTH] = output.used[WORDS] - row

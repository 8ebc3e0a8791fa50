"""WinBUGS's rectangular data: a header such as `age[] y[,1] y[,2]`, one row a unit, then END."""

import math
import re
from collections.abc import Sequence

import numpy as np

from bugs.errors import BugsError
from bugs.formats.dataset import Dataset
from bugs.formats.scanner import NAME, RUN, Scanner, convert_run
from bugs.formats.values import MAX_DEPTH, MAX_GENERATED

HEADING = re.compile(rf"({NAME.pattern}) ?\[ *+((?:, *+[0-9]{{1,9}} *+){{0,{MAX_DEPTH - 1}}})\]")
END = re.compile(r"END\b")
LINE = re.compile(r"[^\n#]*+")


def read_block(scanner: Scanner) -> Dataset:
    headings = []
    while heading := scanner.match(HEADING):
        headings.append(heading)
        scanner.take(",")
    width = len(headings)
    lines = [np.empty(0)]
    filled = 0  # of the current row, which may go on over several lines
    row_start = scanner.offset
    while not (scanner.at_end() or scanner.match(END)):
        row_start = row_start if filled else scanner.offset
        lines.append(_numbers_on_line(scanner))
        if filled + lines[-1].size > width:
            filled = filled or lines[-1].size
            break
        filled = (filled + lines[-1].size) % width
    if filled:
        message = f"this row has {filled} values, but the header has {width} columns"
        raise scanner.error(message, row_start, "write NA for a missing value")
    columns = np.concatenate(lines).reshape(-1, width).T
    return Dataset(assemble(headings, list(columns), scanner.source.name), winbugs=True)


def _numbers_on_line(scanner: Scanner) -> np.ndarray:
    line = LINE.match(scanner.text, scanner.offset)
    assert line
    if RUN.fullmatch(line[0]) and "L" not in line[0] and (run := convert_run(line[0], None)) is not None:
        scanner.move_to(line.end())
        return run
    numbers: list[float] = []
    while scanner.offset < line.end() and not (numbers and END.match(scanner.text, scanner.offset)):
        number = scanner.number()
        if number is None or (scanner.offset == scanner.previous_end and not scanner.at_end()):
            raise scanner.expected("a number, NA or END", "separate values with spaces, and use a decimal point")
        numbers.append(number)
    return np.array(numbers)


def assemble(headings: Sequence[re.Match[str]], columns: Sequence[np.ndarray], origin: str) -> dict[str, np.ndarray]:
    """The arrays whose columns these are. Columns that no heading names are missing."""
    variables: dict[str, dict[tuple[int, ...], np.ndarray]] = {}
    for heading, column in zip(headings, columns):
        index = tuple(int(number) - 1 for number in heading[2].split(",")[1:])
        known = variables.setdefault(heading[1], {})
        if index in known or len(index) != len(next(iter(known), index)):
            raise BugsError(f"the column {heading[0]} in {origin} clashes with an earlier one of {heading[1]}")
        if -1 in index:
            raise BugsError(f"the column {heading[0]} in {origin} has an index of 0", hint="indices count from 1")
        known[index] = column
    arrays = {}
    gaps = 0
    for name, known in variables.items():
        shape = (len(columns[0]), *(max(indices) + 1 for indices in zip(*known)))
        gaps += max(shape[0], 1) * (math.prod(shape[1:]) - len(known))
        if gaps > MAX_GENERATED:
            raise BugsError(f"the headings of {name} in {origin} leave out more than {MAX_GENERATED:,} values")
        arrays[name] = np.full(shape, np.nan)
        for index, column in known.items():
            np.moveaxis(arrays[name], 0, -1)[index] = column
    return arrays

"""WinBUGS's rectangular data: a header such as `age[] y[,1] y[,2]`, one row a unit, then END."""

import re

import numpy as np

from bugs.formats.dataset import Dataset
from bugs.formats.headings import HEADING, assemble
from bugs.formats.scanner import RUN, Scanner, convert_run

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

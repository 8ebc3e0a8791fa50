"""WinBUGS's rectangular data: a header such as `age[] y[,1] y[,2]`, one row a unit, then END."""

import re
from typing import NamedTuple

import numpy as np

from bugs.formats.dataset import Dataset
from bugs.formats.headings import HEADING, assemble
from bugs.formats.scanner import RUN, RUN_LENGTH, Scanner, convert_run

END = re.compile(r"END\b")
LINE = re.compile(r"[^\n#]*+")


class Lines(NamedTuple):
    offsets: np.ndarray  # of each line in the text
    sizes: np.ndarray  # how many numbers each holds
    numbers: np.ndarray


def read_block(scanner: Scanner) -> Dataset:
    headings = []
    while heading := scanner.match(HEADING):
        headings.append(heading)
        scanner.take(",")
    parts = [Lines(np.array([scanner.offset]), np.array([0]), np.empty(0))]
    while not (scanner.at_end() or scanner.match(END)):
        parts.append(_plain_lines(scanner) or _one_line(scanner))
    lines = Lines(*map(np.concatenate, zip(*parts)))
    _check_rows(scanner, lines, len(headings))
    columns = lines.numbers.reshape(-1, len(headings)).T
    return Dataset(assemble(headings, list(columns), scanner.source.name), winbugs=True)


def _check_rows(scanner: Scanner, lines: Lines, width: int) -> None:
    """A row may go on over several lines, but must end with one."""
    before = (lines.sizes.cumsum() - lines.sizes) % width  # the values of its row above each line
    crossing = np.flatnonzero(before + lines.sizes > width)
    last = crossing[0] if len(crossing) else len(before) - 1
    if filled := (before[last] or lines.sizes[last]) if len(crossing) else len(lines.numbers) % width:
        first = np.flatnonzero((before == 0)[: last + 1])[-1]
        scanner.move_to(int(lines.offsets[first]))
        message = f"this row has {filled} values, but the header has {width} columns"
        raise scanner.error(message, scanner.offset, "write NA for a missing value")


def _plain_lines(scanner: Scanner) -> Lines | None:
    """Many lines at once, if they hold nothing but numbers."""
    start = scanner.offset
    if start < scanner.no_run_before:
        return None
    found = RUN.match(scanner.text, start, start + RUN_LENGTH)
    run = found[0].rpartition("\n")[0] if found else ""
    scanner.no_run_before = start + len(run)
    if (numbers := convert_run(run, None) if "L" not in run.replace("FALSE", "") else None) is None:
        return None
    scanner.move_to(start + len(run))
    texts = run.split("\n")
    lengths = np.fromiter(map(len, texts), np.intp) + 1
    return Lines(start + lengths.cumsum() - lengths, np.fromiter(map(len, map(str.split, texts)), np.intp), numbers)


def _one_line(scanner: Scanner) -> Lines:
    line = LINE.match(scanner.text, scanner.offset)
    assert line
    numbers: list[float] = []
    while scanner.offset < line.end() and not (numbers and END.match(scanner.text, scanner.offset)):
        number = scanner.number()
        if number is None or (scanner.offset == scanner.previous_end and not scanner.at_end()):
            raise scanner.expected("a number, NA or END", "separate values with spaces, and use a decimal point")
        numbers.append(number)
    return Lines(np.array([line.start()]), np.array([len(numbers)]), np.array(numbers))

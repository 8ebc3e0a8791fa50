"""Columns headed y[,1], y[,2] and so on, which form one array."""

import math
import re
from collections.abc import Sequence

import numpy as np

from bugs.errors import BugsError
from bugs.formats.limits import MAX_DEPTH, MAX_GENERATED
from bugs.formats.scanner import NAME

HEADING = re.compile(rf"({NAME.pattern}) ?\[ *+((?:, *+[0-9]{{1,9}} *+){{0,{MAX_DEPTH - 1}}})\]")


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

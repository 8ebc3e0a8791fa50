"""From a column of a spreadsheet's cells to numbers, without guessing what 1,234 means."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

MISSING = {"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n"}
WORDS = dict.fromkeys(MISSING, "nan") | {"true": "1", "false": "0", "inf": "inf", "+inf": "inf", "-inf": "-inf"}
PLAIN_COLUMN = re.compile(r"(?:[-+0-9.eE\n]++|NA)*+")
RESPELLING = str.maketrans("０１２３４５６７８９．，－−–\u00a0\u202f\u2009’", "0123456789.,---   '")


def _number_pattern(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{separator} '][0-9]{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{grouped}|[0-9]++)(?:[{mark}][0-9]*+)?|[{mark}][0-9]++)(?:[eE][-+]?[0-9]++)?")


NUMBER_WITH_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
WITHOUT_GROUPING = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class UnreadableCell(Exception):
    """The first cell that keeps a column from being numbers."""

    def __init__(self, row: int, problem: str, hint: str) -> None:
        self.row = row
        self.problem = problem
        self.hint = hint


def marks_that_fit(cell: str) -> set[str]:
    """The decimal marks under which the text is a number."""
    cell = cell.translate(RESPELLING)
    return {mark for mark, pattern in NUMBER_WITH_MARK.items() if pattern.fullmatch(cell)}


def is_number(cell: Any) -> bool:
    return bool(marks_that_fit(cell)) if isinstance(cell, str) else isinstance(cell, int | float)


def is_text(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lower() not in WORDS and not marks_that_fit(cell)


def evident_mark(column: Sequence[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way, unless text comes first."""
    joined = "".join(column)
    if joined.isascii() and "." not in joined and "," not in joined:
        return None
    for cell in column:
        cell = cell if cell.isascii() else cell.translate(RESPELLING)
        if ("." in cell or "," in cell) and cell != "." and len(marks := marks_that_fit(cell)) < 2:
            return marks.pop() if marks else None
    return None


def numbers_from_text(column: list[str], mark: str | None) -> np.ndarray:
    """The cells of a text file as numbers. `mark` is the decimal mark, or None if the file does not show it."""
    joined, plain = "\n".join(column), column
    if mark == "," and "." not in joined:
        joined = joined.replace(",", ".")
        plain = joined.split("\n")
    elif mark != "." and "." in joined:
        return _numbers_one_by_one(column, mark)
    if len(plain) == len(column) and PLAIN_COLUMN.fullmatch(joined):
        if "N" in joined or not all(plain):
            plain = [cell if cell and cell != "NA" else "nan" for cell in plain]
        with suppress(ValueError):
            return np.array(plain, float)
    return _numbers_one_by_one(column, mark)


def _numbers_one_by_one(column: Sequence[str], mark: str | None) -> np.ndarray:
    numbers = np.empty(len(column))
    for row, cell in enumerate(column):
        cell = cell.translate(RESPELLING)
        if (word := WORDS.get(cell.lower())) is not None:
            numbers[row] = float(word)
        elif not NUMBER_WITH_MARK[mark or "."].fullmatch(cell):
            if is_number(cell):
                raise UnreadableCell(row, "mixes decimal points and decimal commas", "use one of them throughout")
            raise _not_a_number(row, cell)
        elif mark is None and ("." in cell or "," in cell):
            hint = "save the file with commas between columns, decimal points and no thousands separators"
            raise UnreadableCell(row, "has a mark that could set off either decimals or thousands", hint)
        else:
            numbers[row] = float(cell.translate(WITHOUT_GROUPING[mark or "."]))
    return numbers


def numbers_from_typed(column: Sequence[Any]) -> np.ndarray:
    """The cells of a workbook as numbers. There a cell knows whether it is a number or text."""
    others = [
        row for row, cell in enumerate(column) if not isinstance(cell, int | float) and str(cell).lower() not in MISSING
    ]
    if others:
        row = next((row for row in others if not is_number(column[row])), others[0])
        raise _not_a_number(row, column[row])
    return np.array([np.nan if isinstance(cell, str) else cell for cell in column], dtype=np.float64)


def _not_a_number(row: int, cell: Any) -> UnreadableCell:
    if not isinstance(cell, str):
        return UnreadableCell(row, "holds a date or a time, not a number", "convert it to a count of days or the like")
    if is_number(cell):
        return UnreadableCell(row, "holds a number stored as text", "convert the cells to numbers")
    if cell.startswith("="):
        hint = "open the file in a spreadsheet program and save the values"
        return UnreadableCell(row, "holds a formula with no saved result", hint)
    if is_number(cell.strip("%$€£¥₩'<>~*()- ")):
        return UnreadableCell(row, "holds a number written as text", "write plain numbers, without units or signs")
    hint = "code groups as 1, 2, 3, ...; for a missing value write NA or leave the cell empty"
    return UnreadableCell(row, "holds text, not a number", hint)

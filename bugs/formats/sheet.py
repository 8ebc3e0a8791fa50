"""Finding the table in a sheet of cells, among titles, empty rows and notes."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bugs.errors import BugsError, BugsWarning, Position, Source
from bugs.formats import cells
from bugs.formats.dataset import Dataset
from bugs.formats.limits import MAX_GENERATED
from bugs.formats.scanner import NAME
from bugs.formats.values import Table, Unusable, from_table, variable_name

ROWS_SEARCHED = 50  # for the header
TOTAL = re.compile(r"(?i:(?:grand )?totals?|sum|mean|average|summe|gesamt|합계|총계|평균):?")

Row = tuple[int, list[Any]]  # its line or row number, and its cells, stripped, with "" for an empty one


@dataclass(frozen=True)
class Sheet:
    """Rows of a text file (which has a source and a delimiter) or of a workbook. Rows without cells are left out."""

    origin: str  # what messages call it
    name: str  # what a table without a header is called
    rows: list[Row]
    source: Source | None = None
    delimiter: str = ""

    @cached_property
    def lines(self) -> list[str]:
        return self.source.text.split("\n") if self.source else []

    def error(self, line: int, message: str, hint: str, cell: str = "") -> BugsError:
        if self.source is None:
            return BugsError(f"{message} (row {line})", hint=hint)
        text = self.lines[line - 1]
        return BugsError(message, Position(self.source, line, max(text.find(cell), 0) + 1, len(cell)), hint=hint)

    def warn(self, line: int, message: str) -> None:
        warnings.warn(f"{self.origin}, {'line' if self.source else 'row'} {line}: {message}", BugsWarning, stacklevel=2)


def read_sheet(sheet: Sheet) -> Dataset:
    rows = _without_comments([row for row in sheet.rows if any(cell != "" for cell in row[1])])
    if not rows:
        return Dataset()
    start = _first_table_row([row for _, row in rows[:ROWS_SEARCHED]])
    line, header = rows[start]
    if len(header) > 2 and header == ["", *map(str, range(len(header) - 1))] and rows[start + 1 :]:  # from pandas
        return _as_matrix(sheet, [(line, row[1:]) for line, row in rows[start + 1 :]])
    if not any(map(cells.is_text, header)):
        return _as_matrix(sheet, rows[start:])
    body = _without_footer(sheet, _without_units(sheet, rows[start + 1 :]), _filled(header))
    if _has_row_names(sheet, header, body):
        header = ["", *header]
    body = _with_lone_gaps(sheet, body) if len(header) == 1 else body
    _check_layout(sheet, len(header), body)
    named = [
        (str(heading).lstrip("# "), column)
        for heading, column in zip(header, _columns(sheet, body, len(header)))
        if str(heading).lstrip("# ")
    ]
    if not body:
        if not sheet.source:  # a workbook's sheet of notes
            return Dataset()
        sheet.warn(line, "there are no rows under this header")
    columns = _convert(sheet, named, [line for line, _ in body])
    return from_table(Table([(heading, column) for (heading, _), column in zip(named, columns)]), sheet.origin)


def _filled(row: list[Any]) -> int:
    return len(row) - row.count("")


def _is_comment(row: list[Any]) -> bool:
    return str(row[0]).startswith("# ") and not any(map(cells.is_number, row))


def _without_comments(rows: list[Row]) -> list[Row]:
    """A comment just above numbers, and as wide, stays: NumPy writes a header so."""
    first = next((index for index, (_, row) in enumerate(rows) if not _is_comment(row)), 0)
    if first and len(rows[first - 1][1]) == len(rows[first][1]) and any(map(cells.is_number, rows[first][1])):
        return [rows[first - 1], *(row for row in rows[first:] if not _is_comment(row[1]))]
    return [row for row in rows if not _is_comment(row[1])]


def _first_table_row(rows: list[list[Any]]) -> int:
    """The index of the header, or of the first row of numbers if there is none. Titles are narrower than the table."""
    filled = [_filled(row) for row in rows]
    if max(filled) == 1:
        lone = [next(cell for cell in row if cell != "") for row in rows]
        titles = (cells.is_text(a) and not NAME.fullmatch(a) and cells.is_text(b) for a, b in pairwise(lone))
        return next((index for index, title in enumerate(titles) if not title), 0)
    has_numbers = [any(map(cells.is_number, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    # A header may leave the column of row names unnamed.
    widths = [n + (row[0] == "" and (n > 1 or len(row) == 2)) for n, row in zip(filled, rows)]
    wide = [index for index, width in enumerate(widths) if width > max(usual / 2, 1)]
    headers = [index for index in wide if not has_numbers[index] and any(has_numbers[index:])]
    if headers:
        header = max(headers, key=widths.__getitem__)
        if all(filled[index] < widths[header] for index in range(header) if has_numbers[index]):
            return header
    start = wide[0]
    while start and has_numbers[start] and not any(map(cells.is_text, rows[start - 1])):  # sparse first rows
        start -= 1
    return start


def _without_units(sheet: Sheet, body: list[Row]) -> list[Row]:
    """A row under the header with no numbers, and text above several columns of them, gives their units."""
    if len(body) < 3 or any(map(cells.is_number, body[0][1])):
        return body
    if sum(cells.is_text(unit) and cells.is_number(cell) for unit, cell in zip(body[0][1], body[1][1])) < 2:
        return body
    sheet.warn(body[0][0], "this row is taken for the columns' units and left out")
    return body[1:]


def _without_footer(sheet: Sheet, body: list[Row], width: int) -> list[Row]:
    """Notes and totals under a table are not observations."""
    end = len(body)
    while end > 1:
        line, row = body[end - 1]
        first = next(cell for cell in row if cell != "")
        if not cells.is_text(first):
            break
        line_above, above = body[end - 2]
        set_apart = ":" in first or line > line_above + 1 or (len(row) == 1 and bool(sheet.source))
        note = width > 1 and _filled(row) == 1 and (set_apart or (" " in first and cells.is_number(above[0])))
        if not note and not TOTAL.fullmatch(first):
            break
        sheet.warn(line, f"{first[:40]!r} is taken for a {'note' if note else 'summary'} and its row is left out")
        end -= 1
    return body[:end]


def _has_row_names(sheet: Sheet, header: list[Any], body: list[Row]) -> bool:
    """R's write.table gives its column of row names no heading."""
    if not body or not sheet.source or any(len(row) != len(header) + 1 for _, row in body):
        return False
    quoted = sheet.lines[body[0][0] - 1].startswith('"')
    numbered = all(row[0] == str(number) for number, (_, row) in enumerate(body, 1))
    return (quoted or numbered) and sheet.delimiter != "," and any(row[-1] for _, row in body)


def _with_lone_gaps(sheet: Sheet, body: list[Row]) -> list[Row]:
    """In a table of one column an empty cell, which pandas writes as "", is a missing value."""
    gaps = [row for row in sheet.rows if body and row[0] >= body[0][0] - 1 and row[1] == [""]]
    return sorted(
        body + [gap for gap in gaps if sheet.source and sheet.lines[gap[0] - 1] == '""'], key=lambda row: row[0]
    )


def _check_layout(sheet: Sheet, width: int, body: list[Row]) -> None:
    if sheet.source:
        for line, row in body:
            if len(row) > width and any(row[width:]):
                message = f"this row has {len(row)} cells, but the table has {width} columns"
                raise sheet.error(line, message, "put quotes round a cell that contains the separator")
        if short := [(line, row) for line, row in body if len(row) < width]:
            sheet.warn(short[0][0], f"only {len(short[0][1])} of {width} cells; the rest are taken as missing")
    kept = {line for line, _ in body}
    inside = range(body[0][0], body[-1][0]) if body else range(0)
    empty = [line for line, row in sheet.rows if line in inside and line not in kept and not _filled(row)]
    if width == 1 and not empty:
        empty = [line for line in inside if line not in kept]
    if empty:
        sheet.warn(empty[0], "empty rows are skipped; write NA in one that stands for missing values")


def _columns(sheet: Sheet, body: list[Row], width: int) -> list[list[Any]]:
    if width * len(body) > MAX_GENERATED + sum(len(row) for _, row in body):
        raise BugsError(f"the rows of {sheet.origin} leave out more than {MAX_GENERATED:,} cells")
    return [[row[index] if index < len(row) else "" for _, row in body] for index in range(width)]


def _convert(sheet: Sheet, named: Sequence[tuple[str, list[Any]]], lines: list[int]) -> list[np.ndarray | Unusable]:
    own_marks = [cells.evident_mark(column) if sheet.source else None for _, column in named]
    shown = {mark for mark in own_marks if mark}
    converted: list[np.ndarray | Unusable] = []
    for (name, column), mark in zip(named, own_marks):
        try:
            if sheet.source:
                converted.append(cells.numbers_from_text(column, mark or _likely_mark(sheet, column, shown)))
            else:
                converted.append(cells.numbers_from_typed(column))
        except cells.UnreadableCell as cause:
            cell = str(column[cause.row])
            message = f"column {name} of {sheet.origin} {cause.problem}: {cell[:40]!r}"
            converted.append(Unusable(sheet.error(lines[cause.row], message, cause.hint, cell), list(map(str, column))))
    return converted


def _likely_mark(sheet: Sheet, column: list[str], shown: set[str]) -> str | None:
    """The decimal mark for a column that does not show its own. Only semicolons make 1.234 doubtful by themselves."""
    if (sheet.delimiter == "," or (sheet.delimiter != ";" and not shown)) and any("." in cell for cell in column):
        shown = shown | {"."}
    return next(iter(shown)) if len(shown) == 1 else None


def _as_matrix(sheet: Sheet, body: list[Row]) -> Dataset:
    width = max(len(row) for _, row in body[: 1 if sheet.source else None])
    _check_layout(sheet, width, body)
    named = [(str(number), column) for number, column in enumerate(_columns(sheet, body, width), 1)]
    used = [index for index, (_, column) in enumerate(named) if _filled(column)]
    if not used:
        return Dataset()
    columns = _convert(sheet, named[used[0] : used[-1] + 1], [line for line, _ in body])
    name = variable_name(sheet.name)
    for column in columns:
        if isinstance(column, Unusable):
            return Dataset(unusable={name: column.error})
    matrix = np.column_stack([column for column in columns if isinstance(column, np.ndarray)])
    matrix = matrix.ravel() if 1 in matrix.shape else matrix
    sheet.warn(
        body[0][0], f"no column names, so the numbers are read as {name}[{','.join(f'1:{n}' for n in matrix.shape)}]"
    )
    return Dataset({name: matrix})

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
from bugs.formats.entries import Table, from_table
from bugs.formats.limits import MAX_GENERATED
from bugs.formats.rows import Rows
from bugs.formats.scanner import NAME
from bugs.formats.values import Unusable, variable_name

ROWS_SEARCHED = 50  # for the header
TOTAL = re.compile(r"(?i:(?:grand )?totals?|sum|mean|average|summe|gesamt|합계|총계|평균):?")


@dataclass(frozen=True)
class Sheet:
    """Rows of a text file (which has a source and a delimiter) or of a workbook. Rows without cells are left out."""

    origin: str  # what messages call it
    name: str  # what a table without a header is called
    rows: Rows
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
    rows = _without_comments(sheet.rows.take(sheet.rows.reaches > 0))
    if not rows:
        return Dataset()
    start = _first_table_row([row for _, row in rows.take(slice(ROWS_SEARCHED))])
    (line, header), below = rows[start], rows.take(slice(start + 1, None))
    if len(header) > 2 and header == ["", *map(str, range(len(header) - 1))] and below:  # from pandas
        return _as_matrix(sheet, below, skipped=1)
    if not any(map(cells.is_text, header)):
        return _as_matrix(sheet, rows.take(slice(start, None)))
    body = _without_footer(sheet, _without_units(sheet, below), _filled(header))
    if _has_row_names(sheet, header, body):
        header = ["", *header]
    body = _with_lone_gaps(sheet, body) if len(header) == 1 else body
    _check_layout(sheet, len(header), body)
    headings = [str(heading).lstrip("# ") for heading in header]
    named = [(heading, column) for heading, column in zip(headings, _columns(sheet, body, len(header))) if heading]
    if not body:
        if not sheet.source:  # a workbook's sheet of notes
            return Dataset()
        sheet.warn(line, "there are no rows under this header")
    columns = _convert(sheet, named, body.lines)
    return from_table(Table([(heading, column) for (heading, _), column in zip(named, columns)]), sheet.origin)


def _filled(row: list[Any]) -> int:
    return len(row) - row.count("")


def _without_comments(rows: Rows) -> Rows:
    """A comment just above numbers, and as wide, stays: NumPy writes a header so."""
    kept = np.ones(len(rows), bool)
    for index in np.flatnonzero(rows.cells[rows.starts].astype("U2") == "# ").tolist():
        kept[index] = any(map(cells.is_number, rows[index][1]))
    if kept.any() and (first := int(kept.argmax())):
        kept[first - 1] = rows.widths[first - 1] == rows.widths[first] and any(map(cells.is_number, rows[first][1]))
    return rows.take(kept)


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


def _without_units(sheet: Sheet, body: Rows) -> Rows:
    """A row under the header with no numbers, and text above several columns of them, gives their units."""
    if len(body) < 3 or any(map(cells.is_number, body[0][1])):
        return body
    if sum(cells.is_text(unit) and cells.is_number(cell) for unit, cell in zip(body[0][1], body[1][1])) < 2:
        return body
    sheet.warn(body[0][0], "this row is taken for the columns' units and left out")
    return body.take(slice(1, None))


def _without_footer(sheet: Sheet, body: Rows, width: int) -> Rows:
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
    return body.take(slice(end))


def _has_row_names(sheet: Sheet, header: list[Any], body: Rows) -> bool:
    """R's write.table gives its column of row names no heading."""
    if not body or not sheet.source or sheet.delimiter == "," or (body.widths != len(header) + 1).any():
        return False
    quoted = sheet.lines[body.lines[0] - 1].startswith('"')
    numbered = all(cell == str(number) for number, cell in enumerate(body.column(0), 1))
    return (quoted or numbered) and any(body.column(len(header)))


def _with_lone_gaps(sheet: Sheet, body: Rows) -> Rows:
    """In a table of one column an empty cell, which pandas writes as "", is a missing value."""
    if not body or not sheet.source:
        return body
    rows = sheet.rows
    gaps = [
        line for line in rows.lines[rows.reaches == 0] if line >= body.lines[0] - 1 and sheet.lines[line - 1] == '""'
    ]
    return rows.take(np.isin(rows.lines, body.lines) | np.isin(rows.lines, gaps))


def _check_layout(sheet: Sheet, width: int, body: Rows) -> None:
    if not body:
        return
    if sheet.source:
        for line, row in body.take(body.reaches > width):
            message = f"this row has {len(row)} cells, but the table has {width} columns"
            raise sheet.error(line, message, "put quotes round a cell that contains the separator")
        if short := body.take(body.widths < width):
            sheet.warn(short.lines[0], f"only {short.widths[0]} of {width} cells; the rest are taken as missing")
    skipped = np.setdiff1d(np.arange(body.lines[0], body.lines[-1]), body.lines, assume_unique=True)
    empty = np.intersect1d(skipped, sheet.rows.lines[sheet.rows.reaches == 0], assume_unique=True)
    if width == 1 and not len(empty):
        empty = skipped
    if len(empty):
        sheet.warn(empty[0], "empty rows are skipped; write NA in one that stands for missing values")


def _columns(sheet: Sheet, body: Rows, width: int) -> list[list[Any]]:
    if width * len(body) > MAX_GENERATED + body.widths.sum():
        raise BugsError(f"the rows of {sheet.origin} leave out more than {MAX_GENERATED:,} cells")
    return [body.column(index) for index in range(width)]


def _convert(sheet: Sheet, named: Sequence[tuple[str, list[Any]]], lines: np.ndarray) -> list[np.ndarray | Unusable]:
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
            error = sheet.error(int(lines[cause.row]), message, cause.hint, cell)
            converted.append(Unusable(error, list(map(str, column))))
    return converted


def _likely_mark(sheet: Sheet, column: list[str], shown: set[str]) -> str | None:
    """The decimal mark for a column that does not show its own. Only semicolons make 1.234 doubtful by themselves."""
    if (sheet.delimiter == "," or (sheet.delimiter != ";" and not shown)) and "." in "".join(column):
        shown = shown | {"."}
    return next(iter(shown)) if len(shown) == 1 else None


def _as_matrix(sheet: Sheet, body: Rows, skipped: int = 0) -> Dataset:
    """The first `skipped` columns are row labels."""
    width = int(body.widths[0] if sheet.source else body.widths.max())
    _check_layout(sheet, width, body)
    named = [(str(number), column) for number, column in enumerate(_columns(sheet, body, width)[skipped:], 1)]
    used = [index for index, (_, column) in enumerate(named) if _filled(column)]
    if not used:
        return Dataset()
    columns = _convert(sheet, named[used[0] : used[-1] + 1], body.lines)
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

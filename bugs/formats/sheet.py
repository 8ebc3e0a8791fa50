"""Finding the table in a sheet of cells, among titles, empty rows and notes."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from bugs.errors import BugsError, BugsWarning, Position, Source
from bugs.formats import cells
from bugs.formats.dataset import Dataset, merge
from bugs.formats.rectangular import HEADING, assemble
from bugs.formats.scanner import NAME
from bugs.formats.values import MAX_GENERATED, Table, Unusable, from_table, variable_name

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

    def error(self, line: int, message: str, hint: str, cell: str = "") -> BugsError:
        if self.source is None:
            return BugsError(f"{message} (row {line})", hint=hint)
        text = self.source.text.split("\n", line)[line - 1]
        return BugsError(message, Position(self.source, line, max(text.find(cell), 0) + 1, len(cell)), hint=hint)

    def warn(self, line: int, message: str) -> None:
        warnings.warn(f"{self.origin}, {'line' if self.source else 'row'} {line}: {message}", BugsWarning, stacklevel=2)


def read_sheet(sheet: Sheet) -> Dataset:
    rows = [row for row in sheet.rows if _has_content(row[1])]
    if not rows:
        return Dataset()
    start = _first_table_row([row for _, row in rows[:ROWS_SEARCHED]])
    line, header = rows[start]
    if not any(map(cells.is_text, header)) and (header[0] != "" or sheet.source is None):
        return _as_matrix(sheet, rows[start:])
    body = _without_footer(sheet, rows[start + 1 :], _filled(header))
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
        sheet.warn(line, "there are no rows under this header")
    return _as_variables(sheet, named, [line for line, _ in body])


def _filled(row: list[Any]) -> int:
    return len(row) - row.count("")


def _has_content(row: list[Any]) -> bool:
    filled = _filled(row)
    return filled > 1 or (filled == 1 and not str(row[0]).startswith("# "))


def _first_table_row(rows: list[list[Any]]) -> int:
    """The index of the header, or of the first row of numbers if there is none. What is above it is narrower."""
    counts = [_filled(row) for row in rows]
    if max(counts) == 1:
        texts = [next(cell for cell in row if cell != "") for row in rows]
        titles = (cells.is_text(a) and not NAME.fullmatch(a) and cells.is_text(b) for a, b in pairwise(texts))
        return next((index for index, title in enumerate(titles) if not title), 0)
    margin = min(next(i for i, cell in enumerate(row) if cell != "") for row in rows)
    counts = [count + (row[margin] == "" and (count > 1 or len(row) == 2)) for count, row in zip(counts, rows)]
    numeric = [any(map(cells.is_number, row)) for row in rows]
    widest = counts.index(max(counts))
    if not numeric[widest] and any(numeric[widest:]):
        above = [
            index for index in range(widest) if not numeric[index] and _filled(rows[index]) >= _filled(rows[widest])
        ]
        return above[0] if above else widest
    usual = sorted(counts)[len(counts) // 2]
    wide = [index for index, count in enumerate(counts) if count > max(usual / 2, 1)]
    if not any(cells.is_text(cell) for row in rows[wide[0] :] for cell in row) and wide[0]:
        previous = wide[0] - 1  # numbers only: a matrix whose first rows are sparse, or a narrow header
        while previous > 0 and numeric[previous] and numeric[previous - 1]:
            previous -= 1
        return previous if numeric[previous] else wide[0]
    return max(
        wide[: wide.index(widest) + 1] if widest in wide else wide[:1], key=lambda i: (not numeric[i]) * counts[i]
    )


def _without_footer(sheet: Sheet, body: list[Row], width: int) -> list[Row]:
    """Notes and totals under a table are not observations."""
    end = len(body)
    while end > 1:
        line, row = body[end - 1]
        first = next(cell for cell in row if cell != "")
        if not cells.is_text(first):
            break
        note = width > 1 and _filled(row) == 1 and (" " in first or len(row) == 1 or line > body[end - 2][0] + 1)
        if not note and not TOTAL.fullmatch(first):
            break
        sheet.warn(line, f"{first[:40]!r} is taken for a {'note' if note else 'summary'} and its row is left out")
        end -= 1
    return body[:end]


def _has_row_names(sheet: Sheet, header: list[Any], body: list[Row]) -> bool:
    """R's write.table gives its column of row names no heading."""
    if not body or not sheet.source or any(len(row) != len(header) + 1 for _, row in body):
        return False
    line = body[0][0]
    quoted = sheet.source.text.split("\n", line)[line - 1].startswith('"')
    numbered = all(row[0] == str(number) for number, (_, row) in enumerate(body, 1))
    return (quoted or numbered) and sheet.delimiter != "," and any(row[-1] for _, row in body)


def _with_lone_gaps(sheet: Sheet, body: list[Row]) -> list[Row]:
    """In a table of one column an empty cell, which pandas writes as "", is a missing value."""
    gaps = [row for row in sheet.rows if body and row[0] >= body[0][0] - 1 and row[1] == [""]]
    lines = sheet.source.text.split("\n") if sheet.source and gaps else []
    return sorted(body + [gap for gap in gaps if lines and lines[gap[0] - 1] == '""'], key=lambda row: row[0])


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
    if sheet.delimiter != ";" and any("." in cell for cell in column):
        shown = shown | {"."}
    return next(iter(shown)) if len(shown) == 1 else None


def _as_variables(sheet: Sheet, named: list[tuple[str, list[Any]]], lines: list[int]) -> Dataset:
    """Each column under its heading. Those headed y[,1], y[,2] and so on form one array."""
    plain: list[tuple[str, Any]] = []
    indexed = []
    for (heading, _), column in zip(named, _convert(sheet, named, lines)):
        if (match := HEADING.fullmatch(heading)) and isinstance(column, np.ndarray):
            indexed.append((match, column))
        else:
            plain.append((match[1] if match else heading, column))
    arrays = assemble([match for match, _ in indexed], [column for _, column in indexed], sheet.origin)
    dataset = merge([Dataset(arrays), from_table(Table(plain), sheet.origin)], warn=False)
    return replace(dataset, optional=frozenset(dataset.names))


def _as_matrix(sheet: Sheet, body: list[Row]) -> Dataset:
    width = max(len(row) for _, row in body[: 1 if sheet.source else None])
    _check_layout(sheet, width, body)
    named = [(str(number), column) for number, column in enumerate(_columns(sheet, body, width), 1)]
    used = [index for index, (_, column) in enumerate(named) if _filled(column)]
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

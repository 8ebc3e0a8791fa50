"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from typing import Any

from bugs.errors import BugsError
from bugs.extras import import_extra
from bugs.formats.damage import reading
from bugs.formats.dataset import Dataset, merge_peers
from bugs.formats.rows import Row, Rows, gather_rows
from bugs.formats.sheet import Sheet, read_sheet

MAX_ROWS = 1 << 20  # Excel's own limit
MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
FORMULA = re.compile(rb"[<:]f[\s/>]")


def read_workbook(name: str, content: bytes) -> Dataset:
    """The columns of every visible sheet."""
    openpyxl = import_extra("openpyxl", f"reading {name}")
    with reading(name, "an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like, which are not read
        results, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False)
            for data_only in (True, False)
        )
        sheets = [
            Sheet(f"{name} (sheet {sheet.title})", sheet.title, _read_rows(name, sheet, formulas[sheet.title]))
            for sheet in results.worksheets
            if sheet.sheet_state == "visible"
        ]
    return merge_peers([read_sheet(sheet) for sheet in sheets], f"sheet of {name}")


def _read_rows(name: str, results: Any, formulas: Any) -> Rows:
    """openpyxl parses a sheet again for its formulas, and lists merged cells only if it keeps every cell."""
    for sheet in results, formulas:
        sheet.reset_dimensions()  # some programs record the wrong ones
    with results._get_source() as file:
        xml = file.read()
    written = formulas.iter_rows(values_only=True) if FORMULA.search(xml) else repeat(repeat(None))
    rows = list(_rows(name, results.iter_rows(), written))
    _fill_merged(rows, MERGED.findall(xml))
    return gather_rows(rows)


def _rows(name: str, results: Iterable[Any], formulas: Iterable[Any]) -> Iterator[Row]:
    empty: list[int] = []
    for number, cells, written in zip(count(1), results, formulas):
        if number > MAX_ROWS:
            raise BugsError(f"{name} has a sheet of more than {MAX_ROWS:,} rows")
        row = [_content(cell, formula) for cell, formula in zip(cells, written)]
        while row and row[-1] == "":
            row.pop()
        if row:
            yield from ((gap, [""]) for gap in empty[:1])
            yield number, row
            empty.clear()
        elif not empty:
            empty.append(number)


def _fill_merged(rows: list[Row], ranges: list[bytes]) -> None:
    """A number merged over several rows, as a group's often is, belongs to each of them."""
    from openpyxl.utils import range_boundaries

    numbers = [number for number, _ in rows]
    for cells in ranges:
        column, top, _, bottom = range_boundaries(cells.decode())
        spanned = [
            row
            for _, row in rows[bisect_right(numbers, top - 1) : bisect_right(numbers, bottom)]
            if any(cell != "" for cell in row)
        ]
        if spanned and len(spanned[0]) >= column and isinstance(value := spanned[0][column - 1], int | float):
            for row in spanned:
                row.extend([""] * (column - len(row)))
                row[column - 1] = value


def _content(cell: Any, formula: Any) -> Any:
    """A formula that was never calculated stays as its text, so that it is not taken for a missing value."""
    if cell.value is None:
        return "" if formula is None or cell.data_type == "str" else formula if isinstance(formula, str) else "="
    return cell.value.strip() if isinstance(cell.value, str) else cell.value

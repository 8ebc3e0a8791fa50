"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from bugs.errors import BugsError, Position, Source
from bugs.formats.cells import is_number
from bugs.formats.dataset import Dataset
from bugs.formats.rows import Row, Rows, gather_rows, make_rows
from bugs.formats.sheet import Sheet, read_sheet

DELIMITERS = "\t;,|"  # in order of preference, since a decimal comma can pass for a delimiter
NO_DELIMITER = "\x1f"
DECLARED = re.compile(r'"?sep=([\t;,|])"?[ \t;,]*\n')  # Excel's own convention
COLUMN_WITH_COMMAS = re.compile(r"\s*+[^\W\d][^,;\t\n]*+(?:\n++-?\d++(?:,\d++)?|\n++NA)++\s*+")
ROWS_SAMPLED = 200


def read_delimited(source: Source) -> Dataset:
    declared = DECLARED.match(source.text)
    delimiter = declared[1] if declared else _delimiter(source)
    rows = _split(source, delimiter).take(slice(bool(declared), None))
    return read_sheet(Sheet(source.name, Path(source.name).stem, rows, source, delimiter))


def _delimiter(source: Source) -> str:
    """The one that splits most rows into the same number of cells."""
    if COLUMN_WITH_COMMAS.fullmatch(source.text):
        return NO_DELIMITER
    sample = Source(source.name, source.text[:100_000])
    support = {}
    for delimiter in DELIMITERS + " ":
        rows = [row for _, row in islice(_rows(sample, delimiter, strict=False), ROWS_SAMPLED)]
        widths = Counter(len(row) for row in rows if not row[0].strip().startswith("# "))
        split = [count for width, count in widths.items() if width > 1]
        support[delimiter] = (max(split) + sum(split)) / widths.total() if split else 0
    best = max(DELIMITERS, key=support.__getitem__)
    if support[best] >= 1:
        return best
    return " " if support[" "] > 1 else best if support[best] else NO_DELIMITER


def _split(source: Source, delimiter: str) -> Rows:
    """Without quotes, all cells are cut at once: a list for each row takes longer than converting its numbers."""
    if '"' in source.text or delimiter == " ":
        return gather_rows(_rows(source, delimiter, strict=True), str.strip)
    texts = _lines(source)
    lines, texts = np.flatnonzero(np.array(texts, object) != "") + 1, list(filter(None, texts))
    widths = np.fromiter(map(str.count, texts, repeat(delimiter)), np.intp) + 1
    return make_rows(map(str.strip, delimiter.join(texts).split(delimiter)), lines, widths)


def _lines(source: Source) -> list[str]:
    return [line.strip(" ") for line in source.text.rstrip("\x1a").removesuffix("\n").split("\n")]


def _rows(source: Source, delimiter: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in _lines(source)), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if strict and reader.line_num > line:
                _check_quotes(source, line, row, delimiter)
            if delimiter == " " and row[:1] == ["#"]:
                row[:2] = [f"# {''.join(row[1:2])}"] if row[1:] else []
            if row:
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise BugsError(f"cannot read this row: {error}", Position(source, line), hint="check its quotes") from None


def _check_quotes(source: Source, line: int, row: list[str], delimiter: str) -> None:
    """A quote that is left open swallows the rows after it into one cell."""
    for cell in row:
        later = [part.split(delimiter) for part in cell.rstrip().split("\n")[1:]]
        if later and all(len(parts) >= max(len(row), 2) and any(map(is_number, parts)) for parts in later):
            raise BugsError("a quote in this row is not closed", Position(source, line), hint="add the closing quote")

import datetime
import gzip
import io
import subprocess
import sys

import openpyxl
import pandas
import pytest
from numpy import nan
from numpy.testing import assert_equal

from bugs.errors import BugsError, BugsWarning
from bugs.formats import as_dataset

EXPECTED = {"n": [1200, 3], "y": [1.5, nan]}


@pytest.mark.parametrize(
    "text",
    [
        "n,y\n1200,1.5\n3,\n",
        "\ufeffn,y\r\n1200,1.5\r\n3,NA\r\n,\r\n\r\n",
        "n,y\r1200,1.5\r3,#N/A",
        "n;y\n1200;1,5\n3;\n",
        "n;y\n1.200;1,5\n3;\n",
        "n\ty\n1 200\t1,5\n3\t.\n",
        'n,y\n"1,200",1.5\n3,n/a\n',
        'n,y\n1200,"1,5"\n3,\n',
        "n,y\n１２００,１．５\n3,\n",
        "sep=;\nn;y\n1200;1.5\n3;\n",
        "Polls of 2022\n\nn,y\n1200,1.5\n\n3,\n",
        "N = 2 polls (final),\nn,y\n1200,1.5\n3,\n",
        "Year,2022,\nBy,me,\nsite,n,y\na,1200,1.5\nb,3,\n",
        "# exported, today\nn,y\n1200,1.5\n# checked\n3,\n",
        ",,,\n,Title,,\n,n,y,\n,1200,1.5,\n,3,,\n",
        ",Counts,\nsite,n,y\na,1200,1.5\nb,3,\n",
        ",n,y\n0,1200,1.5\n1,3,\n",
        "n,y,\n1200,1.5,check\n3,,\n",
        "n,y\n1200,1.5,\n3,,\n",
        '"n" "y"\n"a" 1200 1.5\n"b" 3 NA\n',
        "   n     y\n1200   1.5\n   3    NA\n",
        'note,n,y\n"two,\nlines,\nor, three",1200,1.5\n"say ""a""",3,\n',
        "# by NumPy\n# n y\n1.2e+03 1.5\n3 nan\n",
        "# n,y\n1200,1.5\n3,nan\n",
        "site,n,y\n#1,1200,1.5\n# 2,3,\n",
    ],
)
def test_layouts(read, text):
    assert_equal(read(text, "polls.csv").arrays, EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp949"])
def test_korean_text(read, encoding):
    dataset = read("지역,y\n서울,1\n부산,2\n".encode(encoding))
    assert_equal(dataset.arrays, {"y": [1, 2]})
    assert dataset.labels == {"지역": ["서울", "부산"]}
    assert dataset.optional == {"지역", "y"}


def test_compressed(read):
    assert_equal(read(gzip.compress(b"n,y\n1200,1.5\n3,\n"), "polls.csv.gz").arrays, EXPECTED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1,5\n2\n", {"y": [1.5, 2]}),
        ('y\n""\n1\n""\n', {"y": [nan, 1, nan]}),
        ("Counts per day\ny\n1\n2\n3\n", {"y": [1, 2, 3]}),
        ("sample size,ok\n1,TRUE\n2,false\n", {"sample.size": [1, 2], "ok": [1, 0]}),
        ('"y[,1]","y[,2]"\n1,2\n3,4\n', {"y": [[1, 2], [3, 4]]}),
        ("n,2020,2021\n1,2,3\n", {"n": [1], "2020": [2], "2021": [3]}),
        ("a,b,c,d\n1,,,\n2,,,\n3,,,4\n", {"a": [1, 2, 3], "b": [nan] * 3, "c": [nan] * 3, "d": [nan, nan, 4]}),
        ("a,b,,\n1,2,,\n3,4,,\n5,6,see,this\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("a,b,,,\n1,2,,mean,3\n3,4,,,\n5,6,,,\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("s,y\nAt sea,1\nOn land,2\nIn air,\n", {"y": [1, 2, nan]}),
    ],
)
def test_columns(read, text, expected):
    assert_equal(read(text, "polls.csv").arrays, expected)


@pytest.mark.parametrize(
    ("text", "expected", "message"),
    [
        ("s,n,y\na,1200,1.5\nb,3,\nTotal,1203,1.5\n", EXPECTED, "line 4: 'Total'"),
        ("n,y\n1200,1.5\n3,\nSource: a survey,\n", EXPECTED, "note"),
        ("n,y\n(people),(%)\n1200,1.5\n3,\n", EXPECTED, "units"),
        ("n,y\n1200,1.5\n,\n3,\n", EXPECTED, "empty rows"),
        ("n,y\n1200,1.5\n3\n", EXPECTED, "1 of 2 cells"),
        ("y\n1\n\n2\n", {"y": [1, 2]}, "empty rows"),
        ("1,2\n3,4\n", {"M": [[1, 2], [3, 4]]}, r"M\[1:2,1:2\]"),
        ("Title\n1,,\n3,4,5\n6,7,8\n", {"M": [[1, nan, nan], [3, 4, 5], [6, 7, 8]]}, "no column names"),
        (",1\n3,4\n", {"M": [[nan, 1], [3, 4]]}, "no column names"),
        (",0,1\n0,5,6\n1,7,8\n", {"M": [[5, 6], [7, 8]]}, "no column names"),
        ("", {}, "empty"),
    ],
)
def test_judgements_are_announced(read, text, expected, message):
    with pytest.warns(BugsWarning, match=message):
        assert_equal(read(text, "M.csv").arrays, expected)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("n,y\n1,2\n3,abc\n", 3, "holds text"),
        ("n,y\n1,2\n3,12%\n", 3, "number written as text"),
        ("n,y\n1,1_0\n", 2, "holds text"),
        ('n,y\n1,"1,234"\n', 2, "decimals or thousands"),
        ("n;y\n1;1.234\n", 2, "decimals or thousands"),
        ("n;y\n1;1,5\n2;2.5\n", 3, "mixes"),
    ],
)
def test_a_column_that_is_not_numbers_says_why(read, text, line, message):
    dataset = read(text)
    assert list(dataset.arrays) == ["n"]
    assert message in dataset.unusable["y"].message
    assert dataset.unusable["y"].position.line == line


def test_repeated_heading(read):
    assert "more than one column" in read("y,y\n1,2\n").unusable["y"].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,y\n1,2\n3,4,5\n6,7\n", "3 cells"),
        ("n,y\n1,2,5\n2,4,5\n", "3 cells"),
        (",0,1\n0,5,6\n1,7,8,9\n", "4 cells, but the table has 3"),
        ('y,s\n1,"a\n2,b\n3,c\n', "not closed"),
        ('y,s\n1,"a\n2,b\n3,"c"\n', "not closed"),
        ("model {\n  y ~ dnorm(0, 1)\n}\n", "a model"),
        (b"\xd0\xcf\x11\xe0\0\0", "old Excel"),
        (b"PK\x03\x04cut short", "zip"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(BugsError, match=message):
        read(text)


def test_csv_needs_no_large_library(tmp_path):
    (tmp_path / "a.csv").write_text("y\n1\n")
    code = "import sys, bugs.formats as f; f.read_data(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=True)


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_workbook(read):
    sheets = {"notes": [["Read this"]], "polls": [["Title"], [], ["n", "y"], [1200, 1.5], [3]], "more": [["N"], [2]]}
    assert_equal(read(workbook(**sheets)).arrays, {**EXPECTED, "N": [2]})


@pytest.mark.parametrize(
    ("cell", "message"), [("2", "stored as text"), ("=A2*2", "formula"), (datetime.date(2022, 3, 9), "date")]
)
def test_workbook_cells_that_are_not_numbers(read, cell, message):
    error = read(workbook(polls=[["n", "y"], [1, 1], [2, cell]])).unusable["y"]
    assert message in error.message
    assert "row 3" in error.message


def test_sheets_that_disagree(read):
    assert "more than one sheet" in read(workbook(a=[["y"], [1]], b=[["y"], [2]])).unusable["y"].message


def test_merged_cells_share_their_value(read):
    content = workbook(["A3:A4"], polls=[["Title"], ["g", "y"], [1, 5], [None, 6], [2, 7]])
    assert_equal(read(content).arrays, {"g": [1, 1, 2], "y": [5, 6, 7]})


def test_missing_extra(read, monkeypatch):
    content = workbook(a=[["y"], [1]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(BugsError, match="pip install openpyxl"):
        read(content)


def test_indexed_headings_form_a_matrix_in_a_data_frame_too():
    frame = pandas.DataFrame({"n": [5, 6], "y[,1]": [1, 2], "y[,2]": [3, None]})
    assert_equal(as_dataset(frame).arrays, {"n": [5, 6], "y": [[1, 3], [2, nan]]})
    assert_equal(as_dataset({"X": frame}).arrays["X"], [[5, 1, 3], [6, 2, nan]])

from itertools import islice

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal, assert_equal

from bugs.errors import BugsError, BugsWarning
from bugs.formats import parse_assignment, read_data, replace_atomically, write_dump
from tests.fuzz import data_files
from tests.fuzz.mutation import trials

BY_COLUMN = [[1, 3, 5], [2, 4, 6]]
BY_ROW = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5L", 5),
        ("c(1e-3, 1E+2, -.5, 5., 3L, NA, NA_real_, -Inf, TRUE, NaN)", [0.001, 100, -0.5, 5, 3, nan, nan, -inf, 1, nan]),
        ("c(0x1.8p+1, F, − 2)", [3, 0, -2]),
        ("c(1, 2, # 3, 4\r\n5)", [1, 2, 5]),
        ("1:-1", [1, 0, -1]),
        ("c(10, 20, 30, 40, 50, 60, 70, 1:2, 9)", [10, 20, 30, 40, 50, 60, 70, 1, 2, 9]),
        ("c(a = 1, `b c` = 2)", [1, 2]),
        ("as.integer(c(1, 2.5))", [1, 2]),
        ("numeric(0)", []),
        ('structure(1:6, dim = 2:3, dimnames = list(NULL, c("a)", "b", "c")))', BY_COLUMN),
        ("structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3))", BY_COLUMN),
        ("matrix(1:6, 2)", BY_COLUMN),
        ("matrix(1:6, ncol = 3, byrow = TRUE)", BY_ROW),
        ("array(NA, c(1, 2))", [[nan, nan]]),
        ("rep(1:2, 2, each = 2)", [1, 1, 2, 2, 1, 1, 2, 2]),
    ],
)
def test_values(read, text, expected):
    dataset = read(f"x <-\n{text}\n")
    assert_array_equal(dataset.arrays["x"], np.array(expected, dtype=float), strict=True)
    assert not dataset.winbugs


def test_names_and_layout(read):
    assert read("# note\n\"x.1\" <-\n1\n`y_2` = 2; 'z' <- 4; no <- NULL; # end").arrays == {"x.1": 1, "y_2": 2, "z": 4}


@pytest.mark.parametrize("attribute", ["levels", ".Label"])
def test_factor(read, attribute):
    dataset = read(f'f <- structure(c(2L, NA, 1L), {attribute} = c("a", "\\u00e9"), class = "factor")')
    assert_equal(dataset.arrays, {"f": [2, nan, 1]})
    assert dataset.labels == {"f": ["a", "é"]}


def test_data_frame_gives_its_columns_and_a_matrix(read):
    dataset = read('d <- structure(list(p = 1:2, q = c(3, 4)), class = "data.frame", row.names = c(NA, -2L))\nq <- 9')
    assert_equal(dataset.arrays, {"p": [1, 2], "q": 9, "d": [[1, 3], [2, 4]]})
    assert dataset.optional == {"d", "p"}


def test_other_objects_matter_only_if_used(read):
    dataset = read('f <-\nfunction (x) \n{\n    y <- 1\n}\ns <-\nc("1", "2")\nz <-\n0+1i\nn <-\n3\n')
    assert dataset.arrays == {"n": 3}
    assert set(dataset.unusable) == {"f", "s", "z"}
    assert "number stored as text" in dataset.unusable["s"].message


def test_generator_settings(read):
    dataset = read('.RNG.name <- "base::Super-Duper"\n.RNG.seed <- 4\n.RNG.state <- c(1L, -2L)\na <- 1')
    assert_equal(dataset.rng, {".RNG.name": "base::Super-Duper", ".RNG.seed": 4, ".RNG.state": [1, -2]})
    assert dataset.arrays == {"a": 1}


@pytest.mark.parametrize(
    ("attributes", "expected", "winbugs"),
    [
        (".Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)", BY_ROW, True),
        ("c(1, 2, 3, 4, 5, 6), dim = 2:3", BY_COLUMN, False),
        ("c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L)", BY_COLUMN, False),
    ],
)
def test_winbugs_fills_by_row_and_dput_by_column(read, attributes, expected, winbugs):
    dataset = read(f"list(N = 2, M = structure({attributes}))", "data.R")
    assert_equal(dataset.arrays, {"N": 2, "M": expected})
    assert dataset.winbugs == winbugs


def test_rectangular_blocks_and_lists(read):
    dataset = read("Data\nlist(N = 2)\nage[] y[,2] y[, 1] z[,2,1]\n1 2.5 NA 7 # first\n4\t-5\n6 8\nEND\nw[]\n3\n")
    expected = {"N": 2, "age": [1, 4], "y": [[nan, 2.5], [6, -5]], "z": [[[nan], [7]], [[nan], [8]]], "w": [3]}
    assert_equal(dataset.arrays, expected)
    assert dataset.winbugs


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("n <-\n3\nx <- c(1,\n2 3)\n", 4, "expected a comma"),
        ("x <- c(1, 2, 3, 4, 5, 6, 7, 8, 9,\n, 1, 2)", 2, "expected a value"),
        ("x <- c(1,\n2\n\n", 2, "ends here"),
        ("x <- 1\ny <- read.csv('a')", 2, "not run as R code"),
        ("library(x)\ny <- 1", 1, "expected <-"),
        ("x <- structure(1:5, .Dim = 2:3)", 1, "6 values, but 5"),
        ("x <- structure(1:6, .dim = 2:3)", 1, "write .Dim"),
        ("d <- list(M = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))", 1, "by row"),
        ("list(M = structure(c(1, 2, 3, 4), .Dim = c(2, 2)))", 1, "by row"),
        ("list(a = 1, a = 2)", 1, "twice"),
        ("a[] b[]\n1 2\n3\n4 5\n6\nEND", 3, "1 values, but the header has 2"),
        ("a[] b[]\n1,5 2\nEND", 2, "decimal point"),
        ("x <- 1:1e12", 1, "1e\\+12 values"),
        ("x <- matrix(0, 1e6, 1e6)", 1, "1e\\+12 values"),
        ("x <- rep(1:1000, 1e9)", 1, "1e\\+12 values"),
        pytest.param("x <- " + "c(" * 10_000, 1, "nested", id="deep"),
    ],
)
def test_refusals(read, text, line, message):
    with pytest.raises(BugsError, match=message) as caught:
        read(text)
    assert caught.value.position.line == line


@pytest.mark.parametrize("shape", ["c(0, 1e15)", "c(1e15, 1e15, 0)"])
def test_empty_array_of_huge_extent(read, shape):
    assert read(f"x <- array(0, {shape})").arrays["x"].size == 0


def test_a_repeated_name_warns(read):
    with pytest.warns(BugsWarning, match="x is given twice"):
        assert read("x <- 1\nx <- 2").arrays == {"x": 2}


def test_written_values_come_back_exactly(tmp_path):
    values = {
        "big": np.random.default_rng(1).standard_cauchy((7, 100, 101)),
        "edges": np.array([nan, inf, -inf, 5e-324, 1.7976931348623157e308, 0.1]),
        "n": np.array(3.0),
    }
    write_dump(tmp_path / "out.R", {**values, ".RNG.name": 'a"b'})
    dataset = read_data(tmp_path / "out.R")
    assert_equal(dataset.arrays, values)
    assert dataset.rng == {".RNG.name": 'a"b'}


def test_written_text_is_what_jags_reads(tmp_path):
    write_dump(tmp_path / "out.R", {"M": np.array([[1, nan], [inf, 4]])})
    assert (tmp_path / "out.R").read_text() == "`M` <- \nstructure(c(1,1e+999,NA,4), .Dim = c(2L,2L))\n"


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.R"
    path.write_text("earlier")
    with pytest.raises(BugsError, match="No space"), replace_atomically(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "expected"), [("N=23", 23), ("N = -1e-3", -0.001), ("N=1,2.5", [1, 2.5]), ("N=c(1,NA)", [1, nan])]
)
def test_assignment(text, expected):
    assert_equal(parse_assignment(text).arrays, {"N": expected})


@pytest.mark.parametrize("text", ["N", "N=", "=3", "N=abc", "N=1,000", "N=2*3"])
def test_bad_assignment(text):
    with pytest.raises(BugsError):
        parse_assignment(text)


@pytest.mark.parametrize("name", data_files.TARGETS)
def test_mutated_files(name):
    assert not [(text, fault) for text, _, fault in islice(trials(data_files.target(name), 0), 150) if fault]


def test_a_long_block_with_wrapped_rows_and_a_comment(read):
    rows = [f"{k} {k}.5\nNA\n" for k in range(30_000)]
    rows[20_000] += "# checked\n"
    text = "a[] b[] c[]\n" + "".join(rows)
    assert read(text + "END").arrays["b"].tolist() == [k + 0.5 for k in range(30_000)]
    with pytest.raises(BugsError, match="has 2 values") as caught:
        read(text + "1 2\n1 2 3\n1 2 3\nEND")
    assert caught.value.position.line == 60_003

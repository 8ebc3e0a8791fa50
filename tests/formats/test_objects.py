from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal, assert_equal

from bugs.errors import BugsError, BugsWarning
from bugs.formats import as_dataset


@pytest.mark.parametrize(
    "value",
    [
        [1, None],
        (True, nan),
        [Decimal(1), pd.NA],
        [1, np.ma.masked],
        np.ma.array([1, 7], mask=[False, True]),
        pd.Series([1, None], dtype="Int64"),
        pd.Series([True, None], dtype="boolean"),
        pd.Categorical(["a", None]),
        pl.Series([1, None]),
        pl.Series([True, None]),
        pl.Series(["a", None], dtype=pl.Categorical),
    ],
)
def test_missing_values(value):
    assert_array_equal(as_dataset({"y": value}).arrays["y"], np.array([1, nan]), strict=True)


def test_rows_keep_their_masks():
    rows = [np.ma.array([1, 7], mask=[False, True]), np.ma.array([3, 4])]
    assert_equal(as_dataset({"y": rows}).arrays, {"y": [[1, nan], [3, 4]]})


def test_arrays_are_copied():
    values = np.ones(2)
    dataset = as_dataset({"y": values})
    values[0] = 5
    assert_equal(dataset.arrays["y"], [1, 1])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"y": [1, 2], "g": pd.Categorical(["hi", "lo"], ["lo", "hi"]), "s": ["a", "b"]}),
        pl.DataFrame({"y": [1, 2], "g": pl.Series(["hi", "lo"], dtype=pl.Enum(["lo", "hi"])), "s": ["a", "b"]}),
    ],
)
def test_frames(frame):
    dataset = as_dataset(frame)
    assert_equal(dataset.arrays, {"y": [1, 2], "g": [2, 1]})
    assert dataset.labels == {"g": ["lo", "hi"], "s": ["a", "b"]}
    assert dataset.optional == {"y", "g", "s"}


def test_polars_categories_are_sorted():
    assert_equal(as_dataset({"g": pl.Series(["z", "b", "z"], dtype=pl.Categorical)}).arrays["g"], [2, 1, 2])


def test_a_named_frame_is_only_a_matrix():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=pd.Index(["p", "q"], name="site"))
    assert_equal(as_dataset({"X": frame}).arrays, {"X": [[1, 3], [2, 4]]})


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (pd.Series(["1", "2"]), "y[1] in the data is a number stored as text"),
        (["1", "x"], "y[2] in the data is text"),
        ([[1], [1, 2]], "not a rectangular array"),
        (np.array([1j]), "complex"),
        (pd.Series(pd.to_datetime(["2022-03-09"])), "datetime"),
        (np.array([1], dtype="timedelta64[ns]"), "timedelta"),
        ({1, 2}, "set"),
        (10**400, "beyond"),
    ],
)
def test_unusable(value, message):
    assert message in as_dataset({"y": value}).unusable["y"].message


def test_later_entries_replace_earlier_ones():
    with pytest.warns(BugsWarning, match="N is given twice"):
        dataset = as_dataset([{"N": 1, "s": "text"}, None, {"N": 2, "s": 3}])
    assert dataset.arrays == {"N": 2, "s": 3}
    assert not dataset.unusable


@pytest.mark.parametrize("data", [np.ones(3), 3, {1: 2}, {".RNG.seed": "a"}, {".RNG.sed": 1}])
def test_refusals(data):
    with pytest.raises(BugsError):
        as_dataset(data)

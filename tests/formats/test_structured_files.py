import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_equal

from bugs.errors import BugsError
from bugs.formats import containers, read_data

R_FILES = Path(__file__).parent / "r_files"  # written by make.R there


def test_json(read):
    dataset = read('{"N": 2, "M": [[1, 2], [null, "NA"]], "ok": [true], "s": [1, "2"], "ragged": [[1], [1, 2]]}')
    assert_equal(dataset.arrays, {"N": 2, "M": [[1, 2], [nan, nan]], "ok": [1]})
    assert "s[2]" in dataset.unusable["s"].message
    assert "stored as text" in dataset.unusable["s"].message
    assert "rectangular" in dataset.unusable["ragged"].message


@pytest.mark.parametrize("options", [{}, {"orient": "records"}, {"orient": "split"}, {"orient": "records", "lines": 1}])
def test_json_from_pandas(read, options):
    columns = {"n": list(range(12)), "y": [0.5, nan] * 6}
    assert_equal(read(pd.DataFrame(columns).to_json(**options)).arrays, columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"a": 1,\n}', ":2:1|:1:8"), ('{"a": 1, "a": 2}', "twice"), pytest.param("[" * 100_000, "nested", id="deep")],
)
def test_bad_json(read, text, message):
    with pytest.raises(BugsError, match=message):
        read(text)


def test_npz_is_never_unpickled(read):
    content = io.BytesIO()
    np.savez_compressed(content, M=np.asfortranarray([[1, 2], [3, 4]]), N=2, objects=np.array([1, None]))
    dataset = read(content.getvalue())
    assert_equal(dataset.arrays, {"M": [[1, 2], [3, 4]], "N": 2})
    assert "never unpickled" in dataset.unusable["objects"].message


def test_npy_is_named_after_its_file(read):
    content = io.BytesIO()
    np.save(content, [1, 2])
    assert_equal(read(content.getvalue(), "y.npy").arrays, {"y": [1, 2]})


def test_workspace():
    dataset = read_data(R_FILES / "workspace.RData")
    assert_equal(dataset.arrays, {"N": 3, "M": [[1, 3], [nan, 4]], "k": [1, 2, 3], "ok": [1, nan], "f": [2, 1, nan]})
    assert dataset.labels["f"] == ["a", "b"]
    assert list(dataset.unusable) == ["fun"]


def test_rds():
    dataset = read_data(R_FILES / "frame.rds")
    assert_equal(dataset.arrays, {"y": [1.5, nan], "g": [2, 1]})
    assert dataset.labels == {"g": ["x", "z"], "s": ["서울", ""]}


def test_rds_with_a_huge_range():
    with pytest.raises(BugsError, match=r"1e\+12"):
        read_data(R_FILES / "range.rds")


def test_damaged_rds(read):
    with pytest.raises(BugsError, match="cannot read"):
        read(gzip.decompress((R_FILES / "frame.rds").read_bytes())[:60])


def test_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(containers, "MAX_UNPACKED", 1_000_000)
    with pytest.raises(BugsError, match="more than 1 MB"):
        read(gzip.compress(bytes(2_000_000)))


def test_missing_file(tmp_path):
    (tmp_path / "polls.csv").touch()
    with pytest.raises(BugsError, match=r"did you mean polls\.csv"):
        read_data(tmp_path / "poll.csv")

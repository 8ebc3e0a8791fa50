import numpy as np
import pytest

from bugs.coda import Samples, read_coda, write_coda
from bugs.errors import BugsError, BugsWarning

A = Samples(np.array([[[1.5], [np.inf]], [[-np.inf], [np.nan]]]), ["a"], 9, 2)
B = Samples(np.arange(12.0).reshape(2, 3, 2), ["b[1,1]", "b[2,1]"], 9, 1)


def test_layout_of_jags(tmp_path):
    index, first, second = write_coda(tmp_path / "CODA", [A, B])
    assert index.read_bytes() == b"a 1 2\nb[1,1] 3 5\nb[2,1] 6 8\n"
    assert first.read_bytes() == b"9  1.5\n11  Inf\n9  0\n10  2\n11  4\n9  1\n10  3\n11  5\n"
    assert second.read_bytes().startswith(b"9  -Inf\n11  NA\n9  6\n")


def test_values_are_written_as_printf_would(tmp_path):
    rng = np.random.default_rng(1)
    values = np.concatenate(
        [
            rng.normal(size=20000) * 10.0 ** rng.integers(-7, 8, 20000),
            rng.normal(size=5000) * 10.0 ** rng.integers(-318, 308, 5000),
            np.arange(-800, 800) / 8,
            np.arange(999_990, 1_000_200),
            10.0 ** np.arange(-323, 309),
            [5e-324, np.finfo(float).max, 999999.5, 9.9999996e-5],
        ]
    )
    _, chain = write_coda(tmp_path / "x", Samples(values[None, :, None], ["x"], 0))
    assert chain.read_text().splitlines() == [f"{i}  {value:g}" for i, value in enumerate(values)]


@pytest.mark.parametrize("given", ["", "CODA", "CODAindex.txt"])
def test_round_trip(tmp_path, given):
    write_coda(tmp_path / "CODA", A)
    read = read_coda(tmp_path / given)
    assert (read.names, read.iterations) == (A.names, A.iterations)
    np.testing.assert_array_equal(read.draws, A.draws)


def test_pooled_series(tmp_path):
    paths = write_coda(tmp_path / "CODA", B.merge_chains(), pooled=True)
    assert [path.name for path in paths] == ["CODAindex0.txt", "CODAchain0.txt"]
    assert read_coda(paths[0]).draws.shape == (1, 6, 2)


def test_variables_at_different_iterations(tmp_path):
    write_coda(tmp_path / "CODA", [A, B])
    with pytest.warns(BugsWarning, match="kept only the 2 draws"):
        np.testing.assert_array_equal(read_coda(tmp_path)["b"], B["b"][:, ::2])
    np.testing.assert_array_equal(read_coda(tmp_path, variables="b").draws, B.draws)


def test_files_of_winbugs(tmp_path):
    (tmp_path / "run.ind").write_bytes(b"mu\t1\t2\r\n")
    (tmp_path / "run.out").write_bytes(b"501\t1.0E-4\r\n502\t-2.5\r\n")
    assert read_coda(tmp_path / "run.ind", tmp_path / "run.out")["mu"].tolist() == [[1e-4, -2.5]]


def test_a_failed_write_replaces_nothing(tmp_path):
    index, first, second = write_coda(tmp_path / "CODA", A)
    before = index.read_bytes(), first.read_bytes()
    second.unlink()
    second.mkdir()
    with pytest.raises(BugsError, match="cannot write"):
        write_coda(tmp_path / "CODA", B)
    assert (index.read_bytes(), first.read_bytes()) == before
    assert len(list(tmp_path.iterdir())) == 3


def test_chains_left_from_an_earlier_run_are_pointed_out(tmp_path):
    write_coda(tmp_path / "CODA", B)
    with pytest.warns(BugsWarning, match="CODAchain2.txt is left"):
        write_coda(tmp_path / "CODA", B.merge_chains())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("index", b"a 1 2\nb one two\n", "CODAindex.txt:2"),
        ("index", b"a 1 2\nb 1 2\n", "after line 2"),
        ("index", b"a 1 99999999999\n", "has 2 lines"),
        ("index", b"", "no draws"),
        ("chain1", b"", "has 0 lines"),
        ("chain1", b"9 1\n11 x\n", "not a CODA chain file"),
        ("chain1", b"9 1\n11\n", "not a CODA chain file"),
        ("chain1", b"\xff\xfe\x00", "not a CODA chain file"),
        ("chain1", b"9 1\n9 2\n", "do not rise evenly"),
        ("chain2", b"1 1\n2 2\n", "not chains of one run"),
    ],
)
def test_damaged_files(tmp_path, name, content, message):
    write_coda(tmp_path / "CODA", A)
    (tmp_path / f"CODA{name}.txt").write_bytes(content)
    with pytest.raises(BugsError, match=message):
        read_coda(tmp_path)


def test_a_scalar_asked_for_twice_is_read_once(tmp_path):
    write_coda(tmp_path / "CODA", Samples(np.arange(4.0).reshape(1, 2, 2), ["b[1]", "b[2]"]))
    assert read_coda(tmp_path, variables=["b[2]", "b"]).names == ["b[2]", "b[1]"]

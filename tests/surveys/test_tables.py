import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import bugs
from bugs.fronts.cli import cli

MODELS = Path(__file__).parents[2] / "models"
CELLS = "age,vote,count\nyoung,yes,30\nyoung,no,60\nyoung,NA,10\nold,yes,70\nold,no,20\nold,,12\n"


@pytest.fixture
def fit(tmp_path):
    def read(text, *arguments, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return bugs.nonresponse(tmp_path / "t.csv", *arguments, **{"replicates": 0, **options})

    return read


def districts(count):
    """A table for each district, and its true result."""
    generator, cells = np.random.default_rng(2), np.array([[8, 16, 3], [14, 14, 5], [24, 9, 7]]) / 100
    counts = generator.multinomial(800, cells.ravel(), count).reshape(-1, 3)
    names = [f"=d{k}" for k in range(count)]
    data = {"place": np.repeat(names, 3), "age": [1, 2, 3] * count, **dict(zip(["a", "b", "refused"], counts.T))}
    truth = {"place": names[::-1], "a": generator.integers(520, 580, count), "b": np.full(count, 450)}
    return {
        "data": data,
        "group": "age",
        "answer": ["a", "b"],
        "missing": "refused",
        "district": "place",
        "truth": truth,
    }


def test_three_layouts_give_one_table(fit):
    expected = [[30, 60, 10], [70, 20, 12], [0, 0, 0]]
    rows = [line.rsplit(",", 1) for line in CELLS.replace(",,", ",refused,").splitlines()[1:]]
    people = "age,vote\n" + "".join(f"{labels}\n" * int(count) for labels, count in rows)
    wide = "age,yes,no,no answer\nyoung,30,60,10\nold,70,20,12\n"
    for comparison in (
        fit(CELLS),
        fit(people, missing="refused"),
        fit(wide, "age", ["yes", "no"], missing="no answer"),
    ):
        assert comparison.tables[""].counts.tolist() == expected
        assert comparison.answers == ["yes", "no"]
        assert comparison["MAR"].share[0] == pytest.approx((100 * 30 / 90 + 102 * 70 / 90) / 202)


def test_categorical_columns_and_numeric_codes():
    pandas = pytest.importorskip("pandas")
    data = {"g": pandas.Categorical(["u", "u", "u", "v", "v", None]), "a": [1, 2, 99, 1, 2, 2], "n": [9, 3, 2, 4, 8, 1]}
    comparison = bugs.nonresponse(pandas.DataFrame(data), missing=99, replicates=0)
    assert comparison.tables[""].counts.tolist() == [[9, 3, 2], [4, 8, 0], [0, 1, 0]]


def test_a_larger_table_recovers_its_own_mechanism():
    complete, by_group, by_answer = np.array([[90, 20, 10], [30, 80, 20], [10, 30, 70]]) * 10, [1, 2, 3], [3, 1, 2]
    counts = np.block([[complete, (complete @ by_answer)[:, None] / 10], [by_group @ complete / 10, np.full(1, 50)]])
    group, answer = np.array([1, 2, 3, np.nan])[np.indices((4, 4)).reshape(2, -1)]
    fitted = bugs.nonresponse({"g": group, "a": answer, "n": counts.ravel()}, replicates=0)["NMAR"]
    assert fitted.cells[:, :, 0, 1] == pytest.approx(complete * by_answer / 10)
    assert (fitted.g2, fitted.df, fitted.boundary) == (pytest.approx(0, abs=1e-7), 0, False)


def test_the_higher_of_two_boundary_maxima_is_found(fit):
    """From a flat table EM ends at a share of 0.615, with a log likelihood of -1122.14."""
    found = fit("g,a,b,r\n1,11,52,131\n2,40,74,48\n3,29,81,72\n", answer=["a", "b"], missing="r")["NMAR"]
    assert [found.share[0], found.log_likelihood] == pytest.approx([80 / 538, -1117.5454], abs=1e-4)


def both_missing(counts, **options):
    """The last row and column are of those with no group and no answer."""
    codes = np.append(np.arange(1, len(counts)), np.nan)
    group, answer = codes[np.indices(np.shape(counts)).reshape(2, -1)]
    data = {"g": group, "a": answer, "n": np.ravel(counts)}
    return bugs.nonresponse(data, mechanisms="NMAR", replicates=0, seed=1, **options)["NMAR"]


# The maxima of these two tables are the best of 40 quasi-Newton searches over the coefficients.
NARROW = [
    [68, 129, 112, 26, 83],
    [128, 127, 78, 9, 149],
    [69, 73, 129, 16, 34],
    [67, 83, 54, 8, 101],
    [56, 53, 76, 84, 80],
]
VANISHING = [
    [70, 71, 7, 84, 45],
    [76, 15, 19, 103, 134],
    [69, 27, 96, 144, 100],
    [5, 8, 89, 62, 29],
    [102, 6, 135, 3, 141],
]


def test_a_maximum_with_a_narrow_basin_is_found():
    """The starts that put one variable's non-response in one category reach only -5852.809."""
    found = both_missing(NARROW)
    assert found.log_likelihood == pytest.approx(-5852.42288, abs=1e-4)
    assert found.share == pytest.approx([0.205074, 0.482030, 0.237315, 0.075581], abs=1e-5)


def test_a_fit_stays_in_the_model_while_rates_vanish():
    """If cells may underflow one by one, EM reaches -4889.92 with a table that is not NMAR."""
    assert both_missing(VANISHING).log_likelihood == pytest.approx(-4898.28911, abs=1e-4)


def test_mcem_starts_near_the_highest_maximum(monkeypatch):
    """The search itself is too long for a test."""
    starts = []

    def start_only(file, data, parameters, inits, **options):
        starts.append(bugs.jags_model(file, data, inits, n_adapt=0))
        raise bugs.BugsError("started")

    monkeypatch.setattr("bugs.surveys.engine.mcem", start_only)
    with pytest.raises(bugs.BugsError, match="started"):
        both_missing(NARROW, method="mcem")
    means = np.exp(starts[0].data["design"] @ bugs.coef(starts[0])["b"])
    first_group_without_answer = means[4:8] / means[4:8].sum()
    assert first_group_without_answer.argmax() == 1 and first_group_without_answer[1] > 0.8


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("60", "-60", {}, "count in row 2 is negative"),
        ("60", "60.5", {}, "row 2 is not a whole number"),
        ("60", "NA", {}, "count in row 2 is missing"),
        ("60", "many", {}, "many"),
        ("old,yes,70\nold,no,20", "old,yes,0", {}, "a margin is empty: nobody in the group old answered"),
        ("old,,12", "old,maybe,0", {}, "a margin is empty: .* the answer maybe"),
        (",no,", ",yes,", {"count": "count"}, "the only answer is yes"),
        (",no,", ",yes,", {}, "not clear whether the column count holds counts"),
        ("70\nold,no,20", "10\nold,no,20", {"mechanisms": "NMAR"}, "not identified: .* rank 1"),
        ("old,,12", "old,maybe,5", {"mechanisms": "NMAR"}, "not identified: .* 3 answers, and only 2 groups"),
        ("old,,12", "NA,NA,5", {"mechanisms": "NMAR"}, "not identified: everyone whose group is missing"),
        ("NA,10\nold,yes,70\nold,no,20\nold,,12", "no,1", {"count": "count"}, "nothing in the table is missing"),
        ("count", "size", {}, "cannot tell which columns"),
        ("count", "size", {"group": "age", "answer": "vote"}, "look like the cells of a table"),
        ("", "", {"group": "agee"}, "no column agee\n.*did you mean age"),
        ("", "", {"group": "age", "answer": "age"}, "named twice"),
        ("", "", {"missing": "refused"}, "nowhere in the table"),
        ("", "", {"truth": {"yes": 0.5}}, "in the true result, there is no column no"),
        ("", "", {"smoothing": -1}, "smoothing = -1"),
        ("", "", {"level": 95}, "level = 95"),
        ("", "", {"method": "ml"}, "no method 'ml'"),
    ],
)
def test_mistakes(fit, old, new, options, message):
    with pytest.raises(bugs.BugsError, match=message):
        fit(CELLS.replace(old, new), **options)


def test_an_unidentified_mechanism_does_not_stop_the_others(fit):
    with pytest.warns(bugs.BugsWarning, match="NMAR is not identified, and is left out"):
        comparison = fit(CELLS.replace("old,,12", "old,maybe,5"))
    assert list(comparison.fits[""]) == ["MCAR", "MAR"]


def test_districts_and_the_paired_comparison(tmp_path):
    setting = districts(12)
    comparison = bugs.nonresponse(**setting, replicates=20, seed=1)
    true = setting["truth"]["a"][::-1] / (setting["truth"]["a"][::-1] + 450)
    errors = [2 * (true - [comparison[f"=d{k}", name].share[0] for k in range(12)]) for name in ("MAR", "NMAR")]
    for row, test in (("MAR - NMAR", stats.ttest_rel(*errors)), ("|MAR| - |NMAR|", stats.ttest_rel(*np.abs(errors)))):
        assert comparison.errors[row][2:] == pytest.approx([test.statistic, 11, test.pvalue])
    assert "Over 12 districts" in str(comparison)

    with ThreadPoolExecutor(2) as executor:
        apart = bugs.nonresponse(**setting, replicates=20, seed=1, executor=executor)
    np.testing.assert_array_equal(apart.table, comparison.table)

    comparison.write_csv(tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), rows[1]["District"], float(rows[1]["MWPE"])) == (96, "'=d0", pytest.approx(errors[0][0]))


def test_one_unusable_district_is_left_out():
    setting = districts(3)
    setting["data"]["a"][0] = setting["data"]["b"][0] = 0
    with pytest.warns(bugs.BugsWarning, match="in =d0, the table cannot be fitted"):
        assert list(bugs.nonresponse(**setting, replicates=0).fits) == ["=d1", "=d2"]


def test_command(tmp_path):
    pytest.importorskip("matplotlib")
    arguments = ["nonresponse", str(MODELS / "exit_poll.csv"), "--answer", "cand1,cand2", "--missing", "refused"]
    arguments += ["--truth", "cand1=52,cand2=48", "--smoothing", "type3", "--replicates", "50"]
    result = CliRunner().invoke(cli, [*arguments, "--plot", str(tmp_path / "p.svg")], catch_exceptions=False)
    row = next(line.split() for line in result.stdout.splitlines() if line.startswith("cand1, NMAR"))
    assert [row[2], *row[5:]] == ["0.599513", "5.3734", "3", "-0.159026", "1"]
    assert "NMAR, ML on the boundary" in (tmp_path / "p.svg").read_text(encoding="utf-8")

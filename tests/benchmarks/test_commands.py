import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from benchmarks import race
from benchmarks.__main__ import main
from benchmarks.case import Case
from benchmarks.process import Conditions, Failed, run_program
from benchmarks.result import load_results, save_results

ALONE = ["--jags", "no-such-jags", "--first-runs", "0"]


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.setattr(race, "TIMEABLE_SECONDS", 0)
    monkeypatch.setenv("PATH", "")  # so that no other engine is found
    monkeypatch.chdir(tmp_path)
    case = Case(tmp_path / "my cases" / "coin", ["p"], [], 10, 10, 4000)
    case.folder.mkdir(parents=True)
    (case.folder / "model.bug").write_text("model { p ~ dbeta(1, 1)\n y ~ dbin(p, 10) }")
    (case.folder / "data.R").write_text("y <- 5\n")
    case.save()
    return case


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_compare_runs_a_folder_and_judges_it_by_saved_results(case, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("compare", "my cases", *ALONE).exit_code == 0
    out = tmp_path / "benchmark-results"
    (own,) = load_results(out / "results.json")
    assert own.marginals["p"]["cuts"][2] == pytest.approx(0.5, abs=0.02)
    assert (out / "compare.png").read_bytes().startswith(b"\x89PNG")

    shifted = {"p": own.marginals["p"] | {"cuts": [cut + 0.1 for cut in own.marginals["p"]["cuts"]]}}
    wrong, stale = replace(own, engine="JAGS", marginals=shifted), replace(own, engine="NIMBLE", fingerprint="other")
    save_results(tmp_path / "saved.json", [own, wrong, stale])
    assert run("compare", "my cases", "--reuse", "saved.json", *ALONE).exit_code == 1
    assert [result.engine for result in load_results(out / "results.json")] == ["bugs", "JAGS"]
    assert "| coin | JAGS | p is " in (out / "compare.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["compare", "--only", "nothing"], "no name matches"),
        (["compare", "--only", "("], "regular expression"),
        (["compare", "--nimble", "no-such-r"], "has nimble installed"),
        (["compare", "my cases", "--reuse", "my cases/coin/data.R"], "not a file of results"),
    ],
)
def test_mistakes_get_a_message(case, arguments, message):
    result = run(*arguments)
    assert result.exit_code and message in result.output


def test_features_writes_a_row_for_each_size(case, tmp_path):
    assert run("features", "--only", "read npz|crosscorr").exit_code == 0
    rows = (tmp_path / "benchmark-results" / "features.md").read_text(encoding="utf-8").splitlines()[4:]
    assert [row.split(" | ")[0] for row in rows] == ["| read npz"] * 2 + ["| crosscorr"] * 2


def test_a_failing_or_endless_program_is_a_failure(tmp_path):
    with pytest.raises(Failed, match="status 1: broken"):
        run_program([sys.executable, "-c", "raise SystemExit('broken')"], tmp_path, Conditions())
    with pytest.raises(Failed, match="not finished"):
        run_program([sys.executable, "-c", "import time; time.sleep(60)"], tmp_path, Conditions(timeout=0))

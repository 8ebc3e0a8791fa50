import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from bugs.fronts.cli import cli

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore:no installed font", "ignore:Unreliable")


def blocks(language, page="tutorial.md"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    matplotlib.use("agg")
    (tmp_path / "models").mkdir()
    for path in ROOT.glob("models/polls2022_korean.*"):
        shutil.copy(path, tmp_path / "models")
    monkeypatch.chdir(tmp_path)


def test_the_commands():
    assert blocks("bugs")[0] in Path("models/polls2022_korean.bug").read_text()
    lines = "".join(blocks("sh")).splitlines()
    results = [CliRunner().invoke(cli, shlex.split(line)[1:], catch_exceptions=False) for line in lines]
    assert [result.exit_code for result in results] == [0] * len(lines)
    means = {name: float(re.search(rf"^{name} +(\S+)", results[0].stdout, re.M)[1]) for name in ("mu", "lee.wins")}
    assert means == pytest.approx({"mu": -2.149, "lee.wins": 0.251}, abs=0.02)
    assert "labelled by organization" in Path("polls.html").read_text(encoding="utf-8")
    assert Path("polls/intervals.png").exists()


def test_the_python():
    names = {}
    exec("".join(blocks("python")), names)
    assert names["chance"] == pytest.approx(0.251, abs=0.012)
    assert names["comparison"].rows == ["differing", "alike"]
    exec("".join(blocks("python", "model-checking.md")), names)


def test_the_script(capsys):
    runpy.run_path("models/polls2022_korean.py")
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(0.251, abs=0.02)
    assert "passes the checks" in Path("polls.html").read_text(encoding="utf-8")

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bugs import read_coda

POLLS = str(Path(__file__).parents[2] / "models" / "polls2022_korean")
MODEL = ("m.bug", "--data", "d.R")


def row(output, name):
    return next([float(x) for x in line.split()[1:]] for line in output.splitlines() if line.startswith(name + " "))


def test_the_polls(command):
    result = command("run", POLLS + ".bug", "--data", POLLS + ".csv", "--burnin", "2500", "--seed", "1")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "Iterations = 3501:8500" in result.stdout and "Number of chains = 4" in result.stdout
    assert row(result.stdout, "mu")[:2] == pytest.approx([-2.149, 0.665], abs=0.03)
    assert row(result.stdout, "tau")[:2] == pytest.approx([2.781, 0.591], abs=0.03)
    assert "theta" not in result.stdout and "No sign of trouble" in result.stdout


def test_several_data_files_settings_inits_and_output(folder, command):
    (folder / "y.csv").write_text("y\n1\n2\n3\n")
    (folder / "i.R").write_text("mu <- 1\n")
    arguments = ["run", "m.bug", "--data", "y.csv", "--set", "N=3", "--inits", "i.R", "--inits", "i.R", "--seed", "1"]
    arguments += ["--monitor", "mu, b[1:2,3]", "--monitor", "gap", "--thin", "10", "--iter", "105", "--out", "a/b"]
    result = command(*arguments)
    assert result.exit_code == 0 and "warning: Too few effective draws" in result.stderr
    samples = read_coda("a/b/CODA")
    assert samples.names == ["b[1,3]", "b[2,3]", "gap[2]", "mu"]
    assert (samples.n_chains, samples.iterations) == (2, range(2010, 2101, 10))
    again = command(*arguments)
    assert again.exit_code == 1 and "already holds" in again.stderr


def test_explain(command):
    output = command("explain", *MODEL).stdout
    assert "3 observed and 1 unobserved" in output and "\n  mu: " in output


def test_check_reports_the_mistakes_of_every_file(folder, command):
    assert "No errors found" in command("check", *MODEL).stdout
    (folder / "m.bug").write_text("model {\n  y ~ dnorm(0 1)\n}")
    result = command("check", *MODEL, "--data", "absent.R")
    assert result.exit_code == 1
    assert "m.bug:2:15" in result.stderr and "cannot read absent.R" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["rnu"], 2, "did you mean run?"),
        (["m.bug"], 1, "bugs run m.bug"),
        (["absent.cmd"], 1, "cannot read absent.cmd"),
        (["run", *MODEL, "--chains", "1000000000"], 1, "1 to 10,000"),
        (["run", *MODEL, "--iter", "0"], 2, "--iter"),
        (["run", *MODEL, "--iter", "5", "--thin", "6"], 1, "keeps none"),
        (["run", *MODEL, "--monitor", "muu"], 1, "did you mean mu?"),
        (["run", *MODEL, "--without", "nothing"], 1, "nothing"),
        (["run", *MODEL, "--out", "d.R"], 1, "cannot create the folder"),
        (["run", *MODEL, "--chains", "3", "--inits", "d.R", "--inits", "d.R"], 1, "2 sets of initial values for 3"),
    ],
)
def test_refusals(command, arguments, status, words):
    result = command(*arguments)
    assert result.exit_code == status and words in result.stderr


def test_a_console_that_is_not_utf8(folder):
    (folder / "m.bug").write_text("model { 평균 <- 1 }", encoding="utf-8")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([sys.executable, "-m", "bugs", "check", "m.bug"], env=environment, capture_output=True)
    assert result.returncode == 1 and b"1 | model { ?? <- 1 }" in result.stderr


def test_a_closed_pipe_loses_no_files(folder):
    (folder / "s.cmd").write_text("data in d.R\ndata to copy.R\n")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "bugs", "s.cmd"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
    assert (folder / "copy.R").exists()


def test_help_imports_nothing_heavy():
    code = (
        "import sys, bugs.fronts.cli as c; c.cli(['--help'], standalone_mode=False); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("m.bug --data d.R", "bugs run MODEL --data FILE"),
        ("run m.bug d.R", "--data a.csv"),
        ("run m.bug --set N=3,y=1", "its own --set"),
        ("run s.cmd", "this is a JAGS script"),
        ("check m.bug --set y=1,2,3 --set Ns=3", "--set N=VALUE"),
        ("check m.bug --set N=3 --set y1=1 --set y2=2", "y[,1], y[,2]"),
    ],
)
def test_a_newcomers_slips_get_advice(folder, command, arguments, advice):
    (folder / "s.cmd").write_text("model in m.bug\n")
    (folder / "m.bug").write_text("model { for (i in 1:N) { x[i] ~ dnorm(y[i], 1) } }")
    result = command(*arguments.split())
    assert result.exit_code and advice in result.stderr


def test_a_run_that_would_never_end(command):
    result = command("run", "m.bug", "--data", "d.R", "--iter", "9" * 25)
    assert result.exit_code == 1 and "would never end" in result.stderr


def test_a_model_given_as_a_script(folder, command):
    (folder / "line.bug").write_text("model { y[g[1]] ~ dnorm(0, 1) }")
    assert "bugs run line.bug" in command("line.bug").stderr

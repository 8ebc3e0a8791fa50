import errno
import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import bugs
from bugs.fronts import long_runs
from bugs.model import Model
from bugs.runs import chunks
from bugs.runs.folder import StoredRun

RUN = ["run", "m.bug", "--data", "d.csv", "--seed", "3", "--chains", "2", "--monitor", "new,mu,theta,z,deviance"]
SHORT = [*RUN, "--iter", "600", "--thin", "3"]
FORMAT_1 = Path(__file__).with_name("format1")


def expected(n_iter=600, thin=3):
    names = ["new", "mu", "theta", "z", "deviance"]
    model = bugs.jags_model("m.bug", "d.csv", n_chains=2, seed=3)
    bugs.update(model, 1000)
    return bugs.coda_samples(model, names, n_iter, thin)


def assert_same(found, wanted):
    assert (found.names, found.iterations) == (wanted.names, wanted.iterations)
    np.testing.assert_array_equal(found.draws, wanted.draws)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(long_runs, "CHUNK_VALUES", 500)
    monkeypatch.setattr(chunks, "HELD_VALUES", 1000)


def test_storing_changes_neither_draws_nor_output(command, small_chunks):
    stored = command(*SHORT, "--out", "a")
    assert stored.stdout == command(*SHORT).stdout == command("summary", "a").stdout
    assert_same(bugs.read_run("a"), wanted := expected())
    assert bugs.read_coda("a").draws == pytest.approx(wanted.draws, rel=1e-5)
    assert_same(bugs.read_run("a", ["z", "theta[2:3]"]), wanted.select(["z", "theta[2:3]"]))
    files = sorted(Path("a/stored-run/draws").glob("*.npy"))
    assert len(files) > 3
    np.testing.assert_array_equal(np.concatenate([np.load(file) for file in files], axis=1), wanted.draws)


def test_extending_a_run_that_has_moved_and_lost_its_inputs(command, folder):
    wanted = expected(1000)
    command(*[folder / word if word in ("m.bug", "d.csv") else word for word in SHORT], "--out", "a")
    assert not any(folder.name.encode() in file.read_bytes() for file in Path("a").rglob("*.*"))
    os.remove("m.bug"), os.remove("d.csv"), os.rename("a", "b")
    assert "had finished" in command("resume", "b").stdout
    command("resume", "b", "--iter", "400", "--threads", "1")
    assert_same(bugs.read_run("b"), wanted)
    assert bugs.read_coda("b").iterations == wanted.iterations


def test_kill_and_resume(command):
    arguments = [*RUN, "--iter", "60000", "--thin", "7", "--out", "a"]
    often = "from bugs.fronts import cli, long_runs; long_runs.CHUNK_VALUES = 500; cli.main()"
    for words in (arguments, ["resume", "a"]):
        before = len(list(Path("a").rglob("*.npy")))
        with subprocess.Popen([sys.executable, "-c", often, *words]) as process:
            try:
                while process.poll() is None and len(list(Path("a").rglob("*.npy"))) < before + 5:
                    time.sleep(0.005)
            finally:
                process.kill()
        assert "unfinished" in command("summary", "a").stderr
    command("resume", "a")
    assert_same(bugs.read_run("a"), expected(60000, 7))
    assert not list(Path("a").rglob("*.tmp"))


@pytest.mark.parametrize("after", [0, 1400, 2302])
def test_ctrl_c_in_each_phase(command, monkeypatch, after):
    def interrupting(run):
        def interrupted(model, n, progress=None):
            if not (n and model.iteration + n > after):
                return run(model, n, progress)
            run(model, max(after - model.iteration, 1))
            raise KeyboardInterrupt

        return interrupted

    with monkeypatch.context() as patch:
        patch.setattr(Model, "adapt", interrupting(Model.adapt))
        patch.setattr(Model, "update", interrupting(Model.update))
        assert "bugs resume a" in command(*SHORT, "--out", "a", status=130).stdout
    assert StoredRun("a").checkpoint["iteration"] == after
    command("resume", "a")
    assert_same(bugs.read_run("a"), expected())


@pytest.mark.parametrize("good_writes", [2, 4, 8, 9])
def test_a_full_disk(command, monkeypatch, small_chunks, good_writes):
    writes = iter(range(good_writes))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        message = command(*SHORT, "--out", "a", status=1).stderr
    assert "No space left" in message
    command(*(["resume", "a"] if "bugs resume a" in message else [*SHORT, "--out", "a"]))
    assert_same(bugs.read_run("a"), expected())
    assert not list(Path("a").rglob("*.tmp"))


def test_no_run_is_overwritten_or_written_twice(command):
    command(*SHORT, "--out", ".")
    assert "already holds" in command(*RUN, "--out", ".", status=1).stderr
    with StoredRun(".").writing():
        assert "still going" in command("resume", ".", "--iter", "9", status=1).stderr
    assert_same(bugs.read_run("."), expected())
    shutil.rmtree("stored-run")
    assert "already holds" in command(*RUN, "--out", ".", status=1).stderr
    assert "holds no stored run" in command("resume", ".", status=1).stderr


@pytest.mark.parametrize("name", ["run.json", "checkpoint.npz", "data.npz", "draws/000000000000.npy"])
def test_damage_is_named(command, name):
    path = shutil.copytree(FORMAT_1, Path("a")) / "stored-run" / name
    path.write_bytes(path.read_bytes()[:200])
    assert f"{path} is missing or damaged" in command("resume", "a", status=1).stderr


def test_the_first_format_stays_readable_and_a_later_one_is_refused(command):
    shutil.copytree(FORMAT_1, "a")
    old = bugs.read_run("a")
    assert (old.names, old.iterations, old.n_chains) == (["mu"], range(202, 301, 2), 2)
    command("resume", "a", "--iter", "8000")
    new = bugs.read_run("a")
    assert_same(new.window(end=300), old)
    assert (new["mu"].mean(), new["mu"].std()) == pytest.approx((1.5, 0.5), abs=0.03)
    path = Path("a/stored-run/run.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 2}))
    assert "format 2" in command("summary", "a", status=1).stderr


def test_a_run_of_another_version_continues_validly(command):
    command(*SHORT, "--out", "a")
    run = StoredRun("a")
    run.save({**run.checkpoint, "plan": np.array("another"), "cells": np.zeros((2, 1))})
    assert "another version" in command("resume", "a", "--iter", "12000").stderr
    assert bugs.read_run("a")["mu"].mean() == pytest.approx(expected(12600)["mu"].mean(), abs=0.06)


def test_memory_is_bounded(folder, monkeypatch):
    monkeypatch.setattr(long_runs, "CHUNK_VALUES", 50_000)
    monkeypatch.setattr(chunks, "HELD_VALUES", 50_000)
    model = bugs.jags_model(code="model { for (i in 1:500) { x[i] ~ dbern(0.5) } }")
    bugs.store_run(model, "x", 2, "warm")
    tracemalloc.start()
    bugs.store_run(model, "x", 5000, "a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 500 * 5000 / 2


def test_from_python(folder):
    model = bugs.jags_model("m.bug", "d.csv", n_chains=2, seed=3)
    bugs.update(model, 1000)
    bugs.store_run(model, ["new", "mu", "theta", "z", "deviance"], 200, "a", thin=3)
    assert_same(bugs.resume_run("a", 400).samples(), expected())


def test_summaries_and_plots_of_stored_runs_and_coda_files(command):
    command(*SHORT, "--out", "a")
    bugs.write_coda("out", bugs.read_run("a"))
    for place in ("a", "out", "outindex.txt"):
        text = command("summary", place, "--monitor", "mu,z").stdout
        assert "Iterations = 2003:2600" in text and "theta" not in text
    command("plot", "a", "--kind", "intervals", "--monitor", "theta", "--labels", "site")
    assert Path("a/intervals.png").read_bytes().startswith(b"\x89PNG")
    command("plot", "out", "--monitor", "mu", "--out", "mu.svg")
    assert "Trace of mu" in Path("mu.svg").read_text()
    assert "did you mean site?" in command("plot", "a", "--kind", "intervals", "--labels", "sit", status=1).stderr
    assert "no CODA index" in command("plot", "nothing", status=1).stderr

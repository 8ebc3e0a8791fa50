"""NIMBLE and nutpie, each run by a script of its own in its own installation.

A script's arguments are the model file, the numbers of warm-up and sampling iterations, a seed and the monitors. It
writes draws.csv, with a column for each scalar, and seconds.txt, with the wall and CPU time of sampling.
"""

import csv
import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.case import Case
from benchmarks.process import Conditions, run_program
from bugs.coda import Samples
from bugs.errors import BugsError
from bugs.formats import read_data, write_dump

HERE = Path(__file__).parent
PYMC_MODELS = {path.stem: path for path in sorted((HERE / "pymc_models").glob("*.py"))}


@dataclass(frozen=True)
class Peer:
    name: str
    command: tuple[str | Path, ...]

    def sample(self, case: Case, conditions: Conditions, seed: int) -> tuple[Samples, float]:
        """The draws of one chain, and the seconds spent on them after compiling and warming up."""
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            data = read_data(case.folder / "data.R").arrays
            np.savez(folder / "data.npz", **data)  # type: ignore[arg-type]
            # R executes what it loads, so it gets copies that hold nothing but numbers.
            write_dump(folder / "data.R", data)
            inits = case.folder / "inits.R"
            write_dump(folder / "inits.R", read_data(inits).arrays if inits.exists() else {})
            arguments = [case.folder / "model.bug", case.adapt + case.burnin, case.iter, seed, *case.monitor]
            # A conda environment keeps the C++ compiler beside the interpreter.
            path = os.pathsep.join([str(Path(self.command[0]).parent), *os.get_exec_path()])
            run_program([*self.command, *map(str, arguments)], folder, replace(conditions, environment={"PATH": path}))
            with (folder / "draws.csv").open(newline="", encoding="utf-8") as file:
                names, *rows = csv.reader(file)
            wall, cpu = np.loadtxt(folder / "seconds.txt")
        samples = Samples(np.array(rows, dtype=float)[None], [name.replace(" ", "") for name in names], 1, 1)
        return samples, float(cpu if conditions.clock == "cpu" else wall)


def find_nimble(rscript: str | None) -> str | None:
    return _find(rscript, "Rscript", ["-e", "stopifnot(nzchar(system.file(package = 'nimble')))"], "nimble")


def find_nutpie(python: str | None) -> str | None:
    probe = "from importlib.metadata import version; version('nutpie'); version('pymc')"
    return _find(python, "python", ["-c", probe], "nutpie and pymc")


def peers_for(case: Case, rscript: str | None, python: str | None) -> list[Peer]:
    """NIMBLE reads the case's own model. nutpie needs a PyMC version, named as the case is without its size."""
    peers = [Peer("NIMBLE", (rscript, HERE / "run_nimble.R"))] if rscript else []
    if python and (model := PYMC_MODELS.get(case.name.rpartition("-")[0])):
        peers.append(Peer("nutpie", (python, HERE / "run_nutpie.py", model)))
    return peers


def _find(given: str | None, usual: str, probe: list[str], packages: str) -> str | None:
    """The interpreter, if it has the packages. One that was asked for by name must have them."""
    program = shutil.which(given or usual)
    if program and subprocess.run([program, *probe], capture_output=True).returncode == 0:
        return str(Path(program).absolute())
    if given:
        raise BugsError(f"{given} is not a program that has {packages} installed")
    return None

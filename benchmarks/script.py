"""Send the same JAGS script to `bugs` or `jags`, and time its phases."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.case import Case
from benchmarks.process import Conditions, Failed, run_program
from bugs.coda import Samples, read_coda
from bugs.errors import BugsError
from bugs.formats import write_dump

BUGS = (sys.executable, "-m", "bugs")
SHORTEST_SECONDS = 0.004  # files' times are no finer


@dataclass(frozen=True)
class Run:
    samples: Samples
    samplers: str  # the engine's own list of them
    ready_s: float  # from the process's start until `initialize` has ended
    warm_s: float  # until the burn-in has ended
    sampling_s: float
    total_s: float
    peak_mb: float


def script_for(case: Case, chains: int) -> str:
    """The times of the four `parameters to` files mark the phases; the last shows what writing one costs."""

    def given(command: str, name: str) -> list[str]:
        path = case.folder / name
        return [f'{command} "{path.as_posix()}"'] if path.exists() and path.read_bytes().strip() else []

    lines = [
        *(f"load {module}" for module in case.modules),
        *given("model in", "model.bug"),
        *given("data in", "data.R"),
        f"compile, nchains({chains})",
        *given("parameters in", "inits.R"),
        *(f'parameters in "seed{chain}.R", chain({chain})' for chain in range(1, chains + 1)),
        "initialize",
        'parameters to "ready.R"',
        f"adapt {case.adapt}",
        f"update {case.burnin}",
        *(f"monitor {name}" for name in case.monitor),
        'parameters to "warm.R"',
        f"update {case.iter}",
        'parameters to "sampled.R"',
        'parameters to "again.R"',
        'samplers to "samplers.txt"',
        "coda *",
        "exit",
    ]
    return "\n".join(lines) + "\n"


def run_script(engine: Sequence[str], case: Case, conditions: Conditions, chains: int = 1, seed: int = 1) -> Run:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "run.cmd").write_text(script_for(case, chains), encoding="utf-8")
        for chain in range(1, chains + 1):
            generator = {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": 100 * seed + chain}
            write_dump(folder / f"seed{chain}.R", generator)  # type: ignore[arg-type]
        usage = run_program([*engine, "run.cmd"], folder, conditions)
        try:
            marks = [usage.until_written(folder / f"{mark}.R") for mark in ("ready", "warm", "sampled", "again")]
            samples, samplers = read_coda(folder), (folder / "samplers.txt").read_text(encoding="utf-8")
        except (BugsError, FileNotFoundError) as error:
            raise Failed(f"its output is missing or malformed: {error}") from None
    ready, warm, sampled, again = marks
    marking = again - sampled
    sampling = max(sampled - warm - marking, SHORTEST_SECONDS)
    return Run(samples, samplers, ready - marking, warm - 2 * marking, sampling, usage.seconds, usage.peak_mb)

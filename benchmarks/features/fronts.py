"""Features through the command line and JAGS scripts. They run in this process, so start-up is not counted."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from click.testing import CliRunner

from benchmarks.features.feature import Feature
from benchmarks.process import Failed
from bugs.fronts.cli import cli

Write = Callable[[Path, int], object]


def command(name: str, arguments: str, unit: str, sizes: tuple[int, int], write: Write, r_call: str = "") -> Feature:
    """`write(folder, n)` makes the files that the arguments name."""

    def prepare(folder: Path, n: int) -> Callable[[], object]:
        write(folder, n)
        return partial(_invoke, folder, f"{name} {arguments}")

    return Feature(f"bugs {name}", unit, sizes, prepare, r_call)


def script(name: str, commands: str, unit: str, sizes: tuple[int, int], write: Write) -> Feature:
    """The `jags` program runs the same script. `commands` are separated by semicolons."""

    def prepare(folder: Path, n: int) -> Callable[[], object]:
        write(folder, n)
        lines = ["load dic", "model in model.bug", "data in data.R", *commands.split("; "), "exit\n"]
        (folder / "run.cmd").write_text("\n".join(lines), encoding="utf-8")
        return partial(_invoke, folder, "run.cmd --threads 1")

    return Feature(f"script: {name}", unit, sizes, prepare, "stopifnot(system2('jags', 'run.cmd') == 0)")


def _invoke(folder: Path, arguments: str) -> None:
    with contextlib.chdir(folder):
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    if result.exit_code:
        raise Failed(f"status {result.exit_code}: {result.stderr[-300:]}")

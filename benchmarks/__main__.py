"""The benchmarks' command line."""

import re
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import click

from benchmarks.case import Case, find_cases
from benchmarks.features import feature_table
from benchmarks.features.rows import FEATURES
from benchmarks.markdown import machine
from benchmarks.peers import PYMC_MODELS, find_nimble, find_nutpie, peers_for
from benchmarks.process import Clock, Conditions, Failed, usable_cores
from benchmarks.race import Race
from benchmarks.result import load_results, save_results
from benchmarks.scale import growth, second_chain
from benchmarks.simulators import FIELD_STUDIES, SCALE_STUDIES, SIZES
from benchmarks.standings import Standing, report
from bugs.errors import BugsError
from bugs.formats import replace_atomically

TWO_CHAIN_STUDIES = ("mrp", "poll_tracker", "jolly_seber")
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

T = TypeVar("T")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise click.BadParameter(f"{text} is not a regular expression: {error}") from None


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BugsError, Failed, OSError) as error:
            raise click.ClickException(str(error).removeprefix("error: ")) from None


@click.group(cls=Commands, context_settings={"show_default": True})
def main() -> None:
    """Measure bugs. Each command prints Markdown tables and writes them to a folder."""


size_option = click.option("--size", "sizes", type=click.Choice(SIZES), multiple=True, default=SIZES)
only_option = click.option("--only", type=pattern, default="", metavar="REGEX", help="Names to run.")
out_option = click.option("--out", type=FOLDER, default="benchmark-results", help="Folder for the results.")
clock_option = click.option(
    "--clock", type=click.Choice(["wall", "cpu"]), default="wall", help="CPU time is steadier on a busy machine."
)


@main.command()
@click.argument("folders", nargs=-1, type=EXISTING_FOLDER)
@size_option
@only_option
@out_option
@clock_option
@click.option("--jags", default="jags", help="The JAGS program.")
@click.option("--nimble", metavar="RSCRIPT", help="An Rscript that has NIMBLE.  [default: the one on the PATH]")
@click.option("--nutpie", metavar="PYTHON", help="A Python that has nutpie and PyMC.  [default: the one on the PATH]")
@click.option(
    "--peers-on",
    type=pattern,
    default=f"^({'|'.join(PYMC_MODELS)})-small$",
    metavar="REGEX",
    help="Cases for NIMBLE and nutpie.",
)
@click.option("--reuse", type=click.Path(exists=True, path_type=Path), help="Take other engines' figures from here.")
@click.option("--first-runs", type=click.IntRange(0), default=1, help="How many cases to time with an empty cache.")
@click.option("--length", type=click.IntRange(1), default=1, help="Multiplies every case's monitored iterations.")
@click.option("--jobs", type=click.IntRange(1), default=2, help="Cases at once, each on a core of its own.")
@click.option("--timeout", type=click.FloatRange(0), default=300, help="Seconds for one run.")
@click.option("--seed", type=click.IntRange(0, 10**6), default=1)
def compare(
    folders: tuple[Path, ...],
    sizes: tuple[str, ...],
    only: re.Pattern[str],
    out: Path,
    clock: Clock,
    jags: str,
    nimble: str | None,
    nutpie: str | None,
    peers_on: re.Pattern[str],
    reuse: Path | None,
    first_runs: int,
    length: int,
    jobs: int,
    timeout: float,
    seed: int,
) -> None:
    """Race the cases in FOLDERS, or else the benchmark models, against JAGS, NIMBLE and nutpie.

    Exits with status 1 if bugs fails on a case, or if its posterior differs from another engine's.
    """
    from benchmarks.chart import draw_chart

    out.mkdir(parents=True, exist_ok=True)
    found = shutil.which(jags)
    program, rscript, python = found and str(Path(found).absolute()), find_nimble(nimble), find_nutpie(nutpie)
    for name, path in {"JAGS": program, "NIMBLE": rscript, "nutpie": python}.items():
        if not path:
            click.echo(f"{name} was not found, so it is not run; --{name.lower()} says where it is.", err=True)
    cases = [case for folder in folders for case in find_cases(folder)] or _export(_scratch(), sizes, only)
    cases = _matching(only, [replace(case, iter=case.iter * length) for case in cases])
    saved = load_results(reuse) if reuse else []
    free_cores: SimpleQueue[int] = SimpleQueue()
    for core in (cores := usable_cores()[-jobs:]):
        free_cores.put(core)

    def on_a_core(work: Callable[[Race], T], case: Case) -> T:
        core = free_cores.get()
        peers = peers_for(case, rscript, python) if peers_on.search(case.name) else []
        try:
            return work(Race(case, Conditions([core], clock, timeout), seed, program, peers, saved))
        finally:
            free_cores.put(core)

    def standing(race: Race) -> Standing:
        result = Standing(race.results())
        click.echo(result, err=True)
        return result

    with ThreadPoolExecutor(len(cores)) as pool:
        starts = {case.name: pool.submit(on_a_core, Race.first_and_cached_start, case) for case in cases[:first_runs]}
        standings = list(pool.map(lambda case: on_a_core(standing, case), cases))
    save_results(out / "results.json", (result for standing in standings for result in standing.results))
    timed_starts = {name: start.result() for name, start in starts.items()}
    _publish(out / "compare.md", clock, report(standings, timed_starts))
    draw_chart(standings, out / "compare.png")
    click.get_current_context().exit(0 if all(standing.sound for standing in standings) else 1)


@main.command()
@click.argument("folder", type=FOLDER)
@size_option
@only_option
def export(folder: Path, sizes: tuple[str, ...], only: re.Pattern[str]) -> None:
    """Write the benchmark models and their data to FOLDER, a case in each subfolder."""
    for case in _matching(only, _export(folder, sizes, only)):
        click.echo(case.folder)


@main.command()
@size_option
@only_option
@out_option
@clock_option
def scale(sizes: tuple[str, ...], only: re.Pattern[str], out: Path, clock: Clock) -> None:
    """Time the start of very large models, and two chains against one."""
    scratch, conditions = _scratch(), Conditions(clock=clock)
    studies = _matching(only, [*SCALE_STUDIES.values(), *(FIELD_STUDIES[name] for name in TWO_CHAIN_STUDIES)])
    sections = []
    if large := [study for study in studies if study.name in SCALE_STUDIES]:
        sections += ["### Large models", growth(large, sizes, scratch, conditions)]
    if cases := [study.export(scratch, SIZES[-1]) for study in studies if study.name in FIELD_STUDIES]:
        sections += ["### Two chains against one", second_chain(cases, conditions)]
    _publish(out / "scale.md", clock, *sections)


@main.command()
@size_option
@only_option
@out_option
@clock_option
@click.option("--rscript", default="Rscript", help="An Rscript that has rjags and coda.")
def features(sizes: tuple[str, ...], only: re.Pattern[str], out: Path, clock: Clock, rscript: str) -> None:
    """Time each feature, small and large, beside its counterpart in R."""
    if not (program := shutil.which(rscript)):
        click.echo("R was not found, so it is not run; --rscript says where it is.", err=True)
    conditions = Conditions(usable_cores()[-1:], clock)
    program = program and str(Path(program).absolute())
    _publish(out / "features.md", clock, feature_table(_matching(only, FEATURES), sizes, program, conditions))


def _scratch() -> Path:
    return Path(click.get_current_context().with_resource(TemporaryDirectory()))


def _export(folder: Path, sizes: Iterable[str], only: re.Pattern[str]) -> list[Case]:
    wanted = [(study, size) for size in dict.fromkeys(sizes) for study in FIELD_STUDIES.values()]
    return [study.export(folder, size) for study, size in wanted if only.search(f"{study.name}-{size}")]


def _matching(only: re.Pattern[str], items: Iterable[Any]) -> list[Any]:
    if matches := [item for item in items if only.search(item.name)]:
        return matches
    raise BugsError(f"no name matches --only {only.pattern}")


def _publish(path: Path, clock: Clock, *sections: str) -> None:
    text = "\n\n".join([machine(clock), *sections]) + "\n"
    click.echo(text)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as file:
        file.write(text.encode())


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")

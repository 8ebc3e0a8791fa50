"""How time and memory grow with the size of a model, and what a second chain costs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.case import Case
from benchmarks.markdown import figure, table
from benchmarks.process import Conditions, Failed
from benchmarks.script import BUGS, run_script
from benchmarks.simulators import SIZES, Study

FEW = 20  # iterations of adaptation, and of sampling: enough to build and time every sampler
CHAIN_SECONDS = 2


def growth(studies: Sequence[Study], sizes: Sequence[str], scratch: Path, conditions: Conditions) -> str:
    header = ["Model", "Size", "Ready, s", f"And {FEW} adapted, s", "Iteration, ms", "Peak MB", "Ready, µs a unit"]
    return table(header, (row for study in studies for row in _growth_rows(study, sizes, scratch, conditions)))


def second_chain(cases: Sequence[Case], conditions: Conditions) -> str:
    """Always by the wall clock, since two chains take twice the CPU time."""
    conditions = replace(conditions, clock="wall")

    def measure(case: Case) -> list[str]:
        trial = run_script(BUGS, case, conditions)
        case = replace(case, iter=max(case.iter, round(case.iter * CHAIN_SECONDS / trial.sampling_s)))
        one, two = (run_script(BUGS, case, conditions, chains) for chains in (1, 2))
        times = [one.sampling_s, two.sampling_s, two.sampling_s / one.sampling_s, two.total_s / one.total_s]
        return [figure(value) for value in times]

    header = ["Case", "One chain, s", "Two chains, s", "Ratio", "Ratio of whole scripts"]
    return table(header, ([case.name, *_cells(measure, case)] for case in cases))


def _growth_rows(study: Study, sizes: Sequence[str], scratch: Path, conditions: Conditions) -> Iterator[list[str]]:
    for size in sizes:
        units = study.units[size]

        def measure(case: Case, size: str = size, units: int = units) -> list[str]:
            if size == SIZES[0]:
                run_script(BUGS, case, conditions)  # fills the kernel cache
            run = run_script(BUGS, case, conditions)
            values = [run.ready_s, run.warm_s, 1e3 * run.sampling_s / FEW, run.peak_mb, 1e6 * run.ready_s / units]
            return [figure(value) for value in values]

        case = replace(study.export(scratch, size), adapt=FEW, burnin=1, iter=FEW)
        yield [study.name, f"{units:,}", *_cells(measure, case)]


def _cells(measure: Callable[[Case], list[str]], case: Case) -> list[str]:
    try:
        return measure(case)
    except Failed as failure:
        return [f"failed: {failure}"]

"""Time each feature at two sizes, beside its counterpart in rjags, coda or R."""

import gc
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.features.feature import Feature
from benchmarks.markdown import figure, table
from benchmarks.process import Conditions, Failed, run_program
from benchmarks.simulators import SIZES
from bugs.errors import BugsError, BugsWarning

COUNTERPART = Path(__file__).with_name("counterpart.R")
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
R_RESOLUTION = 0.001
MOST_ATTEMPTS, PATIENCE_SECONDS = 3, 1.0
HEADER = ["Feature", "Size", "bugs, s", "R or JAGS, s", "Theirs / ours", "Time's growth / size's", "Peak MB"]


def feature_table(
    features: Sequence[Feature], sizes: Sequence[str], rscript: str | None, conditions: Conditions
) -> str:
    rows = []
    for feature in features:
        try:
            rows += _rows(feature, sizes, rscript, conditions)
        except (BugsError, Failed, ImportError) as error:
            rows.append([feature.name, f"failed: {error}"])
        click.echo("  ".join(rows[-1]), err=True)
    return table(HEADER, rows)


def _rows(feature: Feature, sizes: Sequence[str], rscript: str | None, conditions: Conditions) -> list[list[str]]:
    with _prepared(feature, feature.sizes[0]) as (_, call):
        call()  # imports modules and loads kernels
    rows, costs = [], []
    for n in (n for size, n in zip(SIZES, feature.sizes) if size in sizes):
        own, theirs = _measure(feature, n, rscript, conditions)
        costs.append(own / n)
        growth = costs[1] / costs[0] if len(costs) > 1 else None
        figures = [own, theirs, theirs and theirs / own, growth, _peak_mb(feature, n) if feature.weighed else None]
        rows.append([feature.name, f"{n:,} {feature.unit}", *map(figure, figures)])
    return rows


@contextmanager
def _prepared(feature: Feature, n: int) -> Iterator[tuple[Path, Callable[[], object]]]:
    with (
        TemporaryDirectory() as scratch,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=BugsWarning),
    ):
        yield Path(scratch), feature.prepare(Path(scratch), n)


def _measure(feature: Feature, n: int, rscript: str | None, conditions: Conditions) -> tuple[float, float | None]:
    """On each side the least of a few attempts, each set up afresh, or the only one if they are slow."""
    clock, times, deadline = CLOCKS[conditions.clock], [], time.perf_counter() + PATIENCE_SECONDS
    while True:
        with _prepared(feature, n) as (folder, call):
            gc.collect()  # as R's system.time does
            start = clock()
            call()
            times.append(max(clock() - start, 1e-6))
            if len(times) == MOST_ATTEMPTS or time.perf_counter() > deadline:
                return min(times), _r_seconds(feature, n, folder, rscript, conditions)


def _r_seconds(feature: Feature, n: int, folder: Path, rscript: str | None, conditions: Conditions) -> float | None:
    if not (rscript and feature.r_call):
        return None
    arguments = [n, feature.r_setup or "NULL", feature.r_call, MOST_ATTEMPTS, PATIENCE_SECONDS]
    run_program([rscript, COUNTERPART, *map(str, arguments)], folder, conditions)
    return max(dict(zip(CLOCKS, np.loadtxt(folder / "seconds.txt")))[conditions.clock], R_RESOLUTION)


def _peak_mb(feature: Feature, n: int) -> float:
    """What the call allocates beyond its inputs."""
    with _prepared(feature, n) as (_, call):
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1] / 1e6
        finally:
            tracemalloc.stop()

"""Time each feature at two sizes, beside its counterpart in rjags, coda or R."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.features.feature import Feature
from benchmarks.markdown import ABSENT, figure, table
from benchmarks.process import Conditions, Failed, run_program
from benchmarks.simulators import SIZES
from bugs.errors import BugsError

COUNTERPART = Path(__file__).with_name("counterpart.R")
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
R_RESOLUTION = 0.001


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
    return table(["Feature", "Size", "bugs, s", "R, s", "R / bugs", "Time's growth / size's"], rows)


def _rows(feature: Feature, sizes: Sequence[str], rscript: str | None, conditions: Conditions) -> list[list[str]]:
    _measure(feature, feature.sizes[0], None, conditions)  # imports modules and loads kernels
    rows, costs = [], []
    for n in (n for size, n in zip(SIZES, feature.sizes) if size in sizes):
        own, theirs = _measure(feature, n, rscript, conditions)
        costs.append(own / n)
        growth = figure(costs[1] / costs[0]) if len(costs) > 1 else ABSENT
        ratio = theirs and theirs / own
        rows.append([feature.name, f"{n:,} {feature.unit}", figure(own), figure(theirs), figure(ratio), growth])
    return rows


def _measure(feature: Feature, n: int, rscript: str | None, conditions: Conditions) -> tuple[float, float | None]:
    clock = CLOCKS[conditions.clock]
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = Path(scratch)
        call = feature.prepare(folder, n)
        start = clock()
        call()
        own = max(clock() - start, 1e-6)
        if not (rscript and feature.r_call):
            return own, None
        run_program([rscript, COUNTERPART, str(n), feature.r_setup or "NULL", feature.r_call], folder, conditions)
        return own, max(dict(zip(CLOCKS, np.loadtxt(folder / "seconds.txt")))[conditions.clock], R_RESOLUTION)

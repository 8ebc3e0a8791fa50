"""The picture of a comparison."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.result import TARGET_ESS
from benchmarks.standings import ENGINES, Standing

STYLES = dict(zip(ENGINES, [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D")]))


def draw_chart(standings: Sequence[Standing], path: Path) -> None:
    """A row for each case, with the largest gain over JAGS on top, and a mark for each engine."""
    ordered = sorted(standings, key=lambda standing: standing.ratio("JAGS") or 0)
    figure = Figure(figsize=(11, 1.6 + 0.26 * len(ordered)), layout="constrained")
    rates, times = figure.subplots(1, 2, sharey=True)
    for engine, (colour, marker) in STYLES.items():
        rows = {row: best for row, standing in enumerate(ordered) if (best := standing.best(engine))}
        if rows:
            rates.scatter([best.rate for best in rows.values()], list(rows), c=colour, marker=marker, label=engine)
        if engine in ENGINES[:2]:
            seconds = [ordered[row].least("time_to_target", engine) for row in rows]
            times.scatter(seconds, list(rows), c=colour, marker=marker)
    rates.set_yticks(range(len(ordered)), [standing.case for standing in ordered], parse_math=False)
    rates.set_xlabel("Effective draws a second, worst scalar (more is better)")
    times.set_xlabel(f"Seconds to {TARGET_ESS:,} effective draws, with start-up (fewer is better)")
    for axes in (rates, times):
        axes.set(xscale="log", axisbelow=True, ylim=(-0.7, len(ordered) - 0.3))
        axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(STYLES), frameon=False)
    figure.savefig(path, dpi=110)

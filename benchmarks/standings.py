"""The tables of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.markdown import ABSENT, figure, table
from benchmarks.process import Failed
from benchmarks.result import TARGET_ESS, Result
from benchmarks.script import Run

ENGINES = ("bugs", "JAGS", "NIMBLE", "nutpie")
PEERS = ENGINES[2:]
ROUGH_ESS = 50

Starts = tuple[Run, Run] | Failed  # with an empty kernel cache, then a full one


@dataclass(frozen=True)
class Standing:
    """Every result on one case."""

    results: Sequence[Result]

    @property
    def case(self) -> str:
        return self.results[0].case

    def finished(self, *engines: str) -> list[Result]:
        return [result for result in self.results if result.engine.startswith(engines) and not result.failure]

    def best(self, *engines: str) -> Result | None:
        return max(self.finished(*engines), key=lambda result: result.rate, default=None)

    def least(self, measure: str, engine: str) -> float | None:
        return min((getattr(result, measure) for result in self.finished(engine)), default=None)

    def ratio(self, *rivals: str) -> float | None:
        own, rival = self.best("bugs"), self.best(*rivals)
        return own.rate / rival.rate if own and rival else None

    def agreement(self, *rivals: str) -> str:
        gaps = [(result.gap[0], result.disagrees) for result in self.finished(*rivals) if result.gap]
        if not gaps:
            return "not judged"
        gap, disagrees = max(gaps)
        return f"{'NO' if disagrees else 'yes'} ({gap:.1f})"

    @property
    def sound(self) -> bool:
        return bool(self.finished("bugs")) and not any(result.disagrees for result in self.results)

    def __str__(self) -> str:
        rates = ", ".join(f"{r.engine} " + (f"failed ({r.failure})" if r.failure else _rate(r)) for r in self.results)
        return f"{self.case}: ESS/s {rates}; agree: {self.agreement(*ENGINES)}"


def report(standings: Sequence[Standing], starts: dict[str, Starts]) -> str:
    sections = {
        "Against JAGS": _against_jags(standings),
        "Time and memory": _costs(standings),
        "Against NIMBLE and nutpie": _against_peers([s for s in standings if s.finished(*PEERS)]),
        "Start-up": _start_up(starts),
        "Failures and disagreements": _problems(standings),
    }
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items() if text)


def _rate(result: Result | None) -> str:
    return ("≈" if result.ess < ROUGH_ESS else "") + figure(result.rate) if result else ABSENT


def _overall(standings: Sequence[Standing], *rivals: str) -> str:
    ratios = [ratio for standing in standings if (ratio := standing.ratio(*rivals))]
    if not ratios:
        return ""
    return (
        f"\n\nOver {len(ratios)} of {len(standings)} cases, the ratio's geometric mean is "
        f"{figure(geometric_mean(ratios))} and its lowest value {figure(min(ratios))}."
    )


def _against_jags(standings: Sequence[Standing]) -> str:
    def row(standing: Standing) -> list[str]:
        own, jags = standing.best("bugs"), standing.best("JAGS")
        variant = jags.engine.removeprefix("JAGS") if jags else ""
        rates = [_rate(own), _rate(jags) + variant, figure(standing.ratio("JAGS"))]
        return [standing.case, *rates, own.worst if own else ABSENT, standing.agreement("JAGS")]

    header = ["Case", "bugs ESS/s", "JAGS ESS/s", "Ratio", "Worst scalar in bugs", "Agree (largest gap)"]
    return table(header, map(row, standings)) + _overall(standings, "JAGS")


def _costs(standings: Sequence[Standing]) -> str:
    measures = {"time_to_target": f"to {TARGET_ESS:,} ESS, s", "script_s": "script, s", "peak_mb": "peak MB"}
    columns = [(measure, engine) for measure in measures for engine in ENGINES[:2]]
    header = ["Case", *(f"{engine} {measures[measure]}" for measure, engine in columns)]
    return table(header, ([s.case, *(figure(s.least(*column)) for column in columns)] for s in standings))


def _against_peers(standings: Sequence[Standing]) -> str:
    engines = ("bugs", *PEERS)
    header = ["Case", *(f"{engine} ESS/s" for engine in engines), "Ratio to the better", "Agree (largest gap)"]
    rows = [
        [s.case, *(_rate(s.best(engine)) for engine in engines), figure(s.ratio(*PEERS)), s.agreement(*PEERS)]
        for s in standings
    ]
    return table(header, rows) + _overall(standings, *PEERS) if rows else ""


def _start_up(starts: dict[str, Starts]) -> str:
    rows = []
    for case, runs in starts.items():
        if isinstance(runs, Failed):
            rows.append([case, f"failed: {runs}"])
            continue
        for cache, run in zip(("first run", "cached"), runs):
            rows.append([case, cache, figure(run.ready_s), figure(run.warm_s), figure(run.total_s)])
    return table(["Case", "Kernels", "Initialised, s", "Burnt in, s", "Whole script, s"], rows) if rows else ""


def _problems(standings: Sequence[Standing]) -> str:
    results = [result for standing in standings for result in standing.results]
    rows = [[r.case, r.engine, r.failure] for r in results if r.failure]
    for r in results:
        if r.gap and r.disagrees:
            rows.append([r.case, r.engine, f"{r.gap[1]} is {r.gap[0]:.1f} standard errors from bugs"])
    return table(["Case", "Engine", "What happened"], rows) if rows else ""

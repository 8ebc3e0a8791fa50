"""Run one case through every engine."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from benchmarks.case import Case
from benchmarks.peers import Peer
from benchmarks.posterior import describe, largest_gap
from benchmarks.process import Conditions, Failed
from benchmarks.result import Result
from benchmarks.script import BUGS, run_script
from benchmarks.standings import Starts
from bugs.coda import Samples
from bugs.errors import BugsError

TIMEABLE_SECONDS = 0.5
MOST_VALUES = 2_000_000  # in the draws of a lengthened run


@dataclass(frozen=True)
class Race:
    case: Case
    conditions: Conditions
    seed: int
    jags: str | None
    peers: Sequence[Peer]
    saved: Sequence[Result] = ()

    def results(self) -> list[Result]:
        """The result of bugs, then the others', each with its gap from the draws of bugs."""
        try:
            own, samples = self._time_script("bugs", BUGS, self.case, self.conditions, fill_cache=True)
        except Failed as failure:
            return [self._result("bugs", failure=str(failure)), *self._rivals()]
        gaps = (replace(r, gap=largest_gap(samples, own.marginals, r.marginals)) for r in self._rivals())
        return [own, *gaps]

    def first_and_cached_start(self) -> Starts:
        """Two runs of bugs on one kernel cache, which starts empty."""
        with TemporaryDirectory() as cache:
            conditions = replace(self.conditions, environment={"BUGS_CACHE_DIR": cache})
            try:
                first, cached = (run_script(BUGS, self.case, conditions, seed=self.seed) for _ in range(2))
            except Failed as failure:
                return failure
        return first, cached

    def _rivals(self) -> Iterator[Result]:
        fingerprint = self._result("").fingerprint
        saved = [
            replace(result, gap=None)
            for result in self.saved
            if (result.case, result.fingerprint) == (self.case.name, fingerprint) and result.engine != "bugs"
        ]
        yield from saved
        done = {result.engine for result in saved}
        if self.jags and "JAGS" not in done:
            yield from self._jags_both_ways(self.jags)
        for peer in self.peers:
            if peer.name not in done:
                yield self._attempt(peer.name, self._time_peer, peer)

    def _jags_both_ways(self, jags: str) -> Iterator[Result]:
        """As the case is written, then with the glm module switched, unless that changes no sampler."""

        def measure(name: str, case: Case, conditions: Conditions) -> Result:
            return self._time_script(name, [jags], case, conditions)[0]

        def samplers(case: Case) -> str:
            return run_script([jags], replace(case, adapt=1, burnin=1, iter=1), self.conditions).samplers

        written = self._attempt("JAGS", measure, "JAGS", self.case, self.conditions)
        yield written
        others = [module for module in self.case.modules if module != "glm"]
        loaded = "glm" in self.case.modules
        name, switched = "JAGS without glm" if loaded else "JAGS with glm", others if loaded else [*others, "glm"]
        case = replace(self.case, modules=switched)
        patience = replace(self.conditions, timeout=4 * written.script_s + 5) if written.script_s else self.conditions
        try:
            if written.failure or samplers(case) != samplers(self.case):
                yield measure(name, case, patience)
        except Failed as failure:
            yield self._result(name, failure=str(failure))

    def _time_script(
        self, name: str, engine: Sequence[str], case: Case, conditions: Conditions, fill_cache: bool = False
    ) -> tuple[Result, Samples]:
        """Run the case as written, and again for longer if its sampling was too short to time."""
        if fill_cache:
            run_script(engine, replace(case, burnin=1, iter=10), conditions, seed=self.seed)
        written = timed = run_script(engine, case, conditions, seed=self.seed)
        factor = min(math.ceil(TIMEABLE_SECONDS / written.sampling_s), MOST_VALUES // written.samples.draws.size)
        if factor > 1:
            timed = run_script(engine, replace(case, iter=case.iter * factor), conditions, seed=self.seed)
        result = replace(
            self._sampled(name, timed.samples, timed.sampling_s),
            ready_s=written.ready_s,
            warm_s=written.warm_s,
            script_s=written.total_s,
            peak_mb=written.peak_mb,
        )
        return result, timed.samples

    def _time_peer(self, peer: Peer) -> Result:
        return self._sampled(peer.name, *peer.sample(self.case, self.conditions, self.seed))

    def _sampled(self, engine: str, samples: Samples, seconds: float) -> Result:
        marginals = describe(samples)
        if not marginals:
            raise Failed("no monitored scalar ever changed")
        return replace(self._result(engine), marginals=marginals, sampling_s=seconds)

    def _attempt(self, engine: str, measure: Callable[..., Result], *arguments: object) -> Result:
        try:
            return measure(*arguments)
        except (Failed, BugsError) as failure:
            return self._result(engine, failure=str(failure))

    def _result(self, engine: str, failure: str = "") -> Result:
        return Result(self.case.name, f"{self.case.fingerprint} {self.conditions.clock}", engine, failure)

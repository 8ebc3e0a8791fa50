"""What one engine achieved on one case, and the JSON file that keeps it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.posterior import MOST_ERRORS, Marginal
from bugs.errors import BugsError
from bugs.formats import replace_atomically

TARGET_ESS = 1000


@dataclass(frozen=True)
class Result:
    case: str
    fingerprint: str  # of the case and the clock: a saved result is reused only if it matches
    engine: str
    failure: str = ""
    marginals: dict[str, Marginal] = field(default_factory=dict)
    sampling_s: float = 0
    warm_s: float = 0  # start-up, adaptation and burn-in. This and the next three are not measured for peers
    script_s: float = 0  # the whole case as written
    ready_s: float = 0
    peak_mb: float = 0
    gap: tuple[float, str] | None = None  # from the draws of bugs

    @property
    def worst(self) -> str:
        return min(self.marginals, key=lambda name: self.marginals[name]["ess"])

    @property
    def ess(self) -> float:
        return self.marginals[self.worst]["ess"]

    @property
    def rate(self) -> float:
        return self.ess / self.sampling_s

    @property
    def time_to_target(self) -> float:
        return self.warm_s + TARGET_ESS / self.rate

    @property
    def disagrees(self) -> bool:
        return self.gap is not None and self.gap[0] > MOST_ERRORS


def save_results(path: Path, results: Iterable[Result]) -> None:
    with replace_atomically(path) as file:
        file.write(json.dumps([asdict(result) for result in results]).encode())


def load_results(path: Path) -> list[Result]:
    try:
        return [Result(**entry) for entry in json.loads(path.read_bytes())]
    except (ValueError, TypeError) as error:
        raise BugsError(f"{path} is not a file of results written by `compare` ({error})") from None

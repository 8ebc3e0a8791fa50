"""A model file joined to the function that simulates its data."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.case import Case
from bugs.formats import write_dump

MODELS = Path(__file__).parents[2] / "models" / "benchmark"
SIZES = ("small", "large")
WARM_UP = 500  # iterations of adaptation, and as many of burn-in

Values = dict[str, Any]
Simulated = tuple[Values, Values]  # data, and the initial values that a user of JAGS or NIMBLE would give
Simulator = Callable[[np.random.Generator, int], Simulated]


@dataclass(frozen=True)
class Study:
    simulator: Simulator
    monitor: list[str]
    units: dict[str, int]  # by size: how many sites, people or days the simulator makes
    iterations: dict[str, int]  # by size

    @property
    def name(self) -> str:
        return self.simulator.__name__

    @property
    def model(self) -> Path:
        return MODELS / f"{self.name}.bug"

    def simulate(self, units: int) -> Simulated:
        return self.simulator(np.random.default_rng(1), units)

    def export(self, parent: Path, size: str) -> Case:
        folder = parent / f"{self.name}-{size}"
        folder.mkdir(parents=True)
        data, inits = self.simulate(self.units[size])
        shutil.copyfile(self.model, folder / "model.bug")
        write_dump(folder / "data.R", data)
        write_dump(folder / "inits.R", inits)
        case = Case(folder.resolve(), self.monitor, [], WARM_UP, WARM_UP, self.iterations[size])
        case.save()
        return case


def study(monitor: str, units: tuple[int, int], iterations: tuple[int, int]) -> Callable[[Simulator], Study]:
    """Declare the simulator of the model file of the same name. Each pair is (small, large)."""
    return lambda simulator: Study(simulator, monitor.split(), dict(zip(SIZES, units)), dict(zip(SIZES, iterations)))

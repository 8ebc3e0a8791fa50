"""Seeded data for the models in models/benchmark, a simulator for each."""

from benchmarks.simulators import ecology, epidemiology, polling, psychology, scale
from benchmarks.simulators.study import SIZES, Study


def _studies(*modules: object) -> dict[str, Study]:
    return {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Study)}


FIELD_STUDIES = _studies(ecology, epidemiology, polling, psychology)
SCALE_STUDIES = _studies(scale)

__all__ = ["FIELD_STUDIES", "SCALE_STUDIES", "SIZES", "Study"]

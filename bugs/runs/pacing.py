"""Advancing a model in short steps. Where the steps fall makes no difference to the draws."""

import time
from collections.abc import Callable, Iterator

from bugs.model import Model

STEP_SECONDS = 0.5


def steps(model: Model, last: int, longest: int, progress: Callable[[int, int], None] | None) -> Iterator[None]:
    """Run up to iteration `last`, pausing about twice a second and at least every `longest` iterations."""
    first, size = model.iteration, 1
    while model.iteration < last:
        begun = time.perf_counter()
        model.update(min(size, longest, last - model.iteration))
        size = max(1, int(min(size, longest) * min(STEP_SECONDS / (time.perf_counter() - begun + 1e-9), 100)))
        if progress:
            for chain in range(model.n_chains):
                progress(chain, model.iteration - first)
        yield

"""Independent pieces of work, here or on an executor, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bugs.fronts.arguments import whole_number
from bugs.fronts.progress import counter


def run_seeded(
    label: str, work: Callable[..., Any], items: Sequence[Any], seed: int | None, executor: Executor | None, quiet: bool
) -> list[Any]:
    """`work(item, seed)` for each item. Each has its own seed, so the results do not depend on the executor."""
    sequence = np.random.SeedSequence(None if seed is None else whole_number("seed", seed))
    seeds, results = sequence.generate_state(len(items)).tolist(), []
    with counter(label, len(items), wanted=not quiet) as tick:
        for result in (executor.map if executor else map)(work, items, seeds):
            results.append(result)
            tick()
    return results

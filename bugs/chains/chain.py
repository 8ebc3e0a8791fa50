"""A chain is plain data: one array of numbers, and a bit generator."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from bugs.algebra.graph import Values
from bugs.native import rows
from bugs.native.rows import Code

# Marks a generator state as ours. States travel as 16-bit words, which R's integers can hold.
STATE_MARK = 0x5FC64


@dataclass(eq=False)
class Chain:
    memory: Values
    generator: np.random.SFC64

    def run(self, tape: Code) -> None:
        rows.attach(self.memory, self.generator)
        rows.execute(self.memory, tape)

    def generator_state(self) -> np.ndarray:
        return np.append(STATE_MARK, self.generator.state["state"]["state"].astype("<u8").view("<u2")).astype(np.int64)

    def set_generator_state(self, words: Any) -> None:
        """Another program's state serves as a seed."""
        words = np.asarray(words, np.int64).ravel()
        self.generator = np.random.SFC64((words % 2**32).tolist())
        if len(words) == 17 and words[0] == STATE_MARK:
            self.generator.state = {**self.generator.state, "state": {"state": words[1:].astype("<u2").view("<u8")}}


def in_parallel(pool: ThreadPoolExecutor, work: Callable[[int], None], count: int, stop: Event) -> None:
    """Do `work(k)` for each k. Ctrl-C sets `stop`, and the work ends by itself; the caller then raises."""
    futures: list[Any] = []
    while len(futures) < count or not all(future.done() for future in futures):
        try:
            while len(futures) < count:
                futures.append(pool.submit(work, len(futures)))
            wait(futures, timeout=0.2)  # with no timeout, Windows would not see Ctrl-C
        except KeyboardInterrupt:
            stop.set()
    for future in futures:
        future.result()

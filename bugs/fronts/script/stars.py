"""The progress bar of the `jags` console, which programs such as runjags pass on to their users."""

import threading

from bugs.fronts.console import say

MAX_WIDTH = 50


class Stars:
    """A ruler, then a symbol for every `by` iterations that the slowest chain has done."""

    def __init__(self, symbol: str, n_iter: int, by: int, n_chains: int) -> None:
        self.symbol = symbol
        self.n_iter = n_iter
        self.width = min(n_iter // by, MAX_WIDTH)
        self.done = [0] * n_chains
        self.drawn = 0
        self.lock = threading.Lock()
        say(f"{'-' * min(self.width, MAX_WIDTH - 1)}| {n_iter}")

    def advance(self, chain: int, done: int) -> None:
        with self.lock:
            self.done[chain] = done
            self._draw(self.width * min(self.done) // self.n_iter)

    def finish(self) -> None:
        self._draw(self.width)
        say(" 100%")

    def _draw(self, count: int) -> None:
        say(self.symbol * (count - self.drawn), end="")
        self.drawn = count

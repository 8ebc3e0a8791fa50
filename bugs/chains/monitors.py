"""Monitors, which keep the draws of a quantity or running summaries of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bugs.algebra.graph import Values
from bugs.chains.quantities import Quantity


@dataclass(eq=False)
class Monitor:
    """`cells` are the column-major offsets of its scalars in `shape`. If pooled, all chains share a series."""

    request: str
    kind: str  # trace, mean or variance
    thin: int
    start: int  # the iteration of its first draw
    chains: int
    quantity: Quantity
    shape: tuple[int, ...]
    cells: np.ndarray
    labels: Any  # an iterable of the scalars' names
    pooled: bool = False
    count: int = 0  # draws seen
    _blocks: list[Values] = field(default_factory=list)
    _mean: Any = 0.0
    _squares: Any = 0.0

    @cached_property
    def names(self) -> list[str]:
        return list(self.labels)

    @property
    def keeps_draws(self) -> bool:
        """Whether what is recorded is kept as it is."""
        return self.kind == "trace" and not self.pooled

    def absorb(self, block: Values) -> None:
        """Take in (chain, draw, scalar) values."""
        added = block.shape[1]
        if self.kind == "trace":
            self._blocks.append(block)
        elif added:  # the update of Chan, Golub and LeVeque (1983)
            mean, share = block.mean(axis=1), added / (self.count + added)
            self._squares = self._squares + block.var(axis=1) * added + (mean - self._mean) ** 2 * self.count * share
            self._mean = self._mean + (mean - self._mean) * share
        self.count += added

    @property
    def draws(self) -> Values:
        if len(self._blocks) != 1:
            empty = np.zeros((1 if self.pooled else self.chains, 0, len(self.cells)))
            self._blocks = [np.concatenate([empty, *self._blocks], axis=1)]
        return self._blocks[0]

    def take(self) -> Values:
        """The draws so far, which the monitor then forgets."""
        draws, self._blocks = self.draws, []
        self.start, self.count = self.start + draws.shape[1] * self.thin, 0
        return draws

    @property
    def table(self) -> Values:
        with np.errstate(all="ignore"):
            values = self._mean if self.kind == "mean" else np.divide(self._squares, self.count - 1)
        values = np.broadcast_to(values if self.count else np.nan, (self.chains, len(self.cells)))
        return values.mean(axis=0, keepdims=True) if self.pooled else values.copy()

    def due(self, iteration: int, count: int) -> tuple[int, int]:
        """Of the `count` iterations after this one: how many pass before the next draw, and how many are drawn."""
        wait = (self.start - iteration - 1) % self.thin
        return wait, len(range(wait, count, self.thin))


class PooledVariance(Monitor):
    """The WAIC penalty: JAGS calls it a mean, as it is averaged over chains."""

    @property
    def table(self) -> Values:
        return np.broadcast_to(self._squares / max(self.count - 1, 1), (self.chains, len(self.cells))).mean(axis=0)[
            None
        ]

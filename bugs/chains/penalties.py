"""The penalties of DIC as JAGS defines them (Plummer 2002, 2008), from divergences between pairs of chains."""

from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import Values
from bugs.chains.monitors import Monitor
from bugs.graph.lanes import Lanes
from bugs.graph.stochastics import Stochastics, are_nodes
from bugs.tape.evaluate import evaluate


@dataclass(eq=False)
class Penalty(Monitor):
    """pD, or popt, in which each chain is weighted by one over its likelihood. It records `Operands`."""

    observed: list[Stochastics] = field(default_factory=list)
    _weights: Any = 0.0
    _weighted: Any = 0.0

    def absorb(self, block: Values) -> None:
        if not block.shape[1]:
            return
        members = [list(self._members(draws)) for draws in block]
        weights = np.ones((len(block), 1))
        if self.request == "popt":
            weights = np.exp(
                -np.array([self._by_node([m.log_density(Builder()).array for m in own]) for own in members])
            )
        total = weight = np.zeros((block.shape[1], sum(nodes.count for nodes in self.observed)))
        for a, b in permutations(range(len(block)), 2):
            divergence = self._by_node([_divergence(*pair, self.count + a) for pair in zip(members[a], members[b])])
            total, weight = total + weights[a] * weights[b] * divergence, weight + weights[a] * weights[b]
        total = total * (2 if self.request == "popt" else 1)
        if self.kind == "trace":
            self._blocks.append((total / weight).sum(axis=1)[None, :, None])
        self._weighted, self._weights = self._weighted + total.sum(axis=0), self._weights + weight.sum(axis=0)
        self.count += block.shape[1]

    @property
    def table(self) -> Values:
        return (self._weighted / self._weights if self.count else np.full(len(self.cells), np.nan))[None]

    def _members(self, draws: Values) -> Any:
        """Each group of observed nodes as plain numbers, with a lane for each of its nodes in each draw."""
        used = 0
        for nodes in self.observed:

            def numbers(part: np.ndarray, nodes: Stochastics = nodes) -> Values:
                nonlocal used
                if are_nodes(part):
                    part, used = draws[:, used : used + part.size].reshape(-1, *part.shape), used + part.size
                    return np.broadcast_to(part, (len(draws), nodes.count, *part.shape[2:])).reshape(
                        -1, *part.shape[2:]
                    )
                return part if len(part) == 1 else np.concatenate([part] * len(draws))

            count = len(draws) * nodes.count
            yield replace(
                nodes.map(numbers), lanes=Lanes(count), cells=np.broadcast_to(-1, (count, *nodes.cells.shape[1:]))
            )

    def _by_node(self, parts: list[Values]) -> Values:
        return np.concatenate([part.reshape(-1, nodes.count) for part, nodes in zip(parts, self.observed)], axis=1)


def _divergence(first: Stochastics, second: Stochastics, seed: int) -> Values:
    """KL(first || second), in closed form or else from one draw."""
    builder, plain = Builder(), all(limit is None for limit in first.truncation)
    exact = first.distribution.divergence(first.arguments(builder), second.arguments(builder)) if plain else None
    if exact is not None:
        return np.broadcast_to(exact.array, first.count)
    if not first.distribution.proper:
        return np.full(first.count, np.nan)
    (drawn,) = evaluate(builder, first.draw(builder).array, seed=seed)
    return np.subtract(*(replace(member, value=drawn).log_density(builder).array for member in (first, second)))

"""A model some of whose nodes are set from outside, while the planner's updaters draw the rest."""

from dataclasses import dataclass, replace

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Values
from bugs.graph.dag import Dag
from bugs.model import Model, Monitor
from bugs.planner.plan import make_plan
from bugs.tape.layout import Cells

TUNING = 200  # iterations


@dataclass(frozen=True)
class _Memory:
    """The quantity that is some cells of the chain's memory."""

    cells: Cells

    def build(self, dag: Dag, builder: Builder) -> Expr:
        return Expr(builder.leaves(self.cells), builder)


class HeldModel(Model):
    """It has one chain."""

    @property
    def cells(self) -> Values:
        """The values of the unobserved stochastic nodes: a view, good until the model next runs."""
        return self._chains[0].memory[: self.dag.size]

    def hold(self, cells: Cells) -> None:
        """From now on no update moves these cells, which must make up whole nodes and have values."""
        held, posterior = np.zeros(self.dag.size + 1, bool), self.posterior
        held[cells] = True
        factors = [
            part
            for nodes in posterior.factors
            for part in nodes.take(~held[nodes.cells].reshape(nodes.count, -1).any(axis=1))
        ]
        self.posterior = replace(posterior, factors=factors, free=posterior.free & ~held[:-1])
        self._install(make_plan(self.posterior, self.without))
        self.adapting = True

    def tune(self) -> None:
        """Adapt to the present values. Every run after that is an exact Markov chain of its own."""
        self._tune(TUNING)

    def watch(self, cells: Cells) -> Monitor:
        series = np.arange(len(cells))
        return self._add(Monitor("cells", "trace", 1, self.iteration + 1, 1, _Memory(cells), series.shape, series, ()))

    def draw(self, monitor: Monitor, count: int) -> Values:
        """(draw, scalar)"""
        self.update(count)
        return monitor.take()[0]

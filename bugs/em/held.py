"""Draws of the latent nodes from the one chain of a model whose parameters are held."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Values
from bugs.graph.dag import Dag
from bugs.model import Model, Monitor
from bugs.tape.layout import Cells

TUNING = 200  # iterations; every run after them is an exact Markov chain of its own


@dataclass(frozen=True)
class _Memory:
    """The quantity that is some cells of the chain's memory."""

    cells: Cells

    def build(self, dag: Dag, builder: Builder) -> Expr:
        return Expr(builder.leaves(self.cells), builder)


def watch_cells(model: Model, cells: Cells) -> Monitor:
    series = np.arange(len(cells))
    return model.add_monitor(
        Monitor(
            "cells",
            "trace",
            thin=1,
            start=model.iteration + 1,
            chains=1,
            quantity=_Memory(cells),
            shape=series.shape,
            cells=series,
            labels=(),
        )
    )


def next_draws(model: Model, monitor: Monitor, count: int) -> Values:
    """(draw, scalar)"""
    model.update(count)
    return monitor.take()[0]

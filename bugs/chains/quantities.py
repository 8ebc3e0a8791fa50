"""What a monitor can record. Each quantity names its scalars, and builds their nodes on the model's graph."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, concatenate
from bugs.graph.dag import Dag
from bugs.graph.stochastics import Stochastics


class Quantity(Protocol):
    def build(self, dag: Dag, builder: Builder) -> Expr: ...


@dataclass(frozen=True)
class Elements:
    """Cells of a variable, by row-major offset."""

    name: str
    offsets: np.ndarray

    def build(self, dag: Dag, builder: Builder) -> Expr:
        named = dag.variables[self.name]
        return Expr(named.values[self.offsets]) if named.nodes is None else Expr(named.nodes[self.offsets], builder)


def observations(dag: Dag, names: Collection[str] | None = None) -> list[Stochastics]:
    """The observed nodes that have a density. Observable functions, such as dinterval, have none."""
    return [
        nodes
        for nodes in dag.stochastics
        if nodes.observed and not nodes.distribution.observable and (names is None or nodes.name in names)
    ]


@dataclass(frozen=True)
class LogLikelihood:
    """Of each observed node, given its parents, times `scale`; or the sum of them all."""

    names: tuple[str, ...] | None = None
    scale: float = 1.0
    summed: bool = False

    def build(self, dag: Dag, builder: Builder) -> Expr:
        each = concatenate([np.zeros(0), *(nodes.log_density(builder) for nodes in observations(dag, self.names))])
        return each[None].sum(self.scale) if self.summed else each * self.scale


@dataclass(frozen=True)
class Replicates:
    """New draws of each observed node from its distribution, cell by cell."""

    names: tuple[str, ...] | None = None

    def build(self, dag: Dag, builder: Builder) -> Expr:
        parts = [replace(nodes, censoring=(None, None)) for nodes in observations(dag, self.names)]
        return concatenate(
            [np.zeros(0), *(nodes.draw(builder).reshape(-1) for nodes in parts if nodes.distribution.proper)]
        )


@dataclass(frozen=True)
class Operands:
    """The values, parameters and bounds of the observed nodes, in the order of `Stochastics.operands`."""

    def build(self, dag: Dag, builder: Builder) -> Expr:
        operands = [part for nodes in observations(dag) for part in nodes.operands() if part.dtype == np.int32]
        return concatenate([np.zeros(0), *(Expr(part.ravel(), builder) for part in operands)])

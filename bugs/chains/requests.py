"""From a request such as `b[1:2,3]` or `deviance` to a monitor."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from bugs.chains.monitors import Monitor, PooledVariance
from bugs.chains.penalties import Penalty
from bugs.chains.quantities import Elements, LogLikelihood, Operands, Replicates, observations
from bugs.errors import BugsError, suggestion
from bugs.formats import Dataset
from bugs.graph.dag import Dag
from bugs.graph.expressions import fit_indices, locate
from bugs.graph.lanes import Lanes, cell_name
from bugs.graph.variables import Variables
from bugs.language import parse_variable
from bugs.language.syntax import Program, Variable

KINDS = {"deviance": ("trace", "mean"), "pD": ("trace", "mean"), "popt": ("mean",), "WAIC": ("mean",)}


class UnknownVariable(BugsError):
    pass


@dataclass(frozen=True)
class _CellNames:
    name: str
    shape: tuple[int, ...]
    offsets: np.ndarray

    def __iter__(self) -> Iterator[str]:
        if prod(self.shape) == 1:
            return iter([self.name] * len(self.offsets))
        indices = (np.column_stack(np.unravel_index(self.offsets, self.shape)) + 1).tolist()
        return (f"{self.name}[{','.join(map(str, index))}]" for index in indices)


def _indices(dag: Dag, variable: Variable, shape: tuple[int, ...]) -> list[np.ndarray]:
    """As (1, position). They may use the data, as in `b[1:n]`."""
    known = {name: named.values.reshape(named.shape) for name, named in dag.variables.items()}
    program = Program(variable.position.source, "jags", (), (), ())
    found = Variables(program, (), Dataset(known)).expressions.indices(variable, shape, Lanes())
    return [index.array for index in found]


def make_monitor(dag: Dag, request: str, kind: str, **settings: Any) -> Monitor:
    """`settings` are the monitor's thin, start and chains."""
    variable = parse_variable(request)
    named = dag.variables.get(variable.name)
    if named is None and request not in KINDS:
        hint = suggestion(variable.name, dag.variables) or f"the model has {', '.join(sorted(dag.variables)[:30])}"
        raise UnknownVariable(f"there is no variable {variable.name} to monitor", hint=hint)
    if kind not in (kinds := ("trace", "mean", "variance") if named else KINDS[request]):
        raise BugsError(f"{request} has no monitor of type {kind}", hint=f"use {' or '.join(kinds)}")
    if named is None:
        return _fit_monitor(dag, request, kind, settings)
    shape = fit_indices(variable, named.shape)
    try:
        block = locate(variable, shape, _indices(dag, variable, shape), Lanes())[0]
    except BugsError as error:
        error.hint = f"ask for cells within {variable.name}[{','.join(f'1:{n}' for n in shape or (1,))}]"
        raise
    offsets = block.ravel(order="F")
    cells = np.flatnonzero(named.defined[offsets])
    quantity, labels = Elements(variable.name, offsets[cells]), _CellNames(variable.name, named.shape, offsets[cells])
    return Monitor(request, kind, quantity=quantity, shape=block.shape, cells=cells, labels=labels, **settings)


def not_numbers(monitor: Monitor) -> list[str]:
    """A note if a monitored node has been NaN, which nothing rules out where no observation depends on it."""
    if not isinstance(monitor.quantity, Elements) or monitor.count < 1 + (monitor.kind == "variance"):
        return []
    values = monitor.draws if monitor.keeps_draws else monitor.table[:, None]
    if not values.size or not np.isnan(values.min()):
        return []
    first, *rest = np.flatnonzero(np.isnan(values).any(axis=(0, 1)))
    others = f" (and {len(rest)} more of its cells)" * bool(rest)
    return [
        f"{monitor.names[first]}{others} is not a number in some draws: it, or a node that it depends on, "
        "gets an illegal argument, parameter or index, such as a negative precision or 0 / 0"
    ]


def _series(labels: list[str]) -> dict[str, Any]:
    return {"shape": (len(labels),), "cells": np.arange(len(labels)), "labels": labels}


def _node_names(dag: Dag, names: Collection[str] | None = None) -> list[str]:
    return [nodes.node_name(lane) for nodes in observations(dag, names) for lane in range(nodes.count)]


def _fit_monitor(dag: Dag, request: str, kind: str, settings: dict[str, Any]) -> Monitor:
    if not observations(dag):
        raise BugsError(f"cannot monitor {request}: the model has no observed nodes")
    settings |= {**_series([request]), "shape": ()} if kind == "trace" else _series(_node_names(dag))
    if request == "deviance":
        return Monitor(
            request, kind, quantity=LogLikelihood(None, -2, kind == "trace"), pooled=kind != "trace", **settings
        )
    if request == "WAIC":
        return PooledVariance(request, kind, quantity=LogLikelihood(), pooled=True, **settings)
    if settings["chains"] < 2:
        raise BugsError(f"{request} needs at least two chains")
    return Penalty(request, kind, quantity=Operands(), pooled=True, observed=observations(dag), **settings)


def _observed(dag: Dag, names: Collection[str] | None) -> tuple[str, ...] | None:
    known = sorted({nodes.name for nodes in observations(dag)})
    for name in names or ():
        if name not in known:
            raise UnknownVariable(f"{name} is not an observed node", hint=f"the observed nodes are {', '.join(known)}")
    return None if names is None else tuple(names)


def predictive_monitor(dag: Dag, names: Collection[str] | None, **settings: Any) -> Monitor:
    quantity = Replicates(_observed(dag, names))
    proper = [nodes for nodes in observations(dag, names) if nodes.distribution.proper]
    labels = [cell_name(nodes.name, nodes.array_shape, offset) for nodes in proper for offset in nodes.offsets.ravel()]
    return Monitor("predictive", "trace", quantity=quantity, **_series(labels), **settings)

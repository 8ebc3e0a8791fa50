"""Penalised deviance (Plummer 2008), as rjags reports it."""

from dataclasses import dataclass

import numpy as np

from bugs.errors import BugsError
from bugs.fronts.rjags import recording
from bugs.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Dic:
    """The mean deviance and the penalty of each observed node."""

    names: list[str]
    deviance: np.ndarray
    penalty: np.ndarray
    type: str

    @property
    def penalized_deviance(self) -> float:
        return float(self.deviance.sum() + self.penalty.sum())

    def __sub__(self, other: "Dic") -> "DicDifference":
        return diffdic(self, other)

    def __repr__(self) -> str:
        return (
            f"Mean deviance:  {_digits(self.deviance.sum())}\npenalty {_digits(self.penalty.sum())}\n"
            f"Penalized deviance: {_digits(self.penalized_deviance)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class DicDifference:
    """Each observed node's penalised deviance under one model, minus that under another."""

    by_node: np.ndarray

    @property
    def difference(self) -> float:
        return float(self.by_node.sum())

    @property
    def standard_error(self) -> float:
        count = len(self.by_node)
        return float(np.sqrt(count) * self.by_node.std(ddof=1)) if count > 1 else np.nan

    def __repr__(self) -> str:
        return f"Difference: {self.difference:.7g}\nSample standard error: {self.standard_error:.7g}"


def dic_samples(model: Model, n_iter: int, thin: int = 1, type: str = "pD", *, progress_bar: bool | str = True) -> Dic:
    """Run `n_iter` iterations and estimate DIC ("pD") or the penalised expected deviance ("popt")."""
    if type not in ("pD", "popt"):
        raise BugsError(f"there is no penalty {type!r}", hint="the types are 'pD' and 'popt'")
    if model.n_chains < 2:
        raise BugsError(f"{type} compares chains, and the model has only one", hint="give jags_model n_chains=2")
    for name in ("deviance", type):
        if name in model.shapes:
            raise BugsError(f"the model's own variable {name} hides the monitor of that name", hint="rename it")
    requests = [("deviance", "mean"), (type, "mean")]
    with recording(model, requests, n_iter, thin, progress_bar, lenient=False) as (deviance, penalty):
        return Dic(list(deviance.names), deviance.table[0], penalty.table[0], type)


def diffdic(first: Dic, second: Dic) -> DicDifference:
    """Compare two models of the same observations. A negative difference favours the first."""
    if first.type != second.type:
        raise BugsError(f"cannot compare a {first.type} penalty with a {second.type} penalty")
    if len(first.names) != len(second.names):
        raise BugsError(f"the models have different observations: {len(first.names)} and {len(second.names)} nodes")
    by_node = second.deviance + second.penalty
    if set(first.names) == set(second.names):  # two models may define the same nodes in different orders
        by_node = by_node[np.argsort(second.names)[np.argsort(np.argsort(first.names))]]
    return DicDifference(first.deviance + first.penalty - by_node)


def _digits(value: float) -> str:
    """Four significant digits, or all those before the point, as R prints."""
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"

"""Posterior draws together with the log likelihood and replicates of the data at each of them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs.checking import criteria
from bugs.checking.criteria import Criterion
from bugs.coda import Samples
from bugs.coda.export import to_arviz
from bugs.coda.summary import describe_run
from bugs.errors import BugsError, BugsWarning
from bugs.plots import plot_predictive

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """All draws are of the same iterations. `log_likelihood` has a scalar for each node, such as y[3] or x[2,1:4]."""

    samples: Samples
    log_likelihood: Samples
    predictive: Samples | None
    observed: dict[str, np.ndarray]
    conditional_on: list[str]
    meaning: str
    _constants: dict[str, np.ndarray]
    _columns: dict[str, np.ndarray]  # of each observed variable in `log_likelihood`
    _axes: dict[str, list[str]]

    def waic(self) -> Criterion:
        return _announced(criteria.waic(self.log_likelihood, self.meaning))

    def loo(self) -> Criterion:
        """Leave-one-out cross-validation by Pareto-smoothed importance sampling. Needs ArviZ."""
        return _announced(criteria.loo(self.log_likelihood, self.meaning))

    def plot_predictive(self, name: str | None = None, prob: float = 0.95) -> "Figure":
        if self.predictive is None:
            raise BugsError("there are no replicates", hint="they need predictive=True and a proper distribution")
        name = name or next(iter(self.predictive))
        if name not in self.observed:
            raise BugsError(f"{name} is not an observed variable", hint=f"choose from {', '.join(self.observed)}")
        return plot_predictive(self.observed[name], self.predictive[name], name=name, prob=prob)

    def to_arviz(
        self,
        *,
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Sequence[Any]] | None = None,
        prior: Samples | None = None,
    ) -> Any:
        """Axes are named after the model's loop counters, unless `dims` names them. `prior` is from `prior_samples`."""
        coords, terms, term_axes = dict(coords or {}), {}, {}
        axes = {**self._axes, **(dims or {})}
        for name, columns in self._columns.items():
            terms[name], shape = self.log_likelihood.draws[:, :, columns], self.observed[name].shape
            if len(columns) == self.observed[name].size:
                terms[name], term_axes[name] = terms[name].reshape(*terms[name].shape[:2], *shape), axes[name]
            else:  # nodes of several cells, or missing ones
                term_axes[name] = [f"{name}_node"]
                coords[f"{name}_node"] = [self.log_likelihood.names[column] for column in columns]
        before = {name: prior[name] for name in prior} if prior else {}
        groups: dict[str, Any] = {
            "posterior": self.samples,
            "posterior_predictive": self.predictive,
            "observed_data": self.observed,
            "constant_data": self._constants or None,
            "prior": {name: draws for name, draws in before.items() if name not in self.observed} or None,
            "prior_predictive": {name: draws for name, draws in before.items() if name in self.observed} or None,
        }
        return to_arviz({**groups, "log_likelihood": terms}, axes, coords, {"log_likelihood": term_axes})

    def __repr__(self) -> str:
        run = describe_run(self.samples.n_chains, self.samples.iterations)
        return f"Assessment of {len(self.log_likelihood.names)} observed nodes, from {run}.\n{self.meaning}"

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines()) + self.samples._repr_html_()


def _announced(criterion: Criterion) -> Criterion:
    if criterion.problem:
        warnings.warn(criterion.problem, BugsWarning, stacklevel=3)
    return criterion

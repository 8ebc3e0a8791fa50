"""The draws of a run."""

import warnings
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs.coda.convergence import MAX_RHAT, MIN_ESS, Convergence, check_convergence
from bugs.coda.export import Group, to_arviz, to_pandas
from bugs.coda.names import Cells, find_cells, find_columns, group_by_variable, list_names
from bugs.coda.summary import QUANTILES, Summary, describe_run, summarise
from bugs.coda.trace import iterations
from bugs.errors import BugsError, BugsWarning

if TYPE_CHECKING:
    import pandas

NOTEBOOK_ROWS = 20


class Samples:
    """Draws (chain, draw, scalar) of named scalars, made at iterations start, start + thin, ...

    `samples["b"]` and `samples["b[2:4]"]` are arrays (chain, draw, *shape), NaN in cells without draws. `shapes` is
    needed only for variables whose last cells have none.
    """

    def __init__(
        self,
        draws: np.ndarray,
        names: Sequence[str],
        start: int = 1,
        thin: int = 1,
        *,
        shapes: Mapping[str, tuple[int, ...]] | None = None,
    ) -> None:
        self.draws = np.asarray(draws, dtype=float)
        self.names = list(names)
        self.start = int(start)
        self.thin = int(thin)
        self._shapes = dict(shapes or {})
        if self.draws.ndim != 3 or self.draws.shape[2] != len(self.names):
            raise BugsError(f"draws of shape {self.draws.shape} are not (chain, draw, {len(self.names)} named scalars)")
        if not self.draws.size:
            raise BugsError("there are no draws", hint="monitor at least one variable for at least one iteration")
        if thin != self.thin or thin < 1:
            raise BugsError(f"thin = {thin} must be a whole number, at least 1")

    @cached_property
    def _variables(self) -> dict[str, Cells]:
        return group_by_variable(self.names, self._shapes)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: cells.shape for name, cells in self._variables.items()}

    @property
    def n_chains(self) -> int:
        return self.draws.shape[0]

    @property
    def n_draws(self) -> int:
        return self.draws.shape[1]

    @property
    def iterations(self) -> range:
        return iterations(self)

    @property
    def end(self) -> int:
        return self.iterations[-1]

    def keys(self) -> KeysView[str]:
        return self._variables.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __contains__(self, name: object) -> bool:
        return name in self._variables or name in self.names

    def __getitem__(self, request: str) -> np.ndarray:
        return find_cells(request, self._variables).gather(self.draws)

    def select(self, requests: str | Iterable[str]) -> "Samples":
        """Only the given variables or subsets, in the given order."""
        columns = find_columns(requests, self._variables)
        names = [self.names[column] for column in columns]
        return Samples(self.draws[:, :, columns], names, self.start, self.thin, shapes=self._shapes)

    def window(self, start: float | None = None, end: float | None = None, thin: int | None = None) -> "Samples":
        """The draws from iteration number `start` to `end` inclusive, `thin` iterations apart."""
        thin = self.thin if thin is None else thin
        if thin < 1 or thin % self.thin:
            raise BugsError(f"thin = {thin} must be a multiple of the draws' thinning interval, {self.thin}")
        start, end = self.start if start is None else start, self.end if end is None else end
        numbers = np.array(self.iterations)
        inside = np.flatnonzero((numbers >= start) & (numbers <= end))
        if not len(inside):
            raise BugsError(f"there are no draws in iterations {start}:{end}; they cover {self.start}:{self.end}")
        if start < self.start or end > self.end:
            warnings.warn(f"the draws cover only iterations {self.start}:{self.end}", BugsWarning, stacklevel=2)
        draws = self.draws[:, inside[0] : inside[-1] + 1 : int(thin) // self.thin]
        return Samples(draws, self.names, numbers[inside[0]], thin, shapes=self._shapes)

    def merge_chains(self) -> "Samples":
        """One chain that holds them all, end to end."""
        return Samples(self.draws.reshape(1, -1, len(self.names)), self.names, shapes=self._shapes)

    def summary(self, quantiles: Sequence[float] = QUANTILES) -> Summary:
        """Means, standard deviations, standard errors and quantiles, as R's coda gives them."""
        return summarise(self, quantiles)

    def convergence(self, max_rhat: float = MAX_RHAT, min_ess: float = MIN_ESS) -> Convergence:
        """Rank-normalised R-hat, bulk and tail effective sample sizes, and a verdict."""
        return check_convergence(self, max_rhat, min_ess)

    def to_pandas(self) -> "pandas.DataFrame":
        """A column for each scalar, indexed by chain (from 0) and iteration number."""
        return to_pandas(self)

    def to_arviz(
        self,
        *,
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Sequence[Any]] | None = None,
        **groups: Group | None,
    ) -> Any:
        """These draws as the posterior of an `InferenceData` (ArviZ 0.x) or a `DataTree` (ArviZ 1.x).

        Further groups are `Samples` or mappings of arrays: `observed_data`, `constant_data`, `log_likelihood`,
        `posterior_predictive`, `prior`, `prior_predictive`, `sample_stats`. `dims` names the axes of variables, and
        `coords` labels them.
        """
        return to_arviz({"posterior": self, **groups}, dims or {}, coords or {})

    def _variable_list(self) -> str:
        extents = {name: ",".join(f"1:{extent}" for extent in shape) for name, shape in self.shapes.items()}
        return list_names([f"{name}[{text}]" if text else name for name, text in extents.items()], 30)

    def __repr__(self) -> str:
        return f"<Samples of {self._variable_list()}: {describe_run(self.n_chains, self.iterations)}>"

    def _repr_html_(self) -> str:
        shown = Samples(self.draws[:, :, :NOTEBOOK_ROWS], self.names[:NOTEBOOK_ROWS], self.start, self.thin)
        hidden = len(self.names) - len(shown.names)
        footer = f"<p>{hidden} more scalars are in <code>.summary()</code>.</p>" if hidden else ""
        return f"<p><b>Samples</b> of {escape(self._variable_list())}</p>{shown.summary()._repr_html_()}{footer}"

"""Draws as pandas and ArviZ hold them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bugs.coda.trace import Trace, iterations
from bugs.errors import BugsError, suggestion
from bugs.extras import import_extra

if TYPE_CHECKING:
    import pandas

DATA_GROUPS = ("observed_data", "constant_data")
DRAW_GROUPS = ("posterior", "log_likelihood", "posterior_predictive", "prior", "prior_predictive", "sample_stats")


class Group(Protocol):
    """Arrays by name, as in `Samples` or a dict."""

    def keys(self) -> Iterable[str]: ...

    def __getitem__(self, name: str, /) -> Any: ...


def to_pandas(trace: Trace) -> "pandas.DataFrame":
    pandas = import_extra("pandas")
    index = pandas.MultiIndex.from_product([range(len(trace.draws)), iterations(trace)], names=["chain", "iteration"])
    return pandas.DataFrame(trace.draws.reshape(len(index), -1), index=index, columns=list(trace.names), copy=True)


def to_arviz(
    groups: Mapping[str, Group | None],
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Sequence[Any]],
    group_dims: Mapping[str, Mapping[str, Sequence[str]]] | None = None,  # for groups in which `dims` does not hold
) -> Any:
    """Axes that `dims` leaves unnamed are b_dim_0, b_dim_1, ...; those without `coords` count from 1, as in BUGS."""
    arviz, xarray = import_extra("arviz"), import_extra("xarray")
    datasets = {}
    for title, group in groups.items():
        if title not in DATA_GROUPS + DRAW_GROUPS:
            raise BugsError(f"{title} is not a group of ArviZ", hint=suggestion(title, DATA_GROUPS + DRAW_GROUPS))
        if group is not None:
            leading = () if title in DATA_GROUPS else ("chain", "draw")
            axes = (group_dims or {}).get(title, dims)
            try:
                arrays = {name: _label(name, array, leading, axes, coords) for name, array in dict(group).items()}
                datasets[title] = xarray.Dataset(
                    dict(zip(arrays, xarray.align(*arrays.values(), join="exact"))), attrs={"inference_library": "bugs"}
                )
            except ValueError as error:
                raise BugsError(f"the arrays of {title} do not fit their dims and coords: {error}") from None
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    return xarray.DataTree.from_dict(datasets)


def _label(
    name: str,
    values: Any,
    leading: tuple[str, ...],
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Sequence[Any]],
) -> Any:
    array = np.asarray(values)
    own = dims.get(name, [f"{name}_dim_{axis}" for axis in range(array.ndim - len(leading))])
    axes = [*leading, *([own] if isinstance(own, str) else own)]
    if len(axes) != array.ndim:
        raise ValueError(f"{name} has shape {array.shape}, but its axes are named {axes}")
    labels = {
        axis: np.asarray(coords[axis]) if axis in coords else np.arange(extent) + (axis not in leading)
        for axis, extent in zip(axes, array.shape)
    }
    return import_extra("xarray").DataArray(array, dims=axes, coords=labels)

"""From one Python value (a number, an array or a categorical) to a variable."""

import math
import re
import sys
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from bugs.errors import BugsError
from bugs.formats.dataset import Dataset

NUMBER_AS_TEXT = re.compile(r"\s*[-+−]?[.,]?\d[\d.,' ]*+(?:[eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Factor:
    """A categorical variable. Its codes count from 1, and NaN is missing."""

    codes: np.ndarray
    levels: list[str]


@dataclass(frozen=True)
class Unusable:
    """What a reader could not turn into numbers, with its text if it has any."""

    error: BugsError
    labels: list[str] | None = None


def variable_name(heading: str) -> str:
    """A heading as a name that a model can use, with dots for other characters as in R's read.csv."""
    return re.sub(r"[^\w.]", ".", unicodedata.normalize("NFC", heading).strip(" \t\n\u00a0\u200b\ufeff"))


def is_instance(value: Any, library: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not imported."""
    return library in sys.modules and isinstance(value, tuple(getattr(sys.modules[library], c) for c in classes))


def as_variable(name: str, value: Any, origin: str) -> Dataset:
    if isinstance(value, Unusable):
        return Dataset(unusable={name: value.error}, labels={name: value.labels} if value.labels else {})
    if (factor := _as_factor(value)) is not None:
        return Dataset({name: factor.codes}, labels={name: factor.levels})
    try:
        cells = _as_array(value)
    except ValueError:
        error = BugsError(f"{name} in {origin} is not a rectangular array", hint="pad short rows with missing values")
        return Dataset(unusable={name: error})
    if cells.dtype.kind in "biuf":
        return Dataset({name: np.array(cells, dtype=np.float64, order="C")})
    flat = [None if _is_missing(cell) else cell for cell in cells.flat]
    for offset, cell in enumerate(flat):
        if cell is not None and (not isinstance(cell, Real | Decimal | np.bool_) or isinstance(cell, np.timedelta64)):
            labels = ["" if cell is None else str(cell) for cell in flat]
            return Dataset(unusable={name: _not_numbers(name, cells, offset, origin)}, labels={name: labels})
    try:
        return Dataset({name: np.array(flat, dtype=np.float64).reshape(cells.shape)})
    except OverflowError:
        return Dataset(unusable={name: BugsError(f"{name} in {origin} holds a number beyond 1.8e308")})


def _as_factor(value: Any) -> Factor | None:
    if isinstance(value, Factor):
        return value
    if is_instance(value, "pandas", "Series", "Index", "Categorical") and value.dtype == "category":
        categorical = sys.modules["pandas"].Categorical(value)
        codes = np.where(categorical.codes < 0, np.nan, categorical.codes + 1.0)
        return Factor(codes, [str(level) for level in categorical.categories])
    if is_instance(value, "polars", "Series") and is_instance(value.dtype, "polars", "Categorical", "Enum"):
        polars = sys.modules["polars"]
        if value.dtype == polars.Categorical:  # its own codes depend on what else the process has seen
            text = value.cast(polars.String)
            value = text.cast(polars.Enum(text.drop_nulls().unique().sort()))
        return Factor(value.to_physical().cast(polars.Float64).to_numpy() + 1, value.dtype.categories.to_list())
    return None


def _as_array(value: Any) -> np.ndarray:
    """An array of any type, with None or NaN for what is missing. Raises ValueError if the rows differ in length."""
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan if value.dtype.kind in "biuf" else np.array(None), value.data)
    if is_instance(value, "polars", "Series") and value.dtype.is_nested():
        value = value.to_list()
    if is_instance(value, "pandas", "Series") and value.dtype == object:
        value = value.tolist()
    if isinstance(value, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in value):
        value = [_as_array(row) for row in value]
    if hasattr(value, "toarray"):  # a SciPy sparse matrix
        value = value.toarray()
    cells = np.asarray(value)
    return np.asarray(value, dtype=object) if cells.dtype.kind == "U" else cells  # [1, "a"] keeps its number


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isnan(cell)
    return cell is None or ("pandas" in sys.modules and cell is sys.modules["pandas"].NA)


def _not_numbers(name: str, cells: np.ndarray, offset: int, origin: str) -> BugsError:
    words = (i for i, cell in enumerate(cells.flat) if isinstance(cell, str) and not NUMBER_AS_TEXT.fullmatch(cell))
    offset = next(words, offset)
    cell = cells.flat[offset]
    if cells.size > 1:
        name += f"[{','.join(str(index + 1) for index in np.unravel_index(offset, cells.shape))}]"
    if not isinstance(cell, str):
        return BugsError(f"{name} in {origin} is a {type(cell).__name__}, not a number", hint="convert it to numbers")
    if NUMBER_AS_TEXT.fullmatch(cell):
        return BugsError(
            f"{name} in {origin} is a number stored as text: {str(cell)[:40]!r}",
            hint="convert it to a number, or remove the quotes",
        )
    return BugsError(
        f"{name} in {origin} is text, not a number: {str(cell)[:40]!r}",
        hint="code groups as 1, 2, 3, ... or make them a factor or categorical; mark a missing value as missing",
    )

"""From named Python values (numbers, arrays, categoricals, data frames) to a data set."""

import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bugs.errors import BugsError
from bugs.formats.dataset import Dataset, merge, merge_peers
from bugs.formats.headings import HEADING, assemble

NUMBER_AS_TEXT = re.compile(r"\s*[-+−]?[.,]?\d[\d.,' ]*+(?:[eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Factor:
    """A categorical variable. Its codes count from 1, and NaN is missing."""

    codes: np.ndarray
    levels: list[str]


@dataclass(frozen=True)
class Table:
    """Named columns of one length."""

    columns: list[tuple[str, Any]]


@dataclass(frozen=True)
class Unusable:
    """What a reader could not turn into numbers, with its text if it has any."""

    error: BugsError
    labels: list[str] | None = None


def as_table(value: Any) -> Table | None:
    """The columns of a data frame or a record array; None for anything else."""
    if isinstance(value, Table):
        return value
    if _is(value, "polars", "LazyFrame"):
        value = value.collect()
    if _is(value, "polars", "DataFrame"):
        return Table([(column.name, column) for column in value.get_columns()])
    if _is(value, "pandas", "DataFrame"):
        index = [(name, value.index.get_level_values(name)) for name in value.index.names if name is not None]
        columns = [(str(name), column) for name, column in value.items()]
        return Table(columns + [(str(name), level) for name, level in index if name not in value.columns])
    if isinstance(value, np.ndarray) and value.dtype.names:
        return Table([(name, value[name]) for name in value.dtype.names])
    return None


def from_table(table: Table, origin: str) -> Dataset:
    """Each column as a variable; those headed y[,1], y[,2] and so on form one array.

    `origin` names the file, or the argument, in messages.
    """
    plain, headings, columns = [], [], []
    for heading, column in table.columns:
        if not (match := HEADING.fullmatch(heading)):
            plain.append((heading, column))
        elif (numbers := _variable(heading, column, origin).arrays.get(heading)) is None or numbers.ndim != 1:
            plain.append((match[1], column))
        else:
            headings.append(match)
            columns.append(numbers)
    dataset = merge([Dataset(assemble(headings, columns, origin)), _each_column(plain, origin)], warn=False)
    return replace(dataset, optional=frozenset(dataset.names))


def _each_column(columns: list[tuple[str, Any]], origin: str) -> Dataset:
    parts: dict[str, Dataset] = {}
    for heading, column in columns:
        name = variable_name(heading)
        if name in parts:
            column = Unusable(BugsError(f"{origin} has more than one column named {name}", hint="rename all but one"))
        parts[name] = _variable(name, column, origin)
    return merge(parts.values())


def from_entries(entries: Iterable[tuple[Any, Any]], origin: str, *, open_lists: bool = True) -> Dataset:
    """Each entry as a variable. With `open_lists`, so is each member of a named list or a table."""
    members, variables = [], []
    for name, value in entries:
        if not isinstance(name, str):
            raise BugsError(f"the names in {origin} must be text, not {name!r}")
        if name.startswith(".RNG."):
            variables.append(Dataset(rng={name: _generator_setting(name, value, origin)}))
        elif (table := as_table(value)) is not None:
            members.append(from_table(table, origin))
            variables.append(_table_as_matrix(name, value, table, origin))
        elif isinstance(value, Mapping):
            members.append(from_entries(value.items(), origin) if open_lists else Dataset())
            error = BugsError(f"{name} in {origin} is a set of named values, not an array")
            variables.append(Dataset(unusable={name: error}, optional=frozenset([name])))
        else:
            variables.append(_variable(name, value, origin))
    opened = merge_peers(members if open_lists else [], f"table or list of {origin}")
    return merge([opened, merge(variables)], warn=False)


def from_file_value(value: Any, file_name: str) -> Dataset:
    """What a file holds as a whole. A lone array is named after the file."""
    if (table := as_table(value)) is not None:
        return from_table(table, file_name)
    named = value if isinstance(value, Mapping) else {variable_name(Path(file_name).stem): value}
    return from_entries(named.items(), file_name)


def variable_name(heading: str) -> str:
    """A heading as a name that a model can use, with dots for other characters as in R's read.csv."""
    return re.sub(r"[^\w.]", ".", unicodedata.normalize("NFC", heading).strip(" \t\n\u00a0\u200b\ufeff"))


def _is(value: Any, library: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not imported."""
    return library in sys.modules and isinstance(value, tuple(getattr(sys.modules[library], c) for c in classes))


def _table_as_matrix(name: str, frame: Any, table: Table, origin: str) -> Dataset:
    """A numeric table is also a matrix, as in rjags."""
    if _is(frame, "pandas", "DataFrame") and any(frame.index.names):
        table = Table([(str(heading), column) for heading, column in frame.items()])
    columns = _each_column(table.columns, origin)
    arrays = [np.atleast_1d(array) for array in columns.arrays.values()]
    if columns.unusable or len({len(array) for array in arrays}) != 1 or any(array.ndim > 2 for array in arrays):
        reason = next((error.message for error in columns.unusable.values()), "its columns do not form a rectangle")
        error = BugsError(f"the table {name} cannot be used as a matrix: {reason}")
        return Dataset(unusable={name: error}, optional=frozenset([name]))
    return Dataset({name: np.column_stack(arrays)}, optional=frozenset([name]))


def _generator_setting(name: str, value: Any, origin: str) -> Any:
    if name not in (".RNG.name", ".RNG.seed", ".RNG.state"):
        raise BugsError(f"{name} in {origin} is unknown", hint="there are .RNG.name, .RNG.seed and .RNG.state")
    if name == ".RNG.seed" and isinstance(value, int | np.integer):
        return int(value)
    variable = _variable(name, value, origin)
    if name == ".RNG.name":
        if len(variable.labels.get(name, [])) != 1:
            raise BugsError(f'{name} in {origin} must be text, such as "base::Mersenne-Twister"')
        return variable.labels[name][0]
    numbers = variable.arrays.get(name, np.array(np.nan)).ravel()
    if name == ".RNG.state":
        numbers = np.where(np.isnan(numbers) & (numbers.size > 1), -(2**31), numbers)  # R shows that integer as NA
    if not (np.abs(numbers) < 2**63).all() or (name == ".RNG.seed" and numbers.size != 1):
        raise BugsError(f"{name} in {origin} must be {'an integer' if name == '.RNG.seed' else 'integers'}")
    return int(numbers[0]) if name == ".RNG.seed" else numbers.astype(np.int64)


def _variable(name: str, value: Any, origin: str) -> Dataset:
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
    if _is(value, "pandas", "Series", "Index", "Categorical") and value.dtype == "category":
        categorical = sys.modules["pandas"].Categorical(value)
        codes = np.where(categorical.codes < 0, np.nan, categorical.codes + 1.0)
        return Factor(codes, [str(level) for level in categorical.categories])
    if _is(value, "polars", "Series") and _is(value.dtype, "polars", "Categorical", "Enum"):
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
    if _is(value, "polars", "Series") and value.dtype.is_nested():
        value = value.to_list()
    if _is(value, "pandas", "Series") and value.dtype == object:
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

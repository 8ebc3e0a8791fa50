"""From tables and other sets of named values to a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bugs.errors import BugsError
from bugs.formats.dataset import Dataset, merge, merge_peers
from bugs.formats.headings import HEADING, assemble
from bugs.formats.values import Unusable, as_variable, is_instance, variable_name


@dataclass(frozen=True)
class Table:
    """Named columns of one length."""

    columns: list[tuple[str, Any]]


def as_table(value: Any) -> Table | None:
    """The columns of a data frame or a record array; None for anything else."""
    if isinstance(value, Table):
        return value
    if is_instance(value, "polars", "LazyFrame"):
        value = value.collect()
    if is_instance(value, "polars", "DataFrame"):
        return Table([(column.name, column) for column in value.get_columns()])
    if is_instance(value, "pandas", "DataFrame"):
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
        elif (numbers := as_variable(heading, column, origin).arrays.get(heading)) is None or numbers.ndim != 1:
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
        parts[name] = as_variable(name, column, origin)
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
            variables.append(as_variable(name, value, origin))
    opened = merge_peers(members if open_lists else [], f"table or list of {origin}")
    return merge([opened, merge(variables)], warn=False)


def from_file_value(value: Any, file_name: str) -> Dataset:
    """What a file holds as a whole. A lone array is named after the file."""
    if (table := as_table(value)) is not None:
        return from_table(table, file_name)
    named = value if isinstance(value, Mapping) else {variable_name(Path(file_name).stem): value}
    return from_entries(named.items(), file_name)


def _table_as_matrix(name: str, frame: Any, table: Table, origin: str) -> Dataset:
    """A numeric table is also a matrix, as in rjags."""
    if is_instance(frame, "pandas", "DataFrame") and any(frame.index.names):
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
    variable = as_variable(name, value, origin)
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

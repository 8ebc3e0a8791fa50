"""Figures with named rows and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs.coda.names import list_names
from bugs.coda.printing import format_number, format_numbers, print_matrix
from bugs.errors import BugsError, suggestion
from bugs.extras import import_extra

if TYPE_CHECKING:
    import pandas

DIGITS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`values` is (row, column). `table["SD"]` is a column, `table["mu"]` a row and `table["mu", "SD"]` a number."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    styles: Mapping[str, str] = field(default_factory=dict)  # format specifications of columns not printed as R would

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [{name: place for place, name in enumerate(names)} for names in (self.rows, self.columns)]

    def __getitem__(self, key: str | tuple[str, str]) -> Any:
        rows, columns = self._places
        try:
            if isinstance(key, tuple):
                return float(self.values[rows[key[0]], columns[key[1]]])
            return self.values[:, columns[key]] if key in columns else self.values[rows[key]]
        except (KeyError, TypeError):
            raise self._unknown(key) from None

    def _unknown(self, key: str | tuple[str, str]) -> BugsError:
        name, known = key, [*self.columns, *self.rows]
        if isinstance(key, tuple):
            name, known = (key[1], list(self.columns)) if key[0] in self.rows else (key[0], list(self.rows))
        hint = suggestion(str(name), known) or f"it has {list_names(known, 12)}"
        return BugsError(f"the table has no {name!r}", hint=hint)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return print_matrix(self.rows, self.columns, self._cells())

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{escape(heading)}</th>" for heading in self.columns)
        body = "".join(
            f"<tr><th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in zip(self.rows, *self._cells())
        )
        return f"<table><thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>"

    def to_pandas(self) -> "pandas.DataFrame":
        return import_extra("pandas").DataFrame(self.values, index=list(self.rows), columns=list(self.columns))

    def _cells(self) -> list[list[str]]:
        return [
            [format_number(value, self.styles[heading]) for value in column]
            if heading in self.styles
            else format_numbers(column, DIGITS)
            for heading, column in zip(self.columns, self.values.T.tolist())
        ]


class ChainTables(list[Table]):
    """A table for each chain; `np.asarray` of it is (chain, row, column)."""

    def __repr__(self) -> str:
        return "\n\n".join(f"Chain {number}\n{table}" for number, table in enumerate(self, 1))

    def _repr_html_(self) -> str:
        return "".join(f"<p>Chain {number}</p>{table._repr_html_()}" for number, table in enumerate(self, 1))


def chain_tables(rows: Sequence[str], columns: Sequence[str], values: np.ndarray) -> ChainTables:
    """`values` is (row, chain, column)."""
    return ChainTables(Table(rows, columns, chain) for chain in values.swapaxes(0, 1))

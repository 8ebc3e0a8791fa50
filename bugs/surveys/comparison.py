"""The mechanisms side by side."""

import csv
import io
import os
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bugs.algebra.graph import Values
from bugs.coda.names import list_names
from bugs.coda.printing import print_matrix
from bugs.coda.table import Table
from bugs.errors import BugsError
from bugs.formats import replace_atomically
from bugs.surveys.accuracy import Truth, paired_test
from bugs.surveys.fitting import MechanismFit, Settings
from bugs.surveys.picture import plot_comparison
from bugs.surveys.table import IncompleteTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLES = {"Share": ".6f", "Lower": ".4f", "Upper": ".4f", "MC error": ".5f", "G2": ".4f", "df": ".0f", "MWPE": ".6f"}
STYLES |= {"Boundary": ".0f", "Tables": ".0f"}
METHODS = {
    "em": "exact EM; {level:g}% bootstrap intervals",
    "mcem": "MCEM; {level:g}% Wald intervals",
    "mcmc": "MCMC; posterior means and {level:g}% credible intervals",
}
CAUTION = (
    "The data cannot choose between MAR and NMAR. MAR reproduces any table exactly, and so does some mechanism for "
    "every share within the bounds. G2 checks only the particular form of MCAR or NMAR that is fitted here. Intervals "
    "allow for sampling error and take the mechanism as given; the bounds assume no mechanism, and ignore sampling "
    "error."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`comparison["NMAR"]` is a fit, or `comparison["North", "NMAR"]` if there are districts."""

    tables: dict[str, IncompleteTable]  # by district; the only key is '' if there are none
    fits: dict[str, dict[str, MechanismFit]]  # by district and mechanism
    settings: Settings
    truth: Truth | None

    def __getitem__(self, key: str | tuple[str, str]) -> MechanismFit:
        district, mechanism = key if isinstance(key, tuple) else ("", key)
        if mechanism not in self.fits.get(district, {}):
            known = [repr((name, each) if name else each) for name, fits in self.fits.items() for each in fits]
            raise BugsError(f"there is no fit {key!r}", hint=f"there are {list_names(known)}")
        return self.fits[district][mechanism]

    @property
    def answers(self) -> list[str]:
        return next(iter(self.tables.values())).answers

    def mwpe(self, mechanism: str) -> Values:
        """By district; NaN where the mechanism was not fitted."""
        if not (truth := self.truth):
            raise BugsError("MWPE needs the true result", hint="give it as truth=")
        found = [truth.error(name, f[mechanism].share) if mechanism in f else np.nan for name, f in self.fits.items()]
        return np.array(found)

    def _rows(self) -> Iterator[tuple[tuple[str, str, str], dict[str, float]]]:
        for district, table in self.tables.items():
            for j, (answer, bounds) in enumerate(zip(table.answers, table.bounds().T)):
                for mechanism, fit in self.fits[district].items():
                    row = {"Share": fit.share[j], "Lower": fit.interval[0, j], "Upper": fit.interval[1, j]}
                    row |= {"MC error": fit.mc_error[j]} if self.settings.method != "em" else {}
                    row |= {"G2": fit.g2, "df": fit.df}
                    row |= {"MWPE": self.truth.error(district, fit.share)} if self.truth else {}
                    yield (district, answer, mechanism), row | {"Boundary": fit.boundary}
                yield (district, answer, "bounds"), {"Lower": bounds[0], "Upper": bounds[1]}

    @property
    def table(self) -> Table:
        """A row for each district, answer and mechanism, named like "North, yes, NMAR"."""
        return _as_table({", ".join(filter(None, key)): row for key, row in self._rows()})

    @property
    def overall(self) -> Table:
        """Each mechanism over the districts that all could be fitted to, which count by the size of their samples."""
        mechanisms = [name for name in self.settings.mechanisms if any(name in fits for fits in self.fits.values())]
        shared = np.array([len(fits) == len(mechanisms) for fits in self.fits.values()])
        names = [name for name, kept in zip(self.tables, shared) if kept]
        weights, rows = [self.tables[name].total for name in names], {}
        bounds = np.average([self.tables[name].bounds() for name in names], axis=0, weights=weights)
        for j, answer in enumerate(self.answers):
            for mechanism in mechanisms:
                fits = [self.fits[name][mechanism] for name in names]
                rows[f"{answer}, {mechanism}"] = {
                    "Share": np.average([fit.share[j] for fit in fits], weights=weights),
                    "Lower": np.nan,
                    "Upper": np.nan,
                    "G2": sum(fit.g2 for fit in fits),
                    "df": sum(fit.df for fit in fits),
                    "Boundary": sum(fit.boundary for fit in fits),
                    "Tables": len(fits),
                }
            rows[f"{answer}, bounds"] = {"Lower": bounds[0, j], "Upper": bounds[1, j]}
        return _as_table(rows)

    @property
    def errors(self) -> Table:
        """MWPE over the districts, and paired t tests of MAR against NMAR: on bias, and on the size of the error."""
        errors, rows = {name: self.mwpe(name) for name in self.settings.mechanisms}, {}
        for name, each in errors.items():
            for label, values in ((name, each[~np.isnan(each)]), (f"|{name}|", abs(each[~np.isnan(each)]))):
                if len(values) > 1:
                    rows[label] = {"Mean": values.mean(), "SD": values.std(ddof=1)}
        if {"MAR", "NMAR"} <= set(rows):
            pair = np.array([errors["MAR"], errors["NMAR"]])[:, ~np.isnan(errors["NMAR"])]
            for label, values in (("MAR - NMAR", pair), ("|MAR| - |NMAR|", abs(pair))):
                rows[label] = dict(zip(["Mean", "SD", "t", "df", "p"], paired_test(*values)))
        if not rows:
            raise BugsError("comparing errors takes two districts or more")
        return _as_table(rows, {"Mean": ".4f", "SD": ".4f", "t": ".2f", "df": ".0f", "p": ".2g"})

    def notes(self) -> list[str]:
        flagged = {name: fits["NMAR"] for name, fits in self.fits.items() if "NMAR" in fits and fits["NMAR"].boundary}
        if not flagged:
            return [CAUTION]
        which = list_names(flagged[""].vanished) if "" in flagged else "some category"
        where = f" in {len(flagged)} of {len(self.fits)} tables ({list_names(list(flagged))})" * ("" not in flagged)
        remedy = "Smoothing (type3) would remove" if not self._has_prior else "The prior removes"
        return [
            f"Under NMAR maximum likelihood has a boundary solution{where}: it puts no non-respondent at all in "
            f"{which}. {remedy} that zero, but not the dependence on the mechanism assumed.",
            CAUTION,
        ]

    @property
    def _has_prior(self) -> bool:
        return bool(self.settings.smoothing) or self.settings.method == "mcmc"

    def __repr__(self) -> str:
        settings, tables = self.settings, self.tables.values()
        complete, no_answer, no_group, neither = np.sum([table.patterns.ravel() for table in tables], axis=0)
        total = complete + no_answer + no_group + neither
        smoothing = "Type III" if settings.smoothing == "type3" else f"Dirichlet ({settings.smoothing} a cell)"
        parts = [
            f"{total:,.0f} people: {no_answer:,.0f} with no answer, {no_group:,.0f} with no group, {neither:,.0f} with "
            f"neither\nFitted by {METHODS[settings.method].format(level=100 * settings.level)}"
            + f"; {smoothing} smoothing"
            * bool(settings.smoothing)
        ]
        if len(tables) == 1:
            parts.append(_with_blanks(self.table))
        else:
            parts += [f"Over {len(tables)} districts, weighted by sample size:", _with_blanks(self.overall)]
        if self.truth:
            winner, second = (self.answers[j] for j in self.truth.leaders)
            parts.append(f"MWPE is negative where {winner} is overrated against {second}.")
            if sum(len(fits) == len(settings.mechanisms) for fits in self.fits.values()) > 1:
                parts.append(_with_blanks(self.errors))
        return "\n\n".join(parts + [textwrap.fill(note, 100) for note in self.notes()])

    def plot(self) -> "Figure":
        """Shares with their intervals, over the bounds: of every answer, or of the leading one by district."""
        return plot_comparison(self.tables, self.fits, self.truth)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Every row of `table`."""
        text, table = io.StringIO(), self.table
        writer = csv.writer(text)
        writer.writerow(["District", "Answer", "Mechanism", *table.columns])
        for (key, _), values in zip(self._rows(), table.values.tolist()):
            labels = ["'" * label.startswith(("=", "+", "-", "@")) + label for label in key]  # never a formula
            writer.writerow([*labels, *("" if value != value else f"{value:.8g}" for value in values)])
        with replace_atomically(path) as file:
            file.write(text.getvalue().encode("utf-8-sig"))


def _as_table(rows: dict[str, dict[str, float]], styles: dict[str, str] = STYLES) -> Table:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    values = np.array([[row.get(column, np.nan) for column in columns] for row in rows.values()], float)
    return Table(list(rows), columns, values, styles)


def _with_blanks(table: Table) -> str:
    """With nothing where a figure does not apply."""
    styled = zip(table.values.T, map(table.styles.get, table.columns))
    columns = [["" if np.isnan(value) else f"{value:{style}}" for value in values] for values, style in styled]
    return "\n".join(line.rstrip() for line in print_matrix(table.rows, table.columns, columns).split("\n"))

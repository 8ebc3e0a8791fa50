"""The simulation study of Choi, You and Yoon (2016), beside its published figures."""

import csv
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from itertools import combinations_with_replacement

import numpy as np

from bugs.algebra.graph import Values
from bugs.coda.table import Table
from bugs.errors import BugsError
from bugs.fronts.arguments import whole_number
from bugs.surveys.accuracy import paired_test
from bugs.surveys.simulation import simulate
from bugs.surveys.tasks import run_seeded

PAIRS = list(combinations_with_replacement((0.2, 0.4, 0.6, 0.8), 2))
KINDS = ("Table 3.1, boundary solutions", "Table 3.4, no boundary solution")
ESTIMATORS = {"ML": "ml", "TypeIII": "bayes", "MCEM": "mcem"}  # with the published file's names
TARGETS, MEASURES = ("m11++", "m1112"), ("MSE", "bias")
MAX_TABLES = 1_000_000
DIFFERENCES = """\
The paper gives no main effects; ours were chosen to match its ML column. It gives no prior or settings for MCEM; ours
has the Type III prior, and so tends to the Type III estimate. Its MCEM MSEs are not reproduced. Published figures are
as printed, though six biases of table 3.1 seem to have lost a minus sign. Its tests are recomputed from them."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Arrays are (measure, kind of table, target, pair, estimator), in the orders of the lists above."""

    ours: Values
    standard_errors: Values
    published: Values
    tables: int

    def table(self, kind: int, measure: int) -> Table:
        rows = [f"{target} {b1} {b2}" for target in TARGETS for b1, b2 in PAIRS]
        columns = [heading for name in ESTIMATORS for heading in (name, f"paper {name}")]
        values = np.stack([self.ours[measure, kind], self.published[measure, kind]], axis=-1).reshape(len(rows), -1)
        means = values.reshape(len(TARGETS), len(PAIRS), -1).mean(axis=1)
        rows += [f"{target} mean" for target in TARGETS]
        return Table(rows, columns, np.vstack([values, means]), dict.fromkeys(columns, ".1f"))

    @property
    def tests(self) -> Table:
        """Over the 20 entries of a table: paired t tests on boundary tables, repeated-measures ANOVA on the others."""
        rows = {}
        for measure, name in enumerate(MEASURES):
            both = [
                figures[measure].reshape(len(KINDS), -1, len(ESTIMATORS)) for figures in (self.ours, self.published)
            ]
            paired = [paired_test(boundary[:, 2], boundary[:, 1]) for boundary, _ in both]
            rows[f"3.1 {name}, MCEM - TypeIII: t(19)"] = [figure for test in paired for figure in test[2::2]]
            rows[f"3.4 {name}, all three: F(2, 38)"] = [figure for _, inner in both for figure in _anova(inner)]
        styles = {"ours": ".2f", "p": ".2g", "paper": ".2f", "paper p": ".2g"}
        return Table(list(rows), list(styles), np.array(list(rows.values())), styles)

    def __repr__(self) -> str:
        parts = [
            f"{title}: {name} by target, b1 and b2, over {self.tables:,} tables\n{self.table(kind, measure)}"
            for kind, title in enumerate(KINDS)
            for measure, name in enumerate(MEASURES)
        ]
        return "\n\n".join([*parts, f"Tests between estimators\n{self.tests}", DIFFERENCES])


def nonresponse_study(
    tables: int = 1000, *, seed: int | None = None, executor: Executor | None = None, quiet: bool = False
) -> Study:
    """For each of ten pairs (b1, b2), fit `tables` tables with a boundary solution and as many without."""
    if (tables := whole_number("tables", tables, 2)) > MAX_TABLES:
        raise BugsError(f"tables = {tables:,} is past the limit of {MAX_TABLES:,}")
    rows = run_seeded("Pairs (b1, b2)", partial(simulate, tables=tables), PAIRS, seed, executor, quiet)
    errors = np.transpose(rows, (2, 1, 4, 0, 3))
    measured = np.stack([errors**2, errors], axis=1)
    return Study(measured.mean(axis=0), measured.std(axis=0, ddof=1) / np.sqrt(tables), _published(), tables)


def _published() -> Values:
    rows = list(csv.DictReader(files(__package__).joinpath("published.csv").read_text(encoding="utf-8").splitlines()))
    figures = [[row[f"{name}_{m.lower()}"] for row in rows for name in ESTIMATORS.values()] for m in MEASURES]
    return np.array(figures, float).reshape(len(MEASURES), len(KINDS), len(TARGETS), len(PAIRS), -1)


def _anova(figures: Values) -> tuple[float, float]:
    """F and p for the columns of (subject, treatment)."""
    from scipy.special import fdtrc

    subjects, treatments = figures.shape
    centred = figures - figures.mean(axis=1, keepdims=True)
    between, within = treatments - 1, (subjects - 1) * (treatments - 1)
    effects = centred.mean(axis=0)
    f = (subjects * (effects**2).sum() / between) / (((centred - effects) ** 2).sum() / within)
    return f, fdtrc(between, within, f)

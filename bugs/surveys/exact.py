"""Exact EM for a log-linear model of an incomplete table.

E: share each count among its cells in proportion to the fit, and add the prior's pseudo-counts.
M: one cycle of proportional fitting, which has the same fixed points as a full M step (Meng and Rubin 1993).
"""

import numpy as np

from bugs.algebra.graph import Values
from bugs.native.jit import compiled
from bugs.surveys.mechanisms import margins
from bugs.surveys.table import IncompleteTable

TOLERANCE = 1e-13  # the change in a cell, over the total
MOST_WORK = 30_000_000  # iterations times cells


class ExactEm:
    """For tables with the shape and patterns of `table`. Counts and cells may have a leading axis of tables."""

    def __init__(self, table: IncompleteTable, mechanism: str) -> None:
        self.table, self.margins = table, margins(table, mechanism)

    def fit(self, counts: Values, prior: Values, tolerance: float = TOLERANCE) -> tuple[Values, Values]:
        """From a flat table: the cells, scaled to the counts' total, and their last change over that total."""
        limit = max(MOST_WORK // self.margins.shape[1], 10_000)
        return self._run(counts, self.table.seen_as[self.table.present], prior, np.ones(1), tolerance, limit)

    def maximise(self, completed: Values, start: Values) -> Values:
        """The M step alone."""
        each = completed[..., self.table.present][..., None]
        return self._run(each, np.arange(each.shape[-2]), np.zeros(1), start, 0.0, 1)[0]

    def _run(
        self, counts: Values, seen_as: np.ndarray, prior: Values, start: Values, tolerance: float, limit: int
    ) -> tuple[Values, Values]:
        tables, present = counts.shape[:-2], self.table.present

        def rows(cells: Values) -> Values:
            return np.array(np.broadcast_to(cells, tables + present.shape)[..., present], order="C", ndmin=2)

        seen, fitted = np.array(counts, float, order="C").reshape(-1, np.prod(counts.shape[-2:])), rows(start)
        work, changes = np.zeros((4, max(seen.shape[1], present.size))), np.zeros(len(seen))
        _iterate(seen, seen_as, rows(prior), self.margins, fitted, tolerance, limit, work, changes)
        cells = np.zeros(tables + present.shape)
        cells[..., present] = (fitted * (seen.sum(axis=1) / fitted.sum(axis=1))[:, None]).reshape(*tables, -1)
        return cells, changes.reshape(tables)


@compiled
def _iterate(
    counts: Values,
    seen_as: np.ndarray,
    prior: Values,
    margins: np.ndarray,
    fitted: Values,
    tolerance: float,
    limit: int,
    work: Values,
    changes: Values,
) -> None:
    completed, before, wanted, found = work[0], work[1], work[2], work[3]
    for table in range(len(counts)):
        cells = fitted[table]
        for _ in range(limit):
            for c in range(len(cells)):
                found[seen_as[c]] = 0.0
            for c in range(len(cells)):
                found[seen_as[c]] += cells[c]
            for c in range(len(cells)):
                part = cells[c] / found[seen_as[c]] if cells[c] > 0 else 0.0
                completed[c], before[c] = counts[table, seen_as[c]] * part + prior[table, c], cells[c]
            for m in range(len(margins)):
                for c in range(len(cells)):
                    wanted[margins[m, c]] = found[margins[m, c]] = 0.0
                for c in range(len(cells)):
                    wanted[margins[m, c]] += completed[c]
                    found[margins[m, c]] += cells[c]
                for c in range(len(cells)):
                    cells[c] *= wanted[margins[m, c]] / found[margins[m, c]] if cells[c] > 1e-200 else 0.0
            change = total = 0.0
            for c in range(len(cells)):
                change, total = max(change, abs(cells[c] - before[c])), total + cells[c]
            changes[table] = change / total
            if changes[table] <= tolerance:
                break

"""Exact EM for a log-linear model of an incomplete table.

E: share each count among its cells in proportion to the fit, and add the prior's pseudo-counts.
M: one cycle of proportional fitting, which has the same fixed points as a full M step (Meng and Rubin 1993).
"""

from collections.abc import Iterator

import numpy as np

from bugs.algebra.graph import Values
from bugs.native.jit import compiled
from bugs.surveys.mechanisms import margins
from bugs.surveys.table import IncompleteTable

TOLERANCE = 1e-13  # the change in a cell, over the total
ROUGH_TOLERANCE, TIE = 1e-7, 1e-3  # for comparing starts; the second is in log likelihood
MOST_WORK = 30_000_000  # iterations times cells


class ExactEm:
    """For tables with the shape and patterns of `table`. Counts and cells may have a leading axis of tables."""

    def __init__(self, table: IncompleteTable, mechanism: str) -> None:
        self.table, self.margins = table, margins(table, mechanism)
        self.starts = [np.ones(table.shape), *(_lopsided(table) if mechanism == "NMAR" else ())]

    def fit(self, counts: Values, prior: Values, tolerance: float = TOLERANCE) -> tuple[Values, Values]:
        """The best maximum reached from any start, scaled to the counts' total; and its last relative change."""
        seen_as, limit = self.table.seen_as[self.table.present], max(MOST_WORK // self.margins.shape[1], 10_000)
        best, height = np.ones(1), np.array(-np.inf)
        for start in self.starts if len(self.starts) > 1 else ():
            cells = self._run(counts, seen_as, prior, start, ROUGH_TOLERANCE, limit)[0]
            higher = (found := self._log_posterior(counts, prior, cells)) > height + TIE
            best, height = np.where(higher[..., None, None, None, None], cells, best), np.where(higher, found, height)
        return self._run(counts, seen_as, prior, best, tolerance, limit)

    def _log_posterior(self, counts: Values, prior: Values, cells: Values) -> Values:
        seen, own = (np.log(np.maximum(part, 1e-300)) for part in (self.table.seen(cells), cells))
        return (counts * seen).sum(axis=(-2, -1)) + (prior * own).sum(axis=(-4, -3, -2, -1))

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


def _lopsided(table: IncompleteTable) -> Iterator[Values]:
    """NMAR can have a local maximum on each part of the boundary. Each start puts non-response in one category."""
    group, answer, no_group, no_answer = np.indices(table.shape)
    for codes, missing in ((group, no_group), (answer, no_answer)):
        for category in range(codes.max() + 1) if missing[table.present].any() else ():
            yield np.where(missing & (codes != category), 1e-3, 1.0)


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

"""Exact EM for a log-linear model of an incomplete table.

E: share each count among its cells in proportion to the fit, and add the prior's pseudo-counts.
M: one cycle of proportional fitting, which has the same fixed points as a full M step (Meng and Rubin 1993).
"""

from itertools import product

import numpy as np

from bugs.algebra.graph import Values
from bugs.native.jit import compiled
from bugs.surveys.mechanisms import margins
from bugs.surveys.table import IncompleteTable

TOLERANCE = 1e-13  # the change in a cell, over the total
ROUGH_TOLERANCE, TIE = 1e-7, 1e-3  # for comparing starts; the second is in log likelihood
SUBSET_CELLS = 20_000  # subsets of the categories to start from, times cells; past this they are drawn at random
FAINT = 1e-3  # a rate of non-response, over the highest, at which to start; EM would never leave 0
# Margins stop short of 0. If cells underflowed one by one, those left could grow back into a table outside the model.
LEAST_MARGIN = 1e-50
MOST_WORK = 30_000_000  # iterations times cells


class ExactEm:
    """For tables with the shape and patterns of `table`. Counts and cells may have a leading axis of tables."""

    def __init__(self, table: IncompleteTable, mechanism: str) -> None:
        self.table, self.margins = table, margins(table, mechanism)
        self.limit = max(MOST_WORK // self.margins.shape[1], 10_000)
        # The categories, groups first, that have a rate of non-response of their own.
        partly_missing = [table.patterns[1].any(), table.patterns[:, 1].any()]
        self.rated = np.repeat(partly_missing, table.shape[:2]) & (mechanism == "NMAR")
        self.starts = [np.ones(table.shape), *self._at_rates(np.ones(table.shape[:2]), self._lopsided())]

    def explore(self, counts: Values, prior: Values) -> None:
        """Search one table widely for NMAR's best maximum, and let every later fit try the start that leads there.

        A maximum may give non-response to only some categories, and have a narrow basin. So EM starts from each subset
        of the categories, and from as many scattered rates.
        """
        if not (count := int(self.rated.sum())):
            return
        generator, most = np.random.default_rng(0), SUBSET_CELLS // self.margins.shape[1]
        if 2**count <= most:
            subsets = np.array(list(product([False, True], repeat=count)))
        else:
            subsets = generator.random((most, count)) < generator.random((most, 1))
        rates = np.vstack([np.maximum(subsets, FAINT), np.exp(generator.normal(0, 4, subsets.shape))])
        starts = self._at_rates(counts[:-1, :-1] + 0.5, rates)
        cells = self._run_roughly(np.broadcast_to(counts, (len(starts), *counts.shape)), prior, starts)
        self.starts.append(starts[self._log_posterior(counts, prior, cells).argmax()])

    def _lopsided(self) -> Values:
        """(start, rated category): each puts all of one variable's non-response in one category."""
        variable = np.repeat([0, 1], self.table.shape[:2])[self.rated]
        return np.maximum(np.eye(len(variable)) + (variable[:, None] != variable), FAINT)

    def _at_rates(self, complete: Values, rates: Values) -> Values:
        """A full table for each row of rates. Proportional fitting keeps a start's odds ratios, so it must be NMAR."""
        every = np.ones((len(rates), len(self.rated)))
        every[:, self.rated] = rates
        by_group, by_answer = np.split(every, [len(complete)], axis=1)
        cells = np.ones((len(rates), *self.table.shape)) * complete[:, :, None, None]
        cells[..., 1, :] *= by_group[:, :, None, None]
        cells[..., :, 1] *= by_answer[:, None, :, None]
        return cells * self.table.patterns / cells.sum(axis=(1, 2), keepdims=True)

    def fit(self, counts: Values, prior: Values, tolerance: float = TOLERANCE) -> tuple[Values, Values]:
        """The best maximum reached from any start, scaled to the counts' total; and its last relative change."""
        best, height = np.ones(1), np.array(-np.inf)
        for start in self.starts if len(self.starts) > 1 else ():
            cells = self._run_roughly(counts, prior, start)
            higher = (found := self._log_posterior(counts, prior, cells)) > height + TIE
            best, height = np.where(higher[..., None, None, None, None], cells, best), np.where(higher, found, height)
        return self._run(counts, self.table.seen_as[self.table.present], prior, best, tolerance, self.limit)

    def _run_roughly(self, counts: Values, prior: Values, start: Values) -> Values:
        return self._run(counts, self.table.seen_as[self.table.present], prior, start, ROUGH_TOLERANCE, self.limit)[0]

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
                    cells[c] *= max(wanted[margins[m, c]], LEAST_MARGIN) / found[margins[m, c]] if cells[c] else 0.0
            change = total = 0.0
            for c in range(len(cells)):
                change, total = max(change, abs(cells[c] - before[c])), total + cells[c]
            changes[table] = change / total
            if changes[table] <= tolerance:
                break

"""An incomplete table: what is seen of it, and the cells that are not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugs.algebra.graph import Values


@dataclass(frozen=True, eq=False)
class IncompleteTable:
    """`counts` has a last row for those whose group is missing, and a last column for those whose answer is.

    The full table has cells (i, j, k, l): group i and answer j, with k = 1 if the group is missing and l = 1 if the
    answer is. A pattern (k, l) that nobody shows is left out of every model, and its cells are 0.
    """

    counts: Values
    groups: list[str]
    answers: list[str]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.groups), len(self.answers), 2, 2

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def patterns(self) -> Values:
        """(k, l): how many show each pattern."""
        return np.add.reduceat(np.add.reduceat(self.counts, [0, len(self.groups)]), [0, len(self.answers)], axis=1)

    @cached_property
    def present(self) -> np.ndarray:
        """(i, j, k, l): the cells of the patterns that occur."""
        return np.broadcast_to(self.patterns > 0, self.shape)

    @cached_property
    def seen_as(self) -> np.ndarray:
        """(i, j, k, l): the count, in row-major order, that each cell is part of."""
        group, answer, no_group, no_answer = np.indices(self.shape)
        row, column = np.where(no_group, len(self.groups), group), np.where(no_answer, len(self.answers), answer)
        return row * self.counts.shape[1] + column

    def seen(self, cells: Values) -> Values:
        """What would be seen of full tables (..., i, j, k, l), laid out as `counts`."""
        seen = np.empty((*cells.shape[:-4], *self.counts.shape))
        seen[..., :-1, :-1], seen[..., -1, -1] = cells[..., 0, 0], cells[..., 1, 1].sum(axis=(-2, -1))
        seen[..., :-1, -1], seen[..., -1, :-1] = cells[..., 0, 1].sum(axis=-1), cells[..., 1, 0].sum(axis=-2)
        return seen

    def log_likelihood(self, cells: Values) -> float:
        """The sum of count x log(probability), without the multinomial coefficient."""
        some = self.counts > 0
        return float(self.counts[some] @ np.log(self.seen(cells)[some] / cells.sum()))

    def deviance(self, cells: Values) -> float:
        """G², on the counts that are seen."""
        some = self.counts[self.counts > 0]
        return max(0.0, 2 * (float(some @ np.log(some / self.total)) - self.log_likelihood(cells)))

    def bounds(self) -> Values:
        """(2, answer): each answer's share if none, or all, of those who gave no answer would have given it."""
        given = self.counts.sum(axis=0)
        return np.array([given[:-1], given[:-1] + given[-1]]) / self.total


def shares(cells: Values) -> Values:
    """(..., i, j, k, l) to each answer's share (..., j)."""
    totals = cells.sum(axis=(-4, -2, -1))
    return totals / totals.sum(axis=-1, keepdims=True)

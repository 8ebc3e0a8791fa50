"""The three assumptions about who does not respond, as models for the full table.

With G the group, A the answer, and K and L saying whether each is missing:

    MCAR   [GA][KL]            missing at a rate that depends on nothing
    MAR    ignorable           at rates that depend on what is seen; [GA][GL] if only answers are missing
    NMAR   [GA][GK][AL][KL]    each variable at a rate that depends on that variable itself

MCAR and MAR are both ignorable, so they share one estimate of [GA] and differ only in how well they fit.
"""

import numpy as np

from bugs.algebra.graph import Values
from bugs.surveys.table import IncompleteTable

MECHANISMS = ("MCAR", "MAR", "NMAR")
IGNORABLE = ((0, 1), (2, 3))
NONIGNORABLE = ((0, 2), (1, 3), *IGNORABLE)
VANISHING = 1e-4  # a category's rate of non-response, over the highest, that counts as zero


def margins(table: IncompleteTable, mechanism: str) -> np.ndarray:
    """(margin, cell): the entry of each fitted margin that a present cell adds to."""
    index, pairs = np.indices(table.shape)[:, table.present], NONIGNORABLE if mechanism == "NMAR" else IGNORABLE
    return np.array([index[first] * table.shape[second] + index[second] for first, second in pairs])


def design(table: IncompleteTable, mechanism: str) -> Values:
    """(cell, coefficient): a level for each (i, j), then contrasts between patterns and between rates."""
    group, answer, no_group, no_answer = np.indices(table.shape)[:, table.present]

    def contrasts(codes: np.ndarray) -> Values:
        indicators = 1.0 * (codes[:, None] == np.unique(codes))
        return indicators[:, :-1] - indicators[:, -1:]

    pattern, level = 2 * no_group + no_answer, group * len(table.answers) + answer
    columns = [level[:, None] == np.unique(level), pattern[:, None] == np.unique(pattern)[1:]]
    for codes, missing in ((group, no_group), (answer, no_answer)):
        if mechanism == "NMAR" and missing.any():
            columns.append(contrasts(codes) * missing[:, None] / 2)
    return np.hstack(columns).astype(float)


def free_counts(table: IncompleteTable) -> int:
    return len(np.unique(table.seen_as[table.present]))


def parameter_count(table: IncompleteTable, mechanism: str) -> int:
    """The intercept included. MAR is saturated."""
    return free_counts(table) if mechanism == "MAR" else design(table, mechanism).shape[1]


def why_unidentified(table: IncompleteTable) -> str:
    """Why the counts cannot determine NMAR's rates, or ''. Each rate solves linear equations in the complete counts."""
    rank = np.linalg.matrix_rank(table.counts[:-1, :-1])
    for patterns, what, other, count, equations in (
        (table.patterns[:, 1], "answer", "group", len(table.answers), len(table.groups)),
        (table.patterns[1], "group", "answer", len(table.groups), len(table.answers)),
    ):
        if patterns.any() and not patterns[0]:
            return f"everyone whose {what} is missing has no {other} either"
        if patterns.any() and equations < count:
            return (
                f"it has a rate of non-response for each of {count} {what}s, and only {equations} {other}s to fix them"
            )
        if patterns.any() and rank < count:
            return f"the complete counts have rank {rank}: the {other}s do not tell the {count} {what}s apart"
    return ""


def vanished(table: IncompleteTable, cells: Values) -> list[str]:
    """The categories that a fit gives no non-response at all. If there are any, it is a boundary solution."""
    found = []
    for kind, names, others in (("group", table.groups, (1, 3)), ("answer", table.answers, (0, 2))):
        margin = cells.sum(axis=others)
        rates = margin[:, 1] / margin.sum(axis=1)
        found += [f"{kind} {name}" for name, rate in zip(names, rates) if rate < VANISHING * rates.max()]
    return found


def type3_prior(likeliest: Values, parameters: int) -> Values:
    """Pseudo-counts (..., i, j, k, l), as many in all as there are parameters, split among patterns as the sample is.

    Among complete cells they follow the maximum likelihood fit; elsewhere half follow it and half are spread evenly.
    """
    blended = (likeliest + likeliest.mean(axis=(-4, -3), keepdims=True)) / 2
    blended[..., 0, 0] = likeliest[..., 0, 0]
    return blended * parameters / likeliest.sum(axis=(-4, -3, -2, -1), keepdims=True)


def with_mar_rates(cells: Values, counts: Values, ignorable: Values) -> Values:
    """The [GA] margin of `cells`, at the MAR rates under which that of `ignorable` gives these counts exactly."""
    margin, rates = np.maximum(ignorable.sum(axis=(-2, -1)), 1e-300), np.zeros(cells.shape)
    rates[..., 0, 1] = counts[..., :-1, -1:] / margin.sum(axis=-1, keepdims=True)
    rates[..., 1, 0] = counts[..., -1:, :-1] / margin.sum(axis=-2, keepdims=True)
    rates[..., 1, 1] = counts[..., -1:, -1:] / margin.sum(axis=(-2, -1), keepdims=True)
    rates[..., 0, 0] = np.maximum(1 - rates.sum(axis=(-2, -1)), 0)
    return cells.sum(axis=(-2, -1), keepdims=True) * rates

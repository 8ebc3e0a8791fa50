"""`bugs.nonresponse`: from a file of counts or respondents to the comparison of mechanisms."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from numbers import Real
from typing import Any

from bugs.coda.names import list_names
from bugs.errors import BugsError, warn
from bugs.formats import as_dataset
from bugs.fronts.arguments import listed, whole_number
from bugs.surveys.accuracy import read_truth
from bugs.surveys.comparison import Comparison
from bugs.surveys.fitting import METHODS, Settings, fit_table
from bugs.surveys.mechanisms import MECHANISMS, why_unidentified
from bugs.surveys.reading import find_columns, read_tables, why_unusable
from bugs.surveys.table import IncompleteTable
from bugs.surveys.tasks import run_seeded

MOST_SMOOTHING = 1e6


def nonresponse(
    data: Any,
    group: str | None = None,
    answer: str | Iterable[str] | None = None,
    *,
    count: str | None = None,
    district: str | None = None,
    missing: Any = (),
    truth: Any = None,
    mechanisms: str | Iterable[str] = MECHANISMS,
    method: str = "em",
    smoothing: str | float = 0,
    level: float = 0.95,
    replicates: int = 1000,
    seed: int | None = None,
    executor: Executor | None = None,
    quiet: bool = False,
) -> Comparison:
    """Estimate the shares of the answers in a table of `group` by `answer`, under each mechanism of non-response.

    data:       a path, data frame or mapping of columns, with a row for each respondent or, with `count`, each cell.
    answer:     one column of answers; or several columns of counts, one for each answer.
                If only two columns are left, `group` and `answer` are by default the first and the second.
    count:      by default the column called count, n or freq, if there is one.
    missing:    labels, or columns of counts, that mean no response. NA and empty cells always do.
    truth:      the true votes or shares of every answer: a mapping, or a table with the `district` column.
    method:     "em" (exact, with `replicates` bootstrap samples for the intervals), "mcem" or "mcmc".
    smoothing:  "type3", or a pseudo-count for every cell of the full table.
    """
    settings = _settings(mechanisms, method, smoothing, level, replicates)
    codes = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    dataset, answers = as_dataset(data), [] if answer is None else listed(answer)
    tables = read_tables(dataset, find_columns(dataset, group, answers, count, district, [str(code) for code in codes]))
    if not any(table.patterns.ravel()[1:].any() for table in tables.values()):
        hint = "leave a missing value empty or NA, or name its label or column (missing=, --missing)"
        raise BugsError("nothing in the table is missing, so there is no non-response to model", hint=hint)
    tables = _usable(tables, settings)
    known = None if truth is None else read_truth(truth, next(iter(tables.values())).answers, list(tables), district)
    fits = run_seeded("Tables", partial(fit_table, settings=settings), list(tables.values()), seed, executor, quiet)
    comparison = Comparison(tables, dict(zip(tables, fits)), settings, known)
    problems = [(f"{m}: {text}", name) for name, fit in zip(tables, fits) for m in fit for text in fit[m].problems]
    warn(*_located(problems))
    return comparison


def _settings(mechanisms: Any, method: str, smoothing: Any, level: float, replicates: int) -> Settings:
    chosen = {name.upper().replace("MNAR", "NMAR") for name in listed(mechanisms)}
    if not chosen or chosen - set(MECHANISMS):
        raise BugsError(f"cannot fit the mechanisms {mechanisms!r}", hint=f"choose from {', '.join(MECHANISMS)}")
    if method not in METHODS:
        raise BugsError(f"there is no method {method!r}", hint=f"use {', '.join(METHODS)}")
    if smoothing != "type3" and not (isinstance(smoothing, Real) and 0 <= float(smoothing) <= MOST_SMOOTHING):
        raise BugsError(f"smoothing = {smoothing!r} must be type3, or a pseudo-count from 0 to {MOST_SMOOTHING:g}")
    if not (isinstance(level, Real) and 0 < level < 1):
        raise BugsError(f"level = {level!r} must be between 0 and 1", hint="write 0.95 for 95%")
    ordered = tuple(name for name in MECHANISMS if name in chosen)
    return Settings(ordered, method, smoothing, level, whole_number("replicates", replicates))


def _usable(tables: dict[str, IncompleteTable], settings: Settings) -> dict[str, IncompleteTable]:
    kept, problems = {}, []
    for name, table in tables.items():
        problem = why_unusable(table)
        if not problem and "NMAR" in settings.mechanisms and (reason := why_unidentified(table)):
            if len(settings.mechanisms) > 1:
                problems.append((f"NMAR is not identified, and is left out: {reason}", name))
            else:
                problem = f"NMAR is not identified: {reason}"
        if problem:
            problems.append((f"the table cannot be fitted: {problem}", name))
        else:
            kept[name] = table
    if not kept:
        raise BugsError(_located(problems)[0])
    warn(*_located(problems))
    return kept


def _located(problems: list[tuple[str, str]]) -> list[str]:
    """Each text once, after the districts that it holds for."""
    places: dict[str, list[str]] = {}
    for text, district in problems:
        places.setdefault(text, []).append(district)
    return [f"in {list_names(names)}, " * any(names) + text for text, names in places.items()]

"""From the columns of a file or data frame to incomplete tables, one for each district."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Values
from bugs.coda.names import list_names
from bugs.errors import BugsError, suggestion
from bugs.formats import Dataset
from bugs.formats.cells import MISSING
from bugs.formats.values import variable_name
from bugs.surveys.table import IncompleteTable

NO_ANSWER = MISSING - {"none"}  # which is an answer to many a question
COUNT_NAMES = ("count", "n", "freq")
MAX_CELLS = 400  # groups times answers
MAX_COUNT = 1e12


@dataclass(frozen=True)
class Columns:
    """With several `answers`, each is a column of counts, and so is each of `missing` that names a column."""

    group: str
    answers: Sequence[str]
    count: str | None
    district: str | None
    missing: Sequence[str]
    count_is_guessed: bool


def find_columns(
    data: Dataset, group: str | None, answers: list[str], count: str | None, district: str | None, missing: list[str]
) -> Columns:
    """Roles that were not named go to the columns that are left, if that leaves no choice."""
    taken = {_column(data, name) for name in (group, *answers, count, district) if name is not None}
    left = [name for name in data.names if name not in taken and name not in map(variable_name, missing)]
    guessed = False
    if count is None and len(answers) < 2 and len(counts := [n for n in left if n.lower() in COUNT_NAMES]) == 1:
        left.remove(count := counts[0])
        guessed = True
    if 0 < (group is None) + (not answers) != len(left):
        hint = f"name them (group= and answer=, --group and --answer) among {list_names(data.names, 20) or 'none'}"
        raise BugsError("cannot tell which columns are the group and the answer", hint=hint)
    return Columns(left[0] if group is None else group, answers or left[-1:], count, district, missing, guessed)


def read_tables(data: Dataset, columns: Columns) -> dict[str, IncompleteTable]:
    """By district, in order of appearance; the only key is '' if there are no districts."""
    wide = len(columns.answers) > 1
    named = [name for name in (columns.group, *columns.answers, columns.count, columns.district) if name is not None]
    if len(set(named)) < len(named):
        raise BugsError(f"a column is named twice among {', '.join(named)}", hint="each has one role")
    if wide and columns.count:
        raise BugsError("a count column does not go with several answer columns, which hold counts themselves")
    groups = texts(data, columns.group)
    districts = texts(data, columns.district, len(groups)) if columns.district else [""] * len(groups)
    if columns.district and (lost := [row for row, text in enumerate(districts, 1) if text.lower() in NO_ANSWER]):
        raise BugsError(f"row {lost[0]} has no {columns.district}", hint="fill it in on every row")
    if wide:
        headings = [*columns.answers, *(name for name in columns.missing if variable_name(name) in data.names)]
        counts = np.concatenate([_counts(data, name, len(groups)) for name in dict.fromkeys(headings)])
        answers = [name for name in dict.fromkeys(headings) for _ in groups]
        groups, districts = (column * len(set(headings)) for column in (groups, districts))
    else:
        answers = texts(data, columns.answers[0], len(groups))
        counts = _counts(data, columns.count, len(groups)) if columns.count else np.ones(len(groups))
        distinct = len(set(zip(districts, groups, answers))) == len(groups)
        if columns.count_is_guessed and not distinct:
            raise BugsError(
                f"some rows are alike, so it is not clear whether the column {columns.count} holds counts",
                hint="name it as the count (count=, --count) if it does, and rename it if a row is one respondent",
            )
        if distinct and not columns.count:
            raise BugsError(
                "no two rows are alike, so these look like the cells of a table rather than respondents",
                hint="name the column of counts (count=, --count)",
            )
    if unused := set(columns.missing) - {*groups, *answers}:
        hint = suggestion(min(unused), [*groups, *answers, *data.names])
        raise BugsError(f"{min(unused)}, named as missing, is nowhere in the table", hint=hint)

    (group_names, rows), (answer_names, places) = (_coded(column, columns.missing) for column in (groups, answers))
    if len(group_names) * len(answer_names) > MAX_CELLS:
        raise BugsError(
            f"{len(group_names):,} groups by {len(answer_names):,} answers is past the limit of {MAX_CELLS} cells",
            hint="check that both columns are categories, and merge some",
        )
    number = {name: k for k, name in enumerate(dict.fromkeys(districts))}
    tables = np.zeros((len(number), len(group_names) + 1, len(answer_names) + 1))
    np.add.at(tables, (np.array([number[name] for name in districts]), rows, places), counts)
    return {name: _without_empty_groups(table, group_names, answer_names) for name, table in zip(number, tables)}


def why_unusable(table: IncompleteTable) -> str:
    """Why no mechanism can be fitted, or ''."""
    complete = table.counts[:-1, :-1]
    if not complete.any():
        return "nobody has both a group and an answer"
    if len(table.answers) < 2:
        return f"the only answer is {table.answers[0]}, and there must be two or more"
    for names, totals, text in (
        (table.groups, complete.sum(axis=1), "nobody in the group {} answered, so nothing is known of its answers"),
        (table.answers, complete.sum(axis=0), "nobody of a known group gave the answer {}"),
    ):
        if not totals.all():
            return f"a margin is empty: {text.format(names[totals.argmin()])}; merge it with another, or leave it out"
    return ""


def texts(data: Dataset, heading: str, length: int | None = None) -> list[str]:
    """A column as labels, with '' where a number is missing."""
    name = _column(data, heading)
    if name not in data.arrays and name not in data.labels:
        raise data.unusable[name]
    found = data.labels.get(name, [])
    if name in data.arrays:
        values, levels = data.arrays[name].ravel().tolist(), found
        found = ["" if x != x else levels[int(x) - 1] if levels else f"{x:.15g}" for x in values]
    _check_length(heading, len(found), length)
    return [text.strip() for text in found]


def numbers(data: Dataset, heading: str, length: int) -> Values:
    """A column in which nothing is missing or negative."""
    name = _column(data, heading)
    if name in data.unusable:
        raise data.unusable[name]
    if name in data.labels:
        raise BugsError(f"the column {heading} holds categories, not numbers")
    values = data.arrays[name].ravel()
    _check_length(heading, len(values), length)
    _refuse(np.isnan(values), heading, values, "is missing", "write 0 where there is nobody")
    _refuse(values < 0, heading, values, "is negative", "check the data")
    _refuse(values > MAX_COUNT, heading, values, f"is past the limit of {MAX_COUNT:g}", "check the data")
    return values


def _counts(data: Dataset, heading: str, length: int) -> Values:
    values = numbers(data, heading, length)
    _refuse(values % 1 > 0, heading, values, "is not a whole number", "give counts of people, without weights")
    return values


def _refuse(wrong: np.ndarray, heading: str, values: Values, problem: str, hint: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise BugsError(f"{heading} in row {row + 1} {problem} ({values[row]:g})".replace(" (nan)", ""), hint=hint)


def _column(data: Dataset, heading: str) -> str:
    if (name := heading if heading in data.names else variable_name(heading)) not in data.names:
        hint = suggestion(name, data.names) or f"the columns are {list_names(data.names, 20) or 'none'}"
        raise BugsError(f"there is no column {heading}", hint=hint)
    return name


def _check_length(heading: str, found: int, wanted: int | None) -> None:
    if not found or found != (wanted or found):
        raise BugsError(f"the column {heading} has {found} rows" + f", but should have {wanted}" * bool(wanted))


def _coded(labels: list[str], missing: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The categories in order of appearance, and each label's place among them; -1 if it is missing."""
    names = [name for name in dict.fromkeys(labels) if name.lower() not in NO_ANSWER and name not in missing]
    place = {name: k for k, name in enumerate(names)}
    return names, np.array([place.get(label, -1) for label in labels])


def _without_empty_groups(counts: Values, groups: list[str], answers: list[str]) -> IncompleteTable:
    used = counts[:-1].any(axis=1)
    return IncompleteTable(counts[np.append(used, True)], [groups[i] for i in np.flatnonzero(used)], answers)

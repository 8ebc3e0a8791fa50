"""JSON: an object of (nested) arrays, or a table in one of the layouts that pandas and jsonlite write."""

import json
import math
import re
from collections import Counter
from typing import Any

from bugs.errors import BugsError, Source
from bugs.formats.dataset import Dataset
from bugs.formats.entries import Table, from_file_value
from bugs.formats.limits import MAX_DEPTH, MAX_GENERATED
from bugs.formats.source import position_at

SPACE = re.compile(r"\s*")
WORDS = {"NA": math.nan, "NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf, "Infinity": math.inf}
WORDS["-Infinity"] = -math.inf


def read_json(source: Source) -> Dataset:
    try:
        documents = _documents(source)
        value = _interpret(documents[0] if len(documents) == 1 else documents, source.name, 0)
    except json.JSONDecodeError as error:
        hint = "JSON wants double quotes round names, null for a missing value, and no comments or trailing commas"
        raise BugsError(f"this is not valid JSON: {error.msg}", position_at(source, error.pos), hint=hint) from None
    except RecursionError:
        raise BugsError(f"the values in {source.name} are nested more than {MAX_DEPTH} deep") from None
    except ValueError:
        raise BugsError(f"{source.name} holds a number with thousands of digits") from None
    return from_file_value(value, source.name)


def _documents(source: Source) -> list[Any]:
    """One value, or one a line as in JSON Lines."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise BugsError(f"{repeated} is given twice in {source.name}", hint="remove one of them")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    documents = []
    offset = 0
    while (space := SPACE.match(source.text, offset)) and space.end() < len(source.text):
        document, offset = decoder.raw_decode(source.text, space.end())
        documents.append(document)
    return documents


def _interpret(value: Any, origin: str, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, str):
        return WORDS.get(value, value)
    if isinstance(value, dict):
        if value and all(key.isdecimal() for key in value):  # a column by row label, from pandas
            keys = sorted(value, key=int) if set(value) == set(map(str, range(len(value)))) else list(value)
            return _interpret([value[key] for key in keys], origin, depth + 1)
        if {"columns", "data"} <= set(value) <= {"columns", "data", "index"} and _is_split_table(value):
            return _interpret([dict(zip(value["columns"], row)) for row in value["data"]], origin, depth + 1)
        return {key: _interpret(member, origin, depth + 1) for key, member in value.items()}
    if not isinstance(value, list) or (kinds := set(map(type, value))).isdisjoint([str, list, dict]):
        return value
    if kinds != {dict}:
        return [_interpret(item, origin, depth + 1) for item in value]
    names = dict.fromkeys(name for record in value for name in record)
    if len(names) * len(value) > MAX_GENERATED + sum(map(len, value)):
        raise BugsError(f"the records of {origin} leave out more than {MAX_GENERATED:,} values")
    return Table([(name, _interpret([record.get(name) for record in value], origin, depth + 1)) for name in names])


def _is_split_table(value: dict[str, Any]) -> bool:
    names, rows = value["columns"], value["data"]
    return (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(name, str) for name in names)
        and all(isinstance(row, list) and len(row) == len(set(names)) == len(names) for row in rows)
    )

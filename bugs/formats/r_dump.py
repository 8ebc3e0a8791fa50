"""R dump files (`name <- value`) and WinBUGS data (`list(...)` and rectangular blocks), which share their values."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from bugs.errors import BugsError, Source
from bugs.formats.dataset import Dataset, merge
from bugs.formats.entries import Table, from_entries, from_table
from bugs.formats.headings import HEADING
from bugs.formats.limits import MAX_DEPTH, MAX_GENERATED
from bugs.formats.r_constructors import CONSTRUCTORS, Call, Malformed, structure
from bugs.formats.rectangular import read_block
from bugs.formats.scanner import BLANK, NAME, QUOTED, Scanner
from bugs.formats.values import Unusable

ANY_NAME = f"(?:{NAME.pattern}|{QUOTED.pattern})"
ARGUMENT_NAME = re.compile(f"{ANY_NAME}{BLANK.pattern}=")
BARE_VALUE = re.compile(r"(?:list|structure)\s*+\(")
STATEMENT = re.compile(f"{ANY_NAME}{BLANK.pattern}(?:<-|=)|{BARE_VALUE.pattern}|{HEADING.pattern}")
CAPTION = re.compile(r"(?i:data|inits?|initial values)\b[\w \t]*+:?\s*+(?=list\s*\()")  # as copied from WinBUGS
NOTHING = re.compile(r"NULL\b|<pointer: [^>\n]{0,30}>|<environment>")
MISSING_TEXT = re.compile(r"NA_character_\b")
WRITTEN_BY_R = re.compile(r"\.Dim = (?:c\(\d+L|\d+:)")
NOT_DATA = re.compile(r"(?:function|quote|expression|new|as\.raw) ?\(|[\w.]*+ ?~|(?:c\()?[-+.\de]++i\b")
NEXT_ASSIGNMENT = re.compile(rf"^(?:{NAME.pattern}|[`\"'][^\n`\"']*+.) *+(?:<-|=)", re.MULTILINE)
NOT_EXECUTED = "a data file is not run as R code: compute the values in R and save them with dump() or saveRDS()"


def looks_like_dump(source: Source) -> bool:
    scanner = Scanner(source)
    return scanner.at_end() or bool(scanner.match(CAPTION) or scanner.match(STATEMENT))


def read_dump(source: Source) -> Dataset:
    return DumpParser(source).dataset()


class DumpParser(Scanner):
    """Recursive descent. A value is a float, str, array, Factor, Table, dict, list or None."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.generated = 0.0
        self.in_bare_list = False
        self.filled_by_row = False
        self.saw_r_syntax = False

    def dataset(self) -> Dataset:
        assigned: list[tuple[str, Any]] = []
        parts = []
        while not self.at_end():
            if self.take(";") or self.match(CAPTION):
                continue
            if HEADING.match(self.text, self.offset):
                parts.append(read_block(self))
            elif BARE_VALUE.match(self.text, self.offset):
                parts.append(self.bare_list())
            else:
                assigned.append(self.assignment())
        return merge([from_entries((entry for entry in assigned if entry[1] is not None), self.source.name), *parts])

    def assignment(self) -> tuple[str, Any]:
        name = self.name()
        if name is None:
            raise self.expected("a name", "write each variable as name <- value, with several values in c(...)")
        if not (self.take("<-") or self.take("=")):
            raise self.expected(f"<- after {name[:40]}", "write each variable as name <- value")
        if NOT_DATA.match(self.text, start := self.offset):
            error = BugsError(f"{name} in {self.source.name} is an R object that is not an array of real numbers")
            following = NEXT_ASSIGNMENT.search(self.text, start)
            self.move_to(following.start() if following else len(self.text))
            return name, Unusable(error)
        return name, self.value(0)

    def bare_list(self) -> Dataset:
        """WinBUGS data, or what R's dput() writes for a list or a data frame."""
        start = self.offset
        self.in_bare_list = True
        value = self.value(0)
        self.in_bare_list = False
        if isinstance(value, Table):
            return from_table(value, self.source.name)
        if not isinstance(value, dict):
            raise self.error("not all of these values have names", start, "write list(name = value, ...)")
        winbugs = self.filled_by_row or not (self.saw_r_syntax or self.saw_integer_suffix)
        return replace(from_entries(value.items(), self.source.name), winbugs=winbugs)

    def value(self, depth: int) -> Any:
        start = self.offset
        if depth > MAX_DEPTH:
            raise self.error(f"values are nested more than {MAX_DEPTH} deep", start)
        try:
            if (number := self.number()) is not None:
                return self.range_from(number) if self.take(":") else number
            if self.match(NOTHING):
                return None
            if self.match(MISSING_TEXT):
                return math.nan
            if not self.text.startswith("`", start) and (text := self.string()) is not None:
                return text
            function = self.name()
            if function is None:
                raise self.expected("a value", "write NA for a missing one")
            if function not in CONSTRUCTORS or not self.take("("):
                raise Malformed(f"expected a value, but found {function[:40]!r}", NOT_EXECUTED)
            call = Call(function, self.arguments(function, depth), self.reserve)
            if function == "structure":
                return structure(call, by_row=self.fills_by_row(call, start, depth))
            return CONSTRUCTORS[function](call)
        except Malformed as mistake:
            raise self.error(mistake.message, start, mistake.hint) from None

    def arguments(self, function: str, depth: int) -> list[tuple[str, Any]]:
        arguments: list[tuple[str, Any]] = []
        while not ((not arguments or function == "list") and self.take(")")):
            name = ""
            if function == "c" and (numbers := self.run()) is not None:
                arguments.append((name, numbers))
            else:
                if ARGUMENT_NAME.match(self.text, self.offset):
                    name = self.name() or ""
                    self.take("=")
                arguments.append((name, self.value(depth + 1)))
            if self.take(")"):
                break
            if not self.take(","):
                raise self.expected(f"a comma or the ) that closes {function}(")
        return arguments

    def range_from(self, first: float) -> np.ndarray:
        last = self.number()
        if last is None or not math.isfinite(last - first):
            raise Malformed("a range needs a finite number at each end")
        self.saw_r_syntax = True
        self.reserve(abs(last - first) + 1)
        steps = np.arange(math.floor(abs(last - first) + 1e-10) + 1, dtype=np.float64)
        return first + steps if first <= last else first - steps

    def reserve(self, size: float) -> None:
        self.generated += size
        if self.generated > MAX_GENERATED:
            raise Malformed(
                f"this asks for {size:.3g} values; the ranges and repeats of a file may give {MAX_GENERATED:,} in all",
                "check the number, or save so large an array as .npz or .rds",
            )

    def fills_by_row(self, call: Call, start: int, depth: int) -> bool:
        """WinBUGS fills an array last index fastest, and R first index fastest, from nearly the same text."""
        given = dict(call.arguments)
        self.saw_r_syntax |= ".Data" not in given
        shape = given.get(".Dim")
        if not isinstance(shape, np.ndarray) or shape.size < 2 or depth == 0:
            return False
        if self.in_bare_list and ".Data" in given:
            self.filled_by_row = True
            return True
        if ".Data" in given or (self.in_bare_list and not WRITTEN_BY_R.search(self.text, start, self.offset)):
            raise Malformed(
                "this array could be filled by row, as WinBUGS does, or by column, as R does",
                "for rows write list(x = structure(.Data = ..., .Dim = ...)) with no `name <-` before it; "
                "for columns write dim = in place of .Dim =",
            )
        return False

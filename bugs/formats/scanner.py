"""The tokens of R dump and WinBUGS data files, and long runs of numbers read in bulk."""

import math
import re

import numpy as np

from bugs.errors import BugsError, Source
from bugs.formats.source import position_at

BLANK = re.compile(r"(?:\s++|#[^\n]*+)*+")
NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*+")
QUOTED = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`|“[^”\n]*+”""", re.DOTALL)
NUMBER = re.compile(
    r"(?P<sign>[-+−–]?)\s*+(?:(?P<hex>0[xX][0-9a-fA-F]++(?:\.[0-9a-fA-F]*+)?(?:[pP][-+]?[0-9]{1,4})?)"
    r"|(?P<decimal>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)"
    r"|(?P<word>NA_real_|NA_integer_|NaN|NA|Inf|TRUE|FALSE|T|F))(?P<integer>L?)(?![\w.])"
)
WORDS = {"Inf": math.inf, "TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}
ESCAPE = re.compile(r"\\(?:[uU]\{?([0-9a-fA-F]{4})\}?|(.))", re.DOTALL)
TOKEN = re.compile(r"[\w.]{1,30}|.", re.DOTALL)

RUN = re.compile(
    r"(?:[-+0-9.eE, \t\n]++|(?<=[0-9])L|(?<![\w.])(?:NA_real_|NA_integer_|NaN|NA|Inf|TRUE|FALSE)(?![-+\w.]))*+"
)
RUN_LENGTH = 1 << 18  # characters converted at a time
RESPELLINGS = {
    "\n": " ",
    "L": " ",
    "NA_real_": "nan",
    "NA_integer_": "nan",
    "NA": "nan",
    "TRUE": " 1 ",
    "FALSE": " 0 ",
}


def convert_run(run: str, delimiter: str | None) -> np.ndarray | None:
    """The numbers in a stretch that matches RUN, or None if it has to be read token by token."""
    for word, spelling in RESPELLINGS.items():
        if word[0] in run:
            run = run.replace(word, spelling)
    try:
        return np.loadtxt([run], delimiter=delimiter, comments=None, ndmin=1) if run.strip() else None
    except ValueError:
        return None


class Scanner:
    """A place in a text. It always rests on a token, past blanks and comments."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.saw_integer_suffix = False
        self.no_run_before = 0
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        blank = BLANK.match(self.text, offset)
        self.previous_end = offset
        self.offset = blank.end() if blank else offset

    def at_end(self) -> bool:
        return self.offset >= len(self.text)

    def take(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self.offset)
        if found:
            self.move_to(self.offset + len(symbol))
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.offset)
        if found:
            self.move_to(found.end())
        return found

    def string(self) -> str | None:
        found = self.match(QUOTED)
        return ESCAPE.sub(lambda e: chr(int(e[1], 16)) if e[1] else e[2], found[0][1:-1]) if found else None

    def name(self) -> str | None:
        found = self.match(NAME)
        return found[0] if found else self.string()

    def number(self) -> float | None:
        start = self.offset
        found = self.match(NUMBER)
        if not found:
            return None
        self.saw_integer_suffix |= bool(found["integer"])
        try:
            size = float.fromhex(found["hex"]) if found["hex"] else float(found["decimal"] or "nan")
        except OverflowError:
            raise self.error("this number is too large", start) from None
        size = WORDS.get(found["word"], size)
        return size if found["sign"] in ("", "+") else -size

    def run(self) -> np.ndarray | None:
        """Many numbers at once, each followed by a comma. Stops on the last of those commas."""
        if self.offset < self.no_run_before:
            return None
        found = RUN.match(self.text, self.offset, self.offset + RUN_LENGTH)
        run = found[0].rpartition(",")[0] if found else ""
        numbers = convert_run(run, ",") if len(run) > 20 else None
        self.no_run_before = self.offset + len(run)
        if numbers is not None:
            self.saw_integer_suffix |= "L" in run.replace("FALSE", "")
            self.move_to(self.offset + len(run))
        return numbers

    def error(self, message: str, offset: int, hint: str = "") -> BugsError:
        token = TOKEN.match(self.text, offset)
        return BugsError(message, position_at(self.source, offset, len(token[0]) if token else 1), hint=hint)

    def expected(self, what: str, hint: str = "") -> BugsError:
        token = TOKEN.match(self.text, self.offset)
        if not token:
            return self.error(f"expected {what}, but the text ends here", self.previous_end, hint)
        return self.error(f"expected {what}, but found {token[0]!r}", self.offset, hint)

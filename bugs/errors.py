"""The one error type for users' mistakes, and how it reads."""

import difflib
import inspect
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

EXCERPT_WIDTH = 110


@dataclass(frozen=True)
class Source:
    """The text of a model, data file or script, and what to call it in messages."""

    name: str
    text: str


@dataclass(frozen=True)
class Position:
    """A stretch of a source. Lines and columns count from 1."""

    source: Source
    line: int
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self, label: str = "") -> str:
        lines = self.source.text.split("\n")
        text = lines[self.line - 1].rstrip().replace("\t", " ") if self.line <= len(lines) else ""
        skipped = self.column - EXCERPT_WIDTH // 2 if self.column > EXCERPT_WIDTH - 10 else 0
        shown = "".join(c if c.isprintable() else "?" for c in text[skipped : skipped + EXCERPT_WIDTH])
        offset = self.column - 1 - skipped
        carets = "^" * max(1, min(self.length, len(shown) - offset))
        margin = " " * len(str(self.line))
        return f"{margin} ┌ {self}\n{self.line} │ {shown}\n{margin} │ {' ' * offset}{carets} {label}".rstrip()


class BugsError(Exception):
    """A mistake in a model, its data or a request: what is wrong, where, and what to do."""

    def __init__(self, message: str, position: Position | None = None, *, label: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self.label = label
        self.hint = hint
        self.others: list[BugsError] = []  # further mistakes found in the same pass

    def __str__(self) -> str:
        lines = [self.message]
        if self.position:
            lines.append(self.position.excerpt(self.label))
        if self.hint:
            lines.append(f"{' ' * len(str(self.position.line)) if self.position else ' '} = {self.hint}")
        return "\n".join(lines)


class BugsWarning(UserWarning):
    """Something that a user should know and that does not stop the run."""


def warn(*messages: str) -> None:
    """Issue each as a BugsWarning, from the line of the user's code that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, BugsWarning, stacklevel=level)


def suggestion(name: str, known: Iterable[str]) -> str:
    """'did you mean x?' for the known name closest to a misspelt one, or ''."""
    by_lower_case = {candidate.lower(): candidate for candidate in known if candidate != name}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.65)
    return f"did you mean {by_lower_case[close[0]]}?" if close else ""

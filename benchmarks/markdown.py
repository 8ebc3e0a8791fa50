"""Figures and tables as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence

from benchmarks.process import Clock

ABSENT = "–"


def figure(value: float | None) -> str:
    """Three significant digits, or all those before the point."""
    if value is None:
        return ABSENT
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}" if value >= 0.1 else f"{value:.3f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_as_text, cells)) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def machine(clock: Clock) -> str:
    system = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    return f"{system}. Times are {'CPU' if clock == 'cpu' else 'wall-clock'} seconds."


def _as_text(cell: str) -> str:
    """Names of folders and engines' messages must not become markup."""
    return re.sub(r"[\\|<`*]|(?<=\])\(", r"\\\g<0>", " ".join(cell.split()))

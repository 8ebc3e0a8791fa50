"""Numbers laid out as R prints them."""

import math
from collections.abc import Sequence

LINE_WIDTH = 80


def format_numbers(values: Sequence[float], digits: int) -> list[str]:
    """One format for all: the fewest decimals that show each to `digits` significant digits.

    Notation is fixed unless scientific is narrower.
    """
    left, decimals, mantissa_decimals, sign, exponent_width = 1, 0, 0, 0, 4
    for value in filter(math.isfinite, values):
        mantissa, power = f"{abs(value):.{digits - 1}e}".split("e")
        exponent = int(power)
        needed = len(mantissa[2:].rstrip("0"))
        whole = len(f"{abs(value):.{max(0, digits - exponent)}f}".partition(".")[0])
        left = max(left, whole + (value < 0))
        decimals = max(decimals, needed - exponent)
        mantissa_decimals = max(mantissa_decimals, needed)
        sign = max(sign, value < 0)
        exponent_width = max(exponent_width, len(power) + 1)
    fixed_width = left + decimals + (decimals > 0)
    scientific_width = sign + 1 + mantissa_decimals + (mantissa_decimals > 0) + exponent_width
    style = f".{decimals}f" if fixed_width <= scientific_width else f".{mantissa_decimals}e"
    return [format_number(value, style).rjust(min(fixed_width, scientific_width)) for value in values]


def format_number(value: float, style: str) -> str:
    if math.isnan(value):
        return "NA"
    return format(value + 0.0, style).replace("inf", "Inf")  # adding zero drops the sign of -0.0


def print_matrix(rows: Sequence[str], headings: Sequence[str], columns: Sequence[Sequence[str]]) -> str:
    """Columns that do not fit the line continue below, with the row names again."""
    margin = max(map(len, rows))
    labels = [name.ljust(margin) for name in ("", *rows)]
    panels: list[list[str]] = []
    for heading, column in zip(headings, columns):
        width = max(len(heading), *map(len, column)) + 1
        if not panels or len(panels[-1][0]) + width >= LINE_WIDTH:
            panels.append(labels)
        panels[-1] = [line + cell.rjust(width) for line, cell in zip(panels[-1], (heading, *column))]
    return "\n".join(line for panel in panels for line in panel)


def print_vector(headings: Sequence[str], cells: Sequence[str]) -> str:
    """Names above values, all of one width."""
    width = max(map(len, (*headings, *cells)))
    per_line = max(1, LINE_WIDTH // (width + 1))
    return "\n".join(
        "".join(f"{text:>{width}} " for text in line[first : first + per_line])
        for first in range(0, len(cells), per_line)
        for line in (headings, cells)
    )

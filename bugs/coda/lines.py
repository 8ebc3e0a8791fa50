"""The lines of a CODA chain file, `iteration  value`, with values as C's %g writes them.

Python would take a third of a microsecond a line. Here a line is a record of fixed width, filled from tables by array
operations, and the zero bytes that pad its fields are deleted at the end.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

BLOCK_LINES = 2**14  # stays in the processor's cache
WORD = np.dtype("<u8")
FIXED = range(-4, 6)  # the exponents that %g writes without an e
EXPONENTS = range(-324, 310)


class Tables(NamedTuple):
    """Text in words of 8 bytes. A value's six digits are cut into a head and a tail of three."""

    heads: np.ndarray  # by layout + head; then again, for when the tail is 000 and trailing zeros go
    tails: np.ndarray  # by layout + tail
    layouts: np.ndarray  # by exponent: 1000 times its place in FIXED
    suffixes: np.ndarray  # by exponent: such as e-07, after room for a tail
    scales: np.ndarray  # by exponent: the power of ten that leaves six whole digits, up to 1e300
    boosts: np.ndarray  # by exponent: the rest of that power, which as a whole would overflow


def chain_lines(draws: np.ndarray, iterations: range) -> Iterator[bytes]:
    """The text of one chain's draws (draw, scalar), scalar after scalar, in pieces of bounded size."""
    n_draws, n_scalars = draws.shape
    labels = _labels(iterations)
    record = np.dtype([("label", labels.dtype), ("sign", "u1"), ("head", WORD), ("tail", WORD), ("end", "u1")])
    step = max(1, BLOCK_LINES // n_draws)
    for scalar in range(0, n_scalars, step):
        for draw in range(0, n_draws, BLOCK_LINES):
            values = np.ascontiguousarray(draws[draw : draw + BLOCK_LINES, scalar : scalar + step].T, dtype=float)
            lines = np.empty(values.shape, record)
            lines["label"] = labels[draw : draw + BLOCK_LINES]
            lines["sign"] = (values < 0) * np.uint8(ord("-"))
            lines["head"], lines["tail"] = _words(np.abs(values))
            lines["end"] = ord("\n")
            yield lines.tobytes().translate(None, b"\0")


def _labels(iterations: range) -> np.ndarray:
    """Each iteration number and two spaces."""
    remaining = np.arange(iterations.start, iterations.stop, iterations.step)
    width = len(str(iterations[-1]))
    text = np.full((len(remaining), width + 2), ord(" "), np.uint8)
    for place in reversed(range(width)):
        higher = remaining // 10
        text[:, place] = (remaining - 10 * higher + ord("0")) * ((remaining > 0) | (place == width - 1))
        remaining = higher
    return text.view(f"V{width + 2}")[:, 0]


def _words(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tables = _tables()
    special = ~((magnitudes > 0) & (magnitudes < np.inf))
    originals = magnitudes[special]
    magnitudes[special] = 1
    exponents = np.floor(np.log10(magnitudes)).astype(np.intp) - EXPONENTS.start
    digits = np.rint(magnitudes * tables.boosts.take(exponents) * tables.scales.take(exponents)).astype(np.intp)
    carried = digits == 10**6
    digits[carried] = 10**5
    exponents += carried
    head = digits // 1000
    tail = digits - 1000 * head
    layouts = tables.layouts.take(exponents)
    heads = tables.heads.take(layouts + head + (tail == 0) * len(tables.tails))
    heads[special] = _as_words(np.where(originals == 0, b"0", np.where(np.isnan(originals), b"NA", b"Inf")))
    return heads, tables.tails.take(layouts + tail) | tables.suffixes.take(exponents)


@cache
def _tables() -> Tables:
    triples = np.array([b"%03d" % number for number in range(1000)])
    heads, short_heads, tails = [], [], []
    for exponent in FIXED:
        if exponent < 3:
            head = _with_point(triples, exponent + 1)
            short_head, tail = _trim(head), np.strings.rstrip(triples, b"0")
        else:
            head, short_head, tail = triples, triples, _trim(_with_point(triples, exponent - 2))
        heads.append(head)
        short_heads.append(short_head)
        tails.append(tail)
    powers = 5 - np.array(EXPONENTS)
    excess = np.maximum(powers - 300, 0)
    return Tables(
        heads=_as_words(np.concatenate(heads + short_heads)),
        tails=_as_words(np.concatenate(tails)),
        layouts=np.array([1000 * FIXED.index(exponent if exponent in FIXED else 0) for exponent in EXPONENTS]),
        suffixes=_as_words(np.array([b"" if power in FIXED else b"\0\0\0e%+03d" % power for power in EXPONENTS])),
        boosts=10.0**excess,
        scales=10.0 ** (powers - excess),
    )


def _with_point(triples: np.ndarray, whole_digits: int) -> np.ndarray:
    if whole_digits <= 0:
        return np.strings.add(b"0." + b"0" * -whole_digits, triples)
    return np.insert(triples.view(np.uint8).reshape(-1, 3), whole_digits, ord("."), axis=1).view("S4")[:, 0]


def _trim(texts: np.ndarray) -> np.ndarray:
    return np.strings.rstrip(np.strings.rstrip(texts, b"0"), b".")


def _as_words(texts: np.ndarray) -> np.ndarray:
    return texts.astype("S8").view(WORD)

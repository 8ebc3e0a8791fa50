"""A mutation fuzzer. A target is a module with SEEDS (valid texts), WORDS (pieces to insert) and read(text)."""

import random
import re
import time
import warnings

from bugs.errors import BugsError, BugsWarning

MAX_LENGTH = 60_000
POOL_SIZE = 500
ODD_CHARACTERS = "\0\t\n\r\x0c\x1a\x85\xa0\u2028\ufeff\ufffd“”−²٣한😀\\\"'`#$%&@?_"


def mutate(rng, text, target):
    pieces = re.findall(r"[\w.]+|\s+|.", text, re.DOTALL)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        start = rng.randint(0, len(pieces))
        end = start + rng.choice([0, 1, 1, 2, 3, 10])
        donor = rng.choice(target.SEEDS)
        offset = rng.randint(0, len(donor))
        replacements = [
            [],
            [rng.choice(target.WORDS)],
            [rng.choice(target.WORDS), " ", rng.choice(target.WORDS)],
            [rng.choice(ODD_CHARACTERS)],
            [donor[offset : offset + rng.randint(1, 60)]],
            pieces[start:end] * (rng.choice([150, 3000]) if rng.random() < 0.1 else 2),
        ]
        pieces[start : end if rng.random() < 0.98 else None] = rng.choice(replacements)
    return "".join(pieces)[:MAX_LENGTH]


def trials(target, seed):
    """Yield (text, processor seconds, exception or None) without end. A BugsError that prints is no exception."""
    rng = random.Random(seed)
    pool = list(target.SEEDS)
    while True:
        text = mutate(rng, rng.choice(pool if rng.random() < 0.5 else target.SEEDS), target)
        started, fault = time.process_time(), None
        try:
            if accepts(target, text) and len(text) < 3000:
                pool = [*pool[-POOL_SIZE:], text]
        except Exception as error:
            fault = error
        yield text, time.process_time() - started, fault


def accepts(target, text):
    with warnings.catch_warnings(action="ignore", category=BugsWarning):
        try:
            target.read(text)
        except BugsError as error:
            assert str(error)
            return False
    return True

"""A short, seeded run of the fuzzer on every target."""

from importlib import import_module
from itertools import islice
from pathlib import Path

import pytest

from tests.fuzz.mutation import accepts, trials


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("target_*.py")))
def test_mutated_input_is_read_or_refused(name):
    target = import_module(f"tests.fuzz.{name}")
    assert all(accepts(target, seed) for seed in target.SEEDS)
    assert [(text, fault) for text, _, fault in islice(trials(target, seed=0), 300) if fault] == []

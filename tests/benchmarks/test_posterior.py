import numpy as np
import pytest

from benchmarks.posterior import MOST_ERRORS, describe, effective_draws, largest_gap
from bugs.coda import Samples

RNG = np.random.default_rng(1)
NORMAL, OTHER_NORMAL = RNG.normal(size=(2, 4000))
COUNTS, OTHER_COUNTS = RNG.poisson(1.0, (2, 4000))


def samples(draws, name="x"):
    return Samples(np.asarray(draws, float)[None, :, None], [name], 1, 1)


def gap(own, other):
    return largest_gap(own, describe(own), describe(other))


def test_repeated_draws_count_once_and_constants_not_at_all():
    assert effective_draws(samples(NORMAL.repeat(10)))["x"] == pytest.approx(4000, rel=0.15)
    assert effective_draws(samples(np.ones(100))) == {}


@pytest.mark.parametrize(
    "own, other", [(NORMAL, OTHER_NORMAL), (COUNTS, OTHER_COUNTS), (NORMAL, NORMAL[:100].repeat(40))]
)
def test_draws_of_one_distribution_agree(own, other):
    assert gap(samples(own), samples(other))[0] < 3


@pytest.mark.parametrize("wrong", [NORMAL + 0.25, NORMAL * 1.3, np.zeros(4000)])
def test_a_shift_a_wrong_spread_and_a_stuck_chain_are_caught(wrong):
    assert gap(samples(wrong), samples(OTHER_NORMAL))[0] > MOST_ERRORS


def test_a_missing_scalar_disagrees():
    assert gap(samples(NORMAL), samples(NORMAL, "y")) == (np.inf, "y")


def test_a_chain_that_hardly_mixes_judges_nothing():
    assert gap(samples(NORMAL), samples(OTHER_NORMAL.cumsum())) is None

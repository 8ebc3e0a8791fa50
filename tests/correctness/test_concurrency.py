"""The same seed gives the same draws, whatever else is going on."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from tests.oracle import engine
from tests.oracle.case import Case

HIERARCHY = Case(
    """model {
      for (i in 1:4) { y[i] ~ dpois(exp(u[i]))  u[i] ~ dnorm(mu, tau) }
      mu ~ dnorm(0, 1)  tau ~ dgamma(3, 2)
    }""",
    {"y": True},
)


def tuned(seed):
    rng = np.random.default_rng(seed)
    model = engine.build(HIERARCHY, HIERARCHY.split(HIERARCHY.simulate(rng))[0], rng)
    engine.tune(model, 200)
    return model


def continued(model):
    return engine.record(model, ["u"], 2000)["u"]


def sample(seed):
    return continued(tuned(seed))


def test_models_in_threads():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(sample, range(8)))
    np.testing.assert_array_equal(together, [sample(seed) for seed in range(8)])


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_models_in_other_processes(method):
    expected = sample(3)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        built_there, sent_there = pool.submit(sample, 3), pool.submit(continued, tuned(3))
        np.testing.assert_array_equal(built_there.result(timeout=300), expected)
        np.testing.assert_array_equal(sent_there.result(timeout=300), expected)

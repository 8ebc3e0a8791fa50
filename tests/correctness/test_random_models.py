"""A seeded few of the random models. `python -m tests.oracle` runs thousands."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings

from tests.oracle import checks, engine
from tests.oracle.case import Overflows
from tests.oracle.generator import cases, generate

pytestmark = pytest.mark.filterwarnings("ignore::bugs.errors.BugsWarning")


@settings(max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(cases)
def test_the_log_density_is_the_plain_evaluators(case):
    rng = np.random.default_rng(0)
    try:
        truth = case.simulate(rng)
    except Overflows:
        reject()
    checks.check_density(case, engine.build(case, case.split(truth)[0], rng), truth)


@pytest.mark.parametrize("plan", ["gibbs", "hamiltonian"])
@pytest.mark.parametrize("seed", range(20))
def test_a_chain_follows_the_posterior(seed, plan):
    checks.check_chain(generate(seed), np.random.default_rng(seed), engine.PLANS[plan])


@pytest.mark.parametrize("seed", range(20, 26))
def test_the_default_plan_is_invariant(seed):
    checks.check_invariance(generate(seed), np.random.default_rng(seed))

"""Faults that the random models found, shrunk."""

import numpy as np
import pytest

from tests.oracle import checks, engine
from tests.oracle.case import Case

MODELS = {
    "degrees of freedom that a wide slice sent into rounding noise": (
        "x ~ dnorm(0, 1)  for (i in 1:3) { y[i] ~ dt(0, 1, 3 + exp(x)) }"
    ),
    "a truncated mass that cancels the density in rounding noise": (
        "x ~ dlogis(0, 2)  for (i in 1:3) { y[i] ~ dnorm(-exp(x), 1) T(0,) }"
    ),
    "a sum of three terms": "a ~ dpois(2)  b ~ dpois(3)  x ~ dbin(0.5, 4)  y ~ dsum(a, b, x)",
}


@pytest.mark.parametrize("plan", ["gibbs", "hamiltonian"])
@pytest.mark.parametrize("fault", MODELS)
def test_it_stays_fixed(fault, plan):
    checks.check_chain(Case(f"model {{ {MODELS[fault]} }}", {"y": True}), np.random.default_rng(0), engine.PLANS[plan])

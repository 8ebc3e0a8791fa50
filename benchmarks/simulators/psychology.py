"""Data for the models from psychology."""

import numpy as np
from scipy.special import expit, ndtr

from benchmarks.simulators.study import Simulated, study


@study("group sigma rho.Dd", units=(30, 150), iterations=(10000, 4000))
def processing_tree(rng: np.random.Generator, participants: int) -> Simulated:
    items = 32
    traits = rng.multivariate_normal([0.4, 0.1, -0.3, 0], 0.15 * np.eye(4) + 0.08, participants, method="cholesky")
    detects, recalls, says_old, says_a = ndtr(traits).T[:, :, None]
    a, b, new = np.eye(3)
    guess = says_a * a + (1 - says_a) * b
    undetected = (1 - detects) * (says_old * guess + (1 - says_old) * new)
    data = {
        name: rng.multinomial(items, detects * (recalls * source + (1 - recalls) * guess) + undetected)
        for name, source in (("fromA", a), ("fromB", b))
    }
    data["fresh"] = rng.multinomial(2 * items, detects * new + undetected)
    return data | {"S": participants, "items": items, "R": np.eye(4)}, {"mu": np.zeros(4)}


@study("nu lambda theta Phi", units=(120, 600), iterations=(3000, 1000))
def factor_model(rng: np.random.Generator, people: int) -> Simulated:
    factors, items = 3, 9
    factor = np.arange(items) % factors
    loading = np.concatenate([np.ones(factors), rng.uniform(0.6, 1.2, items - factors)])
    scores = rng.multivariate_normal(np.zeros(factors), 0.5 * np.eye(factors) + 0.3, people, method="cholesky")
    y = rng.normal(rng.normal(3, 0.5, items) + loading * scores[:, factor], 0.7)
    data = {"N": people, "J": items, "F": factors, "factor": factor + 1, "y": y}
    inits = {"lambda": np.where(np.arange(items) < factors, np.nan, 1), "nu": y.mean(axis=0)}
    # From scores of zero, a chain can settle in a minor mode where one factor's loadings are negative.
    inits["eta"] = (y - y.mean(axis=0))[:, :factors]
    return data | {"zero": np.zeros(factors), "R": np.eye(factors)}, inits


@study("mu.level mu.slope g0 g1 sd.level sd.slope sd.y improving", units=(120, 600), iterations=(4000, 1500))
def growth_mixture(rng: np.random.Generator, people: int) -> Simulated:
    waves, therapy = 5, np.arange(people) % 2
    improving = rng.binomial(1, expit(therapy - 0.8))
    level, slope = rng.normal(20 + 2 * improving, 3), rng.normal(0.2 - 3 * improving, 0.6)
    y = rng.normal(level[:, None] + slope[:, None] * np.arange(waves), 1.5)
    y[rng.random(y.shape) < 0.04 * np.arange(waves)] = np.nan
    inits = {"mu.level": [20, 20], "gap": 2, "sd.level": 3, "sd.slope": 1, "sd.y": 2}
    return {"N": people, "W": waves, "therapy": therapy, "y": y}, inits

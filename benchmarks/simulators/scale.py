"""Data for the models that show how time and memory grow with size."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from benchmarks.simulators.study import Simulated, study


@study("b0 b1 b2 sigma", units=(100_000, 1_000_000), iterations=(1000, 1000))
def logistic_mixed(rng: np.random.Generator, observations: int) -> Simulated:
    groups = observations // 20
    group, (x1, x2) = rng.integers(groups, size=observations), rng.normal(size=(2, observations)).round(4)
    y = rng.binomial(1, expit(-0.5 + 0.8 * x1 - 0.4 * x2 + rng.normal(0, 0.7, groups)[group]))
    return {"N": observations, "G": groups, "group": group + 1, "x1": x1, "x2": x2, "y": y}, {"sigma": 1}


@study("mu rho tau.x tau.y", units=(10_000, 100_000), iterations=(1000, 1000))
def state_space(rng: np.random.Generator, steps: int) -> Simulated:
    state = 2 + lfilter([1], [1, -0.9], rng.normal(0, 0.5, steps))
    return {"N": steps, "y": rng.normal(state, 0.8)}, {"rho": 0.5}


@study("b0 b1 a0 a1 occupied", units=(10_000, 100_000), iterations=(1000, 1000))
def occupancy(rng: np.random.Generator, sites: int) -> Simulated:
    visits = 3
    forest, wind = rng.normal(size=sites), rng.normal(size=(sites, visits))
    y = rng.binomial(1, rng.binomial(1, expit(0.3 + forest))[:, None] * expit(-0.2 - 0.7 * wind))
    return {"N": sites, "J": visits, "forest": forest, "wind": wind, "y": y}, {"z": y.max(axis=1)}

"""Data for the models from ecology."""

import numpy as np
from scipy.special import expit

from benchmarks.simulators.study import Simulated, study


@study("survival capture entry N N.ever", units=(120, 600), iterations=(4000, 1500))
def jolly_seber(rng: np.random.Generator, candidates: int) -> Simulated:
    occasions, animals = 6, candidates * 6 // 10
    arrival = rng.choice(occasions, animals, p=[0.4] + [0.12] * 5)[:, None]
    departure = arrival + rng.geometric(0.25, (animals, 1))
    time = np.arange(occasions)
    caught = np.zeros((candidates, occasions))
    caught[:animals] = (arrival <= time) & (time < departure) & (rng.random((animals, occasions)) < 0.55)
    known_alive = (caught.cumsum(axis=1) > 0) & (caught[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    return {"M": candidates, "K": occasions, "caught": caught}, {"alive": known_alive}


@study("mu.a mu.b mu.p sd.a sd.b sd.p b", units=(40, 100), iterations=(3000, 1000))
def community_occupancy(rng: np.random.Generator, sites: int) -> Simulated:
    species, visits = sites * 3 // 10, 4
    forest = rng.normal(size=sites)
    psi = expit(rng.normal(-0.2, 1, species) + rng.normal(0.6, 0.8, species) * forest[:, None])
    y = rng.binomial(visits, rng.binomial(1, psi) * expit(rng.normal(-0.4, 0.8, species)))
    data = {"N": sites, "S": species, "visits": visits, "forest": forest, "y": y}
    return data, {"z": y > 0, "mu.a": 0, "mu.b": 0, "mu.p": 0, "sd.a": 1, "sd.b": 1, "sd.p": 1}


@study("g0 g.coral b0 b.depth b.reserve size sigma", units=(200, 800), iterations=(3000, 1000))
def zero_inflated_counts(rng: np.random.Generator, transects: int) -> Simulated:
    reefs = transects // 10
    reef, reserve = np.arange(transects) % reefs, np.arange(reefs) % 2
    coral, depth = rng.normal(size=(2, transects))
    mean = np.exp(1.6 - 0.4 * depth + (0.5 * reserve + rng.normal(0, 0.5, reefs))[reef])
    count = rng.binomial(1, expit(0.8 + coral)) * rng.negative_binomial(2, 2 / (2 + mean))
    data = {"N": transects, "R": reefs, "reef": reef + 1, "reserve": reserve, "coral": coral, "depth": depth}
    inits = {"g0": 0, "g.coral": 0, "b0": 0, "b.depth": 0, "b.reserve": 0, "size": 1, "sigma": 1}
    return data | {"count": count}, inits | {"suitable": np.ones(transects)}

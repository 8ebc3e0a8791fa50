"""Data for the models from epidemiology."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.spatial import Delaunay

from benchmarks.simulators.study import Simulated, study


@study("alpha beta rho sd.space sd.area RR", units=(30, 80), iterations=(5000, 1000))
def disease_mapping(rng: np.random.Generator, areas: int) -> Simulated:
    adjacent = np.zeros((areas, areas))
    for triangle in Delaunay(rng.random((areas, 2))).simplices:
        adjacent[np.ix_(triangle, triangle)] = 1 - np.eye(3)
    neighbours = np.diag(adjacent.sum(axis=1))
    spatial = np.linalg.solve(np.linalg.cholesky(2 * (neighbours - 0.9 * adjacent)).T, rng.normal(size=areas))
    expected, deprivation = rng.gamma(4, 6, areas), rng.normal(size=areas)
    cases = rng.poisson(expected * np.exp(rng.normal(0.2 * deprivation + spatial, 0.15)))
    data = {"N": areas, "cases": cases, "expected": expected, "deprivation": deprivation}
    return data | {"W": adjacent, "D": neighbours, "zero": np.zeros(areas)}, {"tau.space": 1, "tau.area": 1}


@study("b0 b.treat b.age shape sigma HR", units=(200, 1000), iterations=(4000, 1000))
def frailty_survival(rng: np.random.Generator, patients: int) -> Simulated:
    hospitals = patients // 12
    hospital, treat, age = rng.integers(hospitals, size=patients), np.arange(patients) % 2, rng.normal(size=patients)
    rate = np.exp(-1.2 - 0.5 * treat + 0.3 * age + rng.normal(0, 0.6, hospitals)[hospital])
    time, followup = rng.exponential(1 / rate) ** (1 / 1.4), rng.uniform(2, 6, patients)
    censored = time > followup
    data = {"N": patients, "H": hospitals, "hospital": hospital + 1, "treat": treat, "age": age}
    data |= {"time": np.where(censored, np.nan, time), "followup": followup, "censored": censored}
    inits = {"b0": 0, "b.treat": 0, "b.age": 0, "shape": 1, "sigma": 1}
    return data, inits | {"time": np.where(censored, followup + 1, np.nan)}


@study("Se Sp youden mean.prev psi", units=(300, 1500), iterations=(3000, 1000))
def diagnostic_tests(rng: np.random.Generator, animals: int) -> Simulated:
    herds = animals // 30
    herd = np.arange(animals) % herds
    infected = rng.random(animals) < rng.beta(2, 4, herds)[herd]
    result = rng.binomial(1, np.where(infected[:, None], [0.9, 0.75, 0.6], [0.1, 0.04, 0.02]))
    data = {"N": animals, "H": herds, "K": 3, "herd": herd + 1, "result": result}
    return data, {"Se": [0.8] * 3, "Sp": [0.9] * 3}


@study("b.weekend b.ozone sigma curve", units=(180, 730), iterations=(3000, 1000))
def spline_regression(rng: np.random.Generator, days: int) -> Simulated:
    pieces = 9
    knots = np.arange(-3, pieces + 4) / pieces
    temperature, grid = rng.beta(1.5, 1.5, days), np.linspace(0.05, 0.95, 10)
    basis, on_grid = (BSpline.design_matrix(x, knots, 3).toarray() for x in (temperature, grid))
    weekend, ozone = np.arange(days) % 7 > 4, rng.normal(size=days)
    risk = 1.2 * (temperature - 0.6) ** 2 + 4 * np.maximum(temperature - 0.75, 0) ** 2
    deaths = rng.poisson(np.exp(3 + risk - 0.05 * weekend + 0.03 * ozone))
    data = {"N": days, "K": pieces + 3, "G": grid.size, "B": basis, "B.grid": on_grid}
    return data | {"deaths": deaths, "weekend": weekend, "ozone": ozone}, {"b": np.full(pieces + 3, 3)}

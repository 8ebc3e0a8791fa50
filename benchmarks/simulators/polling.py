"""Data for the models from polling."""

import numpy as np
from scipy.special import expit

from benchmarks.simulators.study import Simulated, study


@study("b0 b.female b.past sd.age sd.edu sd.state support", units=(500, 2000), iterations=(3000, 1000))
def mrp(rng: np.random.Generator, respondents: int) -> Simulated:
    states, ages, educations = respondents // 40, 5, 4
    female, age, education = np.indices((2, ages, educations)).reshape(3, -1)
    cell, state = rng.integers(female.size, size=respondents), rng.integers(states, size=respondents)
    past = rng.normal(size=states)
    by_cell = 0.1 - 0.3 * female + np.linspace(-0.6, 0.6, ages)[age] + np.linspace(0.5, -0.5, educations)[education]
    vote = rng.binomial(1, expit(by_cell[cell] + rng.normal(0.4 * past, 0.4)[state]))
    data = {"N": respondents, "S": states, "A": ages, "E": educations, "C": female.size, "past": past, "vote": vote}
    data |= {"female": female[cell], "age": age[cell] + 1, "edu": education[cell] + 1, "state": state + 1}
    data |= {"c.female": female, "c.age": age + 1, "c.edu": education + 1}
    data |= {"census": rng.dirichlet(np.full(female.size, 5), states)}
    return data, {"b0": 0, "b.female": 0, "b.past": 0, "sd.age": 1, "sd.edu": 1, "sd.state": 1}


@study("today swing house design sd.walk sd.house", units=(150, 1000), iterations=(15000, 4000))
def poll_tracker(rng: np.random.Generator, days: int) -> Simulated:
    polls, pollsters, election = days * 6 // 10, 8, 42
    share = election + rng.normal(0, 0.25, days).cumsum()
    day, pollster = np.sort(rng.integers(days, size=polls)), rng.integers(pollsters, size=polls)
    variance = election * (100 - election) / rng.integers(800, 2500, polls)
    poll = rng.normal(share[day] + rng.normal(0, 1.5, pollsters)[pollster], np.sqrt(1.4 * variance))
    data = {"N": polls, "D": days, "H": pollsters, "election": election, "day": day + 1, "pollster": pollster + 1}
    inits = {"design": 1, "sd.walk": 0.3, "sd.house": 1, "share": np.full(days, election)}
    return data | {"poll": poll, "variance": variance}, inits

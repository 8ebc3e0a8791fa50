"""poll_tracker.bug with a non-centred walk. The polls pin the house effects down, so those stay centred."""

import numpy as np
import pymc as pm

SETTINGS = {"target_accept": 0.9}  # at the default, up to 15% of transitions diverge


def build(data: dict[str, np.ndarray]) -> None:
    design, sd_walk, sd_house = pm.Uniform("design", 0.5, 4), pm.Uniform("sd.walk", 0, 1), pm.Uniform("sd.house", 0, 5)
    steps = sd_walk * pm.Normal("steps", shape=int(data["D"]) - 1)
    share = pm.Normal("start", data["election"].item(), 0.5) + pm.math.concatenate([[0], steps.cumsum()])
    house = pm.Normal("house", 0, sd_house, shape=int(data["H"]))
    mean = share[data["day"].astype(int) - 1] + house[data["pollster"].astype(int) - 1]
    pm.Normal("poll", mean, pm.math.sqrt(design * data["variance"]), observed=data["poll"])
    pm.Deterministic("today", share[-1])
    pm.Deterministic("swing", share[-1] - share[0])

"""frailty_survival.bug with non-centred frailties, and the censored times integrated out."""

import numpy as np
import pymc as pm


def build(data: dict[str, np.ndarray]) -> None:
    b0, b_treat, b_age = (pm.Normal(name, 0, 10) for name in ("b0", "b.treat", "b.age"))
    shape = pm.Gamma("shape", 1, 0.1)
    frailty = pm.Uniform("sigma", 0, 5) * pm.Normal("z", shape=int(data["H"]))
    log_rate = b0 + b_treat * data["treat"] + b_age * data["age"] + frailty[data["hospital"].astype(int) - 1]
    died, log_time = 1 - data["censored"], np.log(np.where(data["censored"], data["followup"], data["time"]))
    log_cumulative_hazard = log_rate + shape * log_time
    events = (died * log_cumulative_hazard).sum() + died.sum() * pm.math.log(shape)
    pm.Potential("times", events - pm.math.exp(log_cumulative_hazard).sum())
    pm.Deterministic("HR", pm.math.exp(b_treat))

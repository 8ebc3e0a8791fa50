"""zero_inflated_counts.bug with non-centred reef effects, and suitability summed out."""

import numpy as np
import pymc as pm


def build(data: dict[str, np.ndarray]) -> None:
    g0, g_coral = (pm.Normal(name, 0, 2) for name in ("g0", "g.coral"))
    b0, b_depth, b_reserve = (pm.Normal(name, 0, 10) for name in ("b0", "b.depth", "b.reserve"))
    by_reef = b0 + b_reserve * data["reserve"] + pm.Uniform("sigma", 0, 5) * pm.Normal("z", shape=int(data["R"]))
    mean = pm.math.exp(by_reef[data["reef"].astype(int) - 1] + b_depth * data["depth"])
    suitable, size = pm.math.sigmoid(g0 + g_coral * data["coral"]), pm.Uniform("size", 0, 50)
    pm.ZeroInflatedNegativeBinomial("count", psi=suitable, mu=mean, alpha=size, observed=data["count"].astype(int))

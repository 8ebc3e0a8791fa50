"""community_occupancy.bug with non-centred species effects, and presence summed out."""

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable


def build(data: dict[str, np.ndarray]) -> None:
    def by_species(name: str) -> TensorVariable:
        mean, sd = pm.Normal(f"mu.{name}", 0, tau=0.4), pm.Uniform(f"sd.{name}", 0, 5)
        return mean + sd * pm.Normal(f"z.{name}", shape=int(data["S"]))

    presence = by_species("a") + pm.Deterministic("b", by_species("b")) * data["forest"][:, None]
    detection, y = by_species("p"), data["y"]
    present = presence + y * detection - data["visits"].item() * pm.math.log1pexp(detection)
    either = pm.math.switch(y > 0, present, pm.math.log1pexp(present))
    pm.Potential("y", (either - pm.math.log1pexp(presence)).sum())

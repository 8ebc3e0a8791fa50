"""mrp.bug with non-centred effects, and respondents pooled into binomial cells."""

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable


def build(data: dict[str, np.ndarray]) -> None:
    def effects(name: str, count: str) -> TensorVariable:
        return pm.Uniform(f"sd.{name}", 0, 2) * pm.Normal(f"z.{name}", shape=int(data[count]))

    b0, b_female, b_past = (pm.Normal(name, 0, 2) for name in ("b0", "b.female", "b.past"))
    by_age, by_education = effects("age", "A"), effects("edu", "E")
    by_state = b_past * data["past"] + effects("state", "S")

    def person(female: np.ndarray, age: np.ndarray, education: np.ndarray) -> TensorVariable:
        return b0 + b_female * female + by_age[age.astype(int) - 1] + by_education[education.astype(int) - 1]

    traits = np.column_stack([data[name] for name in ("female", "age", "edu", "state")]).astype(int)
    cells, cell, asked = np.unique(traits, axis=0, return_inverse=True, return_counts=True)
    log_odds = person(*cells.T[:3]) + by_state[cells[:, 3] - 1]
    votes = np.bincount(cell, data["vote"])
    pm.Potential("votes", (votes * log_odds - asked * pm.math.log1pexp(log_odds)).sum())

    shares = pm.math.sigmoid(person(data["c.female"], data["c.age"], data["c.edu"]) + by_state[:, None])
    pm.Deterministic("support", (shares * data["census"]).sum(axis=1))

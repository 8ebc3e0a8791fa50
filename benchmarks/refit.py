"""CPU time to fit the polls model to new data, in a process that has fitted it before."""

import time
from pathlib import Path

import numpy as np

import bugs

MODEL = Path(__file__).parents[1] / "models" / "polls2022_korean.bug"
STAGES = {
    "set-up": {"n_adapt": 0, "burnin": 0, "n_iter": 1},
    "with adaptation": {"burnin": 0, "n_iter": 1},
    "with 6,000 iterations": {},
}

if __name__ == "__main__":
    datasets = [{"y": y, "sigma": np.full(23, 1.5)} for y in np.random.default_rng(1).normal(-2, 3, (50, 23))]
    bugs.fit(MODEL, datasets[0])
    for stage, options in STAGES.items():
        begun = time.process_time()
        bugs.fit_many(MODEL, datasets, "mu", n_chains=1, seed=1, **options)
        print(f"{stage}: {1000 * (time.process_time() - begun) / len(datasets):.0f} ms")

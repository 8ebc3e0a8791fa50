"""Sample the PyMC version of a case with nutpie. Its file comes before the arguments that __init__.py describes."""

import csv
import runpy
import sys
import time

import numpy as np
import nutpie
import pymc as pm


def main(pymc_file: str, _bugs_file: str, warm_up: str, iterations: str, seed: str, *monitors: str) -> None:
    version = runpy.run_path(pymc_file)
    with pm.Model() as model:
        version["build"](dict(np.load("data.npz")))
    compiled = nutpie.compile_pymc_model(model, var_names=monitors)

    settings = {"tune": int(warm_up), "draws": int(iterations), "chains": 1, "seed": int(seed), "progress_bar": False}
    settings |= version.get("SETTINGS", {})
    trace = nutpie.sample(compiled, **settings)

    # The same chain again, timed without the conversion of its draws.
    start = np.array([time.perf_counter(), time.process_time()])
    nutpie.sample(compiled, **settings, return_raw_trace=True)
    seconds = np.array([time.perf_counter(), time.process_time()]) - start

    # Tuning and sampling are one call, so the time is shared out by their numbers of gradients.
    tuning, sampling = (int(trace[group]["n_steps"].sum()) for group in ("warmup_sample_stats", "sample_stats"))
    np.savetxt("seconds.txt", seconds * sampling / (tuning + sampling))

    columns = {}
    for name in monitors:
        draws = trace["posterior"][name].values[0]
        for cell in np.ndindex(draws.shape[1:]):
            columns[f"{name}{[index + 1 for index in cell] or ''}"] = draws[:, *cell]
    with open("draws.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values())])


if __name__ == "__main__":
    main(*sys.argv[1:])

"""From the project's root: python -m benchmarks.mcem_nimble [--seeds N] [--rscript RSCRIPT_WITH_NIMBLE]

Our times are of the whole call, from reading the files to the standard errors, in a process that has already loaded
its kernels. NIMBLE's are of `findMLE` alone.
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np

import bugs
from benchmarks.mcem_nimble.exact import MAXIMA

RACED = ["pump", "seeds"]


def ours(model: str, seed: int) -> list[float]:
    """Wall time, CPU time, the worst error of an estimate in standard errors, and the worst of a standard error."""
    wall, cpu = time.perf_counter(), time.process_time()
    fit = bugs.mcem(f"models/{model}.bug", f"models/{model}.csv", list(MAXIMA[model]), seed=seed, quiet=True)
    times = [time.perf_counter() - wall, time.process_time() - cpu]
    exact, se = np.transpose(list(MAXIMA[model].values()))
    return [*times, max(abs(fit.table["Estimate"] - exact) / se), max(abs(fit.table["Std. error"] / se - 1))]


def nimble(rscript: str, model: str, seeds: int) -> list[list[float]]:
    command = [rscript, str(Path(__file__).with_name("nimble.R")), str(seeds), model]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    runs = np.array([line.split(",")[3:] for line in lines if "result," in line], float)
    exact, se = np.transpose(list(MAXIMA[model].values()))
    return [[wall, cpu, max(abs(estimates - exact) / se), np.nan] for wall, cpu, *estimates in runs]


def show(label: str, runs: list[list[float]]) -> None:
    (wall, cpu, _, _), (longest, most_cpu, error, se_error) = np.median(runs, axis=0), np.max(runs, axis=0)
    print(
        f"{label:24} median {wall:6.2f} s ({cpu:6.2f} CPU), longest {longest:6.2f} s ({most_cpu:6.2f} CPU); "
        f"estimates within {error:.3f} SE" + f", SEs within {se_error:.1%}" * bool(np.isfinite(se_error)),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rscript")
    options = parser.parse_args()
    for model in MAXIMA:
        ours(model, 0)
        show(f"{model}, bugs", [ours(model, seed + 1) for seed in range(options.seeds)])
        if options.rscript and model in RACED:
            show(f"{model}, NIMBLE", nimble(options.rscript, model, options.seeds))


if __name__ == "__main__":
    main()

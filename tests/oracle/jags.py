"""Compares the engine's posterior with that of real JAGS, which must be on the PATH."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from bugs.coda import read_coda
from bugs.formats import write_dump
from tests.oracle import balance, engine
from tests.oracle.case import point
from tests.oracle.evidence import EFFORTS, LEVEL, Fault, retest, smallest

BATCHES = 20
DRAWS = 4000


class JagsFailed(Exception):
    """JAGS gave no draws."""


def jags_draws(case, truth, rng, thin):
    """JAGS starts at the true values, since its own are often impossible."""
    seen, hidden = case.split(truth)
    functions = {node.name for node in case.plain.random_nodes if node.relation.distribution.name == "dinterval"}
    inits = {name: values for name, values in point(hidden).items() if name not in functions}
    script = ['model in "model.bug"', 'data in "data.R"', "compile", 'parameters in "inits.R"', "initialize"]
    script += ["update 2000", *(f"monitor {name}, thin({thin})" for name in hidden), f"update {DRAWS * thin}", "coda *"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.bug").write_text(case.text)
        (folder / "run.cmd").write_text("\n".join(script) + "\n")
        write_dump(folder / "data.R", case.constants | point(seen))
        write_dump(folder / "inits.R", inits | {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": rng.integers(1e9)})
        try:
            done = subprocess.run(["jags", "run.cmd"], cwd=folder, capture_output=True, text=True, timeout=120)
        except subprocess.TimeoutExpired:
            raise JagsFailed("no answer in two minutes") from None
        if done.returncode:
            raise JagsFailed(" ".join(done.stderr.split())[-200:])
        samples = read_coda(folder)
    return {name: np.moveaxis(samples[name][0], 0, -1) for name in hidden}


def differences(first, second):
    """Named p-values for the claim that two chains have the same cdf at the 10, 50 and 90% points of each cell."""
    found = {}
    for name in first:
        for cell in np.ndindex(first[name].shape[:-1]):
            both = np.array([first[name][cell], second[name][cell]])
            # The margin keeps equal values on one side although JAGS rounds to six digits.
            cuts = np.quantile(both, [0.1, 0.5, 0.9], method="lower")
            below = both <= (cuts + 1e-5 * abs(cuts))[:, None, None]
            means = below.reshape(3, 2, BATCHES, -1).mean(axis=3)
            variance = means.var(axis=2, ddof=1).sum(axis=1) / BATCHES + 1 / both.size**2
            z = abs(np.diff(means.mean(axis=2))[:, 0]) / np.sqrt(variance)
            found[f"{name}{[k + 1 for k in cell] or ''}"] = min(1, 6 * stats.t.sf(z.max(), 2 * BATCHES - 2))
    return found


def check_against_jags(case, rng):
    """Returns the verdict. Where the two differ, the plain evaluator says whose draws are wrong."""
    truth = case.simulate(rng)
    seen, hidden = case.split(truth)
    model = engine.build(case, seen, rng)
    engine.tune(model, 1000)
    theirs = {}

    def test(effort):
        theirs.update(jags_draws(case, truth, rng, effort))
        return differences(theirs, engine.record(model, hidden, DRAWS, effort))

    def is_balanced(draws):
        return smallest(balance.p_values(case.plain, case.plain.complete(truth | draws), hidden, rng))[1] > LEVEL**2

    try:
        retest(test)
    except Fault:
        if is_balanced(theirs) or not is_balanced(engine.record(model, hidden, DRAWS, EFFORTS[-1])):
            raise
        return "JAGS fails the balance test"
    return "agreed"

"""Runs the engine on a case, and hands back its draws as states of the plain evaluator."""

import numpy as np

from bugs.formats import as_dataset
from bugs.model import Model
from tests.oracle.case import point

# The rules to switch off in order to force each plan.
PLANS = {"gibbs": ("hamiltonian",), "hamiltonian": ("trial",), "default": ()}


def build(case, seen, rng, without=(), **options):
    data = as_dataset(case.constants | point(seen))
    return Model(case.program, data, seed=int(rng.integers(2**31)), without=without, **options)


def tune(model, n):
    """Adaptation ends with the next update. Until then, setting a monitor costs nothing."""
    model.initialize()
    model.adapt(n)


def record(model, names, n, thin=1):
    """Chain 0's next n draws of each name, as (*shape, draw). The monitors stay, for the next call."""
    for name in names:
        if all(monitor.request != name for monitor in model.monitors):
            model.set_monitor(name)
    model.update(n * thin)
    draws = {}
    for monitor in model.monitors:
        shape = model.shapes.get(monitor.request, ())
        cells = np.full((int(np.prod(shape)), n), np.nan)
        cells[monitor.cells] = monitor.take()[0, ::thin].T
        draws[monitor.request] = cells.reshape((*shape, n), order="F")
    return {name: draws[name] for name in names}


def samplers(model):
    """The variables that each sampler in use updates."""
    found = {}
    for updater in model.updaters():
        if updater.in_use:
            found.setdefault(updater.sampler, set()).update(node.partition("[")[0] for node in updater.nodes)
    path = model.plan.chosen(model._chains[0].memory)[1]
    if "Hamiltonian" in found and path.counts and model._chains[0].memory[path.scales[-path.counts :]].any():
        whole = model.posterior.supports.ranges.whole
        counts = {nodes.name for nodes in model.posterior.latents() if whole[nodes.cells.max()]}
        found["Hamiltonian on counts"] = found["Hamiltonian"] & counts
    return found

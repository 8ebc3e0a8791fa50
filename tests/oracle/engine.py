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
    model.initialize()
    model.adapt(n)
    model.end_adaptation()


def record(model, names, n, thin=1):
    """Chain 0's next n draws of each name, as (*shape, draw)."""
    monitors = {name: model.set_monitor(name, thin) for name in names}
    model.update(n * thin)
    draws = {}
    for name, monitor in monitors.items():
        shape = model.shapes.get(name, ())
        cells = np.full((int(np.prod(shape)), n), np.nan)
        cells[monitor.cells] = monitor.draws[0].T
        draws[name] = cells.reshape((*shape, n), order="F")
        model.clear_monitor(monitor)
    return draws


def samplers(model):
    """The variables that each sampler in use updates."""
    found = {}
    for updater in model.updaters():
        if updater.in_use:
            found.setdefault(updater.sampler, set()).update(node.partition("[")[0] for node in updater.nodes)
    return found

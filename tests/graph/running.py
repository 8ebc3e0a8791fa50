"""Compiling and running a model given as the text between its braces."""

import numpy as np

from bugs.errors import Source
from bugs.formats import as_dataset
from bugs.language import parse
from bugs.model import Model

NA = np.nan


def compiled(code, dialect=None, **data):
    text = code if "model" in code else f"model {{ {code} }}"
    return Model(parse(Source("test.bug", text), dialect), as_dataset(data), seed=1, without=["hamiltonian"])


def started(code, inits=None, dialect=None, **data):
    model = compiled(code, dialect, **data)
    model.set_values(as_dataset(inits).arrays, 0)
    model.initialize()
    return model


def draws(model, request, n=1):
    """(draw, scalar), with the scalars by column."""
    model.adapt(min(n, 100))
    monitor = model.set_monitor(request)
    model.update(n)
    return monitor.draws[0]

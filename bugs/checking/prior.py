"""A model without its observations."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bugs.errors import BugsError, suggestion
from bugs.formats import Dataset
from bugs.graph.dag import build_dag
from bugs.language.syntax import Program
from bugs.model import Model


def without_observations(model: Model, keep: Collection[str]) -> tuple[Program, Dataset]:
    """Observed cells become missing, except in `keep` and in variables that fix the graph, such as a loop's end."""
    observed = model.observed_names()
    for name in keep:
        if name not in observed:
            raise BugsError(f"{name} is not an observed variable", hint=suggestion(name, observed))
    program = replace(model.program, data=())  # what the data block made is among the data by now
    data = replace(model.dataset, optional=frozenset(model.dataset.names))
    blanks = {name: data.arrays[name].copy() for name in observed if name in data.arrays and name not in keep}
    for nodes in model.dag.stochastics:
        if nodes.name in blanks:
            blanks[nodes.name].reshape(-1)[nodes.offsets] = np.nan
    for removed in (blanks, *({name: blank} for name, blank in blanks.items())):
        trial = replace(data, arrays={**data.arrays, **removed})
        try:
            build_dag(program, program.model, trial)
        except BugsError:
            continue
        data = trial
        if removed is blanks:
            break
    return program, data

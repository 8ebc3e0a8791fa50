"""A model with a rule for which of its nodes are observed, so that data sets can be simulated from it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bugs.errors import Source
from bugs.language import parse
from tests.oracle.plain import PlainModel

SPARE = 200
SHARPEST = 100  # a log density above this means precisions so high that the data are rounded to their means


class Overflows(Exception):
    """Too many draws from a model are beyond the plain evaluator, such as a truncation 40 sd out."""


@dataclass(frozen=True)
class Case:
    """`observed` maps a name to True, to a mask of its observed cells, or to the name of its censoring indicator."""

    text: str
    observed: dict
    constants: dict = field(default_factory=dict)

    @cached_property
    def program(self):
        return parse(Source("case.bug", self.text), "jags")

    @cached_property
    def plain(self):
        return PlainModel(self.program, self.constants)

    def simulate(self, rng, n=1):
        """A state of n draws. Leaving out the odd one that overflows biases nothing that a test can see."""
        state = self.plain.simulate(rng, n + SPARE + n // 100)
        density = self.plain.log_density(state)
        kept = np.flatnonzero(np.isfinite(density) & (density < SHARPEST))
        if len(kept) < n + SPARE - 1 + n // 125:
            raise Overflows
        return state | {name: state[name][..., kept[:n]] for name in self.plain.shapes}

    def split(self, state):
        """The observed and the unobserved random nodes of a state, each NaN where the other has a value."""
        seen, hidden = {}, {}
        for name in self.plain.random_names:
            rule = self.observed.get(name, False)
            mask = state[rule] == 0 if isinstance(rule, str) else np.asarray(rule, bool)[..., None]
            for part, cells in (seen, mask), (hidden, ~mask):
                values = np.where(cells & self.plain.random_cells[name][..., None], state[name], np.nan)
                if not np.isnan(values).all():
                    part[name] = values
        return seen, hidden


def point(state, index=0):
    """One point of a state, in the shapes that the engine takes."""
    return {name: values[..., index] for name, values in state.items()}

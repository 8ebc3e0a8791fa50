"""A chain's state as users see it: arrays by variable name."""

import functools
import warnings
from collections.abc import Mapping

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import concatenate
from bugs.algebra.graph import Values
from bugs.chains.diagnosis import describe
from bugs.errors import BugsError, BugsWarning
from bugs.graph.lanes import cell_name, shape_text, squeezed
from bugs.graph.posterior import Posterior
from bugs.tape.evaluate import Evaluator, evaluate


class States:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.dag = posterior, posterior.dag
        self.latent = {name: named for name, named in self.dag.variables.items() if named.cells is not None}

    def write(self, values: Mapping[str, np.ndarray], memory: Values) -> None:
        """NaN leaves a cell alone. Nothing is written unless all is well."""
        unused = [name for name in values if name not in self.dag.variables]
        if unused:
            warnings.warn(f"Unused initial values: {', '.join(unused)}", BugsWarning, stacklevel=3)
        changes = [
            self._changes(name, np.asarray(value, float)) for name, value in values.items() if name not in unused
        ]
        for cells, numbers in changes:
            memory[cells] = numbers

    def _changes(self, name: str, given: Values) -> tuple[np.ndarray, Values]:
        named = self.dag.variables[name]
        where = next((nodes.relation.target.position for nodes in self.dag.stochastics if nodes.name == name), None)
        if squeezed(given.shape) != squeezed(named.shape):
            message = f"{name} has {shape_text(named.shape)}, but its initial values have {shape_text(given.shape)}"
            raise BugsError(message, where, hint="give the whole array, with NA for the cells to leave alone")
        given, cells = given.ravel(), np.full(given.size, -1) if named.cells is None else named.cells
        if (wrong := ~np.isnan(given) & (cells < 0) & named.defined & (given != named.values)).any():
            offset = int(wrong.argmax())
            raise BugsError(
                f"{cell_name(name, named.shape, offset)} is observed or not random, so it cannot start at {given[offset]:g}",
                where,
                hint="remove it from the initial values, or put NA in that cell",
            )
        kept = ~np.isnan(given) & (cells >= 0)
        return cells[kept], given[kept]

    @functools.cached_property
    def _everything(self) -> Evaluator:
        roots = [named.nodes[named.cells >= 0] for named in self.latent.values()]  # type: ignore[index, operator]
        return Evaluator(*self.posterior.simulator().finish(*roots), self.dag.size)

    def read(self, memory: Values, generator: np.random.BitGenerator) -> dict[str, Values]:
        """Nodes that are not sampled are drawn with `generator`."""
        found = {}
        for (name, named), values in zip(self.latent.items(), self._everything(memory, generator)):
            found[name] = np.full(named.shape, np.nan)
            found[name].reshape(-1)[named.cells >= 0] = values  # type: ignore[operator]
        return found

    def check_forward(self, memory: Values) -> None:
        """Nodes that are drawn forward must have legal parameters too, if those are fixed or given by the state."""
        if not self.posterior.forward:
            return
        builder, forward = self.posterior.builder(), self.posterior.forward
        drawn = self.dag.graph.descendants(
            self.dag.graph.reading(flat(s.cells for s in (*forward, *self.posterior.integrated)))
        )
        legal = [
            concatenate(
                [np.zeros((1, 1)), *(term[:, None] for _, term in s.distribution.conditions(*s.arguments(builder)))]
            )
            for s in forward
        ]
        for nodes, terms in zip(
            forward, evaluate(builder, *(part.nodes(builder) for part in legal), memory=memory[: self.dag.size])
        ):
            random = any(drawn[part].any() for part in nodes.inputs() if part.dtype == np.int32)
            if not random and (wrong := ~np.isfinite(terms).all(axis=1)).any():
                state, hint = memory[: self.dag.size], "check the data and the relations that give its parameters"
                raise describe(self.posterior.builder(), nodes, int(wrong.argmax()), state, hint, drawn=False)

    def log_density(self, values: Mapping[str, np.ndarray]) -> float:
        memory, builder = np.full(self.dag.size, np.nan), Builder(self.dag.graph.cut())
        self.write(values, memory)
        terms = concatenate([np.zeros(1), *(nodes.log_density(builder) for nodes in self.dag.stochastics)])
        total = float(evaluate(builder, terms.nodes(builder), memory=memory)[0].sum())
        return -np.inf if np.isnan(total) else total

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
from bugs.graph.lanes import are_nodes, cell_name, shape_text, squeezed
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
        named, own = self.dag.variables[name], [nodes for nodes in self.dag.stochastics if nodes.name == name]
        where = own[0].relation.target.position if own else None
        if np.isnan(given).all():
            return np.zeros(0, int), np.zeros(0)
        if squeezed(given.shape) != squeezed(named.shape):
            message = f"{name} has {shape_text(named.shape)}, but its initial values have {shape_text(given.shape)}"
            hint = "give the whole array, with NA for the cells to leave alone"
            if given.size == len(named.values):
                hint = "transpose them" if given.shape == named.shape[::-1] else "give them the same dimensions"
            raise BugsError(message, where, hint=hint)
        given, cells = given.ravel(), np.full(given.size, -1) if named.cells is None else named.cells
        if (wrong := ~np.isnan(given) & (cells < 0) & named.defined & (given != named.values)).any():
            offset = int(wrong.argmax())
            if np.isnan(named.values[offset]):
                reason, hint = "is computed by <-", "give initial values only for nodes on the left of ~"
            else:
                kind = "observed as" if any(offset in nodes.offsets for nodes in own) else "fixed at"
                reason, hint = f"is {kind} {named.values[offset]:g}", "put NA in every cell that is known"
            message = f"{cell_name(name, named.shape, offset)} {reason}, so it cannot start at {given[offset]:g}"
            raise BugsError(message, where, hint=f"{hint}, or leave {name} out")
        for nodes in own:
            if nodes.distribution.space == "positive_definite":
                matrices = given[nodes.offsets]
                if (uneven := abs(matrices - matrices.swapaxes(1, 2)) > 1e-5 * abs(matrices).max()).any():
                    message = f"the initial values of {nodes.node_name(np.argwhere(uneven)[0][0])} are not symmetric"
                    raise BugsError(message, where, hint="give a positive definite matrix, or none")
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
        state, legal = memory[: self.dag.size], [nodes.legal(builder).nodes(builder) for nodes in forward]
        for nodes, terms in zip(forward, evaluate(builder, *legal, memory=state)):
            wrong = ~np.isfinite(terms)
            for part in filter(are_nodes, nodes.inputs()):
                wrong &= ~drawn[part].reshape(len(part), -1).any(axis=1)
            if wrong.any():
                hint = "check the data and the relations that give its parameters"
                raise describe(self.posterior.builder(), nodes, int(wrong.argmax()), state, hint, drawn=False)

    def log_density(self, values: Mapping[str, np.ndarray]) -> float:
        memory, builder = np.full(self.dag.size, np.nan), Builder(self.dag.graph.cut())
        self.write(values, memory)
        terms = concatenate([np.zeros(1), *(nodes.log_density(builder) for nodes in self.dag.stochastics)])
        total = float(evaluate(builder, terms.nodes(builder), memory=memory)[0].sum())
        return -np.inf if np.isnan(total) else total

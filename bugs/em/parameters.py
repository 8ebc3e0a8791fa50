"""The nodes to be estimated: whether EM can estimate them, and unconstrained coordinates for them."""

from collections.abc import Sequence

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.graph import LATENT, Mask, Values
from bugs.chains.quantities import Elements
from bugs.chains.requests import UnknownVariable
from bugs.coda.names import list_names
from bugs.errors import BugsError, Position, suggestion
from bugs.graph.posterior import Density, Posterior
from bugs.graph.stochastics import Stochastics, are_nodes
from bugs.model import Model
from bugs.samplers.coordinates import Continuous, find_coordinates
from bugs.tape.evaluate import Evaluator
from bugs.tape.layout import Cells, Layout

MAX_PARAMETERS = 200


class Parameters:
    """Scalar `names[k]` is in cell `cells[k]`. A point is a vector of coordinates, which may take any real values."""

    def __init__(self, model: Model, requests: Sequence[str], prior: bool) -> None:
        named = {name: cell for request in requests for name, cell in _scalars(model, request).items()}
        if len(named) > MAX_PARAMETERS:
            hint = "name only the fixed effects and hyperparameters; all other nodes are integrated out"
            raise BugsError(f"MCEM estimates at most {MAX_PARAMETERS} scalars, not {len(named):,}", hint=hint)
        self.names, self.cells = list(named), np.array(list(named.values()), np.int32)
        posterior = model.posterior
        moving = _by_space(posterior, named, prior)
        _check_supports(posterior, self.cells)

        layout, none = Layout(model.dag.size), np.zeros(0, np.int32)
        flat_density = Density(Builder().finish(none)[0], none, np.zeros(0))
        self.coordinates = found = find_coordinates(posterior, flat_density, moving, none, layout)
        self.value_nodes = found.values[np.searchsorted(found.cells, self.cells)]
        self.memory_size = layout.size
        self.lower, self.upper = (end[self.cells] for end in posterior.supports.ranges[:2])
        self._values = Evaluator(found.graph, [self.value_nodes], layout.size)
        self._point = Evaluator(found.inverse, [found.coordinates], layout.size)
        self._memory = np.zeros(layout.size)
        origin, confined = np.zeros(len(found.position)), np.isfinite(self.lower) | np.isfinite(self.upper)
        self.bounded = self.jacobian(origin, origin + 1)[confined].any(axis=0)  # by coordinate

    def values(self, point: Values) -> Values:
        self._memory[self.coordinates.position] = point
        return self._values(self._memory)[0]

    def point(self, values: Values) -> Values:
        self._memory[self.cells] = values
        return self._point(self._memory)[0]

    def jacobian(self, point: Values, scale: Values) -> Values:
        """(scalar, coordinate)"""
        differences = [self.values(point + step) - self.values(point - step) for step in np.diag(1e-3 * scale)]
        return np.column_stack(differences) / (2e-3 * scale)


def _position(model: Model, name: str) -> Position | None:
    return next((nodes.relation.target.position for nodes in model.dag.stochastics if nodes.name == name), None)


def _scalars(model: Model, request: str) -> dict[str, int]:
    """The name and cell of each unobserved stochastic scalar that a request such as `b[2:3]` covers."""
    choices = f"the top-level parameters are {list_names(model.top_level(), 12) or 'none'}"
    try:
        monitor = model.preview_monitor(request)
    except UnknownVariable:
        monitor = None
    if monitor is None or not isinstance(monitor.quantity, Elements):
        raise BugsError(f"there is no parameter {request}", hint=suggestion(request, model.shapes) or choices)
    name, offsets = monitor.quantity.name, monitor.quantity.offsets
    cells = model.dag.variables[name].cells
    if cells is None or (cells[offsets] < 0).all():
        kind = "data" if name in model.data else "computed from other nodes"
        raise BugsError(f"{request} is {kind}, so it cannot be estimated", _position(model, name), hint=choices)
    return {label: cell for label, cell in zip(monitor.names, cells[offsets].tolist()) if cell >= 0}


def _refuse(nodes: Stochastics, lanes: Mask | np.bool_, problem: str, hint: str) -> None:
    if lanes.any():
        raise BugsError(f"{nodes.node_name(int(lanes.argmax()))} {problem}", nodes.relation.target.position, hint=hint)


def _reads(nodes: Stochastics, operands: Sequence[np.ndarray], marked: Mask) -> Mask:
    """The lanes in which any of the operands is a marked node."""
    found = np.zeros(nodes.count, bool)
    for operand in filter(are_nodes, operands):
        found |= marked[operand].reshape(len(operand), -1).any(axis=1)
    return found


def _by_space(posterior: Posterior, named: dict[str, int], prior: bool) -> Continuous:
    dag, chosen = posterior.dag, np.zeros(posterior.dag.size + 1, bool)
    chosen[list(named.values())] = True
    random = dag.graph.descendants((dag.graph.op == LATENT) & ~dag.graph.reading(np.flatnonzero(chosen)))
    groups: dict[str, list[Cells]] = {"real": [], "simplex": [], "positive_definite": []}
    for statement in dag.stochastics:
        for nodes in statement.take(chosen[statement.cells].reshape(statement.count, -1).any(axis=1)):
            cells, entry, every = nodes.cells.reshape(nodes.count, -1), nodes.distribution, np.ones(1, bool)
            if entry.space in ("integer", "fixed_total"):
                hint = "MCEM estimates continuous nodes: leave it out to sum over it, or give it as data"
                _refuse(nodes, every, f"is discrete ({entry.name})", hint)
            if entry.space not in groups or np.isin(cells, posterior.constraints.determined).any():
                _refuse(nodes, every, "is tied to other nodes by a sum", "write the model with free parameters")
            unused = ((cells >= 0) & ~posterior.free[cells]).any(axis=1)
            _refuse(nodes, unused, "cannot be estimated: no data depend on it", "leave it out, as in b[1:3]")
            partly = ((cells >= 0) & ~chosen[cells]).any(axis=1) | nodes.observed
            _refuse(nodes, partly, "is one node, and can be estimated only as a whole", "name all of it")
            hint = "name the nodes at the top of the hierarchy, or ask for the posterior mode (prior=True, --prior)"
            _refuse(nodes, _reads(nodes, nodes.inputs(), random) & (not prior), "has a latent node in its prior", hint)
            groups[entry.space].append(cells)
    return Continuous(flat(groups["real"]), groups["simplex"], groups["positive_definite"])


def _check_supports(posterior: Posterior, cells: Cells) -> None:
    """EM cannot move a bound past the values that it has itself drawn within that bound."""
    problem = "has a bound that depends on a parameter, and EM cannot estimate such a bound"
    hint = "move the parameter out of the bound, as with x <- theta * u and u ~ dunif(0, 1)"
    graph = posterior.dag.graph
    for nodes in posterior.factors:
        bounds = list(filter(are_nodes, nodes.inputs())) if nodes.distribution.observable else []
        builder = Builder(graph.cut())
        if nodes.distribution.space in ("real", "integer") and (nodes.cells >= 0).any():
            bounds += [end.array for end in nodes.support(builder) if end.builder]
        if bounds:
            found, roots = builder.finish(*bounds)
            _refuse(nodes, _reads(nodes, roots, found.descendants(found.reading(cells))), problem, hint)

"""A slow, plain evaluator and simulator, straight from the syntax tree, one node at a time.

A *state* maps each name to an array with the BUGS axes first and a last axis of points, so that many points are
evaluated at once. An array takes its shape from the data, or else from the largest index on the left.
"""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import numpy as np

from bugs.language.syntax import Call, Loop, Number, Stochastic, Variable
from tests.oracle.functions import FUNCTIONS
from tests.oracle.laws import LAWS

quietly = np.errstate(all="ignore")


@dataclass(eq=False)
class Node:
    """One relation at one value of its loops' counters."""

    relation: object
    counters: dict
    children: list = field(default_factory=list)
    cells: tuple = ()  # what it defines, as an index

    @property
    def name(self):
        return self.relation.target.name

    @property
    def random(self):
        return isinstance(self.relation, Stochastic)

    @property
    def expressions(self):
        if not self.random:
            return [self.relation.value]
        bounds = self.relation.bounds
        return [*self.relation.distribution.arguments, *((bounds.lower, bounds.upper) if bounds else ())]

    def __str__(self):
        indices = [str(index + 1) if isinstance(index, int) else "" for index in self.cells]
        return f"{self.name}[{','.join(indices)}]" if indices else self.name


def variables_in(expression):
    if isinstance(expression, Variable):
        yield expression
        for index in expression.indices or ():
            yield from variables_in(index)
    elif isinstance(expression, Call):
        for argument in expression.arguments:
            yield from variables_in(argument)


def evaluate(expression, counters, state):
    if isinstance(expression, Number):
        return np.array([expression.value], float)
    if isinstance(expression, Call):
        arguments = [evaluate(argument, counters, state) for argument in expression.arguments]
        return np.asarray(FUNCTIONS[expression.name](*arguments), float)
    if expression.name in counters:
        return np.array([counters[expression.name]], float)
    array = state[expression.name]
    if expression.indices:
        # An impossible index is clipped: the node that it came from already has zero density.
        picks = [
            np.arange(extent)[:, None] if index is None else evaluate(index, counters, state).astype(int) - 1
            for index, extent in zip(expression.indices, array.shape)
        ]
        rank = len(picks)
        grid = [
            pick.clip(0, array.shape[axis] - 1).reshape(
                (1,) * axis + (-1,) + (1,) * (rank - axis - 1) + pick.shape[-1:]
            )
            for axis, pick in enumerate(picks)
        ]
        if all(pick.shape[-1] == 1 for pick in grid):
            array = array[tuple(pick[..., 0] for pick in grid)]
        else:
            array = array[(*grid, np.arange(array.shape[-1]))]
    return array.reshape([extent for extent in array.shape[:-1] if extent > 1] + [-1])


class PlainModel:
    """`data` need hold only what no relation defines."""

    def __init__(self, program, data):
        self.constants = {name: np.asarray(value, float)[..., None] for name, value in data.items()}
        nodes = list(self._unroll(program.model, {}))
        self.shapes = {node.name: () for node in nodes}
        for node in nodes:
            node.cells = self._cells(node.relation.target, node.counters)
            needed = [index + 1 if isinstance(index, int) else index.stop for index in node.cells]
            known = self.shapes[node.name] or needed
            self.shapes[node.name] = np.shape(data[node.name]) if node.name in data else tuple(map(max, known, needed))
        self.nodes = self._parents_first(nodes)
        self.random_nodes = [node for node in self.nodes if node.random]
        self.random_names = list(dict.fromkeys(node.name for node in self.random_nodes))
        self.random_cells = {name: np.zeros(self.shapes[name], bool) for name in self.random_names}
        for node in self.random_nodes:
            self.random_cells[node.name][node.cells] = True

    def _unroll(self, statements, counters):
        for statement in statements:
            if isinstance(statement, Loop):
                for value in evaluate(statement.values, counters, self.constants).ravel():
                    yield from self._unroll(statement.body, {**counters, statement.counter: value})
            else:
                yield Node(statement, counters)

    def _cells(self, variable, counters):
        """The block that a variable may touch. An index that depends on a node spans its whole axis."""
        cells = []
        for index in variable.indices or ():
            if index is None or any(inner.name in self.shapes for inner in variables_in(index)):
                cells.append(slice(None))
            else:
                values = evaluate(index, counters, self.constants)
                first, last = int(values.min()) - 1, int(values.max())
                cells.append(first if values.size == 1 else slice(first, last))
        return tuple(cells)

    def _parents_first(self, nodes):
        owners = {name: np.full(shape, -1) for name, shape in self.shapes.items()}
        for number, node in enumerate(nodes):
            owners[node.name][node.cells] = number
        parents = {}
        for node in nodes:
            read = [v for expression in node.expressions for v in variables_in(expression) if v.name in owners]
            numbers = {number for v in read for number in owners[v.name][self._cells(v, node.counters)].flat}
            parents[node] = [nodes[number] for number in sorted(numbers - {-1})]
            for parent in parents[node]:
                parent.children.append(node)
        return list(TopologicalSorter(parents).static_order())

    @quietly
    def law(self, node, state):
        distribution, bounds = node.relation.distribution, node.relation.bounds
        law = LAWS[distribution.name](*(evaluate(part, node.counters, state) for part in distribution.arguments))
        if bounds:
            lower = evaluate(bounds.lower, node.counters, state) if bounds.lower else -np.inf
            law.truncate(lower, evaluate(bounds.upper, node.counters, state) if bounds.upper else np.inf)
        return law

    @quietly
    def _compute(self, node, state):
        state[node.name][node.cells] = evaluate(node.relation.value, node.counters, state)

    def _blank(self, n):
        return self.constants | {name: np.full((*shape, n), np.nan) for name, shape in self.shapes.items()}

    @quietly
    def simulate(self, rng, n=1):
        """A state of n independent draws of every node."""
        state = self._blank(n)
        for node in self.nodes:
            if node.random:
                state[node.name][node.cells] = self.law(node, state).draw(rng, n)
            else:
                self._compute(node, state)
        return state

    def complete(self, values):
        """The state that has these values (with their axis of points) of every random node."""
        state = self._blank(max(values[name].shape[-1] for name in self.random_names))
        for name in self.random_names:
            state[name][...] = values[name]
        for node in self.nodes:
            if not node.random:
                self._compute(node, state)
        return state

    @quietly
    def term(self, node, state):
        """A random node's log density at each point."""
        density = self.law(node, state).log_density(state[node.name][node.cells])
        return np.where(np.isnan(density), -np.inf, density)

    def log_density(self, state):
        return sum(self.term(node, state) for node in self.random_nodes)

    def conditional(self, node, state):
        """The log density of a node's full conditional, up to a constant, as a function of the node's value."""
        reached, waiting = {node}, list(node.children)
        while waiting:
            child = waiting.pop()
            if child not in reached and not child.random:
                waiting += child.children
            reached.add(child)
        blanket = [other for other in self.nodes if other in reached]
        written = {other.name for other in blanket if other is node or not other.random}

        def log_density(value):
            changed = state | {name: state[name].copy() for name in written}
            changed[node.name][node.cells] = value
            for other in blanket:
                if not other.random:
                    self._compute(other, changed)
            return sum(self.term(other, changed) for other in blanket if other.random)

        return log_density

"""Computing some nodes of a graph from Python, once or again and again."""

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import Graph, Nodes, Values
from bugs.native import rows
from bugs.tape.layout import Layout
from bugs.tape.lower import lower


class Evaluator:
    """A graph with a memory of its own, whose first `size` cells are those that its leaves read."""

    def __init__(self, graph: Graph, roots: list[Nodes], size: int) -> None:
        layout = Layout(max(size, rows.RESERVED))
        lowered = lower(graph, roots, layout)
        self._tape, self._memory, self._size = rows.tape(*lowered.stages), layout.memory(), size
        self._cells = [lowered.cells[nodes] for nodes in roots]

    def __call__(self, memory: Values, generator: np.random.BitGenerator | None = None) -> list[Values]:
        self._memory[: self._size] = memory[: self._size]
        if generator:
            rows.attach(self._memory, generator)
        rows.execute(self._memory, self._tape)
        return [self._memory[cells] for cells in self._cells]


def evaluate(builder: Builder, *nodes: Nodes, memory: Values | None = None, seed: int = 0) -> list[Values]:
    """The values of nodes whose leaves read `memory`, from cell `rows.RESERVED` on."""
    memory = np.zeros(0) if memory is None else memory
    return Evaluator(*builder.finish(*nodes), len(memory))(memory, np.random.SFC64(seed))

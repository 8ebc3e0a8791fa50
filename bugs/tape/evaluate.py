"""Computing some nodes of a graph from Python, once or again and again."""

from math import prod

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import Graph, Nodes, Values
from bugs.native import rows
from bugs.native.jit import compiled
from bugs.native.pointers import at
from bugs.native.rows import Code, run
from bugs.tape.layout import Cells, Layout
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

    def set(self, cells: Cells, values: Values) -> None:
        self._memory[cells] = values

    def for_each(self, cells: Cells, values: Values) -> Values:
        """The first roots (..., root) for each row of values (..., cell). Other cells stay as they were last set."""
        out = np.empty((prod(values.shape[:-1]), len(self._cells[0])))
        table = np.ascontiguousarray(values).reshape(len(out), len(cells))
        _run_each(self._memory, self._tape, cells, table, self._cells[0], out)
        return out.reshape(*values.shape[:-1], -1)


def evaluate(builder: Builder, *nodes: Nodes, memory: Values | None = None, seed: int = 0) -> list[Values]:
    """The values of nodes whose leaves read `memory`, from cell `rows.RESERVED` on."""
    memory = np.zeros(0) if memory is None else memory
    return Evaluator(*builder.finish(*nodes), len(memory))(memory, np.random.SFC64(seed))


@compiled
def _run_each(memory: Values, tape: Code, cells: Cells, table: Values, results: Cells, out: Values) -> None:
    for row in range(len(table)):
        for k in range(len(cells)):
            memory[cells[k]] = table[row, k]
        run(at(memory, 0), at(tape, 0))
        for k in range(len(results)):
            out[row, k] = memory[results[k]]

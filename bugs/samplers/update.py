"""What a sampler is given, and what it hands back."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import Nodes
from bugs.algebra.rewrite import Supports, factor
from bugs.native import rows
from bugs.native.rows import Code
from bugs.tape import kernels
from bugs.tape.layout import Cells, Layout
from bugs.tape.lower import lower


@dataclass(frozen=True)
class Setting:
    supports: Supports
    layout: Layout
    learning_rate: int  # the cell that says how fast samplers tune themselves; 0 after adaptation
    failures: int  # the cell that counts updates that found no point to move to; the next has the last one's cell


@dataclass(frozen=True, eq=False)
class Update:
    """`cost` is the part of its work, in nanoseconds, that its kernels do not count as they run."""

    sampler: str
    reason: str
    cells: Cells
    code: Code
    cost: float


def assignment(builder: Builder, values: Nodes, cells: Cells, layout: Layout) -> tuple[Code, float]:
    """Rows that compute some nodes and store them in cells, and their cost."""
    graph, (found,) = factor(*builder.finish(values))
    lowered = lower(graph, [found], layout)
    code = rows.joined([*lowered.stages, kernels.copy(lowered.cells[found], cells)])
    return code, lowered.costs[0] + 4 + 0.5 * np.size(cells)

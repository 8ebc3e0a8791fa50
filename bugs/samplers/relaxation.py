"""Constraints that tie many discrete nodes together, such as "no mixture component is empty".

Updates are planned as if the constraints were absent, and undone if they break one. That is a Metropolis step
whose proposal is reversible for the relaxed posterior, so it is exact. Ordinary updates of the same nodes run
beside it, in case the constraints seldom hold by chance.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from bugs.algebra import ops
from bugs.algebra.builder import Builder
from bugs.algebra.ranges import Ranges
from bugs.graph.posterior import Density
from bugs.native import rows
from bugs.native.jit import Kernel
from bugs.native.pointers import Floats, Ints
from bugs.native.rows import Code, field, fields, run
from bugs.samplers.elimination_order import too_wide
from bugs.tape import kernels
from bugs.tape.layout import Cells, Layout
from bugs.tape.lower import lower

UNDO = fields("verdict", "restore")


@Kernel
def _undo_if_broken(memory: Floats, row: Ints) -> None:
    if not memory[row[UNDO.verdict]] > -inf:
        run(memory, field(row, UNDO.restore))


@dataclass(frozen=True, eq=False)
class Relaxation:
    density: Density  # without the constraints
    before: Code
    after: Code
    cost: float

    def guard(self, code: Code) -> Code:
        return rows.joined([self.before, code, self.after])


def relax(density: Density, discrete: Cells, moved: Cells, ranges: Ranges, layout: Layout) -> Relaxation | None:
    """None unless some constraint depends on too many of the `discrete` cells for them to be summed out."""
    graph = density.graph
    constraints = ops.table(lambda op: op.constraint, bool)[graph.op[density.terms]] & (density.weights > 0)
    if not constraints.any() or not (constraints := constraints & too_wide(density, discrete, ranges)).any():
        return None
    builder = Builder(graph)
    check, roots = builder.finish(builder.sums(1, 0, density.terms[constraints]))
    lowered, saved = lower(check, roots, layout), layout.reserve(len(moved)) + np.arange(len(moved))
    restore = rows.tape(kernels.copy(saved, moved))
    undo = rows.row(_undo_if_broken, UNDO, verdict=lowered.cells[roots[0][0]], restore=restore)
    return Relaxation(
        density.keeping(~constraints),
        kernels.copy(moved, saved),
        rows.joined([*lowered.stages, undo]),
        lowered.costs[0] + len(moved),
    )

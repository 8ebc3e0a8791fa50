"""Joint moves of counts that sums tie together, such as the cells of a table with known margins.

Moving one count at a time, against those that the sums determine, cannot reach every table. Here a random walk picks
sums, and moves some of the terms of each by +1 or -1. The proposal is symmetric, so with the Metropolis test it is
exact for any density; and every change of the counts has a positive chance, so no table is out of reach.
"""

from math import inf

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import LEAF, LINEAR, offsets
from bugs.graph.posterior import Posterior
from bugs.native import random, rows
from bugs.native.jit import Kernel, inline
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import field, fields, run
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.lower import lower

# Sum s has the counts `members[starts[s] : starts[s + 1]]`, each given by its place in `cells`.
WALK = fields("sums tries bounds log_density cells starts members save restore body")


def update(posterior: Posterior, setting: Setting) -> Update | None:
    """None unless some sum has several free counts."""
    tied, density, ranges = posterior.constraints, posterior.density, setting.supports.ranges
    if tied.graph is None:
        return None
    owner, edges = tied.graph.edges(tied.formulas[tied.graph.op[tied.formulas] == LINEAR])
    terms = tied.graph.args[edges]
    members = np.where(tied.graph.op[terms] == LEAF, tied.graph.value[terms], 0).astype(np.int32)
    counts = ranges.whole[members] & posterior.free[members]
    counts &= np.bincount(owner, counts)[owner] > 1
    if not counts.any():
        return None
    cells, places = np.unique(members[counts], return_inverse=True)
    sizes = np.unique(owner[counts], return_counts=True)[1]

    builder, layout = Builder(density.graph), setting.layout
    own = density.graph.descendants(density.graph.reading(cells))[density.terms]
    graph, roots = builder.finish(builder.sums(1, 0, density.terms[own], density.weights[own]))
    lowered = lower(graph, roots, layout, graph.descendants(graph.reading(cells)))
    saved, tries = layout.reserve(len(cells)) + np.arange(len(cells)), min(len(cells), 4)
    walk = rows.row(
        _walk,
        WALK,
        sums=len(sizes),
        tries=tries,
        bounds=layout.place(np.column_stack([ranges.lower[cells], ranges.upper[cells]])),
        log_density=lowered.cells[roots[0][0]],
        cells=cells,
        starts=offsets(sizes),
        members=places,
        save=rows.tape(kernels.copy(cells, saved)),
        restore=rows.tape(kernels.copy(saved, cells)),
        body=rows.tape(lowered.stages[1]),
    )
    cost = lowered.costs[0] + (tries + 1) * (lowered.costs[1] + len(cells) + 30)
    reason = "sums tie them together, so several must be able to change at once"
    return Update("lattice walk", reason, cells, rows.joined([lowered.stages[0], walk]), cost)


@Kernel
def _walk(memory: Floats, row: Ints) -> None:
    run(memory, field(row, WALK.body))
    present = memory[row[WALK.log_density]]
    for _ in range(row[WALK.tries]):
        run(memory, field(row, WALK.save))
        proposed = -inf
        if _propose(memory, row):
            run(memory, field(row, WALK.body))
            proposed = memory[row[WALK.log_density]]
        if present - random.exponential(memory) < proposed < inf:
            present = proposed
        else:
            run(memory, field(row, WALK.restore))


@inline
def _propose(memory: Floats, row: Ints) -> bool:
    """False if a count left its support on the way, as it would then do on the way back."""
    cells, starts, members = field(row, WALK.cells), field(row, WALK.starts), field(row, WALK.members)
    moves = 0
    first = last = 0
    while moves < 2 or random.uniform(memory) < 0.5:
        if not moves or random.uniform(memory) < 0.3:
            chosen = int(random.uniform(memory) * row[WALK.sums])
            first, last = starts[chosen], starts[chosen + 1]
        member = members[first + int(random.uniform(memory) * (last - first))]
        memory[cells[member]] += 1.0 if random.uniform(memory) < 0.5 else -1.0
        bounds = at(memory, row[WALK.bounds] + 2 * member)
        if not bounds[0] <= memory[cells[member]] <= bounds[1]:
            return False
        moves += 1
    return True

"""Independence Metropolis-Hastings (Tierney 1994) for a few nodes that are nearly normal in warped coordinates.

Summing and integrating often leave just such nodes. A proposal from the multivariate t that adaptation fits then
needs one density and no gradient. It is exact for any density and any fit. It would stick in a tail that the fit
lacks, so a Hamiltonian path is still taken now and then.
"""

import math
from dataclasses import dataclass
from math import inf

import numpy as np

from bugs.algebra.graph import Values
from bugs.native import random, rows, vectors
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import WORK, field, fields, run
from bugs.native.vectors import WIDTH, add_product, load, splat, store
from bugs.samplers.hamiltonian import Hamiltonian, note_changes
from bugs.samplers.leapfrog import WARPS
from bugs.samplers.update import Setting, Update
from bugs.samplers.warps import MAX_WARPS, log_stretch, unwarp_all, warp_all
from bugs.tape.layout import Cells, aligned

# The proposal is `centre + z root` for a standard t vector z. `weight` is the present log density over the proposal's.
LEAP = fields(
    "size padded watch_count cost warp_count warps centre root inverse weight seen position scratch log_density",
    "watched prepare enter evaluate leave",
)
MOST_COORDINATES = 32
SPREAD = 1.04  # of the proposal's scale, over the fitted sd


@dataclass(frozen=True, eq=False)
class Independence:
    update: Update
    clock: int  # the two cells that time the Hamiltonian paths between its proposals
    centre: Cells
    roots: Cells  # (2, coordinate, coordinate): a root of the covariance, and its inverse
    seen: Cells

    def fit(self, memory: Values, centre: Values, root: Values) -> None:
        """`root' root` is the covariance."""
        memory[self.centre], memory[self.seen] = centre, np.nan
        memory[self.roots] = SPREAD * root, np.linalg.inv(SPREAD * root)


def independence(path: Hamiltonian, setting: Setting) -> Independence | None:
    layout, size, padded = setting.layout, len(path.position), aligned(len(path.position))
    if size > MOST_COORDINATES or path.counts:
        return None
    centre, roots = layout.keep(np.zeros(padded)), layout.keep(np.zeros((2, size, padded)))
    seen, cost = layout.keep(np.full(len(path.seen), np.nan)), path.density_cost + 50 + 5 * size
    code = rows.row(
        _leap,
        LEAP,
        size=size,
        padded=padded,
        watch_count=len(seen),
        cost=min(cost, 2e9),
        warp_count=path.tuning[WARPS],
        warps=path.warps.flat[0],
        centre=centre[0],
        root=roots[0, 0, 0],
        inverse=roots[1, 0, 0],
        weight=layout.keep([0])[0],
        seen=seen[0],
        position=path.position[0],
        scratch=layout.reserve(2 * padded + 2 * MAX_WARPS),
        log_density=path.log_density,
        watched=np.resize(path.watched, len(seen)),
        prepare=path.prepare,
        enter=path.enter,
        evaluate=path.evaluate,
        leave=path.leave,
    )
    reason = "these few nodes are nearly normal, so proposals from a fitted distribution are mostly accepted"
    update = Update("independence Metropolis", reason, path.update.cells, code, cost)
    return Independence(update, layout.keep([0, 1])[0], centre[:size], roots[..., :size], seen)


@Kernel
def _leap(memory: Floats, row: Ints) -> None:
    size, padded, centre = row[LEAP.size], row[LEAP.padded], at(memory, row[LEAP.centre])
    z, place = at(memory, row[LEAP.scratch]), at(memory, row[LEAP.scratch] + padded)
    freedom = 20.0 + 3.0 * size
    run(memory, field(row, LEAP.prepare))
    if _note_changes(memory, row):
        run(memory, field(row, LEAP.enter))
        vectors.copy(place, at(memory, row[LEAP.position]), padded)
        unwarp_all(at(memory, row[LEAP.warps]), int(memory[row[LEAP.warp_count]]), place)
        for k in range(padded):
            z[k] = 0.0
        for k in range(size):
            _add_row(z, place[k] - centre[k], at(memory, row[LEAP.inverse] + k * padded), padded)
        memory[row[LEAP.weight]] = _log_weight(memory, row, place, vectors.dot(z, z, padded), freedom)
        memory[WORK] += row[LEAP.cost]

    random.fill_normal(memory, z, size)
    stretch, squares = math.sqrt(0.5 * freedom / random.gamma(memory, 0.5 * freedom)), 0.0
    vectors.copy(place, centre, padded)
    for k in range(size):
        squares += (stretch * z[k]) ** 2
        _add_row(place, stretch * z[k], at(memory, row[LEAP.root] + k * padded), padded)
    least = memory[row[LEAP.weight]] - random.exponential(memory)
    weight = _log_weight(memory, row, place, squares, freedom)
    if -inf < least < weight < inf:
        run(memory, field(row, LEAP.leave))
        memory[row[LEAP.weight]] = weight
        _note_changes(memory, row)


@inline
def _add_row(target: Floats, amount: float, source: Floats, padded: int) -> None:
    for k in range(0, padded, WIDTH):
        store(at(target, k), add_product(load(at(target, k)), splat(amount), load(at(source, k))))


@inline
def _note_changes(memory: Floats, row: Ints) -> bool:
    return note_changes(memory, field(row, LEAP.watched), at(memory, row[LEAP.seen]), row[LEAP.watch_count])


@subroutine
def _log_weight(memory: Floats, row: Ints, place: Floats, squares: float, freedom: float) -> float:
    position, spare = at(memory, row[LEAP.position]), at(place, row[LEAP.padded])
    warps, count = at(memory, row[LEAP.warps]), int(memory[row[LEAP.warp_count]])
    vectors.copy(position, place, row[LEAP.padded])
    warp_all(warps, count, place, position, spare)
    rest = log_stretch(warps, count, spare) + 0.5 * (freedom + row[LEAP.size]) * math.log(1.0 + squares / freedom)
    run(memory, field(row, LEAP.evaluate))
    return memory[row[LEAP.log_density]] + rest

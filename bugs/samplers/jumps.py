"""Jumps between the modes that a discrete switch creates, such as a model indicator.

An independence Metropolis step in the Hamiltonian update's coordinates, with the switch summed out. The proposal is an
equal mixture of products of logistic distributions, one fitted to each value of the switch. It does the work of
Carlin and Chib's (1995) pseudo-priors, and is exact for any density and any fit.
"""

import math
from dataclasses import dataclass
from math import inf

import numpy as np

from bugs.algebra.graph import Values
from bugs.native import random, rows
from bugs.native.jit import Kernel, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import field, fields, run
from bugs.samplers.hamiltonian import Hamiltonian
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells

JUMP = fields("size count modes position log_density prepare enter evaluate leave")
MAX_MODES = 8
FEWEST_DRAWS = 5


@dataclass(frozen=True, eq=False)
class Jumps:
    update: Update
    count: int  # the cell with the number of modes
    modes: Cells  # (mode, coordinate, [centre, scale])

    def fit(self, memory: Values, modes: list[Values]) -> None:
        """From (draw, coordinate) points of each mode."""
        groups = [points for points in modes if len(points) >= FEWEST_DRAWS and np.isfinite(points.std())]
        for cells, group in zip(self.modes, groups):
            memory[cells] = np.column_stack([group.mean(axis=0), 0.6 * group.std(axis=0) + 1e-12])
        memory[self.count] = len(groups) if len(groups) > 1 else 0


def jumps(path: Hamiltonian, setting: Setting) -> Jumps:
    count, modes = setting.layout.keep([0])[0], setting.layout.keep(np.ones((MAX_MODES, len(path.position), 2)))
    code = rows.row(
        _jump,
        JUMP,
        size=len(path.position),
        count=count,
        modes=modes.flat[0],
        position=path.position[0],
        log_density=path.log_density,
        prepare=path.prepare,
        enter=path.enter,
        evaluate=path.evaluate,
        leave=path.leave,
    )
    reason = "a discrete node that seldom changes selects between modes"
    return Jumps(Update("mode jumps", reason, path.update.cells, code, 3 * path.density_cost), count, modes)


@Kernel
def _jump(memory: Floats, row: Ints) -> None:
    count, size, position = memory[row[JUMP.count]], row[JUMP.size], at(memory, row[JUMP.position])
    if not count:
        return
    run(memory, field(row, JUMP.prepare))
    run(memory, field(row, JUMP.enter))
    present = _log_weight(memory, row)
    mode = at(memory, row[JUMP.modes] + 2 * size * int(count * random.uniform(memory)))
    for k in range(size):
        logistic = math.log(random.exponential(memory) / random.exponential(memory))
        position[k] = mode[2 * k] + mode[2 * k + 1] * logistic
    if present - random.exponential(memory) < _log_weight(memory, row) < inf:
        run(memory, field(row, JUMP.leave))


@subroutine
def _log_weight(memory: Floats, row: Ints) -> float:
    """The log of the density over the proposal's, at the position."""
    size, position, proposal = row[JUMP.size], at(memory, row[JUMP.position]), -inf
    for number in range(int(memory[row[JUMP.count]])):
        mode, own = at(memory, row[JUMP.modes] + 2 * size * number), 0.0
        for k in range(size):
            z = abs(position[k] - mode[2 * k]) / mode[2 * k + 1]
            own -= z + math.log(mode[2 * k + 1] * (1.0 + math.exp(-z)) ** 2)
        proposal = max(proposal, own) + math.log1p(math.exp(-abs(proposal - own)))
    run(memory, field(row, JUMP.evaluate))
    return memory[row[JUMP.log_density]] - proposal

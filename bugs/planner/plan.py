"""The two plans for a model: a Gibbs sweep, which needs no tuning, and a Hamiltonian one. Adaptation picks."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import numpy as np

from bugs.algebra import ops
from bugs.algebra.builder import TooLarge, flat
from bugs.algebra.graph import LEAF, LINEAR, Mask
from bugs.algebra.simplify import Cycle
from bugs.graph.posterior import Density, Posterior
from bugs.native import rows
from bugs.native.rows import Code
from bugs.planner.marginal import Marginal, marginalise
from bugs.planner.sweep import Sites, gibbs_sweep
from bugs.samplers import lattice
from bugs.samplers.coordinates import Continuous, find_coordinates
from bugs.samplers.hamiltonian import Hamiltonian, hamiltonian
from bugs.samplers.jumps import Jumps, jumps
from bugs.samplers.relaxation import Relaxation
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.layout import Cells, Layout

MAX_BLOCK = 12  # the longest vector that is drawn as one normal block
GIBBS, HAMILTONIAN, MIXED = range(3)  # what runs every iteration; in a mix, sweeps, and a path now and then
HELD = 3  # in adaptation only: sweeps that leave the summed-out discrete nodes as they are

FALLBACK_PERIOD = 40
MAX_WATCHED = 100
HUGE = 1_000_000  # nodes; beyond this the Hamiltonian plan stands alone, to save time and memory


@dataclass(frozen=True, eq=False)
class Plan:
    """The Hamiltonian update moves the cells of `smooth`, with those of `summed` summed out."""

    setting: Setting
    summed: list[Update]
    others: list[Update]
    smooth: list[Update]
    others_read_summed: bool
    hamiltonian: Hamiltonian | None
    relaxation: Relaxation | None  # constraints that `summed` and the Hamiltonian update ignore
    switches: Cells  # summed-out cells on which much of the model turns, so that the posterior may have two modes
    jumps: Jumps | None  # between those modes
    watched: Cells  # by which the plans are compared: small variables, and a sample of the others
    choice: int  # the cell that holds a chain's choice
    clock: int  # and the two cells that time whichever update does not run every iteration
    trial: bool

    @property
    def has_gibbs(self) -> bool:
        return bool(self.smooth or not self.hamiltonian)

    def iteration(self, choice: int, reads: Cells) -> tuple[Code, float]:
        """The rows of one iteration, after which the cells that it `reads` are current; and their fixed cost."""
        if choice == HELD:
            return _in_turn([*self.summed[1:], *self.others, *self.smooth])
        if choice != HAMILTONIAN or not self.hamiltonian:
            code, cost = _in_turn([*self._guarded(self.summed), *self.others, *self.smooth])
            if choice == MIXED and self.hamiltonian:
                path = self._guarded([self.hamiltonian.update, *(self.summed if self.relaxation else [])])
                jump, extra = _in_turn([self.jumps.update] if self.jumps else [])
                code, cost = rows.joined([kernels.every(self.clock, *_in_turn(path)), jump, code]), cost + extra
            return code, cost
        # Summed-out nodes must be redrawn before anything reads them (van Dyk and Park 2008).
        redraw = (
            self.others_read_summed
            or self.relaxation
            or any(np.isin(update.cells, reads).any() for update in self.summed)
        )
        code, cost = _in_turn(
            [*self._guarded([self.hamiltonian.update, *(self.summed if redraw else [])]), *self.others]
        )
        covering, extra = _in_turn([*([] if redraw else self.summed), *self.smooth] if self.smooth else [])
        return rows.joined([code, kernels.every(self.clock, covering, extra)]), cost

    def _guarded(self, updates: list[Update]) -> list[Update]:
        if not self.relaxation:
            return updates
        code, cost = _in_turn(updates)
        return [replace(updates[0], code=self.relaxation.guard(code), cost=cost + self.relaxation.cost)]

    def redraw(self) -> Code:
        """The tape that brings summed-out nodes up to date."""
        return rows.tape(_in_turn(self._guarded(self.summed))[0])

    def signature(self) -> str:
        """Equal for plans whose kept cells mean the same."""
        updates = [*self.summed, *self.others, *self.smooth, *([self.hamiltonian.update] if self.hamiltonian else [])]
        digest = hashlib.sha256(f"{version('bugs-mcmc')}{[len(cells) for cells in self.setting.layout.kept]}".encode())
        for update in updates:
            digest.update(update.sampler.encode() + update.cells.astype("<i4").tobytes())
        return digest.hexdigest()


def _in_turn(updates: list[Update]) -> tuple[Code, float]:
    return rows.joined([update.code for update in updates]), sum(update.cost for update in updates)


def make_plan(posterior: Posterior, without: Collection[str]) -> Plan:
    layout, density, supports = Layout(), posterior.density, posterior.supports
    layout.keep(np.full(posterior.dag.size - rows.RESERVED, np.nan))  # the cells of the graph's leaves
    learning_rate, choice, clock, _, failures, _ = layout.keep([0, 0, 0, 1, 0, 0]).tolist()
    setting = Setting(supports, layout, learning_rate, failures)

    continuous = posterior.free & ~supports.ranges.whole & ("hamiltonian" not in without)
    smooth, rest = _sites(posterior).split(continuous & ~_rough(density, posterior.dag.size))
    marginal = marginalise(posterior, smooth.continuous().cells(), rest.counts, setting, without)
    hidden = np.isin(np.arange(posterior.dag.size), marginal.hidden)
    smooth, rest = smooth.split(hidden)[1], rest.split(hidden)[1]

    path = _hamiltonian(posterior, marginal, smooth.continuous(), setting, without)
    others = gibbs_sweep(density, rest, setting, without)
    tied = gibbs_sweep(density, Sites(marginal.relaxed[:0], marginal.relaxed, [], [], []), setting, without)
    others += [_now_and_then(update, layout) for update in tied]
    others += [walk] if (walk := lattice.update(posterior, setting)) else []
    try:
        covering = [] if path and density.graph.size > HUGE else gibbs_sweep(density, smooth, setting, without)
    except TooLarge:
        covering = []
    return Plan(
        setting=setting,
        summed=marginal.redraws,
        others=others,
        smooth=covering,
        others_read_summed=_share_a_term(density, flat(update.cells for update in others), marginal.hidden),
        hamiltonian=path,
        relaxation=marginal.relaxation,
        switches=marginal.switches,
        jumps=jumps(path, setting) if path and len(marginal.switches) and not marginal.relaxation else None,
        watched=_watched(posterior, smooth.continuous().cells()),
        choice=choice,
        clock=clock,
        trial="trial" not in without,
    )


def _share_a_term(density: Density, some: Cells, others: Cells) -> bool:
    if not len(some) or not len(others):
        return False
    first, second = (density.graph.descendants(density.graph.reading(cells))[density.terms] for cells in (some, others))
    return bool((first & second).any())


def _watched(posterior: Posterior, cells: Cells) -> Cells:
    variables = [np.intersect1d(nodes.cells, cells) for nodes in posterior.latents()]
    sample = flat(own[:: len(own) // 8 + 1] for own in sorted(variables, key=len))
    return sample[:MAX_WATCHED]


def _now_and_then(update: Update, layout: Layout) -> Update:
    code = kernels.every(layout.keep([0, FALLBACK_PERIOD])[0], update.code, update.cost)
    return replace(update, code=code, cost=0, reason=f"{update.reason}; run every {FALLBACK_PERIOD} iterations")


def _hamiltonian(
    posterior: Posterior, marginal: Marginal, moving: Continuous, setting: Setting, without: Collection[str]
) -> Hamiltonian | None:
    if not len(moving.cells()):
        return None
    change = partial(find_coordinates, posterior, marginal.density, moving, marginal.hidden, setting.layout)
    try:
        coordinates = change("standardise" not in without)
    except Cycle:  # a node's location depends on itself, through a term that a sum determines
        coordinates = change(False)
    reason = "the density is smooth in these nodes, so they move together along its gradient"
    if count := coordinates.standardised.shape[1]:
        reason += f"; {count:,} are partly non-centred"
    if len(marginal.hidden):
        reason += f"; {len(marginal.hidden):,} other nodes are summed or integrated out"
    return hamiltonian(coordinates, setting, reason)


def _sites(posterior: Posterior) -> Sites:
    scalars, vectors, simplexes, matrices = [], [], [], []
    for nodes in sorted(posterior.latents(), key=lambda nodes: nodes.cells.size):
        cells, space = nodes.cells.reshape(nodes.count, -1), nodes.distribution.space
        if space == "simplex" and not nodes.observed:
            simplexes.append(cells[(cells >= 0).any(axis=1)])
        elif space == "positive_definite":
            matrices.append(cells)
        else:
            free = (cells >= 0) & posterior.free[cells]
            scalars.append(cells[free])
            if space == "real" and 1 < cells.shape[1] <= MAX_BLOCK:
                vectors.append(cells[free.all(axis=1)])
    cells, whole = flat(scalars), posterior.supports.ranges.whole
    return Sites(cells[~whole[cells]], cells[whole[cells]], vectors, simplexes, matrices)


def _rough(density: Density, size: int) -> Mask:
    """The cells that are rounded, or that enter something with no derivative. A threshold or two does no harm."""
    graph = density.graph
    blocks = ops.table(lambda op: op.code > LINEAR and op.partials is None and op.range != (0, 1), bool)
    behind = graph.ancestors(blocks[graph.op]) & (graph.op == LEAF)
    rough = np.zeros(size, bool)
    rough[graph.value[behind].astype(int)] = True
    return rough

"""The two plans for a model: a Gibbs sweep, which needs no tuning, and a Hamiltonian one. Adaptation picks."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from bugs.algebra import ops
from bugs.algebra.builder import TooLarge, flat
from bugs.algebra.graph import LEAF, LINEAR, Mask
from bugs.algebra.simplify import Cycle
from bugs.graph.posterior import Density, Posterior
from bugs.native import rows
from bugs.native.rows import Code
from bugs.planner.sweep import Sites, gibbs_sweep
from bugs.samplers.coordinates import Continuous, find_coordinates
from bugs.samplers.elimination import sum_out
from bugs.samplers.elimination_order import plan_elimination
from bugs.samplers.hamiltonian import Hamiltonian, hamiltonian
from bugs.samplers.relaxation import Relaxation, relax
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.layout import Cells, Layout

MAX_BLOCK = 12  # the longest vector that is drawn as one normal block
MAX_SUMMED_VALUES = 12  # a node with more values would make each gradient dearer than conditioning on it costs
FALLBACK_PERIOD = 40
HUGE = 1_000_000  # nodes; beyond this the Hamiltonian plan stands alone, to save time and memory


@dataclass(frozen=True, eq=False)
class Plan:
    """The Hamiltonian update moves the cells of `smooth`, with those of `summed` summed out."""

    setting: Setting
    summed: list[Update]
    others: list[Update]
    smooth: list[Update]
    hamiltonian: Hamiltonian | None
    relaxation: Relaxation | None  # constraints that `summed` and the Hamiltonian update ignore
    switches: Cells  # summed-out cells on which much of the model turns, so that the posterior may have two modes
    choice: int  # the cell that is 1 once a chain has chosen the Hamiltonian plan
    clock: int  # and the two cells that time the Gibbs sweeps within that plan
    trial: bool

    @property
    def has_gibbs(self) -> bool:
        return bool(self.smooth or not self.hamiltonian)

    def iteration(self, use_hamiltonian: bool, reads: Cells) -> tuple[Code, float]:
        """The rows of one iteration, after which the cells that it `reads` are current; and their fixed cost."""
        if not (use_hamiltonian and self.hamiltonian):
            return _in_turn([*self._guarded(self.summed), *self.others, *self.smooth])
        # Summed-out nodes must be redrawn before anything reads them (van Dyk and Park 2008).
        redraw = self.others or self.relaxation or any(np.isin(update.cells, reads).any() for update in self.summed)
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
    moving = Continuous(smooth.scalars, smooth.simplexes, smooth.matrices)
    summed, marginal, hidden, relaxation = [], density, np.zeros(0, np.int32), None
    few = rest.counts[(supports.ranges.upper - supports.ranges.lower)[rest.counts] < MAX_SUMMED_VALUES]
    if len(moving.cells()) and len(few) and not {"marginal", "enumeration"} & set(without):
        relaxed = relax(density, few, np.append(few, moving.cells()), supports.ranges, layout)
        if elimination := plan_elimination(relaxed.density if relaxed else density, few, supports.ranges):
            tables = sum_out(relaxed.density if relaxed else density, elimination, supports)
            summed, marginal, hidden, relaxation = (
                [tables.update(setting)],
                tables.marginal(),
                elimination.cells,
                relaxed,
            )
            rest = rest.split(np.isin(np.arange(posterior.dag.size), hidden))[1]

    path = _hamiltonian(posterior, marginal, moving, hidden, setting, without) if len(moving.cells()) else None
    others = gibbs_sweep(density, rest, setting, without)
    try:
        covering = [] if path and density.graph.size > HUGE else gibbs_sweep(density, smooth, setting, without)
    except TooLarge:
        covering = []
    if relaxation:
        ordinary = gibbs_sweep(density, Sites(hidden[:0], hidden, [], [], []), setting, without)
        others += [_now_and_then(update, layout) for update in ordinary]
    switches = _switches(posterior, hidden)
    return Plan(setting, summed, others, covering, path, relaxation, switches, choice, clock, "trial" not in without)


def _now_and_then(update: Update, layout: Layout) -> Update:
    code = kernels.every(layout.keep([0, FALLBACK_PERIOD])[0], update.code, update.cost)
    return replace(update, code=code, cost=0, reason=f"{update.reason}; run every {FALLBACK_PERIOD} iterations")


def _switches(posterior: Posterior, hidden: Cells) -> Cells:
    graph, terms = posterior.density.graph, posterior.density.terms
    lone = np.intersect1d(flat(nodes.cells for nodes in posterior.latents() if nodes.cells.size <= 4), hidden)[:20]
    reach = np.array([graph.descendants(graph.reading([cell]))[terms].sum() for cell in lone], int)
    return lone[reach >= max(10, len(terms) / 4)]


def _hamiltonian(
    posterior: Posterior,
    density: Density,
    moving: Continuous,
    hidden: Cells,
    setting: Setting,
    without: Collection[str],
) -> Hamiltonian:
    try:
        coordinates = find_coordinates(posterior, density, moving, hidden, setting.layout, "standardise" not in without)
    except Cycle:  # a node's location depends on itself, through a term that a sum determines
        coordinates = find_coordinates(posterior, density, moving, hidden, setting.layout, False)
    reason = "the density is smooth in these nodes, so they move together along its gradient"
    if count := coordinates.standardised.shape[1]:
        reason += f"; {count:,} are partly non-centred"
    if len(hidden):
        reason += f"; {len(hidden):,} discrete nodes are summed out"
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

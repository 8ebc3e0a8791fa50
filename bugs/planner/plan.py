"""The two plans for a model: a Gibbs sweep, which needs no tuning, and a Hamiltonian one. Adaptation picks."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from bugs.algebra.builder import TooLarge, flat
from bugs.algebra.graph import Values
from bugs.graph.posterior import Density, Posterior
from bugs.native import rows
from bugs.native.rows import Code
from bugs.planner.marginal import marginalise
from bugs.planner.paths import plan_paths, rough
from bugs.planner.sweep import Sites, gibbs_sweep
from bugs.samplers import lattice
from bugs.samplers.hamiltonian import Hamiltonian
from bugs.samplers.independence import Independence, independence
from bugs.samplers.jumps import Jumps, jumps
from bugs.samplers.relaxation import Relaxation
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.layout import Cells, Layout

MAX_BLOCK = 12  # the longest vector that is drawn as one normal block
GIBBS, HAMILTONIAN, MIXED, LEAPS = range(4)  # what runs every iteration; the last two take a path now and then

FALLBACK_PERIOD = 40
MAX_WATCHED = 100
HUGE = 1_000_000  # nodes; beyond this the Hamiltonian plan stands alone, to save time and memory

Rows = tuple[Code, float]  # with their fixed cost


@dataclass(frozen=True, eq=False)
class Plan:
    """The Hamiltonian update moves the cells of `smooth`, with those of `summed` summed out."""

    setting: Setting
    summed: list[Update]
    others: list[Update]
    smooth: list[Update]
    others_read_summed: bool
    paths: list[Hamiltonian]  # the forms of the Hamiltonian update
    leaps: dict[Hamiltonian, Independence]  # in the coordinates of some of those
    relaxation: Relaxation | None  # constraints that `summed` and the Hamiltonian update ignore
    switches: Cells  # summed-out cells on which much of the model turns, so that the posterior may have two modes
    jumps: Jumps | None  # between those modes
    variables: list[Cells]
    nodes: int  # in the model as it was written
    choice: int  # the cell that holds a chain's choice; the next has the number of its path
    clock: int  # and the two cells that time whichever update does not run every iteration
    trial: bool

    @property
    def has_gibbs(self) -> bool:
        return bool(self.smooth or not self.paths)

    def chosen(self, memory: Values) -> tuple[int, Hamiltonian | None]:
        return int(memory[self.choice]), self.paths[int(memory[self.choice + 1])] if self.paths else None

    def iteration(self, choice: int, path: Hamiltonian | None, reads: Cells) -> Rows:
        """One iteration, after which the cells that it `reads` are current."""
        if choice == GIBBS or not path:
            return self.sweep()
        if choice == MIXED:
            return self._mixed(path)
        return self._leaping(path, reads) if choice == LEAPS else self._hamiltonian(path, reads)

    def sweep(self) -> Rows:
        return _in_turn([*self._guarded(self.summed), *self.others, *self.smooth])

    def holding_switches(self) -> Rows:
        """A sweep for adaptation to find modes with."""
        summed = [update for update in self.summed if not np.isin(update.cells, self.switches).any()]
        return _in_turn([*summed, *self.others, *self.smooth])

    def watched(self, path: Hamiltonian) -> Cells:
        """The cells by which plans are compared: small variables, and a sample of the others."""
        variables = [np.intersect1d(cells, path.update.cells) for cells in self.variables]
        return flat(own[:: len(own) // 8 + 1] for own in sorted(variables, key=len))[:MAX_WATCHED]

    def _mixed(self, path: Hamiltonian) -> Rows:
        occasional = _in_turn(self._guarded([path.update, *(self.summed if self.relaxation else [])]))
        (jump, extra), (code, cost) = _in_turn([self.jumps.update] if self.jumps else []), self.sweep()
        return rows.joined([kernels.every(self.clock, *occasional), jump, code]), cost + extra

    def _hamiltonian(self, path: Hamiltonian, reads: Cells) -> Rows:
        regular, occasional = ([], self.others) if path.counts else (self.others, [])
        redraw = self._needed(reads, bool(regular))
        code, cost = _in_turn([*self._guarded([path.update, *redraw]), *regular])
        covering = [*([] if redraw else self.summed), *occasional, *self.smooth] if self.smooth or occasional else []
        return rows.joined([code, kernels.every(self.clock, *_in_turn(covering))]), cost

    def _leaping(self, path: Hamiltonian, reads: Cells) -> Rows:
        leap = self.leaps[path]
        code, cost = _in_turn([leap.update, *self._needed(reads, True), *self.others])
        return rows.joined([kernels.every(leap.clock, *self._hamiltonian(path, reads[:0])), code]), cost

    def _needed(self, reads: Cells, by_others: bool) -> list[Update]:
        """Summed-out nodes are redrawn before anything reads them (van Dyk and Park 2008)."""
        read = any(np.isin(update.cells, reads).any() for update in self.summed)
        return self.summed if read or self.relaxation or (by_others and self.others_read_summed) else []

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
        updates = [*self.summed, *self.others, *self.smooth, *(path.update for path in self.paths)]
        digest = hashlib.sha256(f"{version('bugs-mcmc')}{[len(cells) for cells in self.setting.layout.kept]}".encode())
        for update in updates:
            digest.update(update.sampler.encode() + update.cells.astype("<i4").tobytes())
        return digest.hexdigest()


def _in_turn(updates: list[Update]) -> Rows:
    return rows.joined([update.code for update in updates]), sum(update.cost for update in updates)


def make_plan(posterior: Posterior, without: Collection[str]) -> Plan:
    layout, density, supports = Layout(), posterior.density, posterior.supports
    layout.keep(np.full(posterior.dag.size - rows.RESERVED, np.nan))  # the cells of the graph's leaves
    learning_rate, choice, _, clock, _, failures, _ = layout.keep([0, 0, 0, 0, 1, 0, 0]).tolist()
    setting = Setting(supports, layout, learning_rate, failures)

    continuous = posterior.free & ~supports.ranges.whole & ("hamiltonian" not in without)
    smooth, rest = _sites(posterior).split(continuous & ~rough(density, posterior.dag.size))
    marginal = marginalise(posterior, smooth.continuous().cells(), rest.counts, setting, without)
    hidden = np.isin(np.arange(posterior.dag.size), marginal.hidden)
    smooth, rest = smooth.split(hidden)[1], rest.split(hidden)[1]

    paths = plan_paths(posterior, marginal, smooth, rest, setting, without)
    leaping = "independence" not in without and not marginal.relaxation and not len(marginal.switches)
    others = gibbs_sweep(density, rest, setting, without)
    tied = gibbs_sweep(density, Sites(marginal.relaxed[:0], marginal.relaxed, [], [], []), setting, without)
    others += [_now_and_then(update, layout) for update in tied]
    others += [walk] if (walk := lattice.update(posterior, setting)) else []
    try:
        covering = [] if paths and density.graph.size > HUGE else gibbs_sweep(density, smooth, setting, without)
    except TooLarge:
        covering = []
    return Plan(
        setting=setting,
        summed=marginal.redraws,
        others=others,
        smooth=covering,
        others_read_summed=_share_a_term(density, flat(update.cells for update in others), marginal.hidden),
        paths=paths,
        leaps={path: leap for path in paths if leaping and (leap := independence(path, setting))},
        relaxation=marginal.relaxation,
        switches=marginal.switches,
        jumps=jumps(paths[0], setting) if paths and len(marginal.switches) and not marginal.relaxation else None,
        variables=[nodes.cells for nodes in posterior.latents()],
        nodes=posterior.dag.graph.size + sum(nodes.count for nodes in posterior.factors),
        choice=choice,
        clock=clock,
        trial="trial" not in without,
    )


def _share_a_term(density: Density, some: Cells, others: Cells) -> bool:
    if not len(some) or not len(others):
        return False
    first, second = (density.graph.descendants(density.graph.reading(cells))[density.terms] for cells in (some, others))
    return bool((first & second).any())


def _now_and_then(update: Update, layout: Layout) -> Update:
    code = kernels.every(layout.keep([0, FALLBACK_PERIOD])[0], update.code, update.cost)
    return replace(update, code=code, cost=0, reason=f"{update.reason}; run every {FALLBACK_PERIOD} iterations")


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

"""A Gibbs sweep: colour the sites, and give each colour to the first samplers that can prove their conditions."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import combinations
from math import isqrt

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Mask
from bugs.graph.posterior import Density
from bugs.library.matrices import definite_inverse
from bugs.library.parameters import require_definite
from bugs.samplers import conjugate, conjugate_blocks, one_at_a_time, slice
from bugs.samplers.coordinates import Continuous
from bugs.samplers.elimination import sum_out
from bugs.samplers.elimination_order import plan_elimination
from bugs.samplers.sites import Conditional, children_of, conditional, first_colour
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells


@dataclass(frozen=True)
class Rule:
    name: str  # as in RULES
    applies: Callable[[Conditional, Setting], Mask]
    update: Callable[[Conditional, Setting], Update]


SLICE = Rule("lockstep", slice.applies, slice.update)
SCALAR_RULES = [
    Rule("conjugate", conjugate.is_normal, conjugate.normal_update),
    Rule("conjugate", conjugate.is_gamma, conjugate.gamma_update),
    Rule("conjugate", conjugate.is_beta, conjugate.beta_update),
    SLICE,
]
VECTOR_RULES = [Rule("conjugate", conjugate_blocks.is_normal, conjugate_blocks.normal_update)]
SIMPLEX_RULES = [Rule("conjugate", conjugate_blocks.is_dirichlet, conjugate_blocks.dirichlet_update)]
MATRIX_RULES = [Rule("conjugate", conjugate_blocks.is_wishart, conjugate_blocks.wishart_update)]

MAX_COLOURS = 40
LARGE_MATRIX = 150  # cells


@dataclass(frozen=True, eq=False)
class Sites:
    """Cells by the space that they live in. Vectors are among the scalars too, and are tried as blocks first."""

    scalars: Cells
    counts: Cells
    vectors: list[Cells]
    simplexes: list[Cells]
    matrices: list[Cells]

    def continuous(self) -> Continuous:
        return Continuous(self.scalars, self.simplexes, self.matrices)

    def split(self, chosen: Mask) -> tuple["Sites", "Sites"]:
        """Those whose cells are all chosen, and the rest."""

        def part(wanted: bool) -> Sites:
            blocks = [
                [sites[(chosen[sites] | (sites < 0)).all(axis=1) == wanted] for sites in group]
                for group in (self.vectors, self.simplexes, self.matrices)
            ]
            vectors = [sites[(chosen[sites] == wanted).all(axis=1)] for sites in blocks[0]]
            groups = ([sites for sites in group if len(sites)] for group in (vectors, *blocks[1:]))
            return Sites(
                self.scalars[chosen[self.scalars] == wanted], self.counts[chosen[self.counts] == wanted], *groups
            )

        return part(True), part(False)


def gibbs_sweep(density: Density, sites: Sites, setting: Setting, without: Collection[str]) -> list[Update]:
    if not len(sites.counts) and not len(sites.continuous().cells()):
        return []
    sweep = _Sweep(density, setting, without)
    sweep.enumerate(sites.counts)
    for vectors in sites.vectors:
        sweep.colour(vectors, VECTOR_RULES)
    scalars = sites.scalars[~np.isin(sites.scalars, flat(update.cells for update in sweep.updates))]
    sweep.finish(scalars[:, None], SCALAR_RULES)
    for simplexes in sites.simplexes:
        sweep.finish(_pairs(sweep.colour(simplexes, SIMPLEX_RULES)), [SLICE])
    for matrices in sites.matrices:
        if len(rest := sweep.colour(matrices, MATRIX_RULES)):
            confined = _Sweep(_kept_definite(density, rest), setting, without)
            confined.finish(np.unique(rest)[:, None], [SLICE])
            sweep.updates += confined.updates
    return sweep.updates


class _Sweep:
    def __init__(self, density: Density, setting: Setting, without: Collection[str]) -> None:
        self.density, self.setting, self.without = density, setting, without
        self.children = children_of(density.graph)
        self.updates: list[Update] = []
        cubic = density.graph.having(definite_inverse.code)  # each colour would invert them again
        self.inverts_matrices = density.graph.arity(cubic).max(initial=0) > LARGE_MATRIX

    def colour(self, sites: Cells, rules: list[Rule]) -> Cells:
        """Returns the sites that no rule took."""
        rules = [rule for rule in rules if rule.name not in self.without]
        declined = []
        for turn in range(MAX_COLOURS if rules else 0):
            if not len(sites):
                break
            chosen, owner = first_colour(self.density, self.children, sites)
            if turn >= 8 and chosen.sum() * (4 if self.inverts_matrices else 4 * MAX_COLOURS) < len(sites):
                break  # too tangled for colours to get through
            pending, sites = conditional(self.density, sites[chosen], owner), sites[~chosen]
            for rule in rules:
                if (taken := rule.applies(pending, self.setting)).any():
                    self.updates.append(rule.update(pending.take(taken), self.setting))
                    if taken.all():
                        break
                    pending = pending.take(~taken)
            else:
                declined.append(pending.sites)
        return np.concatenate([*declined, sites])

    def finish(self, sites: Cells, rules: list[Rule]) -> None:
        if len(rest := self.colour(sites, rules)):
            self.updates.append(one_at_a_time.update(self.density, rest, self.setting))

    def enumerate(self, cells: Cells) -> None:
        """As many as possible at once, then colour by colour. Slice sampling takes the rest."""
        supports = self.setting.supports
        for turn in range(0 if "enumeration" in self.without else 6):
            finite = cells[np.isfinite((supports.ranges.upper - supports.ranges.lower)[cells])]
            if turn and len(finite):
                chosen = first_colour(self.density, self.children, finite[:, None])[0]
                finite = finite[chosen & (chosen.sum() * 8 >= len(finite))]
            if len(finite) and (plan := plan_elimination(self.density, finite, supports.ranges)):
                self.updates.append(sum_out(self.density, plan, supports).update(self.setting))
                cells = np.setdiff1d(cells, plan.cells)
            elif turn:
                break
        self.finish(cells[:, None], [SLICE])


def _pairs(simplexes: Cells) -> Cells:
    """Pairs of cells that together can reach any point of each simplex."""
    cells = -np.sort(-simplexes, axis=1)
    columns = [(a, b) for a, b in combinations(range(cells.shape[1]), 2) if b - a in (1, 2, 5, 13)]
    pairs = cells[:, columns].swapaxes(0, 1).reshape(-1, 2) if columns else np.zeros((0, 2), np.int32)
    return pairs[(pairs >= 0).all(axis=1)]


def _kept_definite(density: Density, matrices: Cells) -> Density:
    """The density may take it for granted that a matrix is positive definite; moves of single cells cannot."""
    builder, side = Builder(density.graph), isqrt(matrices.shape[1])
    guards = require_definite(Expr(builder.leaves(matrices), builder).reshape(-1, side, side))
    graph, (terms,) = builder.finish(np.append(density.terms, guards.array), flatten=False)
    return Density(graph, terms, np.append(density.weights, np.ones(len(matrices))))

"""Integrate conjugate nodes out of the density, so that the Hamiltonian update sees only what lies above them.

Exact wherever the matching Gibbs update is, for normal nodes and for others with their family's whole support. The
marginal is the conditional density at some point x0, over the normalised full conditional at x0. The nodes are then
redrawn, last first, by their Gibbs updates (Liu 1994).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import log as ln

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, Operand, as_expr
from bugs.algebra.graph import Mask, Nodes
from bugs.algebra.primitives import log, require_nonnegative
from bugs.algebra.ranges import SMALLEST
from bugs.algebra.rewrite import rewrite
from bugs.graph.posterior import Density, as_density
from bugs.graph.stochastics import FAINTEST
from bugs.library.real_line import Normal
from bugs.library.special import sampled_loggam
from bugs.samplers import conjugate
from bugs.samplers.counts import find_series
from bugs.samplers.gaussian import WELL_INFORMED
from bugs.samplers.sites import Conditional, children_of, conditional, first_colour, leaves_of
from bugs.samplers.statistics import OTHER, statistics
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells

ROUNDS = 3  # colours; each makes the next one's formulas longer
FEWEST = 4  # continuous nodes that are worth integrating out
THINNEST = 1e-7  # sds between a normal's bounds


@dataclass(frozen=True, eq=False)
class _Integral:
    """For some sites of a colour: x0, and minus the log of the full conditional there."""

    chosen: Mask
    part: Conditional
    point: Operand
    log_normaliser: Expr
    update: Update


def collapse(density: Density, cells: Cells, setting: Setting) -> tuple[Density, list[Update]]:
    """The marginal density, and the updates that redraw those of the cells that could be integrated out."""
    updates: list[Update] = []
    whole = bool(setting.supports.ranges.whole[cells].any())
    for turn in range(ROUNDS):
        if len(cells) < (1 if whole else FEWEST):
            break
        chosen, owner = first_colour(density, children_of(density.graph), cells[:, None])
        needed = density.graph.ancestors(density.graph.mask(density.terms[owner >= 0]))
        if not whole and not turn and np.diff(density.graph.start)[needed].sum() > WELL_INFORMED * chosen.sum():
            break
        if not whole and chosen.sum() - len(_hopeless(density, cells[chosen, None], owner)) < FEWEST:
            break
        colour, cells = conditional(density, cells[chosen, None], owner), cells[~chosen]
        if integrals := list(_counts(colour, setting) if whole else _continuous(colour, setting)):
            gone = np.append(np.any([integral.chosen for integral in integrals], axis=0), False)[owner]
            builder = Builder(density.graph)
            parts = [builder.sums(1, 0, density.terms[~gone], density.weights[~gone])]
            terms = np.concatenate([*parts, *(_marginal(integral, builder).array for integral in integrals)])
            graph, (total,) = rewrite(*builder.finish(builder.sums(1, 0, terms)[0]), setting.supports)
            density, updates = as_density(graph, total), [*(integral.update for integral in integrals), *updates]
        else:
            break
    return density, updates


def _hopeless(density: Density, sites: Cells, owner: Nodes) -> Nodes:
    """The sites with a term of no known family, found without the cost of making their conditionals."""
    terms = Conditional(density.graph, density.terms, sites, leaves_of(density.graph, sites))
    return np.unique(owner[(statistics(terms).used & OTHER != 0) & (owner >= 0)])


def _marginal(integral: _Integral, builder: Builder) -> Expr:
    source, part = integral.log_normaliser.builder or Builder(), integral.part
    graph, roots = source.finish(as_expr(integral.point).nodes(source), integral.log_normaliser.nodes(source))
    first = builder.include(graph)
    zero = np.flatnonzero(graph.reading(part.sites)).astype(np.int32)  # a normal's slope is wanted at 0
    builder.redirect(first + zero, builder.constants(np.zeros(len(zero))))
    point, normaliser = (np.broadcast_to(first + root, len(part.sites)) for root in roots)
    first, read = builder.include(part.graph), part.leaves[:, 0] >= 0
    builder.redirect(first + part.leaves[read, 0], point[read])
    return Expr(first + part.log_density, builder) + Expr(normaliser, builder)


def _counts(colour: Conditional, setting: Setting) -> Iterator[_Integral]:
    for series in find_series(colour, setting):
        yield _Integral(series.chosen, series.linear, series.lowest, series.log_sum(), series.update(setting))


def _continuous(colour: Conditional, setting: Setting) -> Iterator[_Integral]:
    ranges, graph = setting.supports.ranges, colour.graph
    lower, upper = ranges.lower[colour.sites[:, 0]], ranges.upper[colour.sites[:, 0]]
    # Integrating a node out ties together the discrete nodes beside it, which could then not be summed out.
    smooth = ~graph.descendants(graph.reading(np.flatnonzero(ranges.whole)))[colour.log_density]

    normal = conjugate.is_normal(colour, setting) & smooth
    for below, above in product((False, True), repeat=2):
        chosen = normal & (np.isfinite(lower) == below) & (np.isfinite(upper) == above)
        if chosen.sum() >= FEWEST:
            _, slope, curvature = conjugate.quadratic(part := colour.take(chosen))
            mode, precision = slope[:, 0] / curvature[:, 0, 0], curvature[:, 0, 0]
            ends = (Expr(end[chosen]) if bounded else None for end, bounded in ((lower, below), (upper, above)))
            mass = Normal(mode, precision).log_mass(*ends)
            normaliser = mass - 0.5 * log(precision)
            if below or above:  # where the marginal would be rounding noise, paths stop and only sweeps move
                normaliser += require_nonnegative(mass + FAINTEST)
            if below and above:
                normaliser += require_nonnegative(precision - (THINNEST / (upper - lower)[chosen]) ** 2)
            yield _Integral(chosen, part, mode, normaliser, conjugate.normal_update(part, setting))

    chosen = conjugate.is_gamma(colour, setting) & (lower == SMALLEST) & np.isinf(upper) & smooth
    if chosen.sum() >= FEWEST:
        part = colour.take(chosen)
        _, slope, power = (c[:, 0] for c in conjugate.coefficients(part, part.leaves, statistics(part).log))
        normaliser = sampled_loggam(power + 1) - (power + 1) * log(-slope) - slope
        yield _Integral(chosen, part, 1.0, normaliser, conjugate.gamma_update(part, setting))

    chosen = conjugate.is_beta(colour, setting) & (lower == SMALLEST) & (upper == np.nextafter(1, 0)) & smooth
    if chosen.sum() >= FEWEST:
        found = statistics(part := colour.take(chosen))
        _, a, b = (c[:, 0] + 1 for c in conjugate.coefficients(part, found.log, found.log_complement))
        normaliser = sampled_loggam(a) + sampled_loggam(b) - sampled_loggam(a + b) + (a + b) * ln(2)
        yield _Integral(chosen, part, 0.5, normaliser, conjugate.beta_update(part, setting))

"""Unconstrained coordinates for continuous nodes, in which the posterior is as near to a standard normal as can be."""

from dataclasses import dataclass, field

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import CONSTANT, Graph, Nodes, grouped
from bugs.algebra.primitives import maximum, minimum, require_nonnegative
from bugs.algebra.rewrite import LARGE, rewrite
from bugs.graph.posterior import Density, Posterior
from bugs.library.family import is_infinite
from bugs.samplers.changes import EDGE, Change
from bugs.tape.layout import Cells, Layout

FAR = 1e9  # a bound beyond this is only checked: a value measured from it would lose its digits
LOWER, UPPER = 1, 2  # the ends of a support


@dataclass(frozen=True, eq=False)
class Continuous:
    """The cells to be moved: scalars, (site, cell) arrays of simplexes and of matrices, and counts taken as real."""

    scalars: Cells
    simplexes: list[Cells]
    matrices: list[Cells]
    counts: Cells = field(default_factory=lambda: np.zeros(0, np.int32))

    def cells(self) -> Cells:
        cells = np.unique(flat([self.scalars, *self.simplexes, *self.matrices, self.counts]))
        return cells[cells >= 0]


@dataclass(frozen=True, eq=False)
class Coordinates:
    position: Cells  # where the coordinates are, for `graph` to read
    cells: Cells
    graph: Graph
    log_density: Nodes  # with the Jacobian
    values: Nodes  # of the cells
    inverse: Graph  # reads the cells
    coordinates: Nodes
    standardised: Nodes  # (3, node) in `inverse`: x, mu and tau
    observations: Cells  # (2, node): h, and h m
    counts: int  # how many of the coordinates, at the end, are counts


def find_coordinates(
    posterior: Posterior,
    density: Density,
    moving: Continuous,
    hidden: Cells,
    layout: Layout,
    standardise: bool = False,
    follow_bounds: bool = False,
) -> Coordinates:
    """`hidden` cells are summed out of `density`, so no change of variable may read them."""
    cells, ranges = moving.cells(), posterior.supports.ranges
    graph, total, leaves, hints, own_ends = _with_hints(posterior, density, moving.scalars, cells)
    leaf = np.full(posterior.dag.size + 1, -1, np.int32)
    leaf[cells] = leaves
    change = Change(graph, layout, len(cells))

    scalars, (lower, upper, mu, tau) = moving.scalars, hints
    unusable = graph.descendants(graph.reading(hidden))
    low, high = ranges.lower[scalars], ranges.upper[scalars]
    random_low, random_high = ((graph.op[end] != CONSTANT) & ~unusable[end] & follow_bounds for end in (lower, upper))
    far_low = (low < -FAR) & ~random_low
    far_high = (high > FAR) & ~random_high & far_low
    ends = LOWER * ~far_low + UPPER * ((np.isfinite(high) & ~far_high) | random_high)
    follows = graph.descendants(graph.mask(leaves))
    usable = ~unusable[mu] & ~unusable[tau] & ~random_low & ~random_high & standardise
    nested = usable & (ends == own_ends) & (follows[mu] | follows[tau])
    # A half-normal is only a scale, for which a log serves better.
    one_sided = (graph.op[mu] == CONSTANT) & ~((low < graph.value[mu]) & (graph.value[mu] < high))
    eased = usable & (ends != own_ends) & (own_ends == 0) & (follows[mu] | (follows[tau] & ~one_sided))
    lower = np.where(random_low, lower, change.both(np.where(abs(low) < EDGE, 0, low)))
    upper = np.where(random_high, upper, change.both(np.where(high == np.nextafter(1, 0), 1, high)))
    for group in grouped(ends + 4 * nested + 8 * eased):
        x, own, first = leaf[scalars[group]], ends[group[0]], group[0]
        bounds = lower[group] if own & LOWER else None, upper[group] if own & UPPER else None
        if eased[first]:
            change.eased(x, *bounds, (mu[group], tau[group]))
        else:
            change.scalar(x, *bounds, (mu[group], tau[group]) if nested[first] else None)
    for far, end, sign in ((far_low & np.isfinite(low), low, 1), (far_high & np.isfinite(high), high, -1)):
        change.jacobian.append(require_nonnegative((Expr(leaf[scalars[far]], change.forward) - end[far]) * sign))
    for sites in moving.simplexes:
        ordered = -np.sort(-sites, axis=1)
        for count in np.unique((sites >= 0).sum(axis=1)):
            change.simplex(leaf[ordered[(sites >= 0).sum(axis=1) == count, :count]])
    for sites in moving.matrices:
        change.matrix(leaf[sites])
    change.count(leaf[moving.counts], ranges.lower[moving.counts], ranges.upper[moving.counts])

    forward = change.forward
    total = concatenate([Expr(total, forward)[None], *change.jacobian]).sum().array
    values, bounded = leaves.copy(), np.isfinite(ranges.lower[cells]) | np.isfinite(ranges.upper[cells])
    least = np.where(ranges.lower[cells] > 0, np.maximum(ranges.lower[cells], EDGE), ranges.lower[cells])
    values[bounded] = minimum(
        maximum(Expr(leaves[bounded], forward), least[bounded]), ranges.upper[cells[bounded]]
    ).array
    graph, (total, values) = rewrite(
        *forward.finish(total, values, flatten=graph.size < LARGE, keep=False), posterior.supports
    )
    standardised = np.concatenate([np.zeros((3, 0), np.int32), *change.standardised], axis=1)
    observations = np.concatenate([np.zeros((2, 0), np.int32), *change.observations], axis=1)
    inverse, (coordinates, standardised) = change.backward.finish(flat(change.coordinates), standardised)
    position = change.first + np.arange(len(coordinates), dtype=np.int32)
    return Coordinates(
        position, cells, graph, total, values, inverse, coordinates, standardised, observations, len(moving.counts)
    )


def _with_hints(
    posterior: Posterior, density: Density, scalars: Cells, cells: Cells
) -> tuple[Graph, Nodes, Nodes, Nodes, Nodes]:
    """One graph of the density, the cells, and each scalar's (lower, upper, location, precision).

    Also the ends that each scalar has before any truncation, which set the scale of its location.
    """
    builder, ends = posterior.builder(), np.zeros(posterior.dag.size, np.int32)
    hints = np.tile(builder.constants([[-np.inf], [np.inf], [0.0], [1.0]]), posterior.dag.size)
    for nodes in posterior.latents():
        if (entry := nodes.distribution).space == "real":
            found, latent, arguments = list(nodes.support(builder)), nodes.cells >= 0, nodes.arguments(builder)
            if entry.location_precision:
                found += entry.location_precision(Expr(nodes.value, builder), *arguments)
                low, high = (not is_infinite(end) for end in entry.bounds(*arguments))
                ends[nodes.cells[latent]] = LOWER * low + UPPER * high
            for hint, value in zip(hints, found):
                hint[nodes.cells[latent]] = value.broadcast_to(latent.shape)[latent].nodes(builder)
    graph, (own,) = rewrite(*builder.finish(hints[:, scalars], keep=False), posterior.supports)
    graph, total, leaves, moved = _beside(density, cells, graph)
    return graph, total, leaves, moved[own], ends[scalars]


def _beside(density: Density, cells: Cells, other: Graph) -> tuple[Graph, Nodes, Nodes, Nodes]:
    """The density's sum, a leaf for each cell, and another graph's nodes, in order but not yet simplified."""
    builder, leaves = Builder(density.graph), density.graph.leaves_of(cells)
    total = builder.sums(1, 0, density.terms, density.weights)[0]
    leaves[leaves < 0] = builder.leaves(cells[leaves < 0])
    first, theirs = builder.include(other), other.leaves_of(cells)
    builder.redirect(first + theirs[theirs >= 0], leaves[theirs >= 0])
    graph, target = builder.raw()
    graph.args[len(graph.args) - len(other.args) :] = target[first + other.args]
    return graph, total, leaves, target[first:]

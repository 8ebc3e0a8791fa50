"""Unconstrained coordinates for continuous nodes, in which the posterior is as near to a standard normal as can be.

Bounds go by logs and logits, a simplex by log ratios, and a precision matrix by its Cholesky factor. A node with
location mu and precision tau that other nodes set is standardised as if its descendants were one observation m of
precision h:   x = (tau mu + h m) / (tau + h) + u / sqrt(tau + h).
So h = 0 is the non-centred form and a large h the centred one. Adaptation learns h and m for each node; any values
give an exact sampler. This flattens funnels, and along a state-space chain it is the backward information filter.
A gamma or beta node is standardised on its log or logit scale, and a truncated one is then eased in at its bounds.
"""

from dataclasses import dataclass, field
from math import isqrt

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr, add_up, concatenate
from bugs.algebra.graph import CONSTANT, Graph, Mask, Nodes, grouped
from bugs.algebra.primitives import (
    exp,
    expm1,
    ilogit,
    inverse_sqrt,
    log,
    maximum,
    minimum,
    require_nonnegative,
    softplus,
)
from bugs.algebra.rewrite import LARGE, rewrite
from bugs.graph.posterior import Density, Posterior
from bugs.library import matrices
from bugs.library.family import is_infinite
from bugs.samplers.statistics import log_determinants
from bugs.tape.layout import Cells, Layout, aligned

EDGE = 1e-300
FAR = 1e9  # a bound beyond this is only checked: a value measured from it would lose its digits
LOWER, UPPER = 1, 2  # the ends of a support
SOFTNESS = 0.7  # sds, over which a standardised node is eased in at a bound

Hint = tuple[Nodes, Nodes]  # location and precision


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
    change = _Change(graph, layout, len(cells))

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


class _Change:
    """Builds a change of variables in both directions. The two builders number the graph's nodes alike."""

    def __init__(self, graph: Graph, layout: Layout, most: int) -> None:
        self.graph, self.forward, self.backward = graph, Builder(graph), Builder(graph)
        self.first = self.next = layout.reserve(aligned(most))
        self.jacobian: list[Expr] = []
        self.coordinates: list[Nodes] = []
        self.layout = layout
        self.standardised: list[Nodes] = []
        self.observations: list[Cells] = []

    def both(self, numbers: np.ndarray) -> Nodes:
        """Constants, which must be made before the builders part ways."""
        self.backward.constants(numbers)
        return self.forward.constants(numbers)

    def _new(self, inverse: Expr) -> Expr:
        cells = self.next + np.arange(inverse.array.size).reshape(inverse.shape)
        self.next += cells.size
        self.coordinates.append(inverse.array)
        return Expr(self.forward.leaves(cells), self.forward)

    def _set(self, leaves: Nodes, values: Expr, jacobian: Expr) -> None:
        self.forward.redirect(leaves, values.array)
        self.jacobian.append(jacobian.reshape(-1))

    def _old(self, nodes: Nodes) -> Expr:
        return Expr(nodes, self.backward)

    def scalar(self, x: Nodes, lower: Nodes | None, upper: Nodes | None, hint: Hint | None) -> None:
        """x is y, a bound and exp(y) away from it, or ilogit(y) of the way between two bounds."""
        old, forward = self._old(x), self.forward
        gaps = [_log((old - self._old(end)) * sign) * sign for end, sign in _signed(lower, upper)]
        old = add_up(gaps) if gaps else old
        y = self._standard(old, old, hint, self._observations(len(x))) if hint else self._new(old)
        if lower is not None and upper is not None:
            span = Expr(upper, forward) - Expr(lower, forward)
            self._set(x, Expr(lower, forward) + span * ilogit(y), log(span) + y - 2 * softplus(y))
        elif gaps:
            ((end, sign),) = _signed(lower, upper)
            self._set(x, Expr(end, forward) + exp(y * sign) * sign, y * sign)
        else:
            self._set(x, y, Expr([0.0]))

    def eased(self, x: Nodes, lower: Nodes | None, upper: Nodes | None, hint: Hint) -> None:
        """x is a standardised y far from the bounds, and nears them exponentially as y passes them."""
        observations, old, ends = self._observations(len(x)), self._old(x), _signed(lower, upper)
        width = SOFTNESS * _standard_parts(self.backward, hint, observations)[0]
        gaps = [_log(-expm1((self._old(end) - old) * sign / width)) * sign for end, sign in ends]
        y = self._standard(old + width * add_up(gaps), old, hint, observations)
        width = SOFTNESS * _standard_parts(self.forward, hint, observations)[0]
        (end, sign), inside = ends[0], [(y - Expr(end, self.forward)) * sign / width for end, sign in ends]
        gap, jacobian = softplus(inside[0]), add_up([depth - softplus(depth) for depth in inside])
        if len(ends) == 2:
            span = Expr(ends[1][0], self.forward) - Expr(end, self.forward)
            gap, jacobian = gap - softplus(-inside[1]), jacobian + log(-expm1(-span / width))
        self._set(x, Expr(end, self.forward) + width * gap * sign, jacobian)

    def _observations(self, count: int) -> Cells:
        self.observations.append(self.layout.keep(np.repeat([[1.0], [0.0]], count, axis=1)))
        return self.observations[-1]

    def _standard(self, y: Expr, fitted: Expr, hint: Hint, observations: Cells) -> Expr:
        """From y in the old graph to y in the new. Adaptation fits the observations to the draws of `fitted`."""
        self.standardised.append(np.stack([fitted.array, *hint]))
        sd, pull, shift, _ = _standard_parts(self.backward, hint, observations)
        u = self._new((y - pull) / sd - shift)
        sd, pull, shift, combined = _standard_parts(self.forward, hint, observations)
        self.jacobian.append(-0.5 * log(combined))
        return pull + sd * (u + shift)

    def count(self, x: Nodes, lower: np.ndarray, upper: np.ndarray) -> None:
        """The density takes the bounds for granted, and nothing else here keeps a count within them."""
        n = self._new(self._old(x))
        self._set(x, n, require_nonnegative(n - lower) + require_nonnegative(upper - n))

    def simplex(self, x: Nodes) -> None:
        logs = concatenate([self._new(_log(self._old(x[:, :-1])) - _log(self._old(x[:, -1:]))), np.zeros(1)])
        logs = logs - log(exp(logs).sum())[:, None]
        self._set(x, exp(logs), logs)

    def matrix(self, x: Nodes) -> None:
        """x = L D L', with L unit lower triangular and log sqrt(D) on the diagonal of the coordinates."""
        side = isqrt(x.shape[1])
        rows, columns = np.tril_indices(side, -1)
        root = matrices.cholesky(self._old(x).reshape(-1, side, side))
        logs = self._new(log(matrices.diagonal(root)))
        below = self._new(root[:, rows, columns] / matrices.diagonal(root)[:, columns])
        places = np.eye(side, dtype=int)
        places[rows, columns] = 2 + np.arange(len(rows))
        unit = concatenate([np.array([0.0, 1.0]), below])[:, places]
        product = matrices.product(unit * exp(2 * logs)[:, None, :], matrices.transpose(unit))
        lower: Mask = np.tri(side, dtype=bool).ravel()
        self._set(x[:, lower], matrices.flatten(product)[:, lower], logs.sum(2 * (side - np.arange(side))))
        known = log_determinants(self.graph, x)
        self.forward.redirect(known[known >= 0], logs[known >= 0].sum(2).array)


def _standard_parts(builder: Builder, hint: Hint, observations: Cells) -> tuple[Expr, Expr, Expr, Expr]:
    (h, hm), (mu, tau) = (Expr(row, builder) for row in builder.leaves(observations)), (Expr(n, builder) for n in hint)
    sd = inverse_sqrt(tau + h)
    return sd, (tau * (sd * sd)) * mu, sd * hm, tau + h


def _signed(lower: Nodes | None, upper: Nodes | None) -> list[tuple[Nodes, int]]:
    """The bounds that there are, each with the direction of the support from it."""
    return [(end, sign) for end, sign in ((lower, 1), (upper, -1)) if end is not None]


def _log(x: Expr) -> Expr:
    return log(maximum(x, EDGE))

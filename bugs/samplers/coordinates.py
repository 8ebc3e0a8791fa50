"""Unconstrained coordinates for continuous nodes, in which the posterior is as near to a standard normal as can be.

Bounds go by logs and logits, a simplex by log ratios, and a precision matrix by its Cholesky factor. A node with
location mu and precision tau that other nodes set is standardised as if its descendants were one observation m of
precision h:   x = (tau mu + h m) / (tau + h) + u / sqrt(tau + h).
So h = 0 is the non-centred form and a large h the centred one. Adaptation learns h and m for each node; any values
give an exact sampler. This flattens funnels, and along a state-space chain it is the backward information filter.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import CONSTANT, Graph, Mask, Nodes
from bugs.algebra.primitives import exp, ilogit, inverse_sqrt, log, maximum, minimum, softplus
from bugs.algebra.rewrite import rewrite
from bugs.graph.posterior import Density, Posterior
from bugs.library import matrices
from bugs.samplers.statistics import log_determinants
from bugs.tape.layout import Cells, Layout, aligned

EDGE = 1e-300


@dataclass(frozen=True, eq=False)
class Continuous:
    """The cells to be moved: scalars, and (site, cell) arrays of simplexes and of matrices."""

    scalars: Cells
    simplexes: list[Cells]
    matrices: list[Cells]

    def cells(self) -> Cells:
        cells = np.unique(flat([self.scalars, *self.simplexes, *self.matrices]))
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


def find_coordinates(
    posterior: Posterior, density: Density, moving: Continuous, hidden: Cells, layout: Layout, standardise: bool
) -> Coordinates:
    """`hidden` cells are summed out of `density`, so no change of variable may read them."""
    cells, ranges = moving.cells(), posterior.supports.ranges
    graph, total, leaves, hints = _with_hints(posterior, density, moving.scalars, cells)
    leaf = np.full(posterior.dag.size + 1, -1, np.int32)
    leaf[cells] = leaves
    change = _Change(graph, layout, len(cells))

    scalars, (lower, upper, mu, tau) = moving.scalars, hints
    unusable = graph.descendants(graph.reading(hidden))
    low, high = ranges.lower[scalars], ranges.upper[scalars]
    random_low, random_high = ((graph.op[end] != CONSTANT) & ~unusable[end] & standardise for end in (lower, upper))
    has_low, has_high = np.isfinite(low) | random_low, np.isfinite(high) | random_high
    follows = graph.descendants(graph.mask(leaves))
    nested = ~has_low & ~has_high & (follows[mu] | follows[tau]) & ~unusable[mu] & ~unusable[tau] & standardise
    lower = np.where(random_low, lower, change.both(np.where(abs(low) < EDGE, 0, low)))
    upper = np.where(random_high, upper, change.both(np.where(high == np.nextafter(1, 0), 1, high)))

    change.plain(leaf[scalars[~has_low & ~has_high & ~nested]])
    observations = layout.keep(np.repeat([[1.0], [0.0]], nested.sum(), axis=1))
    standardised = np.stack([leaf[scalars[nested]], mu[nested], tau[nested]])
    change.standardise(standardised, observations)
    for chosen, bound, sign in ((has_low & ~has_high, lower, 1), (has_high & ~has_low, upper, -1)):
        change.beyond(leaf[scalars[chosen]], bound[chosen], sign)
    change.between(leaf[scalars[has_low & has_high]], lower[has_low & has_high], upper[has_low & has_high])
    for sites in moving.simplexes:
        ordered = -np.sort(-sites, axis=1)
        for count in np.unique((sites >= 0).sum(axis=1)):
            change.simplex(leaf[ordered[(sites >= 0).sum(axis=1) == count, :count]])
    for sites in moving.matrices:
        change.matrix(leaf[sites])

    forward = change.forward
    total = concatenate([Expr(total, forward)[None], *change.jacobian]).sum().array
    values, bounded = leaves.copy(), np.isfinite(ranges.lower[cells]) | np.isfinite(ranges.upper[cells])
    least = np.where(ranges.lower[cells] > 0, np.maximum(ranges.lower[cells], EDGE), ranges.lower[cells])
    values[bounded] = minimum(
        maximum(Expr(leaves[bounded], forward), least[bounded]), ranges.upper[cells[bounded]]
    ).array
    graph, (total, values) = rewrite(*forward.finish(total, values, keep=False), posterior.supports)
    inverse, (coordinates, standardised) = change.backward.finish(flat(change.coordinates), standardised)
    position = change.first + np.arange(len(coordinates), dtype=np.int32)
    return Coordinates(position, cells, graph, total, values, inverse, coordinates, standardised, observations)


def _with_hints(
    posterior: Posterior, density: Density, scalars: Cells, cells: Cells
) -> tuple[Graph, Nodes, Nodes, Nodes]:
    """One graph of the density, the cells, and each scalar's (lower, upper, location, precision)."""
    builder = posterior.builder()
    hints = np.tile(builder.constants([[-np.inf], [np.inf], [0.0], [1.0]]), posterior.dag.size)
    for nodes in posterior.latents():
        if nodes.distribution.space == "real":
            found, latent = list(nodes.support(builder)), nodes.cells >= 0
            if nodes.distribution.location_precision:
                found += nodes.distribution.location_precision(*nodes.arguments(builder))
            for hint, value in zip(hints, found):
                hint[nodes.cells[latent]] = value.broadcast_to(latent.shape)[latent].nodes(builder)
    graph, (own,) = rewrite(*builder.finish(hints[:, scalars], keep=False), posterior.supports)
    builder = Builder(graph)
    total = builder.sums(1, 0, builder.include(density.graph) + density.terms, density.weights)[0]
    graph, roots = builder.finish(total, builder.leaves(cells), own, flatten=False)
    return graph, roots[0], roots[1], roots[2]


class _Change:
    """Builds a change of variables in both directions. The two builders number the graph's nodes alike."""

    def __init__(self, graph: Graph, layout: Layout, most: int) -> None:
        self.graph, self.forward, self.backward = graph, Builder(graph), Builder(graph)
        self.first = self.next = layout.reserve(aligned(most))
        self.jacobian: list[Expr] = []
        self.coordinates: list[Nodes] = []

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

    def plain(self, x: Nodes) -> None:
        self._set(x, self._new(self._old(x)), Expr([0.0]))

    def standardise(self, nodes: Nodes, observations: Cells) -> None:
        x, mu, tau = nodes

        def parts(builder: Builder) -> tuple[Expr, Expr, Expr, Expr]:
            (h, hm), precision = (Expr(row, builder) for row in builder.leaves(observations)), Expr(tau, builder)
            sd = inverse_sqrt(precision + h)
            return sd, (precision * (sd * sd)) * Expr(mu, builder), sd * hm, precision + h

        sd, pull, shift, _ = parts(self.backward)
        u = self._new((self._old(x) - pull) / sd - shift)
        sd, pull, shift, combined = parts(self.forward)
        self._set(x, pull + sd * (u + shift), -0.5 * log(combined))

    def beyond(self, x: Nodes, bound: Nodes, sign: int) -> None:
        u = self._new(_log((self._old(x) - self._old(bound)) * sign))
        self._set(x, Expr(bound, self.forward) + exp(u) * sign, u)

    def between(self, x: Nodes, lower: Nodes, upper: Nodes) -> None:
        u = self._new(_log(self._old(x) - self._old(lower)) - _log(self._old(upper) - self._old(x)))
        span = Expr(upper, self.forward) - Expr(lower, self.forward)
        self._set(x, Expr(lower, self.forward) + span * ilogit(u), log(span) + u - 2 * softplus(u))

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


def _log(x: Expr) -> Expr:
    return log(maximum(x, EDGE))

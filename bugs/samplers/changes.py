"""The changes of variable that free a node of its bounds, each in both directions and with its Jacobian.

Bounds go by logs and logits, a simplex by log ratios, and a precision matrix by its Cholesky factor. A node with
location mu and precision tau that other nodes set is standardised as if its descendants were one observation m of
precision h:   x = (tau mu + h m) / (tau + h) + u / sqrt(tau + h).
So h = 0 is the non-centred form and a large h the centred one. Adaptation learns h and m for each node; any values
give an exact sampler. This flattens funnels, and along a state-space chain it is the backward information filter.
A gamma or beta node is standardised on its log or logit scale, and a truncated one is then eased in at its bounds.
"""

from math import isqrt

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, add_up, concatenate
from bugs.algebra.graph import Graph, Mask, Nodes
from bugs.algebra.primitives import exp, expm1, ilogit, inverse_sqrt, log, maximum, require_nonnegative, softplus
from bugs.library import matrices
from bugs.samplers.statistics import log_determinants
from bugs.tape.layout import Cells, Layout, aligned

EDGE = 1e-300
SOFTNESS = 0.7  # sds, over which a standardised node is eased in at a bound

Hint = tuple[Nodes, Nodes]  # location and precision


class Change:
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

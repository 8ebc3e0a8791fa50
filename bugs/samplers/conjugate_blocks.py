"""Gibbs updates of whole vectors and matrices.

Exact where the conditional log density is, with coefficients free of x,
    quadratic in an unbounded vector (normal);  sum((alpha - 1) log x) on a simplex (Dirichlet);
    (k - p - 1) / 2 log det x - trace(R x) / 2 on positive definite matrices (Wishart).
"""

from math import isqrt

import numpy as np

from bugs import library
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Mask
from bugs.samplers.conjugate import coefficients, gibbs, quadratic
from bugs.samplers.sites import Conditional
from bugs.samplers.statistics import LOG_DET, LOG_X, X_SQUARED, X, statistics
from bugs.samplers.update import Setting, Update


def is_normal(conditional: Conditional, setting: Setting) -> Mask:
    found, ranges = statistics(conditional), setting.supports.ranges
    unbounded = np.isinf(ranges.lower[conditional.sites]) & np.isinf(ranges.upper[conditional.sites])
    return found.within(X | X_SQUARED) & (found.used & X_SQUARED != 0) & unbounded.all(axis=1)


def is_dirichlet(conditional: Conditional, setting: Setting) -> Mask:
    return statistics(conditional).within(LOG_X)


def is_wishart(conditional: Conditional, setting: Setting) -> Mask:
    return statistics(conditional).within(X | LOG_DET)


def normal_update(conditional: Conditional, setting: Setting) -> Update:
    builder, slope, precision = quadratic(conditional)
    drawn = Expr(builder.leaves(conditional.sites), builder) + library.gaussian_draw(precision, slope)
    return gibbs("multivariate normal", "is quadratic in the whole vector", conditional, setting, drawn)


def dirichlet_update(conditional: Conditional, setting: Setting) -> Update:
    _, powers = coefficients(conditional, statistics(conditional).log)
    drawn = library.dirichlet(powers + (conditional.sites >= 0))
    return gibbs("Dirichlet", "is linear in the logs of its cells", conditional, setting, drawn)


def wishart_update(conditional: Conditional, setting: Setting) -> Update:
    side = isqrt(conditional.sites.shape[1])
    _, slope, power = coefficients(conditional, conditional.leaves, statistics(conditional).log_det[:, None])
    scale = slope.reshape(-1, side, side) * -(1 + np.eye(side))  # the two cells off the diagonal are one leaf
    drawn = library.wishart(scale, 2 * power[:, 0] + (side + 1))
    return gibbs("Wishart", "is linear in the matrix and its log determinant", conditional, setting, drawn)

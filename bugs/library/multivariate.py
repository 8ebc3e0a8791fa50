"""Distributions of vectors and matrices."""

import math
from math import inf

import numpy as np

from bugs.algebra.expr import Expr, concatenate, stack
from bugs.algebra.ops import array
from bugs.algebra.primitives import (
    equal,
    exp,
    floor,
    log,
    log1p,
    require_nonnegative,
    require_positive,
    sqrt,
    square,
    total,
)
from bugs.library import draws
from bugs.library.categories import shares, some_weight
from bugs.library.discrete import relative_entropy
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bounds, Family
from bugs.library.matrices import cholesky, diagonal, flatten, inverse, logdet, quadratic_form, solve_transposed
from bugs.library.ordering import rank, running_total
from bugs.library.parameters import Count, Positive, PositiveDefinite, PositiveVector, Vector, Weights, require_definite
from bugs.library.special import LOG_2, LOG_PI, LOG_ROOT_2PI, absolute, digamma, loggam
from bugs.native.pointers import Floats, Ints, at

LONGEST_CONDITIONED = 6
SIMPLEX_SLACK = 0.05  # observed proportions are often rounded


def _gaussian_noise(precision: Expr, like: Expr) -> Expr:
    """Lanes that share a precision matrix share its factor."""
    return solve_transposed(cholesky(precision), draws.normal(0.0 * like, 1.0))


def _in_turn(x: Expr, mu: Expr, precision: Expr) -> tuple[Expr, Expr]:
    """The mean and precision of each element of a normal vector, given the later ones. A long one gets a guess."""
    if x.shape[-1] > LONGEST_CONDITIONED:
        return mu, diagonal(precision)
    means, precisions = [], []
    for k in range(x.shape[-1]):
        slopes = precision[:, 1:, 0] / precision[:, :1, 0]
        means.append(mu[:, k] - slopes.dot((x - mu)[:, k + 1 :]))
        precisions.append(precision[:, 0, 0])
        precision = precision[:, 1:, 1:] - slopes[:, :, None] * precision[:, None, 1:, 0]
    return stack(means), stack(precisions)


@distribution("dmnorm")
class MultivariateNormal(Family):
    """Multivariate normal with mean mu and precision matrix P."""

    rank = 1
    mu: Vector
    P: PositiveDefinite

    def log_density(self, x: Expr) -> Expr:
        return 0.5 * logdet(self.P) - 0.5 * quadratic_form(self.P, x - self.mu) - x.shape[-1] * LOG_ROOT_2PI

    def draw(self) -> Expr:
        return self.mu + _gaussian_noise(self.P, self.mu)

    def centre(self) -> Expr:
        return self.mu

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return _in_turn(x, self.mu, self.P)

    def divergence(self, other: "MultivariateNormal") -> Expr:
        spread = flatten(other.P * inverse(self.P)).sum() - self.mu.shape[-1] + logdet(self.P) - logdet(other.P)
        return 0.5 * (spread + quadratic_form(other.P, self.mu - other.mu))


@distribution("dmnorm.vcov")
def normal_by_covariance(mu: Vector, S: PositiveDefinite) -> MultivariateNormal:
    """Multivariate normal with mean mu and covariance matrix S."""
    return MultivariateNormal(mu, inverse(S))


@distribution("dmt")
class MultivariateStudent(Family):
    """Multivariate t on k degrees of freedom: a dmnorm(mu, P) whose elements share one random scale."""

    rank = 1
    mu: Vector
    P: PositiveDefinite
    k: Positive

    def log_density(self, x: Expr) -> Expr:
        k, size = self.k, x.shape[-1]
        constant = loggam(0.5 * (k + size)) - loggam(0.5 * k) - 0.5 * size * (log(k) + LOG_PI) + 0.5 * logdet(self.P)
        return constant - 0.5 * ((k + size) * log1p(quadratic_form(self.P, x - self.mu) / k))

    def draw(self) -> Expr:
        return self.mu + _gaussian_noise(self.P, self.mu) / sqrt(draws.gamma(0.5 * self.k, 0.5 * self.k))[..., None]

    def centre(self) -> Expr:
        return self.mu

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return _in_turn(x, self.mu, self.P)


class DefiniteMatrices(Family):
    rank = 2
    space = "positive_definite"

    def require_support(self, x: Expr) -> Expr:
        return require_definite(x)


def _wishart_base(x: Expr, k: Expr) -> Expr:
    """The terms of the Wishart's log density that are free of R."""
    size = x.shape[-1]
    constant = loggam(0.5 * (k[..., None] - np.arange(size))).sum() + size * (size - 1) / 4 * LOG_PI
    return 0.5 * ((k - size - 1) * logdet(x)) - 0.5 * size * LOG_2 * k - constant


@distribution("dwish")
class Wishart(DefiniteMatrices):
    """Wishart with mean k inverse(R). Its degrees of freedom k must exceed the number of rows less 1."""

    R: PositiveDefinite
    k: Positive

    def conditions(self) -> dict[str, Expr]:
        size = self.R.shape[-1]
        return {f"k > {size - 1}": require_positive(self.k - (size - 1))}

    def log_density(self, x: Expr) -> Expr:
        return _wishart_base(x, self.k) + 0.5 * (self.k * logdet(self.R)) - 0.5 * flatten(self.R * x).sum()

    def draw(self) -> Expr:
        return draws.wishart(self.R, self.k)

    def centre(self) -> Expr:
        return self.k[..., None, None] * inverse(self.R)


@distribution("dscaled.wishart")
class ScaledWishart(DefiniteMatrices):
    """A precision matrix whose standard deviations are s[] times half-t on k degrees of freedom (Huang and Wand 2013).

    It is dwish(diag(2 k a), k + size - 1), with each a[i] ~ dgamma(1/2, 1 / s[i]^2) integrated out.
    """

    s: PositiveVector
    k: Positive

    def log_density(self, x: Expr) -> Expr:
        freedom = self.k + (x.shape[-1] - 1)
        k, half = self.k[..., None], 0.5 * freedom[..., None]
        mixed = half * log(2 * k) + loggam(half + 0.5) - (half + 0.5) * log(k * diagonal(x) + 1 / square(self.s))
        return _wishart_base(x, freedom) + (mixed - log(self.s) - 0.5 * LOG_PI).sum()

    def draw(self) -> Expr:
        size = self.s.shape[-1]
        scales = 2 * self.k[..., None] * square(self.s) * draws.standard_gamma(0.0 * self.s + 0.5)
        return draws.wishart(scales[..., None] * np.eye(size), self.k + (size - 1))

    def centre(self) -> Expr:
        return (1 / square(self.s))[..., None] * np.eye(self.s.shape[-1])


@distribution("ddirch", "ddirich")
class Dirichlet(Family):
    """Dirichlet with mean alpha / sum(alpha). A zero in alpha fixes that element at 0."""

    rank = 1
    space = "simplex"
    alpha: Weights

    @property
    def free(self) -> Expr:
        """1 where alpha > 0, else 0. It folds to 1 for a random alpha that is proved not to be negative."""
        return exp(require_positive(self.alpha))

    def support(self) -> Bounds:
        return 0.0, self.free

    def conditions(self) -> dict[str, Expr]:
        return some_weight(self.alpha, "alpha")

    def require_support(self, x: Expr) -> Expr:
        return super().require_support(x) + require_nonnegative(SIMPLEX_SLACK - absolute(total(x) - 1))

    def _log_constant(self) -> Expr:
        return loggam(self.alpha.sum()) - loggam(self.alpha + (1 - self.free)).sum()

    def log_density(self, x: Expr) -> Expr:
        return ((self.alpha - self.free) * log(x)).sum() + self._log_constant()

    def draw(self) -> Expr:
        return draws.dirichlet(self.alpha)

    def centre(self) -> Expr:
        return shares(self.alpha)

    def divergence(self, other: "Dirichlet") -> Expr:
        mean_log = digamma(self.alpha) - digamma(self.alpha.sum())[..., None]
        return self._log_constant() - other._log_constant() + ((self.alpha - other.alpha) * mean_log).sum()


class FixedTotal(Family):
    """Counts that add up to n."""

    rank = 1
    space = "fixed_total"
    p: Weights
    n: Count

    def total(self) -> Expr:
        return self.n

    def conditions(self) -> dict[str, Expr]:
        return some_weight(self.p)

    def require_support(self, x: Expr) -> Expr:
        return super().require_support(x) + require_nonnegative(1e-6 - absolute(x.sum() - self.n))

    @property
    def arguments(self) -> Expr:
        return concatenate([self.p, self.n[..., None]])


@distribution("dmulti")
class Multinomial(FixedTotal):
    """The counts of each category in n draws from dcat(p)."""

    def support(self) -> Bounds:
        return 0.0, self.n[..., None]

    def log_density(self, x: Expr) -> Expr:
        return loggam(self.n + 1) + (x * log(self.p) - loggam(x + 1)).sum() - self.n * log(total(self.p))

    def draw(self) -> Expr:
        return draws.multinomial_counts(self.arguments)

    def centre(self) -> Expr:
        reached = floor(self.n[..., None] * running_total(shares(self.p)) + 0.5)
        return reached - concatenate([np.zeros(1), reached[..., :-1]])

    def divergence(self, other: "Multinomial") -> Expr:
        return self.n * relative_entropy(shares(self.p), shares(other.p)).sum() - log(equal(self.n, other.n))


@array(width=lambda n: 1, scratch=lambda n: n, cost=100)
def log_subset_weight(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """The weights, then a size: the log of the sum, over subsets of that size, of the product of their weights."""
    size, sums = memory[args[n - 1]], at(out, 1)
    for k in range(n):
        sums[k] = -inf if k else 0.0
    largest = int(size + 0.5) if 0.0 <= size <= n - 1 else 0
    for k in range(n - 1):
        for j in range(min(k + 1, largest), 0, -1):
            sums[j] = np.logaddexp(sums[j], sums[j - 1] + math.log(memory[args[k]]))
    out[0] = sums[largest] if 0.0 <= size <= n - 1 else -inf


@distribution("dsample")
class Subset(FixedTotal):
    """A vector of zeros and n ones. Each choice is as likely as the product of its weights p."""

    def support(self) -> Bounds:
        return 0.0, 1.0

    def conditions(self) -> dict[str, Expr]:
        return {"at least n of p[] > 0": require_nonnegative(exp(require_positive(self.p)).sum() - self.n)}

    def log_density(self, x: Expr) -> Expr:
        return (x * log(self.p)).sum() - log_subset_weight(self.arguments)[..., 0]

    def draw(self) -> Expr:
        return draws.weighted_subset(self.arguments)

    def centre(self) -> Expr:
        return rank(-self.p) <= self.n[..., None]

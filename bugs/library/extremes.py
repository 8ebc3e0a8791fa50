"""The extreme value distributions of OpenBUGS."""

from math import inf

from bugs.algebra.expr import Expr
from bugs.algebra.primitives import exp, expm1, ifelse, log, log1p, maximum, minimum, softplus
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bounds, Family
from bugs.library.parameters import Positive, Real
from bugs.library.special import log1mexp


class Extreme(Family):
    """The `level` of x is log(1 + eta z) / eta for z = (x - mu) / sigma, and z itself if eta is 0."""

    mu: Real
    sigma: Positive
    eta: Real

    def level(self, x: Expr) -> Expr:
        z = (x - self.mu) / self.sigma
        return ifelse(self.eta, log1p(self.eta * z) / self.eta, z)

    def at_level(self, level: Expr) -> Expr:
        return self.mu + self.sigma * ifelse(self.eta, expm1(self.eta * level) / self.eta, level)

    def support(self) -> Bounds:
        end = self.mu - self.sigma / self.eta
        return ifelse(maximum(self.eta, 0.0), end, -inf), ifelse(minimum(self.eta, 0.0), end, inf)


@distribution("dgev")
class GeneralisedExtreme(Extreme):
    """Generalised extreme value, with cdf exp(-(1 + eta (x - mu) / sigma)^(-1 / eta)) (OpenBUGS)."""

    def log_density(self, x: Expr) -> Expr:
        return self.log_cdf(x) - log(self.sigma) - (1 + self.eta) * self.level(x)

    def log_cdf(self, x: Expr) -> Expr:
        return -exp(-self.level(x))

    def log_survival(self, x: Expr) -> Expr:
        return log1mexp(self.log_cdf(x))

    def quantile(self, log_odds: Expr) -> Expr:
        return self.at_level(-log(softplus(-log_odds)))


@distribution("dgpar")
class GeneralisedPareto(Extreme):
    """Generalised Pareto, with survival function (1 + eta (x - mu) / sigma)^(-1 / eta) for x >= mu (OpenBUGS)."""

    def support(self) -> Bounds:
        return self.mu, super().support()[1]

    def log_density(self, x: Expr) -> Expr:
        return -log(self.sigma) - (1 + self.eta) * self.level(x)

    def log_survival(self, x: Expr) -> Expr:
        return -self.level(x)

    def quantile(self, log_odds: Expr) -> Expr:
        return self.at_level(softplus(log_odds))

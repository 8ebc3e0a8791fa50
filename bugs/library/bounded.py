"""Distributions on an interval."""

from bugs.algebra.expr import Expr
from bugs.algebra.primitives import (
    ilogit,
    log,
    require_positive,
)
from bugs.library import draws
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bounds, Family
from bugs.library.parameters import Positive, Real
from bugs.library.special import (
    clamp,
    digamma,
    log_beta,
    logit,
)
from bugs.library.tails import beta_log_odds, beta_logit_quantile
from bugs.native.elementary import TINY


@distribution("dbeta")
class Beta(Family):
    """Beta with mean a / (a + b)."""

    a: Positive
    b: Positive

    def support(self) -> Bounds:
        return 0.0, 1.0

    def log_density(self, x: Expr) -> Expr:
        return (self.a - 1) * log(x) + (self.b - 1) * log(1 - x) - log_beta(self.a, self.b)

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return log(self.a) - log(self.b), self.a * self.b / (self.a + self.b)

    def draw(self) -> Expr:
        return draws.beta(self.a, self.b)

    def centre(self) -> Expr:
        return clamp(self.a / (self.a + self.b), TINY, draws.ALMOST_ONE)

    def log_odds(self, x: Expr) -> Expr:
        return beta_log_odds(logit(x), self.a, self.b)

    def quantile(self, log_odds: Expr) -> Expr:
        return ilogit(beta_logit_quantile(log_odds, self.a, self.b))

    def divergence(self, other: "Beta") -> Expr:
        a, b, both = self.a, self.b, digamma(self.a + self.b)
        slopes = (a - other.a) * (digamma(a) - both) + (b - other.b) * (digamma(b) - both)
        return log_beta(other.a, other.b) - log_beta(a, b) + slopes


@distribution("dunif")
class Uniform(Family):
    """Uniform from lower to upper, which must be greater."""

    lower: Real
    upper: Real

    def support(self) -> Bounds:
        return self.lower, self.upper

    def conditions(self) -> dict[str, Expr]:
        return {"lower < upper": require_positive(self.upper - self.lower)}

    def log_density(self, x: Expr) -> Expr:
        return -log(self.upper - self.lower)

    def draw(self) -> Expr:
        return draws.uniform(self.lower, self.upper)

    def centre(self) -> Expr:
        return 0.5 * (self.lower + self.upper)

    def log_odds(self, x: Expr) -> Expr:
        return log(x - self.lower) - log(self.upper - x)

    def quantile(self, log_odds: Expr) -> Expr:
        return self.lower + (self.upper - self.lower) * ilogit(log_odds)

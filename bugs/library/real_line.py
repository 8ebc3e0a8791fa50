"""Distributions on the whole line."""

from math import inf

from bugs.algebra.expr import Expr, Operand, as_expr
from bugs.algebra.primitives import (
    exp,
    ifelse,
    log,
    log1p,
    maximum,
    minimum,
    softplus,
    sqrt,
    square,
)
from bugs.library import draws
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bound, Family
from bugs.library.parameters import Positive, Real
from bugs.library.special import (
    LOG_2,
    LOG_PI,
    LOG_ROOT_2PI,
    absolute,
    arcsinh,
    log1mexp,
    log_difference,
    log_phi,
    loggam,
    normal_quantile,
    sinh,
)
from bugs.library.tails import beta_log_odds, beta_logit_quantile


@distribution("dnorm")
class Normal(Family):
    """Normal with mean mu and precision tau."""

    mu: Real
    tau: Positive

    def log_density(self, x: Expr) -> Expr:
        return 0.5 * log(self.tau) - 0.5 * (self.tau * square(x - self.mu)) - LOG_ROOT_2PI

    def draw(self) -> Expr:
        return draws.normal(self.mu, 1 / sqrt(self.tau))

    def centre(self) -> Expr:
        return self.mu

    def standardised(self, x: Operand) -> Expr:
        return (x - self.mu) * sqrt(self.tau)

    def log_cdf(self, x: Expr) -> Expr:
        return log_phi(self.standardised(x))

    def log_survival(self, x: Expr) -> Expr:
        return log_phi(-self.standardised(x))

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        if lower is None or upper is None:
            return super().log_mass(lower, upper)
        a, b = self.standardised(lower), self.standardised(upper)
        return log_difference(log_phi(minimum(b, -a)), log_phi(minimum(a, -b)))  # mirrored into the left tail

    def quantile(self, log_odds: Expr) -> Expr:
        return self.mu + normal_quantile(log_odds) / sqrt(self.tau)

    def draw_between(self, lower: Bound, upper: Bound) -> Expr:
        a, b = -inf if lower is None else self.standardised(lower), inf if upper is None else self.standardised(upper)
        return self.confine(self.mu + draws.truncated_normal(a, b) / sqrt(self.tau), lower, upper)

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return self.mu, self.tau

    def divergence(self, other: "Normal") -> Expr:
        ratio = other.tau / self.tau
        return 0.5 * (other.tau * square(self.mu - other.mu) + ratio - 1 - log(ratio))


@distribution("dt")
class Student(Family):
    """Student's t on k degrees of freedom, with location mu and scale 1 / sqrt(tau)."""

    mu: Real
    tau: Positive
    k: Positive

    def log_density(self, x: Expr) -> Expr:
        tau, k = self.tau, self.k
        constant = loggam(0.5 * (k + 1)) - loggam(0.5 * k) + 0.5 * (log(tau) - log(k) - LOG_PI)
        return constant - 0.5 * ((k + 1) * log1p(tau * square(x - self.mu) / k))

    def draw(self) -> Expr:
        return draws.normal(self.mu, 1 / sqrt(self.tau * draws.gamma(0.5 * self.k, 0.5 * self.k)))

    def centre(self) -> Expr:
        return self.mu

    def log_odds(self, x: Expr) -> Expr:
        """For t standard, 1/2 + t / (2 sqrt(k + t^2)) is a symmetric beta."""
        return beta_log_odds(2 * arcsinh((x - self.mu) * sqrt(self.tau / self.k)), 0.5 * self.k, 0.5 * self.k)

    def quantile(self, log_odds: Expr) -> Expr:
        angle = 0.5 * beta_logit_quantile(log_odds, 0.5 * self.k, 0.5 * self.k)
        return self.mu + sinh(angle) * sqrt(self.k / self.tau)

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return self.mu, self.tau


class InverseScale(Family):
    """A symmetric location-scale family whose tau is 1 / scale, and whose quantile is cheap."""

    mu: Real
    tau: Positive

    def centre(self) -> Expr:
        return self.mu

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return self.mu, square(self.tau)


@distribution("dlogis")
class Logistic(InverseScale):
    """Logistic with location mu and scale 1 / tau."""

    def log_density(self, x: Expr) -> Expr:
        z = self.log_odds(x)
        return log(self.tau) + z - 2 * softplus(z)

    def log_odds(self, x: Expr) -> Expr:
        return self.tau * (x - self.mu)

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        if lower is None or upper is None:
            return super().log_mass(lower, upper)
        return self.log_cdf(upper) + self.log_survival(lower) + log1mexp(minimum(self.tau * (lower - upper), 0.0))

    def quantile(self, log_odds: Expr) -> Expr:
        return self.mu + log_odds / self.tau


@distribution("ddexp")
class Laplace(InverseScale):
    """Double exponential: tau exp(-tau |x - mu|) / 2."""

    def log_density(self, x: Expr) -> Expr:
        return log(self.tau) - self.tau * absolute(x - self.mu) - LOG_2

    def log_odds(self, x: Expr) -> Expr:
        z = self.tau * (x - self.mu)
        return ifelse(maximum(z, 0.0), z + log(2 - exp(-z)), z - log(2 - exp(z)))

    def quantile(self, log_odds: Expr) -> Expr:
        z = ifelse(maximum(log_odds, 0.0), softplus(log_odds) - LOG_2, LOG_2 - softplus(-log_odds))
        return self.mu + z / self.tau


@distribution("dflat")
class Flat(Family):
    """The improper uniform on the whole line (WinBUGS)."""

    def log_density(self, x: Expr) -> Expr:
        return as_expr(0.0)

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        """Between finite bounds it is a uniform."""
        if lower is None or upper is None:
            return as_expr(0.0)
        return ifelse(1 / (upper - lower), log(upper - lower), 0.0)


@distribution("dloglik")
class LogLikelihood(Family):
    """Adds its argument to the log likelihood, whatever the node's value (WinBUGS)."""

    always_observed = True
    term: Real

    def log_density(self, x: Expr) -> Expr:
        return self.term

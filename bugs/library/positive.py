"""Distributions of a positive number."""

from math import inf

from bugs.algebra.expr import Expr, as_expr
from bugs.algebra.primitives import (
    exp,
    log,
    log1p,
    minimum,
    require_positive,
    softplus,
    square,
)
from bugs.library import draws
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bounds, Family, PositiveReals
from bugs.library.parameters import Positive, Real
from bugs.library.real_line import Normal
from bugs.library.special import (
    LOG_2,
    clamp,
    digamma,
    log_beta,
    loggam,
)
from bugs.library.tails import beta_log_odds, beta_logit_quantile, gamma_log_odds, gamma_log_quantile
from bugs.native.elementary import TINY


def positive_exp(x: Expr) -> Expr:
    """For draws, which must stay inside their support however far its mass reaches."""
    return clamp(exp(x), TINY, 1 / TINY)


@distribution("dlnorm")
class LogNormal(PositiveReals):
    """log(x) is dnorm(mu, tau)."""

    mu: Real
    tau: Positive

    @property
    def normal(self) -> Normal:
        return Normal(self.mu, self.tau)

    def require_support(self, x: Expr) -> Expr:
        return require_positive(x)

    def log_density(self, x: Expr) -> Expr:
        return self.normal.log_density(log(x)) - log(x)

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return self.mu, self.tau

    def draw(self) -> Expr:
        return positive_exp(self.normal.draw())

    def centre(self) -> Expr:
        return positive_exp(self.mu)

    def log_cdf(self, x: Expr) -> Expr:
        return self.normal.log_cdf(log(x))

    def log_survival(self, x: Expr) -> Expr:
        return self.normal.log_survival(log(x))

    def quantile(self, log_odds: Expr) -> Expr:
        return exp(self.normal.quantile(log_odds))

    def divergence(self, other: "LogNormal") -> Expr:
        return self.normal.divergence(other.normal)


@distribution("dgamma")
class Gamma(PositiveReals):
    """Gamma with shape r and mean r / rate."""

    r: Positive
    rate: Positive

    def log_density(self, x: Expr) -> Expr:
        return self.r * log(self.rate) - loggam(self.r) + (self.r - 1) * log(x) - self.rate * x

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return log(self.r) - log(self.rate), self.r

    def draw(self) -> Expr:
        return draws.gamma(self.r, self.rate)

    def centre(self) -> Expr:
        return self.r / self.rate

    def log_odds(self, x: Expr) -> Expr:
        return gamma_log_odds(log(self.rate) + log(x), self.r)

    def quantile(self, log_odds: Expr) -> Expr:
        return exp(gamma_log_quantile(log_odds, self.r) - log(self.rate))

    def divergence(self, other: "Gamma") -> Expr:
        shapes = (self.r - other.r) * digamma(self.r) - loggam(self.r) + loggam(other.r)
        return shapes + other.r * log(self.rate / other.rate) + self.r * (other.rate / self.rate - 1)


@distribution("dchisqr", "dchisq")
def chi_square(k: Positive) -> Gamma:
    """Chi-square on k degrees of freedom."""
    return Gamma(0.5 * k, as_expr(0.5))


@distribution("dexp")
class Exponential(PositiveReals):
    """Exponential with mean 1 / rate."""

    rate: Positive

    def log_density(self, x: Expr) -> Expr:
        return log(self.rate) - self.rate * x

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        return -log(self.rate), Expr([1.0])

    def draw(self) -> Expr:
        return draws.exponential(self.rate)

    def centre(self) -> Expr:
        return 1 / self.rate

    def log_survival(self, x: Expr) -> Expr:
        return -(self.rate * x)

    def quantile(self, log_odds: Expr) -> Expr:
        return softplus(log_odds) / self.rate

    def divergence(self, other: "Exponential") -> Expr:
        return other.rate / self.rate - 1 - log(other.rate / self.rate)


@distribution("dweib", "dweibull")
class Weibull(PositiveReals):
    """Weibull with survival function exp(-lambda x^v)."""

    v: Positive
    lambda_: Positive

    def log_density(self, x: Expr) -> Expr:
        return log(self.v) + log(self.lambda_) + (self.v - 1) * log(x) + self.log_survival(x)

    def draw(self) -> Expr:
        return positive_exp(log(draws.exponential(self.lambda_)) / self.v)

    def centre(self) -> Expr:
        return positive_exp(log(LOG_2 / self.lambda_) / self.v)

    def log_survival(self, x: Expr) -> Expr:
        return -(self.lambda_ * exp(self.v * log(x)))

    def quantile(self, log_odds: Expr) -> Expr:
        return exp(log(softplus(log_odds) / self.lambda_) / self.v)


@distribution("dgen.gamma", "dggamma", "gen.gamma")
class GeneralisedGamma(PositiveReals):
    """(lambda x)^b is dgamma(r, 1)."""

    r: Positive
    lambda_: Positive
    b: Positive

    def log_density(self, x: Expr) -> Expr:
        r, b, log_rate = self.r, self.b, log(self.lambda_)
        return log(b) + b * r * log_rate - loggam(r) + (b * r - 1) * log(x) - exp(b * (log_rate + log(x)))

    def draw(self) -> Expr:
        return positive_exp(draws.log_standard_gamma(self.r) / self.b - log(self.lambda_))

    def centre(self) -> Expr:
        return positive_exp(log(self.r) / self.b - log(self.lambda_))

    def log_odds(self, x: Expr) -> Expr:
        return gamma_log_odds(self.b * (log(self.lambda_) + log(x)), self.r)

    def quantile(self, log_odds: Expr) -> Expr:
        return exp(gamma_log_quantile(log_odds, self.r) / self.b - log(self.lambda_))


class BetaPrime(PositiveReals):
    """The odds of a beta(a, b), times a scale."""

    a: Real
    b: Real
    scale: Real

    def log_density(self, x: Expr) -> Expr:
        a, b, scale = self.a, self.b, self.scale
        return (a - 1) * log(x) - a * log(scale) - (a + b) * log1p(x / scale) - log_beta(a, b)

    def draw(self) -> Expr:
        lanes = 0.0 * self.scale
        log_ratio = draws.log_standard_gamma(self.a + lanes) - draws.log_standard_gamma(self.b + lanes)
        return positive_exp(log_ratio + log(self.scale))

    def centre(self) -> Expr:
        return self.scale * self.a / self.b

    def log_odds(self, x: Expr) -> Expr:
        return beta_log_odds(log(x) - log(self.scale), self.a, self.b)

    def quantile(self, log_odds: Expr) -> Expr:
        return self.scale * exp(beta_logit_quantile(log_odds, self.a, self.b))


@distribution("df")
def fisher(n: Positive, m: Positive) -> BetaPrime:
    """F on n and m degrees of freedom."""
    return BetaPrime(0.5 * n, 0.5 * m, m / n)


@distribution("dscaled.gamma")
def scaled_gamma(s: Positive, k: Positive) -> BetaPrime:
    """A precision whose standard deviation is s times a half-t on k degrees of freedom."""
    return BetaPrime(0.5 * k, as_expr(0.5), 1 / (k * square(s)))


@distribution("dpar")
class Pareto(Family):
    """Pareto with survival function (c / x)^alpha, for x >= c."""

    alpha: Positive
    c: Positive

    def support(self) -> Bounds:
        return self.c, inf

    def log_density(self, x: Expr) -> Expr:
        return log(self.alpha) + self.alpha * log(self.c) - (self.alpha + 1) * log(x)

    def draw(self) -> Expr:
        return minimum(self.c * exp(draws.exponential(self.alpha)), 1 / TINY)

    def centre(self) -> Expr:
        return self.c * exp(minimum(LOG_2 / self.alpha, 5.0))

    def log_survival(self, x: Expr) -> Expr:
        return self.alpha * (log(self.c) - log(x))

    def quantile(self, log_odds: Expr) -> Expr:
        return self.c * exp(softplus(log_odds) / self.alpha)

"""Distributions of one real number."""

from math import inf

from bugs.algebra.expr import Expr, Operand, as_expr
from bugs.algebra.primitives import (
    exp,
    ifelse,
    ilogit,
    log,
    log1p,
    maximum,
    minimum,
    require_positive,
    softplus,
    sqrt,
    square,
)
from bugs.library import draws
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bound, Bounds, Family, PositiveReals
from bugs.library.parameters import Positive, Real
from bugs.library.special import (
    LOG_2,
    LOG_PI,
    LOG_ROOT_2PI,
    absolute,
    arcsinh,
    clamp,
    digamma,
    log1mexp,
    log_beta,
    log_difference,
    log_phi,
    loggam,
    logit,
    normal_quantile,
    sinh,
)
from bugs.library.tails import beta_log_odds, beta_logit_quantile, gamma_log_odds, gamma_log_quantile
from bugs.native.elementary import TINY


def positive_exp(x: Expr) -> Expr:
    """For draws, which must stay inside their support however far its mass reaches."""
    return clamp(exp(x), TINY, 1 / TINY)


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

    def location_precision(self) -> tuple[Expr, Expr]:
        return self.mu, self.tau

    def divergence(self, other: "Normal") -> Expr:
        ratio = other.tau / self.tau
        return 0.5 * (other.tau * square(self.mu - other.mu) + ratio - 1 - log(ratio))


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

    def location_precision(self) -> tuple[Expr, Expr]:
        return self.mu, self.tau


class InverseScale(Family):
    """A symmetric location-scale family whose tau is 1 / scale, and whose quantile is cheap."""

    mu: Real
    tau: Positive

    def centre(self) -> Expr:
        return self.mu

    def location_precision(self) -> tuple[Expr, Expr]:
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


@distribution("dgamma")
class Gamma(PositiveReals):
    """Gamma with shape r and mean r / rate."""

    r: Positive
    rate: Positive

    def log_density(self, x: Expr) -> Expr:
        return self.r * log(self.rate) - loggam(self.r) + (self.r - 1) * log(x) - self.rate * x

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


@distribution("dbeta")
class Beta(Family):
    """Beta with mean a / (a + b)."""

    a: Positive
    b: Positive

    def support(self) -> Bounds:
        return 0.0, 1.0

    def log_density(self, x: Expr) -> Expr:
        return (self.a - 1) * log(x) + (self.b - 1) * log(1 - x) - log_beta(self.a, self.b)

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

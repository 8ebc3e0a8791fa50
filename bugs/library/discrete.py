"""Distributions of one count."""

from bugs.algebra.expr import Expr
from bugs.algebra.primitives import equal, floor, ifelse, log, maximum, minimum, require_nonnegative, require_positive
from bugs.library import draws, tails
from bugs.library.distribution_entry import WINBUGS_DISTRIBUTIONS, distribution
from bugs.library.family import Bounds, Counts
from bugs.library.parameters import Count, Nonnegative, Probability
from bugs.library.special import log_choose, loggam, logit


def relative_entropy(p: Expr, q: Expr) -> Expr:
    return p * (log(p) - log(q))


@distribution("dbern")
class Bernoulli(Counts):
    """1 with probability p, else 0."""

    p: Probability

    def support(self) -> Bounds:
        return 0.0, 1.0

    def log_density(self, x: Expr) -> Expr:
        return x * log(self.p) + (1 - x) * log(1 - self.p)

    def draw(self) -> Expr:
        return draws.uniform(0.0 * self.p, 1.0) < self.p

    def centre(self) -> Expr:
        return self.p > 0.5

    def log_odds(self, x: Expr) -> Expr:
        return -logit(self.p)

    def quantile(self, log_odds: Expr) -> Expr:
        return log_odds > 1e-12 - logit(self.p)

    def divergence(self, other: "Bernoulli") -> Expr:
        return relative_entropy(self.p, other.p) + relative_entropy(1 - self.p, 1 - other.p)


@distribution("dbin", "dbinom")
class Binomial(Counts):
    """The successes in n trials, each with probability p."""

    p: Probability
    n: Count

    def support(self) -> Bounds:
        return 0.0, self.n

    def log_density(self, x: Expr) -> Expr:
        return log_choose(self.n, x) + x * log(self.p) + (self.n - x) * log(1 - self.p)

    def draw(self) -> Expr:
        return draws.binomial(self.p, self.n)

    def centre(self) -> Expr:
        return minimum(floor((self.n + 1) * self.p), self.n)

    def log_odds(self, x: Expr) -> Expr:
        return -tails.beta_log_odds(logit(self.p), x + 1, self.n - x)

    def quantile(self, log_odds: Expr) -> Expr:
        return tails.binomial_quantile(log_odds, logit(self.p), self.n)

    def divergence(self, other: "Binomial") -> Expr:
        """Infinite, as in JAGS, if the sizes differ."""
        return self.n * Bernoulli(self.p).divergence(Bernoulli(other.p)) - log(equal(self.n, other.n))


@distribution("dpois")
class Poisson(Counts):
    """Poisson with mean lambda."""

    lambda_: Nonnegative

    def log_density(self, x: Expr) -> Expr:
        return x * log(self.lambda_) - self.lambda_ - loggam(x + 1)

    def draw(self) -> Expr:
        return draws.poisson(self.lambda_)

    def centre(self) -> Expr:
        return floor(self.lambda_)

    def log_odds(self, x: Expr) -> Expr:
        return -tails.gamma_log_odds(log(self.lambda_), x + 1)

    def quantile(self, log_odds: Expr) -> Expr:
        return tails.poisson_quantile(log_odds, self.lambda_)

    def divergence(self, other: "Poisson") -> Expr:
        return relative_entropy(self.lambda_, other.lambda_) + other.lambda_ - self.lambda_


@distribution("dbin", table=WINBUGS_DISTRIBUTIONS)
class BinomialOfAnySize(Binomial):
    """As in JAGS, but n need not be whole. A draw rounds it down."""

    p: Probability
    n: Nonnegative

    def draw(self) -> Expr:
        return draws.binomial(self.p, floor(self.n))

    def centre(self) -> Expr:
        return Binomial(self.p, floor(self.n)).centre()


@distribution("dpois", table=WINBUGS_DISTRIBUTIONS)
class PoissonOfAnyData(Poisson):
    """As in JAGS, but an observed value need not be whole."""

    lambda_: Nonnegative

    def require_support(self, x: Expr) -> Expr:
        return require_nonnegative(x)


@distribution("dnegbin", "dnbinom")
class NegativeBinomial(Counts):
    """The failures before success number r, which need not be whole. The mean is r (1 - p) / p."""

    p: Probability
    r: Nonnegative

    def conditions(self) -> dict[str, Expr]:
        return {"p > 0": require_positive(self.p)}

    def log_density(self, x: Expr) -> Expr:
        ways = ifelse(x, loggam(x + self.r) - loggam(self.r) - loggam(x + 1), 0.0)  # r = 0 is legal, and gives 0
        return ways + self.r * log(self.p) + x * log(1 - self.p)

    def draw(self) -> Expr:
        return draws.poisson(ifelse(self.r, draws.standard_gamma(self.r), 0.0) * ((1 - self.p) / self.p))

    def centre(self) -> Expr:
        return floor(self.r * (1 - self.p) / self.p)

    def log_odds(self, x: Expr) -> Expr:
        return tails.beta_log_odds(logit(self.p), maximum(self.r, 1e-300), x + 1)

    def quantile(self, log_odds: Expr) -> Expr:
        return tails.negative_binomial_quantile(log_odds, logit(self.p), maximum(self.r, 1e-300))

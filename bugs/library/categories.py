"""Distributions of one category, counted from 1."""

from math import inf

import numpy as np

from bugs.algebra.expr import Expr, as_expr, concatenate, select, stack
from bugs.algebra.primitives import (
    equal,
    exp,
    log,
    maximum,
    minimum,
    require_nonnegative,
    require_positive,
    require_whole,
    total,
)
from bugs.library import draws
from bugs.library.discrete import relative_entropy
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bound, Bounds, Counts, Family
from bugs.library.matrices import flatten, mexp, transpose
from bugs.library.ordering import order
from bugs.library.parameters import Increasing, Matrix, Nonnegative, Probability, Real, Weights
from bugs.library.real_line import Logistic, Normal
from bugs.library.special import absolute


class Finite(Counts):
    """A few values, each with a weight."""

    def weights(self) -> Expr:
        raise NotImplementedError

    def values(self, count: int) -> Expr:
        return as_expr(np.arange(1.0, count + 1))

    def value(self, position: Expr) -> Expr:
        return position

    def draw(self) -> Expr:
        return self.value(draws.categorical(self.weights()))

    def centre(self) -> Expr:
        return self.value(order(-self.weights())[..., 0])

    def _within(self, lower: Bound, upper: Bound) -> Expr:
        weights = self.weights()
        values = self.values(weights.shape[-1])
        weights = weights if lower is None else weights * (values >= lower[..., None])
        return weights if upper is None else weights * (values <= upper[..., None])

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        return log(self._within(lower, upper).sum()) - log(total(self.weights()))

    def draw_between(self, lower: Bound, upper: Bound) -> Expr:
        return self.value(draws.categorical(self._within(lower, upper)))

    def divergence(self, other: "Finite") -> Expr | None:
        return relative_entropy(shares(self.weights()), shares(other.weights())).sum()


def shares(weights: Expr) -> Expr:
    return weights / total(weights)[..., None]


def some_weight(weights: Expr, name: str = "p") -> dict[str, Expr]:
    return {f"some {name}[] > 0": require_positive(total(weights))}


@distribution("dcat")
class Categorical(Finite):
    """x with probability p[x] / sum(p)."""

    p: Weights

    def support(self) -> Bounds:
        return 1.0, float(self.p.shape[-1])

    def conditions(self) -> dict[str, Expr]:
        return some_weight(self.p)

    def weights(self) -> Expr:
        return self.p

    def log_density(self, x: Expr) -> Expr:
        return log(select(x, self.p)) - log(total(self.p))


class Ordered(Finite):
    """The interval between cuts in which a latent variable falls."""

    mu: Real
    cuts: Increasing

    def latent(self, mu: Expr) -> Family:
        raise NotImplementedError

    def support(self) -> Bounds:
        return 1.0, self.cuts.shape[-1] + 1.0

    def weights(self) -> Expr:
        return exp(self.latent(self.mu[..., None]).log_mass(*intervals(self.cuts)))

    def log_density(self, x: Expr) -> Expr:
        lower, upper = intervals(self.cuts)
        return self.latent(self.mu).log_mass(select(x, lower), select(x, upper))


def intervals(cuts: Expr) -> tuple[Expr, Expr]:
    """The lower ends and the upper ends of the intervals into which cuts divide the line."""
    return concatenate([np.array([-inf]), cuts]), concatenate([cuts, np.array([inf])])


@distribution("dordered.logit")
class OrderedLogit(Ordered):
    """P(x <= k) = ilogit(cuts[k] - mu)."""

    def latent(self, mu: Expr) -> Family:
        return Logistic(mu, as_expr(1.0))


@distribution("dordered.probit")
class OrderedProbit(Ordered):
    """P(x <= k) = phi(cuts[k] - mu)."""

    def latent(self, mu: Expr) -> Family:
        return Normal(mu, as_expr(1.0))


class Transition(Categorical):
    start: Real
    Q: Matrix

    def conditions(self) -> dict[str, Expr]:
        start, Q, states = self.start, self.Q, self.Q.shape[-1]
        return {
            "start is a state": require_whole(start)
            + require_nonnegative(start - 1)
            + require_nonnegative(states - start),
            "Q >= 0 off its diagonal": require_nonnegative(flatten(Q * (1 - np.eye(states)))).sum(),
            "each row of Q sums to 0": require_nonnegative(1e-6 * (1 + absolute(Q).sum()) - absolute(Q.sum())).sum(),
        }


@distribution("dmstate")
def multistate(start: Real, time: Nonnegative, Q: Matrix) -> Transition:
    """The state of a Markov process with intensities Q, `time` after it was in state `start`."""
    return Transition(select(start[:, None], transpose(maximum(mexp(time[:, None, None] * Q), 0.0))), start, Q)


@distribution("dpick")
class Pick(Finite):
    """a with probability p, else b."""

    p: Probability
    a: Real
    b: Real

    def support(self) -> Bounds:
        return minimum(self.a, self.b), maximum(self.a, self.b)

    def require_support(self, x: Expr) -> Expr:
        return as_expr(0.0)

    def weights(self) -> Expr:
        return stack([self.p, 1 - self.p])

    def values(self, count: int) -> Expr:
        return stack([self.a, self.b])

    def value(self, position: Expr) -> Expr:
        return select(position, self.values(2))

    def log_density(self, x: Expr) -> Expr:
        a, b = equal(x, self.a), equal(x, self.b)
        return (a * (1 - b)) * log(self.p) + (b * (1 - a)) * log(1 - self.p) + require_nonnegative(a + b - 1)

    def divergence(self, other: Finite) -> None:
        return None

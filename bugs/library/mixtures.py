"""Finite mixtures, with the component summed out."""

from bugs.algebra.expr import Expr, select
from bugs.algebra.primitives import exp, log, log_sum_exp, total
from bugs.library import draws
from bugs.library.categories import Categorical, some_weight
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bound, Family
from bugs.library.parameters import PositiveVector, Vector, Weights
from bugs.library.real_line import Normal
from bugs.library.special import impossible_if_nan


@distribution("dnormmix")
class NormalMixture(Family):
    """dnorm(mu[k], tau[k]) with k from dcat(p)."""

    mu: Vector
    tau: PositiveVector
    p: Weights

    def component(self, k: Expr) -> Normal:
        return Normal(select(k, self.mu), select(k, self.tau))

    def conditions(self) -> dict[str, Expr]:
        return some_weight(self.p)

    def log_density(self, x: Expr) -> Expr:
        return log_sum_exp(log(self.p) + Normal(self.mu, self.tau).log_density(x[:, None])) - log(total(self.p))

    def draw(self) -> Expr:
        return self.component(draws.categorical(self.p)).draw()

    def centre(self) -> Expr:
        return select(Categorical(self.p).centre(), self.mu)

    def _log_masses(self, lower: Bound, upper: Bound) -> Expr:
        ends = [None if end is None else end[:, None] for end in (lower, upper)]
        return log(self.p) + Normal(self.mu, self.tau).log_mass(*ends)

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        return impossible_if_nan(log_sum_exp(self._log_masses(lower, upper))) - log(total(self.p))

    def draw_between(self, lower: Bound, upper: Bound) -> Expr:
        masses = self._log_masses(lower, upper)
        return self.component(draws.categorical(exp(masses - log_sum_exp(masses)[:, None]))).draw_between(lower, upper)

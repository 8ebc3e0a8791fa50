"""Maximum likelihood for any model, by Monte Carlo EM."""

from bugs.em.estimation import mcem
from bugs.em.fit import McemFit

__all__ = ["McemFit", "mcem"]

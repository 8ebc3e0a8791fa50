"""What the author of a distribution writes: a class whose fields are the parameters and whose methods are formulas."""

import inspect
from collections.abc import Mapping
from math import inf
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from bugs.algebra.expr import Expr, Operand, as_expr, stack
from bugs.algebra.primitives import (
    floor,
    ifelse,
    log,
    log_sum_exp,
    maximum,
    minimum,
    require_nonnegative,
    require_whole,
    softplus,
)
from bugs.errors import BugsError
from bugs.library.draws import ALMOST_ONE, uniform
from bugs.library.parameters import Domain, Shape, ShapeError, describe, domain_of
from bugs.library.special import clamp, log1mexp, log_difference, logit
from bugs.native.elementary import TINY

Bounds = tuple[Operand, Operand]
Bound = Expr | None


@dataclass_transform(eq_default=False)
class Family:
    """A real scalar, unless the class says otherwise. Only `log_density` is required.

    With `draw` or `quantile` a node can be drawn forward. With `quantile` and either `log_odds` or `log_survival`
    it can be truncated, and gains the p and q functions.
    """

    space: ClassVar[str] = "real"
    rank: ClassVar[int] = 0
    always_observed: ClassVar[bool] = False
    domains: ClassVar[dict[str, Domain]] = {}

    def __init_subclass__(cls) -> None:
        fields = inspect.get_annotations(cls, eval_str=True)
        if hidden := fields.keys() & {"support", "conditions", "centre", "draw"}:
            raise BugsError(f"the parameter {min(hidden)} of {cls.__name__} hides a method", hint="rename it")
        cls.domains = cls.domains | {name: domain_of(annotation) for name, annotation in fields.items()}

    def __init__(self, *parameters: Operand) -> None:
        for name, value in zip(self.domains, parameters, strict=True):
            setattr(self, name, as_expr(value))

    @classmethod
    def defines(cls, *methods: str) -> bool:
        """Whether the author wrote any of these methods."""
        return any(getattr(cls, method) is not getattr(Family, method) for method in methods)

    @classmethod
    def shape(cls, shapes: Mapping[str, Shape]) -> Shape:
        """The value's shape. By default it and all the parameters share one extent."""
        extents = {extent for shape in shapes.values() for extent in shape}
        if len(extents) > 1:
            sizes = " and ".join(f"{name} is {describe(shape)}" for name, shape in shapes.items() if shape)
            raise ShapeError(f"every extent must be the same, but {sizes}")
        return tuple(extents) * cls.rank

    def check(self) -> object:
        """Raise ShapeError for a mistake in parameters that must be data, such as a map."""
        return None

    def support(self) -> Bounds:
        """The least and greatest value of each element."""
        return -inf, inf

    def conditions(self) -> dict[str, Expr]:
        """What the parameters must meet beyond their annotations."""
        return {}

    def require_support(self, x: Expr) -> Expr:
        """0 for a value in the support, else -inf."""
        lower, upper = self.support()
        terms = [require_whole(x)] if self.space in ("integer", "fixed_total") else []
        terms += [] if is_infinite(lower) else [require_nonnegative(x - lower)]
        terms += [] if is_infinite(upper) else [require_nonnegative(upper - x)]
        every = stack(terms or [np.zeros(1)])
        return every.reshape(every.shape[0], -1).sum()

    def log_density(self, x: Expr) -> Expr:
        """With all constants, for legal parameters and x in the support."""
        raise NotImplementedError

    def draw(self) -> Expr:
        """By inversion, unless there is a quicker way."""
        return self.quantile(logit(uniform(0.0 * getattr(self, next(iter(self.domains))), 1.0)))

    def centre(self) -> Operand:
        """A typical point at which the density is positive, from which chains may start."""
        if self.defines("quantile"):
            return self.quantile(as_expr(0.0))
        lower, upper = self.support()
        if is_infinite(lower):
            return 0.0 if is_infinite(upper) else upper - 1
        middle = lower + 1 if is_infinite(upper) else 0.5 * (lower + upper)
        return floor(middle) if self.space == "integer" else middle

    def log_odds(self, x: Expr) -> Expr:
        """log P(X <= x) - log P(X > x): the cdf, on a scale that is accurate in both tails."""
        survival = self.log_survival(x)
        return log1mexp(survival) - survival

    def log_cdf(self, x: Expr) -> Expr:
        return -softplus(-self.log_odds(x))

    def log_survival(self, x: Expr) -> Expr:
        """log P(X > x)"""
        return -softplus(self.log_odds(x))

    def quantile(self, log_odds: Expr) -> Expr:
        """The least x with these log odds or more."""
        raise NotImplementedError

    def log_mass(self, lower: Bound, upper: Bound) -> Expr:
        """log P(lower <= X <= upper), from whichever tail is the smaller."""
        if lower is None:
            return as_expr(0.0) if upper is None else self._tails(upper)[0]
        below, from_lower = self._tails(self._before(lower))
        if upper is None:
            return from_lower
        to_upper, above = self._tails(upper)
        right = maximum(below - from_lower, 0.0)
        return log_difference(ifelse(right, from_lower, to_upper), ifelse(right, above, below))

    def draw_between(self, lower: Bound, upper: Bound) -> Expr:
        """By inversion. `share` is the part of the interval's probability that lies below the draw."""
        mass = self.log_mass(lower, upper)
        share = uniform(0.0 * mass, 1.0)
        below, above = log(share) + mass, log(1 - share) + mass
        if lower is not None:
            below = log_sum_exp(stack([below, self._tails(self._before(lower))[0]]))
        if upper is not None:
            above = log_sum_exp(stack([above, self._tails(upper)[1]]))
        return self.confine(self.quantile(below - above), lower, upper)

    def confine(self, x: Expr, lower: Bound, upper: Bound) -> Expr:
        """Undo the rounding that may put a draw just outside its interval, or on the edge of the support."""
        whole, (least, greatest) = self.space == "integer", self.support()
        if not whole and isinstance(least, float) and least == 0.0:  # the density may be infinite at 0 and 1
            x = clamp(x, TINY, ALMOST_ONE if isinstance(greatest, float) and greatest == 1.0 else 1 / TINY)
        x = x if lower is None else maximum(x, -floor(-lower) if whole else lower)
        return x if upper is None else minimum(x, floor(upper) if whole else upper)

    def divergence(self, other: Any) -> Expr | None:
        """The Kullback-Leibler divergence from this to another of the same family, if it has a closed form."""
        return None

    def location_precision(self, x: Expr) -> tuple[Expr, Expr]:
        """Roughly, the location and 1 / scale^2 of each element, given the later ones. It only guides the sampler.

        They are those of log(x) if x is positive, and of logit(x) if it lies between 0 and 1.
        """
        raise NotImplementedError

    def total(self) -> Expr:
        """What the elements add up to, in the space "fixed_total"."""
        raise NotImplementedError

    def _before(self, x: Expr) -> Expr:
        """The greatest value that a lower bound of x rules out."""
        return -floor(-x) - 1 if self.space == "integer" else x

    def _tails(self, x: Expr) -> tuple[Expr, Expr]:
        """The log cdf and log survival anywhere. A fixed x outside the support folds to constants."""
        lower, upper = self.support()
        if self.space == "integer":
            x, lower = floor(x), lower - 1
        below, above = self.log_cdf(x), self.log_survival(x)
        if not is_infinite(lower):
            inside = maximum(x - lower, 0.0)
            below, above = ifelse(inside, below, -inf), ifelse(inside, above, 0.0)
        if not is_infinite(upper):
            inside = maximum(upper - x, 0.0)
            below, above = ifelse(inside, below, 0.0), ifelse(inside, above, -inf)
        return below, above


class Counts(Family):
    """Whole numbers, from 0 upward unless `support` says otherwise."""

    space = "integer"

    def support(self) -> Bounds:
        return 0.0, inf


class PositiveReals(Family):
    def support(self) -> Bounds:
        return 0.0, inf


def is_infinite(bound: Operand) -> bool:
    return isinstance(bound, float) and abs(bound) == inf

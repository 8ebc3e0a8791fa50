"""Functions that may stand after `~`. Observed, each is a constraint on its arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bugs.algebra.expr import Expr, as_expr, concatenate, select, stack
from bugs.algebra.ops import elementwise
from bugs.algebra.primitives import CHEAP, maximum, require_nonnegative
from bugs.library.array_functions import pooled
from bugs.library.categories import intervals
from bugs.library.distribution_entry import DISTRIBUTIONS, Distribution
from bugs.library.family import Family
from bugs.library.function_entry import FUNCTIONS, function
from bugs.library.parameters import Array, Real, Shape, ShapeError, Vector, describe
from bugs.library.special import absolute

SLACK = 1e-8  # relative; samplers that keep a sum of real numbers fixed round a little at every move


class Constraint(Distribution):
    """All its mass is on the function's value. `dsum` and `sum` take any number of parameters, of any shape."""

    def __init__(
        self, name: str, space: str = "real", interval: Callable[..., Any] | None = None, open_below: bool = False
    ) -> None:
        self.observable, self.interval, self.open_below = FUNCTIONS[name], interval, open_below
        formula = self.observable

        class Value(Family):
            def __init__(self, *arguments: Expr) -> None:
                self.arguments = arguments

            def centre(self) -> Expr:
                return formula(*self.arguments)

            draw = centre

            def log_density(self, x: Expr) -> Expr:
                x, value = pooled(x), pooled(self.centre())
                return require_nonnegative(SLACK * (1 + absolute(x)) - absolute(x - value)).sum()

        Value.domains, Value.space, Value.__doc__ = dict(formula.domains), space, formula.doc
        super().__init__(name, (), Value)
        self.arity = formula.arity

    def shape(self, *shapes: Shape) -> Shape:
        assert self.observable
        return self.observable(*(as_expr(np.zeros((1, *shape))) for shape in shapes)).shape[1:]


def _running_maximum(cuts: Expr) -> Expr:
    """JAGS stops at the first cut that is not below t, so a cut that is out of order acts as the one before it."""
    gap = 1
    while gap < cuts.shape[-1]:
        cuts, gap = concatenate([cuts[:, :gap], maximum(cuts[:, gap:], cuts[:, :-gap])]), 2 * gap
    return cuts


@function("dinterval")
def interval_number(t: Real, cuts: Vector) -> Expr:
    """How many of the increasing cuts lie strictly below t."""
    return (_running_maximum(cuts) < t[:, None]).sum()


def _censored(x: Expr, t: Expr, cuts: Expr) -> tuple[Expr, Expr]:
    lower, upper = intervals(_running_maximum(cuts))
    return select(x + 1, lower), select(x + 1, upper)


@elementwise(jumps=True, whole=True, **CHEAP)
def round_to_even(x: float) -> float:
    return np.rint(x)


@function("dround")
def rounded(t: Real, digits: Real) -> Expr:
    """t rounded to so many decimal places; halves go to even."""
    up, down = 10.0 ** maximum(digits, 0.0), 10.0 ** maximum(-digits, 0.0)
    return round_to_even(t * up / down) * down / up


def _unrounded(x: Expr, t: Expr, digits: Expr) -> tuple[Expr, Expr]:
    half = 0.5 * 10.0**-digits
    return x - half, x + half


@function("dsum")
def elementwise_sum(*terms: Array) -> Expr:
    """The sum of arrays of one shape, element by element."""
    if len(shapes := list(dict.fromkeys(term.shape[1:] for term in terms))) > 1:
        raise ShapeError(f"cannot add {describe(shapes[0])} to {describe(shapes[1])}")
    return stack(terms).sum()


DISTRIBUTIONS["dinterval"] = Constraint("dinterval", "integer", _censored, open_below=True)
DISTRIBUTIONS["dround"] = Constraint("dround", interval=_unrounded)
DISTRIBUTIONS["dsum"] = Constraint("dsum")
DISTRIBUTIONS["sum"] = Constraint("sum")
for _name in ("dinterval", "dround"):
    _logdensity, *_ = DISTRIBUTIONS[_name].functions()  # the d form is the function itself
    FUNCTIONS[_logdensity.name] = _logdensity

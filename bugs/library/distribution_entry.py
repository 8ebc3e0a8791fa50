"""A distribution as the compiler sees it, completed from what its family's author wrote."""

import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from bugs.algebra.expr import Expr, Operand, add_up, as_expr
from bugs.algebra.primitives import exp, mass, sqrt
from bugs.errors import BugsError
from bugs.library.family import Bound, Bounds, Family
from bugs.library.function_entry import FUNCTIONS, Function, check_names, summary
from bugs.library.parameters import Domain, Shape, ShapeError, describe, signature_of
from bugs.library.special import impossible_if_nan, logit

Maker = TypeVar("Maker", bound=Callable[..., Family])


class Distribution:
    """Axis 0 of every argument and result is the lanes, and the other axes have exactly the declared ranks."""

    observable: Function | None = None  # what it is when it is not observed
    interval: Callable[..., tuple[Expr, Expr]] | None = None  # where an observation confines parameter 1
    open_below = False  # whether that is (lower, upper]

    def __init__(self, name: str, aliases: tuple[str, ...], make: Callable[..., Family]) -> None:
        self.name, self.aliases, self.make, self.doc = name, aliases, make, summary(make)
        self.family: type[Family]
        if isinstance(make, type):
            self.family, self.domains, variadic = make, make.domains, False  # type: ignore[attr-defined]
        else:
            self.family = inspect.get_annotations(make, eval_str=True)["return"]
            self.domains, variadic = signature_of(make)
        family = self.family
        self.parameters = tuple(name[:-1] if keyword.iskeyword(name[:-1]) else name for name in self.domains)
        self.arity = len(self.domains), None if variadic else len(self.domains)
        self.ranks = tuple(domain.rank or 0 for domain in self.domains.values())
        self.rank, self.space, self.always_observed = family.rank, family.space, family.always_observed
        self.proper = family.defines("draw", "quantile") and bool(self.domains)  # parameters give a draw its lanes
        self.invertible = family.defines("quantile") and family.defines("log_odds", "log_survival")
        self.truncatable = self.invertible or family.defines("log_mass")
        self.location_precision = self._location_precision if family.defines("location_precision") else None

    def shape(self, *shapes: Shape) -> Shape:
        named = zip(self.parameters, self.domains.values(), shapes)
        return self.family.shape({n: domain.fit(shape, n) for n, domain, shape in named})

    def check(self, *parameters: Expr) -> None:
        """Raise now any ShapeError that the formulas would raise later."""
        if self.family.defines("check"):
            self.make(*parameters).check()

    def bounds(self, *parameters: Expr) -> Bounds:
        """The closed support of each element."""
        return self.make(*parameters).support()

    def conditions(self, *parameters: Expr) -> list[tuple[str, Expr]]:
        """Each text, and a formula that is 0 where it holds and else -inf."""
        return [
            (text.format(name), require(value))
            for name, domain, value in zip(self.parameters, self.domains.values(), parameters)
            for text, require in domain.conditions.items()
        ] + list(self.make(*parameters).conditions().items())

    def log_density(self, x: Expr, *parameters: Expr) -> Expr:
        """With constants, conditions and support. -inf and NaN mean impossible."""
        member = self.make(*parameters)
        if (own := as_expr(member.log_density(x))).ndim > 1:
            message = f"the log_density of {self.name} gives {describe(own.shape[1:])}, not a scalar"
            raise BugsError(message, hint="add up its terms with .sum()")
        terms = [own, member.require_support(x), self._legal(parameters)]
        return _in_lanes(add_up(terms), x, *parameters)

    def log_mass(self, lower: Bound, upper: Bound, *parameters: Expr) -> Expr:
        """log P(lower <= X <= upper)"""
        return _in_lanes(self.make(*parameters).log_mass(lower, upper), lower, upper, *parameters)

    def draw(self, *parameters: Expr) -> Expr:
        """NaN if the parameters are illegal. They must be nodes, one for each lane."""
        return self._if_legal(self.make(*parameters).draw(), parameters)

    def draw_between(self, lower: Bound, upper: Bound, *parameters: Expr) -> Expr:
        if lower is None and upper is None:
            return self.draw(*parameters)
        return self._if_legal(self.make(*parameters).draw_between(lower, upper), parameters)

    def centre(self, *parameters: Expr) -> Expr:
        """A typical point with positive density."""
        centre = _in_lanes(self.make(*parameters).centre(), *parameters)
        if centre.ndim > self.rank:
            return centre
        shape = self.shape(*(parameter.shape[1:] for parameter in parameters))
        return centre.reshape(-1, *(1,) * self.rank).broadcast_to((*centre.shape, *shape))

    def total(self, *parameters: Expr) -> Expr:
        return self.make(*parameters).total()

    def divergence(self, first: Sequence[Expr], second: Sequence[Expr]) -> Expr | None:
        """KL(first || second), or None if there is no closed form."""
        return self.make(*first).divergence(self.make(*second))

    def functions(self) -> list[Function]:
        """The logdensity form, and for scalars the d, p and q forms."""
        stem = self.name[1:] if self.name.startswith("d") else f".{self.name}"
        forms: dict[str, Callable[..., Expr]] = {f"logdensity.{stem.lstrip('.')}": self._logdensity}
        if not self.rank:
            forms[f"d{stem}"] = lambda x, *given: self._if_legal(mass(self.log_density(x, *given)), given)
        if self.truncatable and self.proper:
            forms[f"p{stem}"] = lambda x, *given: self._if_legal(exp(self.log_mass(None, x, *given)), given)
        if self.invertible:
            forms[f"q{stem}"] = lambda p, *given: self._if_legal(self.make(*given).quantile(logit(p)), given)
        domains = {"the value": Domain(self.rank), **dict(zip(self.parameters, self.domains.values()))}
        wrap = _as_is if self.rank or any(self.ranks) else _cell_by_cell
        return [Function(name, wrap(form), domains, (len(domains),) * 2) for name, form in forms.items()]

    def _logdensity(self, x: Expr, *parameters: Expr) -> Expr:
        shape = self.shape(*(parameter.shape[1:] for parameter in parameters))
        if x.shape[1:] != shape:
            raise ShapeError(f"the value must be {describe(shape)}, but is {describe(x.shape[1:])}")
        return self._if_legal(impossible_if_nan(self.log_density(x, *parameters)), parameters)

    def _location_precision(self, x: Expr, *parameters: Expr) -> tuple[Expr, Expr]:
        return self.make(*parameters).location_precision(x)

    def _legal(self, parameters: Sequence[Expr]) -> Expr:
        return add_up([np.zeros(1), *(term for _, term in self.conditions(*parameters))])

    def _if_legal(self, value: Expr, parameters: Sequence[Expr]) -> Expr:
        return value + sqrt(self._legal(parameters)).reshape(-1, *(1,) * (value.ndim - 1))  # the root of -inf is NaN


def _in_lanes(value: Operand, *arguments: Bound) -> Expr:
    """`value` with as many lanes as the arguments, even if it depends on none of them."""
    value = as_expr(value)
    lanes = np.broadcast_shapes((1,), value.shape[:1], *(a.shape[:1] for a in arguments if a is not None))
    return value.broadcast_to(lanes + value.shape[1:])


def _as_is(form: Callable[..., Expr]) -> Callable[..., Expr]:
    return form


def _cell_by_cell(form: Callable[..., Expr]) -> Callable[..., Expr]:
    """Let a formula of scalars map over arrays, by giving each cell a lane."""

    def mapped(*arguments: Expr) -> Expr:
        if all(argument.ndim == 1 for argument in arguments):
            return form(*arguments)
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        return form(*(argument.broadcast_to(shape).reshape(-1) for argument in arguments)).reshape(*shape)

    return mapped


DISTRIBUTIONS: dict[str, Distribution] = {}
WINBUGS_DISTRIBUTIONS: dict[str, Distribution] = {}  # names that mean something else there


def distribution(name: str, *aliases: str, table: dict[str, Any] = DISTRIBUTIONS) -> Callable[[Maker], Maker]:
    """Let models use a Family by these names. A function annotated to return a Family gives it other parameters."""
    check_names("distribution", name, *aliases)

    def register(make: Maker) -> Maker:
        entry = Distribution(name, aliases, make)
        if not entry.family.defines("log_density"):
            raise BugsError(f"{name} has no method log_density(self, x)", hint="docs/extending.md has examples")
        if table is DISTRIBUTIONS and (replaced := table.get(name)) and replaced.name == name:
            for form in replaced.functions():  # or the old p and q functions would outlive it
                FUNCTIONS.pop(form.name, None)
        table.update(dict.fromkeys((name, *aliases), entry))
        if table is DISTRIBUTIONS:
            FUNCTIONS.update({form.name: form for form in entry.functions()})
        return make

    return register

"""Stochastic nodes of one relation and shape, and the formulas for their density, draws and support."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, add_up, as_expr
from bugs.algebra.graph import Nodes
from bugs.algebra.primitives import maximum, minimum, require_nonnegative
from bugs.graph.lanes import Lanes, Operand, are_nodes, block_name
from bugs.language.syntax import Stochastic
from bugs.library import Distribution

Limits = tuple[Operand | None, Operand | None]

FAINTEST = 1e11  # a truncation that keeps less than exp(-FAINTEST) is impossible: its density would be rounding noise


@dataclass(frozen=True, eq=False)
class Stochastics:
    """Truncation renormalises the density. Censoring only confines an unobserved value."""

    relation: Stochastic
    distribution: Distribution
    lanes: Lanes
    array_shape: tuple[int, ...]
    offsets: NDArray[np.int64]  # (lane, *shape) in the variable's array
    cells: Nodes  # (lane, *shape) in the chain's memory; -1 where the value is known
    value: Operand
    parameters: tuple[Operand, ...]
    observed: bool  # wholly or in part
    truncation: Limits = (None, None)
    censoring: Limits = (None, None)
    interval: Limits = (None, None)  # where the observation confines the first parameter,
    subject: Operand | None = None  # or this instead
    ordered: bool = False  # the upper bound may in turn be bounded by this node, so it is not a parent

    @property
    def name(self) -> str:
        return self.relation.target.name

    @property
    def count(self) -> int:
        return self.lanes.count

    @property
    def censored(self) -> bool:
        return any(limit is not None for limit in self.censoring)

    def node_name(self, lane: int) -> str:
        return block_name(self.name, self.array_shape, self.offsets[lane].ravel())

    def operands(self) -> list[Operand]:
        return [self.value, *self.inputs(), *(limit for limit in (*self.interval, self.subject) if limit is not None)]

    def inputs(self) -> list[Operand]:
        return [*self.parameters, *(limit for limit in (*self.truncation, *self.censoring) if limit is not None)]

    def parents(self) -> list[Operand]:
        return self._acyclic().inputs()

    def _acyclic(self) -> "Stochastics":
        if not self.ordered:
            return self
        return replace(self, truncation=(self.truncation[0], None), censoring=(self.censoring[0], None))

    def map(self, change: Callable[[Operand], Operand]) -> "Stochastics":
        """With `change` applied to each operand, in the order of `operands`."""

        def limits(pair: Limits) -> Limits:
            return (None if pair[0] is None else change(pair[0]), None if pair[1] is None else change(pair[1]))

        value, parameters = change(self.value), tuple(map(change, self.parameters))
        truncation, censoring, interval = map(limits, (self.truncation, self.censoring, self.interval))
        subject = None if self.subject is None else change(self.subject)
        changed = replace(self, value=value, parameters=parameters, subject=subject)
        return replace(changed, truncation=truncation, censoring=censoring, interval=interval)

    def take(self, chosen: Any) -> list["Stochastics"]:
        """The lanes under a mask, or nothing if there are none."""
        if chosen.all() or not chosen.any():
            return [self] * bool(chosen.any())
        part = self.map(lambda operand: operand[chosen] if len(operand) > 1 else operand)
        lanes = self.lanes.take(np.flatnonzero(chosen))
        return [replace(part, lanes=lanes, offsets=self.offsets[chosen], cells=self.cells[chosen])]

    def arguments(self, builder: Builder) -> list[Expr]:
        return [expression(parameter, builder) for parameter in self.parameters]

    def log_density(self, builder: Builder) -> Expr:
        x = expression(self.value, builder)
        terms = [self.distribution.log_density(x, *self.arguments(builder)), -self._log_kept(builder)]
        lower, upper = self._limits(builder)
        for gap in (None if lower is None else x - lower, None if upper is None else upper - x):
            if gap is not None:
                terms.append(require_nonnegative(gap).reshape(self.count, -1).sum())
        return add_up(terms).broadcast_to([self.count])

    def log_mass(self, builder: Builder) -> Expr:
        """The log probability of the censoring interval: the density with the value integrated out."""
        arguments = self.arguments(builder)
        legal = [term for _, term in self.distribution.conditions(*arguments)]
        terms = [self.distribution.log_mass(*self._limits(builder), *arguments), -self._log_kept(builder), *legal]
        return add_up(terms).broadcast_to([self.count])

    def legal(self, builder: Builder) -> Expr:
        """Finite where the parameters and bounds give a distribution."""
        terms = [term for _, term in self.distribution.conditions(*self.arguments(builder))]
        return add_up([*terms, self._log_kept(builder)]).broadcast_to([self.count])

    def draw(self, builder: Builder) -> Expr:
        def spread(value: Expr) -> Expr:
            return Expr(value.nodes(builder), builder).broadcast_to((self.count, *value.shape[1:]))

        limits = (self if self.observed else self._acyclic())._limits(builder)
        lower, upper = (None if limit is None else spread(limit) for limit in limits)
        if not self.distribution.truncatable:
            lower = upper = None
        return self.distribution.draw_between(lower, upper, *map(spread, self.arguments(builder)))

    def support(self, builder: Builder) -> tuple[Expr, Expr]:
        """Closed bounds on each element."""
        lower, upper = (self._per_element(end) for end in self.distribution.bounds(*self.arguments(builder)))
        lower, upper = _tighter((lower, upper), self._acyclic()._limits(builder))
        return as_expr(lower).broadcast_to(self.cells.shape), as_expr(upper).broadcast_to(self.cells.shape)

    def _per_element(self, bound: Any) -> Expr:
        bound = as_expr(bound)
        return bound.reshape(*bound.shape, *[1] * (self.cells.ndim - bound.ndim))

    def _pair(self, limits: Limits, builder: Builder) -> Any:
        return tuple(None if limit is None else self._per_element(expression(limit, builder)) for limit in limits)

    def _limits(self, builder: Builder) -> Any:
        return _tighter(self._pair(self.truncation, builder), self._pair(self.censoring, builder))

    def _log_kept(self, builder: Builder) -> Expr:
        if all(limit is None for limit in self.truncation):
            return Expr([0.0])
        kept = self.distribution.log_mass(*self._pair(self.truncation, builder), *self.arguments(builder))
        return kept - require_nonnegative(kept + FAINTEST)


def expression(operand: Operand, builder: Builder) -> Expr:
    return Expr(operand, builder if are_nodes(operand) else None)


def _tighter(first: Any, second: Any) -> Any:
    def choose(a: Expr | None, b: Expr | None, extreme: Any, unbounded: float) -> Expr | None:
        if a is None or (b is not None and not a.builder and (a.array == unbounded).all()):
            return b
        return a if b is None else extreme(a, b)

    return choose(first[0], second[0], maximum, -np.inf), choose(first[1], second[1], minimum, np.inf)

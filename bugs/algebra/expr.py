"""Arrays of graph nodes that behave like NumPy arrays, so that a formula written on them builds its own graph."""

import functools
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs.algebra import primitives
from bugs.algebra.builder import Builder
from bugs.algebra.graph import ELEMENT, LINEAR, Nodes, Values
from bugs.algebra.ops import ARRAY, ELEMENTWISE, OPERATION, Op
from bugs.native import rows

MANY_LANES, MOST_TERMS = 200_000, 12


class Expr:
    """Nodes of `builder`, or plain numbers if there is no builder. Operations on plain numbers are done at once."""

    __array_ufunc__ = None  # so that `ndarray * Expr` comes here

    def __init__(self, array: ArrayLike, builder: Builder | None = None) -> None:
        self.array: NDArray[Any] = np.asarray(array, np.int32 if builder else np.float64)
        self.builder = builder

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def nodes(self, builder: Builder) -> Nodes:
        return self.array if self.builder else builder.constants(self.array)

    def rearrange(self, move: Callable[..., Any], *arguments: Any, **options: Any) -> "Expr":
        """Apply a NumPy function that only moves elements, such as np.swapaxes."""
        return Expr(move(self.array, *arguments, **options), self.builder)

    def __getitem__(self, index: Any) -> "Expr":
        return Expr(self.array[index], self.builder)

    def reshape(self, *shape: int) -> "Expr":
        return self.rearrange(np.reshape, shape)

    def broadcast_to(self, shape: Sequence[int]) -> "Expr":
        return self.rearrange(np.broadcast_to, shape)

    def sum(self, weights: ArrayLike = 1.0) -> "Expr":
        """The sum over the last axis, of this times constant weights."""
        if not self.builder:
            with np.errstate(all="ignore"):
                return Expr(np.where(np.equal(weights, 0), 0.0, self.array * weights).sum(axis=-1))
        args, weights = np.broadcast_arrays(self.array, weights)
        return Expr(self.builder.add(LINEAR, args, weights=weights), self.builder)

    def dot(self, other: "Expr") -> "Expr":
        """The sum of products over the last axis."""
        variable, numbers = (self, other) if self.builder else (other, self)
        if variable.builder and not numbers.builder and np.isfinite(numbers.array).all():
            return variable.sum(numbers.array)
        return (self * other).sum()

    def _plus(self, sign: float, other: "Operand", other_sign: float) -> "Expr":
        other = as_expr(other)
        if self.builder and not other.builder:
            return self._affine(sign, other_sign * other.array)
        if other.builder and not self.builder:
            return other._affine(other_sign, sign * self.array)
        ours, theirs = (
            [(term, weights * own) for term, weights in part.terms()]
            for part, own in ((self, sign), (other, other_sign))
        )
        return _Sum(ours + theirs) if self.builder else stack([self, other]).sum([sign, other_sign])

    def terms(self) -> list["Term"]:
        return [self.as_term()]

    def as_term(self) -> "Term":
        """As it would stand in a sum: something, and its weight."""
        return self, 1.0

    def _affine(self, slope: ArrayLike, intercept: ArrayLike) -> "Expr":
        assert self.builder
        nodes, slope, intercept = np.broadcast_arrays(self.array, slope, intercept)
        return Expr(self.builder.add(LINEAR, nodes[..., None], intercept, slope[..., None]), self.builder)

    def __add__(self, other: "Operand") -> "Expr":
        return self._plus(1, other, 1)

    def __sub__(self, other: "Operand") -> "Expr":
        return self._plus(1, other, -1)

    def __rsub__(self, other: "Operand") -> "Expr":
        return self._plus(-1, other, 1)

    def __neg__(self) -> "Expr":
        return self._affine(-1.0, 0.0) if self.builder else Expr(-self.array)

    def __mul__(self, other: "Operand") -> "Expr":
        other = as_expr(other)
        if bool(self.builder) != bool(other.builder):
            variable, number = (self, other) if self.builder else (other, self)
            if np.isfinite(number.array).all():
                return _Sum([(variable, number.array)])
        return primitives.multiply(self, other)

    def __truediv__(self, other: "Operand") -> "Expr":
        return primitives.divide(self, other)

    def __rtruediv__(self, other: "Operand") -> "Expr":
        return primitives.divide(other, self)

    def __pow__(self, other: "Operand") -> "Expr":
        other = as_expr(other)
        if not other.builder and other.array.size == 1 and other.array == 2 and other.ndim <= self.ndim:
            return primitives.square(self)
        return primitives.power(self, other)

    def __rpow__(self, other: "Operand") -> "Expr":
        return primitives.power(other, self)

    def __lt__(self, other: "Operand") -> "Expr":  # type: ignore[misc]
        return primitives.less(self, other)

    def __le__(self, other: "Operand") -> "Expr":  # type: ignore[misc]
        return primitives.at_most(self, other)

    def __gt__(self, other: "Operand") -> "Expr":  # type: ignore[misc]
        return primitives.less(other, self)

    def __ge__(self, other: "Operand") -> "Expr":  # type: ignore[misc]
        return primitives.at_most(other, self)

    def __eq__(self, other: "Operand") -> "Expr":  # type: ignore[override]
        return primitives.equal(self, other)

    def __ne__(self, other: "Operand") -> "Expr":  # type: ignore[override]
        return 1 - primitives.equal(self, other)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its arguments; use ifelse(test, yes, no)")

    __radd__, __rmul__ = __add__, __mul__


Term = tuple[Expr, Values | float]


class _Sum(Expr):
    """Nodes times numbers, added up. It gets nodes of its own only when they are asked for, as most go into a sum."""

    def __init__(self, terms: list[Term]) -> None:
        self.builder, self._terms = terms[0][0].builder, terms

    @functools.cached_property
    def array(self) -> NDArray[Any]:  # type: ignore[override]
        terms, weights = zip(*self._terms)
        return stack(terms).sum(np.stack(np.broadcast_arrays(*weights), axis=-1)).array

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return np.broadcast_shapes(*(np.shape(part) for term, weights in self._terms for part in (term.array, weights)))

    def as_term(self) -> Term:
        return self._terms[0] if len(self._terms) == 1 else (self, 1.0)

    def terms(self) -> list[Term]:
        """Merging sums changes their rounding, which is accepted only where it saves very many nodes."""
        return self._terms if prod(self.shape) >= MANY_LANES and len(self._terms) < MOST_TERMS else [self.as_term()]


Operand = Expr | float | NDArray[Any]


def as_expr(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else Expr(operand)


def _together(operands: Sequence[Operand]) -> tuple[list[NDArray[Any]], Builder | None]:
    """The operands' arrays, all numbers or all nodes."""
    parts = [as_expr(operand) for operand in operands]
    builder = next((part.builder for part in parts if part.builder), None)
    return [part.nodes(builder) if builder else part.array for part in parts], builder


def stack(operands: Sequence[Operand]) -> Expr:
    """Side by side on a new last axis, after broadcasting."""
    arrays, builder = _together(operands)
    return Expr(np.stack(np.broadcast_arrays(*arrays), axis=-1), builder)


def add_up(operands: Sequence[Operand]) -> Expr:
    """The sum, after broadcasting. Plain zeros, such as conditions that are known to hold, make no nodes."""
    parts = [as_expr(operand) for operand in operands]
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    parts = [part for part in parts if part.builder or part.array.any()] or [Expr(0.0)]
    return (parts[0] if len(parts) == 1 else stack(parts).sum()).broadcast_to(shape)


def concatenate(operands: Sequence[Operand]) -> Expr:
    """End to end on the last axis, after broadcasting the others."""
    arrays, builder = _together(operands)
    lanes = np.broadcast_shapes(*(part.shape[:-1] for part in arrays))
    return Expr(np.concatenate([np.broadcast_to(part, lanes + part.shape[-1:]) for part in arrays], axis=-1), builder)


def select(index: Operand, options: Expr) -> Expr:
    """`options[..., index - 1]`, lane by lane; NaN if there is no such option."""
    return primitives.pick(concatenate([as_expr(index)[..., None], options]))


def apply(op: Op, operands: Sequence[Operand]) -> Expr:
    """An elementwise operation broadcasts its operands. The others take one, whose last axis they consume."""
    arguments = stack(operands) if op.form == ELEMENTWISE else as_expr(operands[0])
    builder, count = arguments.builder, arguments.shape[-1]
    if not builder:
        if op.random:
            raise TypeError(f"{op.name} needs an argument with a node for each lane; write 0.0 * parameter for 0")
        return Expr(_evaluate(op, arguments.array))
    if op.form != ARRAY:
        return Expr(builder.add(op.code, arguments.array), builder)
    width = op.width(count)
    heads = builder.add(op.code, arguments.array, width + op.scratch(count))
    repeated = np.broadcast_to(heads[..., None, None], (*heads.shape, width, 1))
    return Expr(builder.add(ELEMENT, repeated, np.arange(width)), builder)


def _evaluate(op: Op, arguments: Values) -> Values:
    """Run an operation's kernel on plain numbers."""
    *shape, count = arguments.shape
    lanes = int(np.prod(shape))
    width = op.width(count) if op.form == ARRAY else 1
    stride = width + op.scratch(count)
    memory = np.concatenate([arguments.reshape(lanes, count).T.ravel(), np.zeros(lanes * stride)])
    cells = np.arange(count) * lanes
    if op.form != ELEMENTWISE:
        cells = np.column_stack([np.full(lanes, count), cells + np.arange(lanes)[:, None]])
    code = rows.row(op.kernel, OPERATION, lanes=lanes, out=lanes * count, stride=stride, dense=1, tail=cells)
    rows.execute(memory, rows.tape(code))
    result = memory[lanes * count :].reshape(lanes, stride)[:, :width]
    return result.reshape([*shape, width] if op.form == ARRAY else shape).copy()

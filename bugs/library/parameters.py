"""What a parameter or argument may be, said in its annotation: its rank, and the conditions that it must meet."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.expr import Expr
from bugs.algebra.graph import CONSTANT
from bugs.algebra.primitives import require_nonnegative, require_positive, require_probability, require_whole, square
from bugs.library.matrices import logdet

Shape = tuple[int, ...]
RANK_NAMES = ("a scalar", "a vector", "a matrix")


class ShapeError(Exception):
    """Arguments of the wrong shape. The text is a plain sentence, to which the caller adds the position."""


@dataclass(frozen=True)
class Domain:
    """`conditions` maps a text, with {} for the name, to a formula that is 0 if it holds and else -inf."""

    rank: int | None  # None: any
    conditions: Mapping[str, Callable[[Expr], Expr]] = field(default_factory=dict)

    def fit(self, shape: Shape, what: str) -> Shape:
        """`shape` with the extents of 1 that callers drop."""
        if self.rank is None or len(shape) == self.rank:
            return shape
        kept = tuple(extent for extent in shape if extent != 1)
        if kept and len(kept) != self.rank:
            raise ShapeError(f"{what} must be {RANK_NAMES[self.rank]}, but is {describe(shape)}")
        return kept or (1,) * self.rank


def require_definite(matrix: Expr) -> Expr:
    """The determinant is NaN for other matrices. Where it is a term of the density too, the rewriter drops this."""
    return require_nonnegative(square(logdet(matrix)))


Array = Annotated[Expr, Domain(None)]
Real = Annotated[Expr, Domain(0)]
Positive = Annotated[Expr, Domain(0, {"{} > 0": require_positive})]
Nonnegative = Annotated[Expr, Domain(0, {"{} >= 0": require_nonnegative})]
Probability = Annotated[Expr, Domain(0, {"0 <= {} <= 1": require_probability})]
Count = Annotated[Expr, Domain(0, {"{} >= 0": require_nonnegative, "{} is whole": require_whole})]
Vector = Annotated[Expr, Domain(1)]
Weights = Annotated[Expr, Domain(1, {"{}[] >= 0": lambda w: require_nonnegative(w).sum()})]
PositiveVector = Annotated[Expr, Domain(1, {"{}[] > 0": lambda v: require_positive(v).sum()})]
Increasing = Annotated[Expr, Domain(1, {"{}[] is in order": lambda v: require_nonnegative(v[:, 1:] - v[:, :-1]).sum()})]
Matrix = Annotated[Expr, Domain(2)]
PositiveDefinite = Annotated[Expr, Domain(2, {"{} is symmetric and positive definite": require_definite})]


def domain_of(annotation: Any) -> Domain:
    """A scalar, unless the annotation says otherwise."""
    return next((mark for mark in getattr(annotation, "__metadata__", ()) if isinstance(mark, Domain)), Domain(0))


def signature_of(formula: Callable[..., Any]) -> tuple[dict[str, Domain], bool]:
    """A function's parameters, and whether the last one may be repeated."""
    parameters = inspect.signature(formula, eval_str=True).parameters.values()
    return {p.name: domain_of(p.annotation) for p in parameters}, any(p.kind == p.VAR_POSITIONAL for p in parameters)


def describe(shape: Shape) -> str:
    if len(shape) < 2:
        return f"a vector of {shape[0]}" if shape else "a scalar"
    return f"a {' x '.join(map(str, shape))} {'matrix' if len(shape) == 2 else 'array'}"


def fixed(argument: Expr, what: str) -> NDArray[np.float64]:
    """The numbers, without lanes, of an argument that decides the structure of a formula."""
    numbers = argument.array
    if argument.builder:
        graph, (nodes,) = argument.builder.finish(argument.array, flatten=False)
        if (graph.op[nodes] != CONSTANT).any():
            raise ShapeError(f"{what} must be fixed by the data")
        numbers = graph.value[nodes]
    if not np.isfinite(numbers).all():
        raise ShapeError(f"{what} must be finite numbers")
    if (numbers != numbers[:1]).any():
        raise ShapeError(f"{what} must be the same in every pass of the loop")
    return numbers[0]

"""The syntax tree of a BUGS program."""

from dataclasses import dataclass
from typing import Literal

from bugs.errors import Position, Source

Dialect = Literal["jags", "winbugs"]


@dataclass(frozen=True, eq=False)
class Number:
    value: float
    position: Position


@dataclass(frozen=True, eq=False)
class Variable:
    """`x` has no indices (None); in `x[, 2]` the blank index is None."""

    name: str
    indices: "tuple[Expression | None, ...] | None"
    position: Position


@dataclass(frozen=True, eq=False)
class Call:
    """A function, distribution or operator.

    Operators go by their spelling: `+ - * / ^ %*% : < <= > >= == != && || !`. Unary minus is `-` with one
    argument and `**` is `^`. A long sum is a left-deep tree, so walk it without recursing on the left.
    """

    name: str
    arguments: "tuple[Expression, ...]"
    position: Position


Expression = Number | Variable | Call


@dataclass(frozen=True, eq=False)
class Bounds:
    """`T(lower, upper)` truncates, `C(,)` censors, and `I(,)` depends on the dialect."""

    kind: Literal["T", "C", "I"]
    lower: Expression | None
    upper: Expression | None
    position: Position


@dataclass(frozen=True, eq=False)
class Stochastic:
    target: Variable
    distribution: Call
    bounds: Bounds | None


@dataclass(frozen=True, eq=False)
class Deterministic:
    """A link on the left has become its inverse on the right: `logit(p) <- e` is `p <- ilogit(e)`."""

    target: Variable
    value: Expression


Relation = Stochastic | Deterministic


@dataclass(frozen=True, eq=False)
class Loop:
    counter: str
    values: Expression
    body: "tuple[Relation | Loop, ...]"
    position: Position


@dataclass(frozen=True, eq=False)
class Program:
    """Each declaration of the `var` block is a variable whose indices are its extents."""

    source: Source
    dialect: Dialect
    declarations: tuple[Variable, ...]
    data: tuple[Relation | Loop, ...]
    model: tuple[Relation | Loop, ...]

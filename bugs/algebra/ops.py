"""Declaring an operation: its scalar mathematics once, from which its vector kernel derives.

There are three forms. `memory` is the chain's, for reading arguments and drawing random numbers.

    @elementwise  def f(a, b) -> float                  or f(memory, a, b) if it is random
    @reduction    def f(memory, args, n) -> float       argument k is memory[args[k]]
    @array        def f(memory, args, n, out) -> None   writes out[:width], and may use `scratch` cells after them
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.graph import FIRST_FREE_CODE
from bugs.native.jit import Kernel, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import fields

STRUCTURAL, ELEMENTWISE, REDUCTION, ARRAY = range(4)

# The tail of an operation's row holds, for
#   elementwise, dense: the first cell of each operand;  elementwise, not dense: each lane's operand cells;
#   a reduction or array: for each lane, the number of arguments and their cells.
# Lane k writes at out + k * stride.
OPERATION = fields("lanes", "out", "stride", "dense")


@dataclass(eq=False)
class Op:
    """`partials(value, *args)` gives the derivative in each argument of an elementwise operation (None for zero).

    For the other forms `partials(adjoint, value, args)` gives the adjoint of `args`, whose last axis is theirs.
    """

    name: str
    form: int
    scalar: Any = None
    code: int = -1
    partials: Callable[..., Any] | None = None
    logarithm: Callable[..., Any] | None = None  # log(value) from the arguments, where that is cheaper or safer
    log_complement: Callable[..., Any] | None = None  # log(1 - value), likewise
    logarithm_beside_complement: Callable[..., Any] | None = None  # sharing its work, where both are needed
    identities: Callable[..., Any] | None = None  # see `identity`
    range: tuple[float, float] = (-inf, inf)
    cost: float = 10.0  # nanoseconds a lane (for a reduction or array, an argument), roughly
    cubic_cost: float = 0.0  # and for the arguments to the power 1.5, as when a matrix is factored
    simd: bool = False  # branch-free and safe on any input, so spare lanes may be filled with rubbish
    random: bool = False
    jumps: bool = False  # piecewise constant: no derivative, and sensitive to the rounding of its arguments
    constraint: bool = False  # 0 or -inf
    whole: bool = False  # gives integers
    keeps_whole: bool = False  # gives integers when its arguments are
    width: Callable[[int], int] = field(default=lambda n: n)
    scratch: Callable[[int], int] = field(default=lambda n: 0)

    @property
    def arity(self) -> int:
        return self.scalar.py_func.__code__.co_argcount - self.random

    @functools.cached_property
    def kernel(self) -> Kernel:
        if self.form != ELEMENTWISE:
            return Kernel(_reduce_lanes if self.form == REDUCTION else _array_lanes, self.name, scalar=self.scalar)
        return Kernel(_map_lanes, self.name, ARITY=self.arity, scalar=_spread(self.scalar, self.arity, self.random))

    def __call__(self, *arguments: Any) -> Any:
        from bugs.algebra.expr import apply

        return apply(self, arguments)

    def derivative(self, partials: Callable[..., Any]) -> Callable[..., Any]:
        self.partials = partials
        return partials

    def identity(self, identities: Callable[..., Any]) -> Callable[..., Any]:
        """For an array operation: `identities(round, args)` yields masks of lanes, each with a cheaper formula."""
        self.identities = identities
        return identities


OPS: dict[int, Op] = {code: Op("structure", STRUCTURAL, code=code, cost=0) for code in range(FIRST_FREE_CODE)}
_codes = itertools.count(FIRST_FREE_CODE)


def _declare(form: int) -> Callable[..., Callable[[Callable[..., Any]], Op]]:
    def with_options(**options: Any) -> Callable[[Callable[..., Any]], Op]:
        def register(function: Callable[..., Any]) -> Op:
            jitted = inline(function) if form == ELEMENTWISE else subroutine(function)
            op = Op(function.__name__, form, jitted, **options)
            op.code = next(_codes) if op.code < 0 else op.code
            OPS[op.code] = op
            return op

        return register

    return with_options


elementwise, reduction, array = _declare(ELEMENTWISE), _declare(REDUCTION), _declare(ARRAY)


def table(read: Callable[[Op], Any], dtype: Any) -> NDArray[Any]:
    """One property of every operation, by code."""
    return np.array([read(OPS[code]) for code in range(len(OPS))], dtype)


def addresses(codes: NDArray[np.int16], skip: Callable[[Op], bool] = lambda op: False) -> NDArray[np.int64]:
    """The kernel of each operation in use, by code; 0 for the rest."""
    found = np.zeros(len(OPS), np.int64)
    present = np.zeros(len(OPS), bool)
    present[codes] = True
    for code in np.flatnonzero(present).tolist():
        if OPS[code].scalar and not skip(OPS[code]):
            found[code] = OPS[code].kernel.address
    return found


MAX_ARITY = 6
ARITY: Any = None  # each kernel binds its own
scalar: Any = None


def _spread(function: Any, arity: int, random: bool) -> Any:
    """`function` behind one signature, so that one loop serves every arity."""
    names: Sequence[str] = ["memory"] * random + list("abcdef"[:arity])
    spread = f"lambda memory, a, b, c, d, e, f: function({', '.join(names)})"
    return inline(eval(spread, {"function": function, "__name__": __name__}))


def _map_lanes(memory: Floats, row: Ints) -> None:
    out, cells = at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    b, c, d, e, f = 1 % ARITY, 2 % ARITY, 3 % ARITY, 4 % ARITY, 5 % ARITY
    if row[OPERATION.dense]:
        pa, pb, pc = at(memory, cells[0]), at(memory, cells[b]), at(memory, cells[c])
        pd, pe, pf = at(memory, cells[d]), at(memory, cells[e]), at(memory, cells[f])
        for k in range(row[OPERATION.lanes]):
            out[k] = scalar(memory, pa[k], pb[k], pc[k], pd[k], pe[k], pf[k])
    else:
        m = memory
        for k in range(row[OPERATION.lanes]):
            out[k] = scalar(m, m[cells[0]], m[cells[b]], m[cells[c]], m[cells[d]], m[cells[e]], m[cells[f]])
            cells = at(cells, ARITY)


def _reduce_lanes(memory: Floats, row: Ints) -> None:
    out, cells = at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    for k in range(row[OPERATION.lanes]):
        out[k] = scalar(memory, at(cells, 1), np.int64(cells[0]))
        cells = at(cells, cells[0] + 1)


def _array_lanes(memory: Floats, row: Ints) -> None:
    out, cells = at(memory, row[OPERATION.out]), at(row, OPERATION.tail)
    for k in range(row[OPERATION.lanes]):
        scalar(memory, at(cells, 1), np.int64(cells[0]), at(out, k * row[OPERATION.stride]))
        cells = at(cells, cells[0] + 1)

"""The operations that the simplifier, the rewriter or the samplers know by name."""

import math
from math import inf, nan
from typing import Any

import numpy as np

from bugs.algebra import graph
from bugs.algebra.ops import elementwise, reduction
from bugs.native import elementary
from bugs.native.pointers import Floats, Ints

CHEAP: dict[str, Any] = {"simd": True, "cost": 0.2}
TEST: dict[str, Any] = {**CHEAP, "jumps": True, "whole": True, "range": (0, 1)}
POSITIVE = (0, inf)


@elementwise(code=graph.MULTIPLY, keeps_whole=True, partials=lambda _, a, b: (b, a), **CHEAP)
def multiply(a: float, b: float) -> float:
    """Zero times anything is zero, as in JAGS. So `0 * log(0)` vanishes, and an untaken branch has no gradient."""
    return 0.0 if (a == 0.0) | (b == 0.0) else a * b


@elementwise(code=graph.DIVIDE, simd=True, cost=0.4, partials=lambda value, a, b: (1 / b, -(value * (1 / b))))
def divide(a: float, b: float) -> float:
    return a / b


@elementwise(code=graph.SQUARE, range=POSITIVE, keeps_whole=True, partials=lambda _, x: (2 * x,), **CHEAP)
def square(x: float) -> float:
    return x * x


@elementwise(simd=True, cost=0.6, range=POSITIVE, partials=lambda value, _: (0.5 * (1 / value),))
def sqrt(x: float) -> float:
    return math.sqrt(x)


@elementwise(
    simd=True,
    cost=0.9,
    range=POSITIVE,
    partials=lambda value, _: (-0.5 * (value * square(value)),),
    logarithm=lambda x: -0.5 * log(x),  # type: ignore[has-type]
)
def inverse_sqrt(x: float) -> float:
    return 1.0 / math.sqrt(x)


@elementwise(cost=12, partials=lambda value, a, b: (b * a ** (b - 1), value * log(a)))  # type: ignore[has-type]
def power(a: float, b: float) -> float:
    return math.pow(a, b)


@elementwise(
    simd=True,
    cost=0.8,
    range=POSITIVE,
    partials=lambda value, _: (value,),
    logarithm=lambda x: x,
    log_complement=lambda x: log(-expm1(x)),  # type: ignore[has-type]
)
def exp(x: float) -> float:
    return elementary.exp(x)


@elementwise(simd=True, cost=1, range=(-1, inf), partials=lambda value, _: (value + 1,))
def expm1(x: float) -> float:
    return elementary.expm1(x)


@elementwise(code=graph.LOG, simd=True, cost=1, partials=lambda _, x: (1 / x,))
def log(x: float) -> float:
    return elementary.log(x)


@elementwise(simd=True, cost=1.3, partials=lambda _, x: (1 / (1 + x),))
def log1p(x: float) -> float:
    return elementary.log1p(x)


@elementwise(
    simd=True,
    cost=1.1,
    range=(0, 1),
    partials=lambda value, _: (value * (1 - value),),
    logarithm=lambda x: -softplus(-x),  # type: ignore[has-type]
    logarithm_beside_complement=lambda x: difference(x, softplus(x)),  # type: ignore[has-type]
    log_complement=lambda x: -softplus(x),  # type: ignore[has-type]
)
def ilogit(x: float) -> float:
    return 1.0 / (1.0 + elementary.exp(-x))


@elementwise(simd=True, cost=2.2, range=POSITIVE, partials=lambda _, x: (ilogit(x),))
def softplus(x: float) -> float:
    """log(1 + exp(x))"""
    return (x if x > 0.0 else 0.0) + elementary.log1p(elementary.exp(-abs(x)))


@elementwise(partials=lambda *_: (1.0, -1.0), **CHEAP)
def difference(a: float, b: float) -> float:
    """Of two numbers that may be huge and equal. In a longer sum they would round its other terms away."""
    return a - b


@elementwise(**TEST)
def less(a: float, b: float) -> float:
    return 1.0 if a < b else 0.0


@elementwise(**TEST)
def at_most(a: float, b: float) -> float:
    return 1.0 if a <= b else 0.0


@elementwise(**TEST)
def equal(a: float, b: float) -> float:
    return 1.0 if a == b else 0.0


@elementwise(simd=True, cost=0.2, jumps=True, whole=True)
def floor(x: float) -> float:
    return np.floor(x)


@elementwise(simd=True, cost=0.2, jumps=True, whole=True, partials=lambda *_: (1.0,))
def sloping_floor(x: float) -> float:
    """`floor` with its mean slope for a derivative, which guides a proposal over many of its steps."""
    return np.floor(x)


@elementwise(partials=lambda *_: (None,), **CHEAP)
def frozen(x: float) -> float:
    """x with no derivative: for the mode of a density, through which the density has none."""
    return x


@elementwise(keeps_whole=True, partials=lambda _, a, b: (a >= b, a < b), **CHEAP)
def maximum(a: float, b: float) -> float:
    return a if (a >= b) | (a != a) else b


@elementwise(keeps_whole=True, partials=lambda _, a, b: (a <= b, a > b), **CHEAP)
def minimum(a: float, b: float) -> float:
    return a if (a <= b) | (a != a) else b


@elementwise(code=graph.IFELSE, partials=lambda _, test, *__: (None, 1 - equal(test, 0), equal(test, 0)), **CHEAP)
def ifelse(test: float, yes: float, no: float) -> float:
    return yes if test != 0.0 else no


@reduction(code=graph.PICK, cost=0.3)
def pick(memory: Floats, args: Ints, n: int) -> float:
    """The argument that the first one names. This is the only indexing done at run time, and it is checked."""
    index = memory[args[0]]
    if not 0.5 < index < n - 0.5:
        return nan
    nearest = int(index + 0.5)
    return memory[args[nearest]] if abs(index - nearest) < 1e-9 else nan


@elementwise(**TEST)
def is_nearest(index: float, option: float) -> float:
    return 1.0 if abs(index - option) < 0.5 else 0.0


@pick.derivative
def _(adjoint: Any, _: Any, args: Any) -> Any:
    return adjoint[..., None] * is_nearest(args[..., :1], np.arange(args.shape[-1]))


@elementwise(range=(-inf, 0), constraint=True, partials=lambda *_: (None,), **CHEAP)
def require_nonnegative(x: float) -> float:
    """A term of a log density that rules out x < 0 and NaN."""
    return 0.0 if x >= 0.0 else -inf


@elementwise(range=(-inf, 0), constraint=True, partials=lambda *_: (None,), **CHEAP)
def require_positive(x: float) -> float:
    """A term of a log density that rules out x <= 0 and NaN.

    It is dropped where x >= 0 is proved, so the rest of the density must not be finite at x = 0.
    """
    return 0.0 if x > 0.0 else -inf


@elementwise(range=(-inf, 0), constraint=True, partials=lambda *_: (None,), **CHEAP)
def require_probability(x: float) -> float:
    return 0.0 if (x >= 0.0) & (x <= 1.0) else -inf


@elementwise(range=(-inf, 0), constraint=True, jumps=True, **CHEAP)
def require_whole(x: float) -> float:
    return 0.0 if abs(x - np.rint(x)) <= 1e-9 else -inf


@reduction(code=graph.PEAK, cost=0.7, partials=lambda *_: None)
def peak(memory: Floats, args: Ints, n: int) -> float:
    """The largest argument that is not NaN. It is only a shift that cancels, so it has no derivative."""
    best = -inf
    for k in range(n):
        best = memory[args[k]] if memory[args[k]] > best else best
    return best


@elementwise(simd=True, cost=0.9, range=POSITIVE, partials=lambda value, _: (value,))
def mass(x: float) -> float:
    """exp of a log density, in which NaN means impossible."""
    return elementary.exp(x if x == x else -inf)


@reduction(cost=0.5, partials=lambda adjoint, *_: adjoint[..., None])
def total(memory: Floats, args: Ints, n: int) -> float:
    """The sum of a distribution's weights. The rewriter turns it into 1 for a simplex, and else into a plain sum."""
    result = 0.0
    for k in range(n):
        result += memory[args[k]]
    return result


def log_sum_exp(terms: Any) -> Any:
    """Over the last axis."""
    shift = peak(terms)
    return shift + log(mass(terms - shift[..., None]).sum())

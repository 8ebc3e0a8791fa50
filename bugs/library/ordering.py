"""Operations on the order of a vector's elements."""

from math import inf

from bugs.algebra.expr import Expr, select
from bugs.algebra.ops import array
from bugs.native.jit import subroutine
from bugs.native.pointers import Floats, Ints


@subroutine
def _order(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    """Shell's sort of the positions, from 0. Ties go to the earlier position, and NaN comes last."""
    gap = 1
    for k in range(n):
        out[k] = k
        gap = 3 * gap + 1 if 3 * gap + 1 < k else gap
    while gap:
        for k in range(gap, n):
            moving, place = out[k], k
            value = memory[args[int(moving)]]
            while place >= gap:
                other = memory[args[int(out[place - gap])]]
                if not (value < other or other != other or (value == other and moving < out[place - gap])):
                    break
                out[place] = out[place - gap]
                place -= gap
            out[place] = moving
        gap //= 3


@array(cost=15, jumps=True, whole=True, range=(1, inf))
def order(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    _order(memory, args, n, out)
    for k in range(n):
        out[k] += 1.0


@array(cost=15, keeps_whole=True)
def sort(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    _order(memory, args, n, out)
    for k in range(n):
        out[k] = memory[args[int(out[k])]]


@sort.derivative
def _(adjoint: Expr, _: Expr, args: Expr) -> Expr:
    return select(rank(args), adjoint[..., None, :])


def rank(vector: Expr) -> Expr:
    return order(order(vector))


@array(cost=1, keeps_whole=True)
def running_total(memory: Floats, args: Ints, n: int, out: Floats) -> None:
    reached = 0.0
    for k in range(n):
        reached += memory[args[k]]
        out[k] = reached


running_total.derivative(lambda adjoint, *_: running_total(adjoint[..., ::-1])[..., ::-1])

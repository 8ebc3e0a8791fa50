"""Counts with no upper bound, such as abundances: summed out, and drawn exactly.

Exact where the conditional log density is `slope * n` plus whole multiples of `loggam(n + constant)`, from a fixed
lowest value on, such that
    P(n + 1) / P(n) = exp(slope) / (n + b0) * prod((n + a) / (n + b)),   with every a >= b.
That is a Poisson count with any number of binomial children. The ratio falls as n grows, so a geometric series bounds
what is left of the sum, and summing stops when that is below rounding error. With no a it is a shifted Poisson.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, nan

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import LINEAR, Mask, Values, grouped, offsets
from bugs.algebra.ops import array, reduction
from bugs.algebra.primitives import exp, require_nonnegative
from bugs.library import draws
from bugs.library.special import sampled_loggam
from bugs.native import random
from bugs.native.jit import inline, subroutine
from bugs.native.pointers import Floats, Ints
from bugs.samplers.conjugate import coefficients
from bugs.samplers.sites import Conditional, leaves_of
from bugs.samplers.statistics import X, statistics
from bugs.samplers.update import Setting, Update, assignment

MAX_FACTORS = 20
ROUNDING = 1e-16
LARGEST_MODE = 1e11  # as for sampled_loggam


@dataclass(frozen=True, eq=False)
class Series:
    """Sites with equally many factors. `offsets` is (site, [b0, a1, b1, ...]), counted from `lowest`."""

    chosen: Mask  # among the sites that were examined
    linear: Conditional  # the part of the density that is linear in the count
    lowest: Values
    offsets: Values

    def log_sum(self) -> Expr:
        """The log of the sum of the density, over its value at `lowest`."""
        slope = self._slope()
        return exp(slope) if self._is_poisson else count_series(concatenate([slope[:, None], self.offsets]))[:, 0]

    def update(self, setting: Setting) -> Update:
        slope, cells = self._slope(), self.linear.sites[:, 0]
        excess = (
            draws.poisson(exp(slope)) if self._is_poisson else count_draw(concatenate([slope[:, None], self.offsets]))
        )
        code, cost = assignment(excess.builder, (excess + self.lowest).array, cells, setting.layout)
        return Update(
            "count series", "each is Poisson with binomial children, so it is drawn exactly", cells, code, cost
        )

    @property
    def _is_poisson(self) -> bool:
        return self.offsets.shape[1] == 1 and bool((self.offsets == 1).all())

    def _slope(self) -> Expr:
        return coefficients(self.linear, self.linear.leaves)[1][:, 0]


def find_series(conditional: Conditional, setting: Setting) -> Iterator[Series]:
    graph, sums, count = conditional.graph, conditional.log_density, len(conditional.sites)
    site, edges = graph.edges(sums)
    terms, weights = graph.args[edges], graph.weights[edges]
    gamma, guard = (graph.op[terms] == op.code for op in (sampled_loggam, require_nonnegative))
    inner = np.where(gamma | guard, graph.args[np.minimum(graph.start[terms], len(graph.args) - 1)], 0)
    first = np.minimum(graph.start[inner], len(graph.args) - 1)
    shifted = (graph.op[inner] == LINEAR) & (graph.arity(inner) == 1) & (graph.weights[first] == 1)
    own = np.where(shifted, graph.args[first], inner) == conditional.leaves[site, 0]
    shift = np.where(shifted, graph.value[inner], 0)
    gamma &= own & (weights == np.round(weights)) & (abs(weights) <= MAX_FACTORS)
    guard &= own & (weights > 0)

    lowest = setting.supports.ranges.lower[conditional.sites[:, 0]]
    np.maximum.at(lowest, site[guard], np.ceil(-shift[guard]))
    builder, rest = Builder(graph), ~gamma & ~guard
    plain = builder.sums(count, site[rest], terms[rest], weights[rest])
    graph, (plain,) = builder.finish(plain)
    linear = Conditional(graph, plain, conditional.sites, leaves_of(graph, conditional.sites))

    times = abs(weights[gamma]).astype(int)
    site, shift, above = (np.repeat(column[gamma], times) for column in (site, shift + lowest[site], weights > 0))
    shift = shift[np.lexsort((shift, above, site))]  # for each site its b, then its a, each in increasing order
    pairs, start = np.bincount(site, above, count).astype(int), offsets(np.bincount(site, minlength=count))
    fits = statistics(linear).within(X) & (np.diff(start) == 2 * pairs + 1) & (pairs <= MAX_FACTORS)
    fits &= (conditional.graph.op[sums] == LINEAR) & np.isfinite(lowest)
    for group in grouped(np.where(fits, pairs, -1)):
        if fits[group[0]]:
            k = pairs[group[0]]
            order = [k, *(place for pair in range(k) for place in (k + 1 + pair, pair))]
            table = shift[start[group, None] + order]
            falling = (table[:, 1::2] >= table[:, 2::2]).all(axis=1) & (table > 0).all(axis=1)
            if (chosen := np.isin(np.arange(count), group[falling])).any():
                yield Series(chosen, linear.take(chosen), lowest[chosen], table[falling])


@inline
def _ratio(memory: Floats, args: Ints, size: int, rate: float, n: float) -> float:
    above, below = rate, n + memory[args[1]]
    for k in range(2, size, 2):
        above, below = above * (n + memory[args[k]]), below * (n + memory[args[k + 1]])
    return above / below


@subroutine
def _log_term(memory: Floats, args: Ints, size: int, n: float) -> float:
    result = memory[args[0]] * n
    for k in range(1, size):
        result += (math.lgamma(n + memory[args[k]]) - math.lgamma(memory[args[k]])) * (-1.0 if k % 2 else 1.0)
    return result


@subroutine
def _near_mode(memory: Floats, args: Ints, size: int, rate: float) -> float:
    low, high = 0.0, 12.0
    while not _ratio(memory, args, size, rate, high) < 1.0:
        low, high = high, 2.0 * high
        if low > LARGEST_MODE:
            return nan
    while high - low > 12.0:
        middle = np.floor(0.5 * (low + high))
        low, high = (low, middle) if _ratio(memory, args, size, rate, middle) < 1.0 else (middle, high)
    return low


@subroutine
def _sum_from(
    memory: Floats, args: Ints, size: int, rate: float, start: float, enough: float
) -> tuple[float, float, float]:
    """Add terms upward and then downward, in units of the one at `start`: their sum, its first moment, the last n."""
    total, moment, n, term = 1.0, start, start, 1.0
    while total < enough:
        ratio = _ratio(memory, args, size, rate, n)
        if not term * ratio > ROUNDING * total * (1.0 - ratio):
            break
        n, term = n + 1.0, term * ratio
        total, moment = total + term, moment + term * n
    if total < enough:
        n, term = start, 1.0
    while total < enough and n > 0.0:
        ratio = 1.0 / _ratio(memory, args, size, rate, n - 1.0)
        if not term * ratio > ROUNDING * total * (1.0 - ratio):
            break
        n, term = n - 1.0, term * ratio
        total, moment = total + term, moment + term * n
    return total, moment, n


@array(width=lambda n: 2, cost=12)
def count_series(memory: Floats, args: Ints, size: int, out: Floats) -> None:
    """The log of the sum, and the mean."""
    rate = math.exp(memory[args[0]])
    start = _near_mode(memory, args, size, rate)
    first = _log_term(memory, args, size, start) if start else 0.0
    total = moment = 0.0
    if start < 2000.0:
        total, moment, _ = _sum_from(memory, args, size, rate, start, inf)
    else:  # a smooth bell, for which the trapezoid rule in steps of half an sd is exact to rounding
        step = 0.5 / math.sqrt(
            1.0 - _ratio(memory, args, size, rate, start + 1.0) / _ratio(memory, args, size, rate, start)
        )
        for k in range(-24, 25):
            term = step * math.exp(_log_term(memory, args, size, start + k * step) - first)
            total, moment = total + term, moment + term * (start + k * step)
    out[0], out[1] = first + math.log(total), moment / total


@count_series.derivative
def _(adjoint: Expr, value: Expr, args: Expr) -> Expr:
    """Of the log sum alone, in the slope alone: the rest are constants."""
    return concatenate([adjoint[..., :1] * value[..., 1:], np.zeros(args.shape[-1] - 1)])


@reduction(random=True, cost=20, whole=True)
def count_draw(memory: Floats, args: Ints, size: int) -> float:
    rate = math.exp(memory[args[0]])
    start = _near_mode(memory, args, size, rate)
    total = _sum_from(memory, args, size, rate, start, inf)[0]
    return _sum_from(memory, args, size, rate, start, total * random.uniform(memory))[2]

"""Random formulas, built as graph nodes and computed alongside in plain NumPy."""

import numpy as np
from scipy.special import expit

from bugs.algebra import primitives as p
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, select, stack
from bugs.algebra.ranges import SMALLEST, Ranges
from bugs.algebra.rewrite import Supports
from bugs.native.rows import RESERVED
from bugs.tape.evaluate import Evaluator

# Six cells each: real, positive, 0 or 1, and from 1 to 3.
REAL, POSITIVE, SWITCH, INDEX = RESERVED + np.arange(24).reshape(4, 6)
SIZE = RESERVED + 24

# Each is (on nodes, on numbers), of a, b and c, a positive s, a switch z and an index k. Values stay moderate.
STEPS = [
    (lambda a, b, **_: 0.5 * a - b * 0.25 + 1,) * 2,
    (lambda a, b, c, **_: (a + b - c) / 3,) * 2,
    (lambda a, b, **_: (a + b) - a,) * 2,
    (lambda a, b, **_: (0.5 * a) * (b * -0.3),) * 2,
    (lambda a, s, **_: (0.7 * a) / (2 * s),) * 2,
    (lambda a, **_: (0.3 * a) ** 2,) * 2,
    (lambda s, **_: s**-2.0 + s**0.5 + s**3.0 + s**-0.5 + s**1.3,) * 2,
    (lambda a, s, **_: s ** p.ilogit(a), lambda a, s, **_: s ** expit(a)),
    (lambda a, s, **_: p.log(3 * s * p.exp(0.1 * a)), lambda a, s, **_: np.log(3 * s) + 0.1 * a),
    (lambda a, s, **_: p.log(p.sqrt(s) / p.ilogit(a)), lambda a, s, **_: np.log(np.sqrt(s) / expit(a))),
    (lambda a, **_: p.log(2 - 2 * p.ilogit(a)), lambda a, **_: np.log(2 * expit(-a))),
    (lambda s, **_: p.log(1 - p.exp(-s)) + p.log(p.inverse_sqrt(s)), lambda s, **_: np.log(-np.expm1(-s) / np.sqrt(s))),
    (lambda a, z, **_: p.log(1 - 0.9 * (z * p.ilogit(a))), lambda a, z, **_: np.log(1 - 0.9 * z * expit(a))),
    (lambda a, s, **_: p.softplus(a) - p.log1p(s), lambda a, s, **_: np.logaddexp(0, a) - np.log1p(s)),
    (lambda a, b, c, **_: p.maximum(a, p.minimum(b, c)), lambda a, b, c, **_: np.maximum(a, np.minimum(b, c))),
    (lambda a, b, z, **_: p.ifelse(z, a, b), lambda a, b, z, **_: np.where(z, a, b)),
    (
        lambda a, b, c, k, **_: select(k, stack([a, b, c])),
        lambda a, b, c, k, **_: np.choose(k.astype(int) - 1, [a, b, c]),
    ),
    (
        lambda a, s, k, **_: p.log(select(k, stack([s, p.ilogit(a), 2.0]))),
        lambda a, s, k, **_: np.log(np.choose(k.astype(int) - 1, [s, expit(a), 2.0])),
    ),
    (
        lambda a, b, c, **_: p.log_sum_exp(stack([a, b, c])),
        lambda a, b, c, **_: np.logaddexp(a, np.logaddexp(b, c)),
    ),
    (lambda a, b, s, **_: p.total(stack([a, b])) + p.require_positive(s), lambda a, b, **_: a + b),
    (lambda a, s, **_: (s[:1] * a).sum()[None] * 0.1 + 0 * s,) * 2,  # a common factor, for `factor` to find
]


def supports():
    lower, upper, whole = np.full(SIZE, -np.inf), np.full(SIZE, np.inf), np.zeros(SIZE, bool)
    lower[POSITIVE], lower[SWITCH], upper[SWITCH], lower[INDEX], upper[INDEX] = SMALLEST, 0, 1, 1, 3
    whole[SWITCH] = whole[INDEX] = True
    return Supports(Ranges(lower, upper, whole), np.full(SIZE, -1, np.int32))


def random_state(rng):
    state = np.zeros(SIZE)
    state[REAL], state[POSITIVE] = rng.normal(size=6), rng.uniform(0.6, 1.8, 6)
    state[SWITCH], state[INDEX] = rng.integers(0, 2, 6), rng.integers(1, 4, 6)
    return state


def random_formula(seed, lanes=9, steps=8):
    """A builder, the nodes of the result, and a function that gives their values in a state."""

    def run(read, side):
        rng = np.random.default_rng(seed)
        made = [read(rng.choice(REAL, lanes)) for _ in range(2)]
        for step in rng.integers(len(STEPS), size=steps):
            a, b, c = (made[k][rng.permutation(lanes)] for k in (-1, *rng.integers(len(made), size=2)))
            s, z, k = (read(rng.choice(cells, lanes)) for cells in (POSITIVE, SWITCH, INDEX))
            made.append(STEPS[step][side](a=a, b=b, c=c, s=s, z=z, k=k))
        return made[-1] + made[-3]

    builder = Builder()
    nodes = run(lambda cells: Expr(builder.leaves(cells), builder), 0).array
    return builder, nodes, lambda state: run(lambda cells: state[cells], 1)


def values(graph, nodes, state):
    return Evaluator(graph, [nodes], len(state))(state)[0]

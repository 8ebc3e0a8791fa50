"""Run formulas on the tape, with arguments in memory so that nothing folds."""

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, as_expr
from bugs.algebra.gradient import gradient
from bugs.native.rows import RESERVED
from bugs.tape.evaluate import evaluate


def in_memory(arguments):
    builder, memory, leaves = Builder(), np.zeros(RESERVED), []
    for argument in arguments:
        value = np.atleast_1d(np.asarray(argument, float))
        cells = len(memory) + np.arange(value.size).reshape(value.shape)
        leaves.append(None if argument is None else Expr(builder.leaves(cells), builder))
        memory = np.append(memory, value)
    return builder, memory, leaves


def run(formula, *arguments, lanes=None):
    """Each argument has its lanes first. `lanes` repeats them, as draws need."""
    builder, memory, leaves = in_memory(arguments)
    if lanes:
        leaves = [None if leaf is None else leaf.broadcast_to((lanes, *leaf.shape[1:])) for leaf in leaves]
    return evaluate(builder, as_expr(formula(*leaves)).nodes(builder), memory=memory, seed=1)[0]


def assert_gradient(formula, *arguments, free=None, symmetric=False):
    """The derivative along a random direction in each free argument equals a central difference."""
    builder, memory, leaves = in_memory(arguments)
    graph, (result, *inputs) = builder.finish(formula(*leaves).nodes(builder), *(leaf.array for leaf in leaves))
    builder, random = Builder(graph), np.random.default_rng(0)
    slopes = gradient(graph, builder, result.ravel(), np.concatenate([part.ravel() for part in inputs]))
    slopes = np.split(evaluate(builder, slopes, memory=memory)[0], np.cumsum([part.size for part in inputs]))
    for k in range(len(arguments)) if free is None else free:
        value = np.atleast_1d(np.asarray(arguments[k], float))
        step = 1e-6 * random.uniform(0.5, 1, value.shape) * value
        step = step + step.swapaxes(1, 2) if symmetric and step.ndim == 3 else step
        up, down = (run(formula, *arguments[:k], value + s, *arguments[k + 1 :]).sum() for s in (step, -step))
        np.testing.assert_allclose(slopes[k] @ step.ravel(), (up - down) / 2, 1e-5, 1e-12, err_msg=f"argument {k}")

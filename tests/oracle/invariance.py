"""The exact invariance test (Gandy and Scott 2020).

Draw parameters and data from the model, put a tuned chain at those parameters, and run a few iterations. If these leave
the posterior invariant, the new parameters and the data are again a draw from the model, so the normal scores of all
nodes given their parents are independent standard normals. Tuning starts elsewhere and sees only the data.
"""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from bugs.formats import as_dataset
from bugs.language.syntax import Call, Loop, Number, Variable
from bugs.model import Model
from tests.oracle import engine
from tests.oracle.case import Overflows
from tests.oracle.evidence import Fault

ITERATIONS = 8


def normal_scores(plain, state, rng):
    """For each random array, (score, point)."""
    scores = {}
    for node in plain.random_nodes:
        with np.errstate(all="ignore"):
            uniforms = plain.law(node, state).uniforms(state[node.name][node.cells], rng)
        scores.setdefault(node.name, []).extend(special.ndtri(np.clip(uniforms, 1e-15, 1 - 1e-15)))
    return {name: np.array(rows) for name, rows in scores.items() if rows}


def normality(label, total, squares, n):
    """Exact p-values for the sum, and the sum of squares, of n standard normals."""
    return {
        f"mean of {label}": 2 * special.ndtr(-abs(total) / np.sqrt(n)),
        f"spread of {label}": 2 * min(stats.chi2.cdf(squares, n), stats.chi2.sf(squares, n)),
    }


def p_values(scores):
    """Each array's scores, each cell's, and the dependence between each pair of cells."""
    cells = {f"{name} (score {k + 1})": row for name, rows in scores.items() for k, row in enumerate(rows)}
    found = {}
    for label, values in (scores | cells).items():
        found |= normality(label, values.sum(), (values**2).sum(), values.size)
    rows = np.array(list(cells.values()))
    if len(rows) > 1:
        # Given one row, its inner product with another is exactly normal.
        z = abs(np.triu(rows @ rows.T, 1)) / np.linalg.norm(rows, axis=1)
        first, second = np.take(list(cells), np.unravel_index(z.argmax(), z.shape))
        found[f"dependence of {first} and {second}"] = special.ndtr(-z.max()) * len(rows) * (len(rows) - 1)
    return found


def replicated(case, copies):
    """The case's program inside a loop over independent copies, which every defined array gains as its first index."""
    position = case.plain.nodes[0].relation.target.position
    copy = Variable("copy", None, position)

    def widen(item):
        if isinstance(item, tuple):
            return tuple(map(widen, item))
        if isinstance(item, Variable) and item.name in case.plain.shapes:
            indices = widen(item.indices) or (None,) * len(case.plain.shapes[item.name])
            return replace(item, indices=(copy, *indices))
        parts = ("indices", "arguments", "target", "value", "distribution", "bounds", "lower", "upper", "body")
        changes = {part: widen(getattr(item, part)) for part in parts if hasattr(item, part)}
        return replace(item, **changes) if changes else item

    count = Call(":", (Number(1.0, position), Number(float(copies), position)), position)
    return replace(case.program, model=(Loop("copy", count, widen(case.program.model), position),))


def by_copy(state):
    return {name: np.moveaxis(values, -1, 0) for name, values in state.items()}


def advance_copies(case, rng, without, copies):
    """The model of many copies, their true state, and their state a few iterations later."""
    truth = case.simulate(rng, copies)
    seen, hidden = case.split(truth)
    data = as_dataset(case.constants | by_copy(seen))
    model = Model(replicated(case, copies), data, seed=int(rng.integers(2**31)), without=without)
    engine.tune(model, 150)
    model.set_values(by_copy(hidden), 0)
    draws = engine.record(model, hidden, ITERATIONS)
    last = {name: np.moveaxis(values[..., -1], 0, -1) for name, values in draws.items()}
    return model, truth, case.plain.complete(truth | last)


def judge(case, state, rng):
    """Named p-values for the claim that the points of a state are independent draws from the model."""
    require_possible(case.plain, state)
    return p_values(normal_scores(case.plain, state, rng))


def require_possible(plain, state):
    for node in plain.random_nodes:
        density = plain.term(node, state)
        if (density == np.inf).any():
            raise Overflows
        impossible = density == -np.inf
        if impossible.any():
            raise Fault(f"{node} = {state[node.name][node.cells][..., impossible.argmax()]} has zero density in a draw")

"""Every pass over a graph keeps its values."""

import numpy as np
import pytest

from bugs.algebra import primitives
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import CONSTANT, MULTIPLY
from bugs.algebra.ranges import ranges
from bugs.algebra.rewrite import factor, rewrite
from bugs.algebra.simplify import Cycle
from tests.algebra.random_graphs import POSITIVE, REAL, random_formula, random_state, supports, values

SEEDS = range(60)
PASSES = {
    "order": lambda builder, nodes: builder.finish(nodes, flatten=False),
    "flatten": lambda builder, nodes: builder.finish(nodes),
    "rewrite": lambda builder, nodes: rewrite(*builder.finish(nodes), supports()),
    "factor": lambda builder, nodes: factor(*rewrite(*builder.finish(nodes), supports())),
}


@pytest.mark.parametrize("name", PASSES)
def test_values_are_kept(name):
    for seed in SEEDS:
        builder, nodes, expected = random_formula(seed)
        graph, (nodes,) = PASSES[name](builder, nodes)
        state = random_state(np.random.default_rng(seed))
        np.testing.assert_allclose(values(graph, nodes, state), expected(state), 1e-9, 1e-9, err_msg=f"seed {seed}")
        assert (graph.args < np.repeat(np.arange(graph.size), np.diff(graph.start))).all()


@pytest.mark.parametrize("name", ["flatten", "factor"])
def test_the_gradient_matches_differences(name):
    cells = np.concatenate([REAL, POSITIVE]).astype(np.int32)
    for seed in SEEDS:
        builder, nodes, expected = random_formula(seed)
        graph, (nodes,) = PASSES[name](builder, nodes)
        builder, state = Builder(graph), random_state(np.random.default_rng(seed))
        graph, (slopes,) = builder.finish(gradient(graph, builder, nodes, graph.leaves_of(cells)))
        steps = 1e-6 * np.eye(len(state))[cells]
        differences = [(expected(state + step) - expected(state - step)).sum() / 2e-6 for step in steps]
        np.testing.assert_allclose(values(graph, slopes, state), differences, 1e-5, 1e-5, err_msg=f"seed {seed}")


def test_every_node_stays_in_its_range():
    for seed in SEEDS:
        builder, nodes, _ = random_formula(seed)
        graph, _ = builder.finish(nodes)
        lower, upper, whole = ranges(graph, supports().ranges)
        found = values(graph, np.arange(graph.size, dtype=np.int32), random_state(np.random.default_rng(seed)))
        assert ((lower - 1e-12 <= found) & (found <= upper + 1e-12)).all(), seed
        assert (found[whole] == np.rint(found[whole])).all(), seed


def leaves(count):
    builder = Builder()
    return builder, Expr(builder.leaves(REAL[:count]), builder)


def test_equal_nodes_merge_and_constants_fold():
    builder, x = leaves(2)
    nothing = primitives.exp(x[0] - x[0]) * 3
    graph, (one, other, three) = builder.finish((x[0] * x[1]).array, (x[1] * x[0]).array, nothing.array)
    assert one == other
    assert (graph.op[three], graph.value[three]) == (CONSTANT, 3)


def test_a_common_factor_is_multiplied_once():
    builder, x = leaves(6)
    graph, _ = factor(*builder.finish((x[:1] * primitives.exp(x[1:])).sum().array))
    assert len(graph.having(MULTIPLY)) == 1


def test_a_cycle_is_found():
    builder = Builder()
    x = Expr(builder.placeholders(2), builder)
    builder.redirect(x.array, primitives.exp(x[::-1]).array)
    with pytest.raises(Cycle) as caught:
        builder.finish(x.array)
    assert set(x.array) <= set(caught.value.nodes)

"""The tape against NumPy, for each way that operands can lie in memory."""

import numpy as np
import pytest

from bugs.algebra import primitives
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, select
from bugs.native import rows
from bugs.tape.layout import Layout
from bugs.tape.lower import lower
from tests.algebra.random_graphs import POSITIVE, SIZE, random_formula, random_state, values

LANES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 64, 100]
CELLS = 300
PATTERNS = {
    "contiguous": lambda n, rng: rng.integers(20) + np.arange(n),
    "reversed": lambda n, rng: np.arange(n)[::-1],
    "repeated": lambda n, rng: np.full(n, rng.integers(CELLS)),
    "in runs": lambda n, rng: np.arange(n) // 3,
    "strided": lambda n, rng: 2 * np.arange(n),
    "last cells": lambda n, rng: CELLS - 1 - rng.integers(6, size=n),
    "scattered": lambda n, rng: rng.integers(CELLS, size=n),
}


def computed(builder, result, numbers):
    graph, (nodes,) = builder.finish(result.array)
    return values(graph, nodes, np.concatenate([np.zeros(rows.RESERVED), numbers]))


def reading(builder, positions):
    return Expr(builder.leaves(rows.RESERVED + positions), builder)


@pytest.mark.parametrize("second", PATTERNS)
@pytest.mark.parametrize("first", PATTERNS)
def test_operands_in_any_pattern(first, second):
    rng = np.random.default_rng(0)
    for lanes in LANES:
        builder, x, w = Builder(), rng.normal(size=CELLS), rng.normal(size=lanes)
        i, j = PATTERNS[first](lanes, rng), PATTERNS[second](lanes, rng)
        a, b = reading(builder, i), reading(builder, j)
        result = primitives.maximum(a, b) + w * a * b + primitives.exp(a) / (b * b + 1) + (a * b).sum()
        expected = np.maximum(x[i], x[j]) + w * x[i] * x[j] + np.exp(x[i]) / (x[j] ** 2 + 1) + x[i] @ x[j]
        np.testing.assert_allclose(computed(builder, result, x), expected, 1e-11, 1e-11)


@pytest.mark.parametrize("longest", [2, 7, 9, 40])
def test_sums_of_unequal_length_ignore_the_cells_that_they_do_not_read(longest):
    rng = np.random.default_rng(longest)
    for lanes in LANES:
        builder, x = Builder(), rng.normal(size=CELLS)
        x[1::2] = rng.choice([np.nan, np.inf], CELLS // 2)
        owner = np.repeat(np.arange(lanes), rng.integers(1, longest + 1, lanes))
        cells, weights = 2 * rng.integers(CELLS // 2, size=len(owner)), rng.normal(size=len(owner))
        sums = Expr(builder.sums(lanes, owner, reading(builder, cells).array, weights), builder)
        np.testing.assert_allclose(computed(builder, sums, x), np.bincount(owner, weights * x[cells]), 1e-11, 1e-11)


@pytest.mark.parametrize("lanes", LANES)
def test_zero_times_anything_is_zero(lanes):
    builder, x = Builder(), np.concatenate([np.zeros(lanes), np.resize([np.inf, np.nan, -np.inf], lanes)])
    product = reading(builder, np.arange(lanes)) * reading(builder, lanes + np.arange(lanes))
    assert computed(builder, product + product.sum() + 1, x).tolist() == [1] * lanes


def test_an_index_outside_its_options_reads_nothing():
    builder, x = Builder(), np.array([10, 20, 2, 1, 0, 3, -1e300, 1e300, 1.5, np.nan, np.inf])
    found = computed(builder, select(reading(builder, np.arange(2, 11)), reading(builder, np.arange(2))), x)
    np.testing.assert_array_equal(found, [20, 10, *[np.nan] * 7])


@pytest.mark.parametrize("lanes", LANES)
def test_a_later_stage_runs_again_on_its_own(lanes):
    for seed in range(5):
        builder, nodes, expected = random_formula(100 * lanes + seed, lanes, steps=5)
        graph, (nodes,) = builder.finish(nodes)
        layout, state = Layout(SIZE), random_state(np.random.default_rng(seed))
        lowered = lower(graph, [nodes], layout, graph.descendants(graph.reading(POSITIVE)))
        memory = layout.memory(state)
        rows.execute(memory, rows.tape(*lowered.stages))
        memory[POSITIVE] = state[POSITIVE] = 1.1 * state[POSITIVE]
        rows.execute(memory, rows.tape(lowered.stages[1]))
        np.testing.assert_allclose(memory[lowered.cells[nodes]], expected(state), 1e-9, 1e-9)


def test_a_row_for_each_node():
    for seed in range(20):
        builder, nodes, expected = random_formula(seed)
        graph, (nodes,) = builder.finish(nodes)
        layout, state = Layout(SIZE), random_state(np.random.default_rng(seed))
        lowered = lower(graph, [nodes], layout, scalar=True)
        memory = layout.memory(state)
        rows.execute(memory, rows.tape(*lowered.stages))
        np.testing.assert_allclose(memory[lowered.cells[nodes]], expected(state), 1e-9, 1e-9)

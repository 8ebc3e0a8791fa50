"""Observed sums, against the exact means of the tables that they allow."""

import numpy as np
import pytest

from bugs.errors import BugsError
from tests.graph.running import draws, started

TABLES = {
    "Poisson cells": """for (i in 1:3) { for (j in 1:3) { x[i, j] ~ dpois(1) }
        r[i] ~ sum(x[i, ])  c[i] ~ sum(x[, i]) }""",
    "multinomial rows": """for (i in 1:3) { x[i, 1:3] ~ dmulti(c(1, 2, 3), r[i]) }
        c[1:3] ~ dsum(x[1, ], x[2, ], x[3, ])""",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("r", "c"), [([3, 4, 2], [2, 4, 3]), ([5, 4, 0], [6, 3, 0]), ([7, 1, 1], [1, 7, 1])])
def test_a_table_with_known_margins_is_hypergeometric(table, r, c):
    x = draws(started(TABLES[table], r=r, c=c), "x", 6000).reshape(-1, 3, 3).swapaxes(1, 2)
    assert (x.sum(axis=2) == r).all()
    assert (x.sum(axis=1) == c).all()
    np.testing.assert_allclose(x.mean(axis=0), np.outer(r, c) / 9, atol=0.08)


def test_margins_that_disagree():
    with pytest.raises(BugsError, match="cannot add up"):
        started(TABLES["Poisson cells"], r=[1, 1, 1], c=[1, 1, 2])


def test_a_weighted_sum_of_normals():
    a = draws(started("a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  y ~ dsum(2 * a, b)", y=3), "a", 4000)
    assert (a.mean(), a.var()) == pytest.approx((1.2, 0.2), abs=0.04)


@pytest.mark.parametrize("last", [0, 1e-9])
def test_a_multinomial_moves_although_its_last_cell_is_empty(last):
    x = draws(started("x ~ dmulti(p, 6)  y ~ dnorm(x[1], 1e-8)", p=[1, 2, last], y=0), "x", 3000)
    np.testing.assert_allclose(x.mean(axis=0), [2, 4, 0], atol=0.12)
    assert x[:, 0].var() == pytest.approx(4 / 3, abs=0.2)


def test_a_sum_moves_although_its_last_term_is_empty():
    a = draws(started("a ~ dpois(3)  b ~ dpois(3)  c ~ dpois(1e-9)  y ~ dsum(a, b, c)", y=8), "a", 3000)
    assert (a.mean(), a.var()) == pytest.approx((4, 2), abs=0.25)


def test_a_start_is_found_when_every_term_of_a_sum_is_guessed_far_too_large():
    code = "for (i in 1:5) { for (j in 1:6) { z[i, j] ~ dpois(5000) }  y[i] ~ sum(z[i,]) }"
    z = started(code, y=np.arange(1, 6) * 9).values(0)["z"]
    assert (z >= 0).all() and z.sum(axis=1).tolist() == [9, 18, 27, 36, 45]

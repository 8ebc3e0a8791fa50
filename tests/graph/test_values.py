"""Idioms of the language, each with the value that it gives x."""

import numpy as np
import pytest

from bugs.algebra.expr import MANY_LANES
from tests.graph.running import NA, compiled, draws, started

M = [[1, 2, 3], [4, 5, 6]]
OFFSETS = "o[1] <- 1  for (g in 1:3) { o[g + 1] <- o[g] + n[g] }"

CASES = {
    "a loop that never runs": ("for (i in 1:0) { a[i] ~ dnone(nothing) }  x <- 1", {}, [1]),
    "an inner loop that is sometimes empty": (
        "for (i in 1:2) { x[i, f[i]] <- i  for (t in (f[i] + 1):2) { x[i, t] <- 5 } }",
        {"f": [1, 2]},
        [1, 5, 2],
    ),
    "data of length 0": ("for (i in 1:length(y)) { y[i] ~ dnorm(0, 1) }  x <- length(y)", {"y": np.zeros(0)}, [0]),
    "a vector of length 0": ("data { e <- rep(1, 0) } model { x <- length(e) }", {}, [0]),
    "an unused declaration": ("var a[3], x; model { x <- 2 }", {}, [2]),
    "a declared length in its own loop": ("var x[2]; model { for (i in 1:length(x)) { x[i] <- i } }", {}, [1, 2]),
    "dim keeps extents of 1": ("x <- dim(M[1, ])", {"M": M}, [1, 3]),
    "a matrix of one column": ("b[1] <- 2  x <- X %*% b", {"X": [[1], [2]]}, [2, 4]),
    "a matrix as an index": ("x <- v[M]", {"M": M, "v": np.arange(10, 70, 10)}, [10, 40, 20, 50, 30, 60]),
    "a blank index on the left": ("for (i in 1:2) { x[i, ] <- i * c(1, 3) }", {}, [1, 2, 3, 6]),
    "rep with counts of 0": ("for (i in 1:2) { x[i, 1:2] <- c(rep(0, i - 1), 1, rep(0, 2 - i)) }", {}, [1, 0, 0, 1]),
    "a ragged length as a bound": (
        "for (i in 1:2) { for (j in 1:length(M[i, 1:i])) { x[i, j] <- M[i, j] } }",
        {"M": M},
        [1, 4, 5],
    ),
    "ranges from a recursion": (
        OFFSETS + "for (g in 1:3) { x[g] <- sum(y[o[g]:(o[g + 1] - 1)]) }",
        {"n": [2, 1, 2], "y": [1, 2, 4, 8, 16]},
        [3, 4, 24],
    ),
    "targets from a recursion": (OFFSETS + "for (g in 1:3) { x[o[g]] <- g }", {"n": [2, 1, 2]}, [1, 2, 3]),
    "two recursions through each other": (
        "a[1] <- 1  for (i in 1:2) { b[i] <- a[i] + 1  a[i + 1] <- b[i] }  x <- 1:b[2]",
        {},
        [1, 2, 3],
    ),
    "long running sums": (
        "k ~ dbern(1)  for (j in 1:600) { h[j] <- j * k  x[j] <- sum(h[1:j]) }",
        {},
        np.cumsum(np.arange(1, 601)),
    ),
    "a sum of 500 terms": ("k ~ dbern(1)  x <- " + " + ".join(f"{j} * k" for j in range(500)), {}, [124750]),
    "a long recursion": ("h[1] ~ dbern(1)  for (i in 2:100000) { h[i] <- h[i - 1] + 1 }  x <- h[100000]", {}, [1e5]),
    "a random vector of indices": ("k[1] ~ dcat(c(0, 1))  k[2] ~ dcat(c(1, 0))  x <- M[k, 3]", {"M": M}, [6, 3]),
    "a random index into its own array": ("x[1] <- 5  x[2] <- 7  k ~ dcat(c(0, 1))  x[3] <- x[k]", {}, [5, 7, 7]),
    "a random index that avoids missing cells": ("k ~ dcat(c(0, 1))  x <- v[k]", {"v": [1, 2, NA]}, [2]),
    "an index that intervals cannot clear": (
        "a ~ dbern(1)  b ~ dcat(c(0, 0, 1))  x <- M[2, a * b + 1 - a]",
        {"M": M},
        [6],
    ),
    "an illegal value in the untaken branch": (
        "for (i in 1:2) { x[i] ~ dbern(ifelse(v[i] < 0, 0, sqrt(v[i]))) }",
        {"v": [-1, 1]},
        [0, 1],
    ),
    "a Dirichlet with one free cell": ("x ~ ddirch(c(0, 2, 0))  y ~ dcat(x)", {"y": 2}, [0, 1, 0]),
    "a multinomial's total from its counts": ("y ~ dmulti(c(1, 1), x)  x <- sum(y)", {"y": [2, 3]}, [5]),
    "an autoregression on observed nodes": (
        "for (t in 2:3) { y[t] ~ dnorm(x[t], 1)  x[t] <- y[t - 1] }",
        {"y": [4, 5, 6]},
        [4, 5],
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_value(case):
    code, data, expected = CASES[case]
    np.testing.assert_allclose(draws(started(code, **data), "x")[0], expected)


def test_running_sums_share_their_terms():
    model = compiled("for (j in 1:600) { h[j] ~ dnorm(0, 1)  x[j] <- sum(h[1:j]) }")
    assert len(model.dag.graph.args) < 600 * 30


def test_winbugs_observes_data_transformed_by_a_recursion():
    code = "z[1] <- y[1]  z[2] <- z[1] + y[2]  for (i in 1:2) { z[i] ~ dnorm(m, 1) }  m ~ dflat()"
    model = compiled(code, y=[1, 2])
    assert model.log_density({"m": 0}) == pytest.approx(-np.log(2 * np.pi) - 5)


def test_winbugs_multiplies_the_densities_of_an_observed_cycle():
    model = compiled("a ~ dnorm(b, 1)  b ~ dnorm(a, 1)", "winbugs", a=1, b=2)
    assert model.log_density({}) == pytest.approx(-np.log(2 * np.pi) - 1)


@pytest.mark.parametrize("prior", ["dunif(0, 10) I", "dunif(0, 10) C", "dflat() T"])
def test_winbugs_orders_nodes_by_mutual_bounds(prior):
    code = f"a[1] ~ {prior}(0, a[2])  a[2] ~ {prior}(a[1], a[3])  a[3] ~ {prior}(a[2], 10)"
    a = draws(started(code, dialect="winbugs"), "a", 50_000)
    np.testing.assert_allclose(a.mean(axis=0), [2.5, 5, 7.5], atol=0.15)


def test_winbugs_orders_counts():
    code = "a[1] ~ dbern(0.5) I(, a[2])  a[2] ~ dbern(0.5) I(a[1], )"
    np.testing.assert_allclose(draws(started(code, dialect="winbugs"), "a", 4000).mean(0), [1 / 3, 2 / 3], atol=0.04)


def test_winbugs_allows_counts_that_are_not_whole():
    model = compiled("n ~ dflat()  y ~ dbin(0.5, n)  z ~ dpois(1)", y=1, z=0.5)
    assert model.log_density({"n": 2.5}) == pytest.approx(np.log(2.5 * 0.5**2.5) - 1 - np.log(np.sqrt(np.pi) / 2))


def test_a_monitor_may_use_the_data():
    assert draws(started("x <- 2 * (1:4)  y <- n", n=3), "x[2:n]").tolist() == [[4, 6]]


def test_initial_values_may_repeat_what_is_known():
    model = started("for (i in 1:2) { y[i] ~ dnorm(0, 1) }  z ~ dnorm(y[2], 1)", {"y": [1, 7], "z": NA}, y=[1, NA], z=0)
    assert model.values(0)["y"][1] == 7


def test_a_very_long_loop_has_the_values_of_a_short_one_in_fewer_nodes():
    code = "for (i in 1:n) { m[i] <- a - 2 * (b * x[i] - (a + b)) / 4 - x[i] * a + -(x[i] * b + 1) }"
    code += "  a ~ dexp(1)  b ~ dexp(1)"
    x = np.random.default_rng(1).normal(size=MANY_LANES)
    models = [started(code, n=n, x=x[:n]) for n in (10, MANY_LANES)]
    for model in models:
        monitors = [model.set_monitor(name) for name in ("a", "b", "m[1:10]")]
        model.update(1)
        a, b, m = (monitor.draws[0, 0] for monitor in monitors)
        np.testing.assert_allclose(m, a - (b * x[:10] - a - b) / 2 - x[:10] * (a + b) - 1, rtol=1e-9)
    assert models[1].size.nodes / MANY_LANES < models[0].size.nodes / 10 - 1

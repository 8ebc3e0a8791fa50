"""Mistakes, each with the words that its message must have."""

import numpy as np
import pytest

from bugs.errors import BugsError, BugsWarning
from tests.graph.running import NA, compiled, draws, started

V = {"v": [1, 2]}
BOTH = "a ~ dbern(0.5)  b ~ dbern(0.5)"

MODELS = [
    ("for (i in 1:length(y)) { y[i] ~ dnorm(0, 1) }", {}, "y is not in the data"),
    ("for (i in 1:0) { a[i] <- 1 }  b <- sum(a)", {}, "a has no elements"),
    ("for (i in 1:2) { a[i] <- 1 }  b <- a[i]", {}, "outside that loop"),
    ("a[1] <- 1  a[2, 1] <- 2", {}, "a has 2 indices on line 1, but 1 here"),
    ("a <- v[-1]", V, "negative index"),
    ("a <- nrow(v)", V, "dim(x)"),
    ("a <- dnorm(0, 1)", {}, "write ~ in place of <-"),
    ("a[1:2] ~ dnorm(0, 1)", {}, "define the cells in a loop"),
    ("k ~ dcat(v)  a <- sum(v[1:k])", V, "step(k - j)"),
    ("a <- b  b <- a", {}, "depends on itself"),
    ("for (t in 1:2) { v[t] ~ dnorm(m[t], 1)  m[t] <- v[t] }", V, "depends on itself"),
    ("a[1] <- 1  k ~ dcat(v)  a[2] <- a[k]", V, "a[2] depends on itself"),
    ("m ~ dflat()  z <- 2 * m  z ~ dnorm(0, 1)", {}, "z is defined twice"),
    ("b ~ dnorm(0, 1)  y ~ dnorm(b * log(x), 1)", {"x": -1, "y": 0}, "log(-1) on line 1"),
    ("data { y <- sqrt(x) } model { y ~ dnorm(0, 1) }", {"x": -4}, "y is not a number, because of sqrt(-4)"),
    ("data { y ~ dflat() } model { y ~ dnorm(0, 1) }", {}, "y cannot be drawn"),
    (BOTH + " x <- v[a + b + 1]", V, "an index of v can be 3, but must be from 1 to 2"),
    (BOTH + " x <- v[2 * a * b]", V, "an index of v can be 0"),
    ("a ~ dunif(1, 2)  x <- v[a]", V, "not a whole number"),
    ("k ~ dcat(c(1, 1))  x <- v[k]", {"v": [1, NA]}, "can choose v[2], which has no value"),
    ("n ~ dnorm(10, 1)  y ~ dbin(0.5, n + 1)", {"y": 3}, "n of dbin must be a whole number, but varies with n"),
    ("a ~ dgamma(2, 2)  y ~ dbeta(a, 2)", {"y": 0}, "y = 0 has infinite density"),
    ("b ~ dnorm(0, 1)  y ~ dpois(exp(b * log(x)))", {"y": 1, "x": 0}, "y = 1 is impossible"),
    ("data { a <- m } model { m ~ dnorm(0, 1) }", {}, "before the model"),
    ("x ~ dnorm(0, 1) T(2, 1)", {}, "x has no possible value"),
    (BOTH + " y ~ dsum(a, b)", {"y": 3}, "y = 3 cannot be met"),
    ("t ~ dexp(1)  c ~ dinterval(t, -2)", {"c": 0}, "c = 0 cannot be met"),
    ("z ~ dbern(0.5)  y ~ dbin(0.5, z + 1)", {"y": 5}, "y = 5 is impossible"),
    ("for (i in 1:1e12) { x[i] <- 1 }", {}, "1,000,000,000,000 elements"),
    ("for (i in 1:1e7) { for (j in 1:1e7) { x[i, j] <- 1 } }", {}, "the loop over j"),
    ("var x[1e6, 1e6]; model { x[1, 1] <- 1 }", {}, "the limit is"),
    ("x <- rep(1, 1e12)", {}, "the limit is"),
    ("u <- 1:1e5  x <- u %*% t(u)", {}, "the limit is"),
    ("for (i in 1:1e5) { x[i] <- sum(i * (1:1e5)) }", {}, "the limit is"),
    ("u <- 1:1e5  for (i in 1:1e5) { x[i] <- sum(u[1:i]) }", {}, "the limit is"),
]


@pytest.mark.parametrize(("code", "data", "words"), MODELS)
def test_model(code, data, words):
    with pytest.raises(BugsError) as caught:
        started(code, **data)
    assert words in str(caught.value)
    assert caught.value.position


INITS = [
    ({"y": [3, 0]}, "y[1] is observed as 1, so it cannot start at 3"),
    ({"tau": 1}, "tau is computed by <-"),
    ({"s": -1}, "s = -1 is impossible under dunif"),
    ({"b": np.ones((3, 2))}, "transpose them"),
    ({"b": 0}, "b has 2 x 3 values, but its initial values have one value"),
    ({"P": [[2, 1], [0, 2]]}, "not symmetric"),
]


@pytest.mark.parametrize(("inits", "words"), INITS)
def test_initial_values(inits, words):
    code = """s ~ dunif(0, 9)  tau <- 1 / s^2  P ~ dwish(R, 3)
        for (i in 1:2) { y[i] ~ dnorm(0, tau)  for (j in 1:3) { b[i, j] ~ dnorm(0, 1) } }"""
    with pytest.raises(BugsError) as caught:
        started(code, inits, y=[1, NA], R=np.eye(2))
    assert words in str(caught.value)


def messages(code, **data):
    with pytest.raises(BugsError) as caught:
        started(code, **data)
    return [error.message for error in (caught.value, *caught.value.others)]


def test_every_unknown_name_is_reported():
    found = messages("y ~ dnrom(a + f(b), 1)")
    assert [message.replace("there is no ", "").split(" is ")[0] for message in found] == [
        "distribution dnrom",
        "a",
        "function f",
        "b",
    ]


def test_every_impossible_observation_is_reported():
    assert [message[:6] for message in messages("y ~ dpois(1)  z ~ dbern(0.5)", y=-2, z=10)] == ["y = -2", "z = 10"]


def test_an_unbounded_index_warns():
    with pytest.warns(BugsWarning, match="must be from 1 to 2"):
        compiled("k ~ dpois(1)  y ~ dnorm(v[k + 1], 1)", y=1, **V)


def test_a_monitor_out_of_range():
    with pytest.raises(BugsError, match=r"within x\[1:3\]"):
        started("x <- 1:3").set_monitor("x[4]")


def test_a_monitored_node_that_is_not_a_number_is_noted():
    model = started("m ~ dnorm(0, 1)  x[1] <- 1  x[2] <- sqrt(m)")
    draws(model, "x", 50)
    model.clear_monitor(model.monitors[0])
    (note,) = model.notes()
    assert note.startswith("x[2] is not a number")

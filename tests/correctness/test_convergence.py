"""Chains from distant starts against quadrature, on models that cannot be simulated: vague, improper or with tricks."""

import numpy as np
import pytest
from scipy import special, stats

from bugs.errors import Source
from bugs.formats import as_dataset
from bugs.language import parse
from bugs.model import Model
from tests.oracle import engine
from tests.oracle.evidence import retest

Y = np.array([1.2, -0.4, 2.9, 0.8, 1.7, 4.1])
COUNTS = np.array([2, 0, 5, 3, 1, 7])
EFFECTS, ERRORS = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
BATCHES = 25


def total(log_densities):
    return log_densities.sum(axis=-1)


# Each: the model, its data, distant starts, a range for a and for b, and the log posterior of (a, b) up to a constant.
PROBLEMS = {
    "vague normal": (
        "for (i in 1:6) { y[i] ~ dnorm(a, b) }  a ~ dnorm(0, 1e-6)  b ~ dgamma(0.001, 0.001)",
        {"y": Y},
        {"a": 1e4, "b": 1e4},
        [(-12, 15), (0, 4)],
        lambda a, b: total(stats.norm.logpdf(Y, a, b**-0.5) + np.log(b) * -0.999 / 6 - 0.001 * b / 6),
    ),
    "flat prior and heavy tails": (
        "for (i in 1:6) { y[i] ~ dt(a, pow(b, -2), 2) }  a ~ dflat()  b ~ dunif(0, 10)",
        {"y": Y},
        {"a": -1e5, "b": 1e-4},
        [(-18, 21), (0, 10)],
        lambda a, b: total(stats.t.logpdf(Y, 2, a, b)),
    ),
    "Poisson regression": (
        "for (i in 1:6) { n[i] ~ dpois(exp(a + b * x[i])) }  a ~ dnorm(0, 1e-6)  b ~ dnorm(0, 1e-6)",
        {"n": COUNTS, "x": Y},
        {"a": 30, "b": -20},
        [(-4, 3), (-0.6, 1.8)],
        lambda a, b: total(stats.poisson.logpmf(COUNTS, np.exp(a + b * Y))),
    ),
    "zeros trick": (
        "for (i in 1:6) { o[i] ~ dpois(1000 + log(b) + abs(y[i] - a) / b) }  a ~ dunif(-50, 50)  b ~ dunif(0.1, 8)",
        {"y": Y, "o": np.zeros(6)},
        {"a": 49, "b": 0.11},
        [(-14, 17), (0.1, 8)],
        lambda a, b: total(stats.laplace.logpdf(Y, a, b)),
    ),
    "funnel": (
        """for (i in 1:8) { y[i] ~ dnorm(t[i], pow(s[i], -2))  t[i] ~ dnorm(a, pow(b, -2)) }
        a ~ dnorm(0, 1e-8)  b ~ dunif(0, 40)""",
        {"y": EFFECTS, "s": ERRORS},
        {"a": 500, "b": 39, "t": np.full(8, 500.0)},
        [(-50, 65), (0, 40)],
        lambda a, b: total(stats.norm.logpdf(EFFECTS, a, np.hypot(b, ERRORS))),
    ),
    "zero-inflated counts": (
        "for (i in 1:6) { n[i] ~ dpois(b * z[i])  z[i] ~ dbern(a) }  a ~ dunif(0, 1)  b ~ dgamma(0.001, 0.001)",
        {"n": COUNTS},
        {"a": 1e-6, "b": 1e3},
        [(0, 1), (0, 10)],
        lambda a, b: total(
            np.log(a * stats.poisson.pmf(COUNTS, b) + (1 - a) * (COUNTS == 0)) - (0.999 * np.log(b) + 0.001 * b) / 6
        ),
    ),
    "effects that sum to zero": (
        "x[1:2] ~ drw1(b, 1:2)  a <- x[1]  b ~ dgamma(2, 2)  for (i in 1:2) { n[i] ~ dpois(exp(x[i])) }",
        {"n": [4, 1]},
        {"b": 1e3},
        [(-3, 3), (0, 10)],
        lambda a, b: total(1.5 * np.log(b) - 2 * b - 2 * b * a**2 + 3 * a - 2 * np.cosh(a)),
    ),
    "censored lifetimes": (
        """for (i in 1:4) { t[i] ~ dweib(a, b)  late[i] ~ dinterval(t[i], 2) }  a ~ dunif(0.2, 5)  b ~ dunif(0, 3)""",
        {"t": [0.5, 1.5, np.nan, np.nan], "late": [0, 0, 1, 1]},
        {"a": 4.9, "b": 2.9, "t": np.array([np.nan, np.nan, 3, 3])},
        [(0.2, 5), (0, 3)],
        lambda a, b: total(stats.weibull_min.logpdf([0.5, 1.5], a, scale=b ** (-1 / a)) - b * 2**a),
    ),
}


def deciles(ranges, log_posterior, n=600):
    """The 10, 50 and 90% points of a and of b, by the midpoint rule."""
    edges = [np.linspace(*span, n + 1) for span in ranges]
    a, b = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    mass = special.softmax(log_posterior(a[:, None, None], b[None, :, None]))
    margins = mass.sum(axis=1), mass.sum(axis=0)
    return [np.interp([0.1, 0.5, 0.9], margin.cumsum(), edge[1:]) for margin, edge in zip(margins, edges)]


@pytest.mark.parametrize("plan", engine.PLANS)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_chain_arrives(problem, plan):
    text, data, start, ranges, log_posterior = PROBLEMS[problem]
    model = Model(parse(Source(problem, f"model {{ {text} }}")), as_dataset(data), seed=1, without=engine.PLANS[plan])
    model.set_values({name: np.asarray(value, float) for name, value in start.items()}, 0)
    engine.tune(model, 1000)
    model.update(1000)
    points = dict(zip("ab", deciles(ranges, log_posterior)))

    def test(effort):
        found = {}
        for name, draws in engine.record(model, points, 20_000, effort).items():
            for level, cut in zip([0.1, 0.5, 0.9], points[name]):
                shares = (draws < cut).reshape(BATCHES, -1).mean(axis=1)
                assert shares.std() < 0.15, f"{name} hardly mixes"
                found[f"{level:.0%} point of {name}"] = stats.ttest_1samp(shares, level).pvalue
        return found

    retest(test)

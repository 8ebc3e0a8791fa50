"""Every sampler takes what it should, declines what is one edit away, and leaves the posterior invariant.

In each model x is the node in question, and y, if there is one, is observed.
"""

import re

import numpy as np
import pytest

from tests.oracle import checks, engine, invariance
from tests.oracle.case import Case
from tests.oracle.evidence import retest

CONSTANTS = {
    "c": [0.5, -1, 2],
    "a": [2, 1.5, 3],
    "R": [[2, 0.7, 0], [0.7, 1, -0.3], [0, -0.3, 1.5]],
    "P": [[0.8, 0.15, 0.05], [0.1, 0.5, 0.4], [0.5, 0, 0.5]],
}
GIBBS, HAMILTONIAN = engine.PLANS["gibbs"], engine.PLANS["hamiltonian"]


def thrice(prior, *relations):
    return f"{prior}  for (i in 1:3) {{ {'  '.join(relations)} }}"


NORMAL, GAMMA, BETA = "x ~ dnorm(1, 0.5)", "x ~ dgamma(2, 1.5)", "x ~ dbeta(2, 3)"
SIMPLEX, VECTOR, WISHART = "x[1:3] ~ ddirch(a)", "x[1:3] ~ dmnorm(c, R)", "x[1:3,1:3] ~ dwish(R, 5)"
CHAIN = "x[1] ~ dcat(a)  for (t in 2:3) { x[t] ~ dcat(P[x[t-1],]) }"

# The sampler that the Gibbs sweep must give to x.
SWEEP = {
    "conjugate normal": [
        thrice(NORMAL, "y[i] ~ dnorm(2 - c[i] * x, a[i])"),
        thrice("x ~ dnorm(1, 0.5) T(0, 2)", "y[i] ~ dlnorm(x / 2, 1)"),
        thrice("x ~ dexp(1)", "y[i] ~ dnorm(x, 1)"),
        thrice(NORMAL, "z[i] ~ dbern(0.5)", "y[i] ~ dnorm(ifelse(z[i], x, -x / 2), 2)"),
        thrice("x[1] ~ dnorm(0, 1)", "x[i+1] ~ dnorm(0.9 * x[i], 4)", "y[i] ~ dnorm(x[i+1], 0.5)"),
        thrice(VECTOR, "y[i] ~ dbern(step(x[i] - 0.3 * i))"),
    ],
    "conjugate gamma": [
        thrice(GAMMA, "y[i] ~ dnorm(c[i], x * a[i])"),
        thrice("x ~ dgamma(2, 1) T(2.5, 4)", "y[i] ~ dpois(x * a[i])"),
        thrice("x ~ dunif(0.5, 3)", "y[i] ~ dweib(a[i], x)"),
    ],
    "conjugate beta": [
        thrice(BETA, "y[i] ~ dbin(1 - x, i)"),
        thrice("x ~ dunif(0.6, 0.7)", "y[i] ~ dnegbin(x, a[i])"),
        thrice(BETA, "z[i] ~ dbern(0.6)", "y[i] ~ dbin(z[i] * x, 3)"),
    ],
    "conjugate multivariate normal": [thrice(VECTOR, "y[i] ~ dnorm(inprod(P[i,], x), 2)")],
    "conjugate Dirichlet": [thrice(SIMPLEX, "y[i] ~ dcat(x)"), f"{SIMPLEX}  y[1:3] ~ dmulti(x, 4)"],
    "conjugate Wishart": [thrice(WISHART, "y[i,1:3] ~ dmnorm(c, x)")],
    "enumeration": [
        thrice("x ~ dbin(0.4, 5)", "y[i] ~ dnorm(x, 0.5)"),
        thrice("x ~ dpois(3) T(2, 6)", "y[i] ~ dbin(0.5, x)"),
    ],
    "forward filtering, backward sampling": [
        thrice(CHAIN, "y[i] ~ dnorm(c[x[i]], 0.5)"),
        "x[1] ~ dbin(0.5, 9)  x[2] ~ dbern(x[1] == 4)  x[3] ~ dbin(0.5 - 0.49 * x[2], 9)  y ~ dnorm(x[3], 0.02)",
    ],
    "count series": [
        thrice("x ~ dpois(6)", "y[i] ~ dbin(0.4, x)"),
        thrice("x ~ dpois(5000)", "y[i] ~ dbin(0.2, x + i)"),
        "x ~ dpois(3) T(2,)  y ~ dbin(0.5, x)",
    ],
    "integrated out": [
        thrice("m ~ dgamma(3, 3)", "x[i] ~ dweib(2, m)", "y[i] ~ dinterval(x[i], c(0.6, 1.2))"),
        thrice("m ~ dgamma(3, 1)", "x[i] ~ dpois(m)", "y[i] ~ dinterval(x[i], c(1, 3))"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dbern(step(1 - 2 * x[i]))"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dlogis(m, 1)", "y[i] ~ dbin(x[i] > c[i], 2)"),
        thrice("k ~ dnorm(0, 1)  m ~ dexp(1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dbern(step(k * k - 2 * x[i] + c[i] * m))"),
        thrice("u ~ dnorm(0, 1)", "x[i] ~ dlogis(c[i], 1)", "y[i] ~ dinterval(u, x[i])"),
        thrice(
            "k[1] ~ dnorm(0, 1)  d ~ dexp(1)  k[2] <- k[1] + d", "x[i] ~ dnorm(c[i], 1)", "y[i] ~ dinterval(x[i], k)"
        ),
    ],
    "substitution": [thrice("m ~ dgamma(3, 1)", "z[i] ~ dbin(0.3, 4)", "x[i] ~ dpois(m)", "y[i] ~ dsum(z[i], x[i])")],
    "forward draw": ["m ~ dnorm(0, 1)  y ~ dnorm(m, 1)  x ~ dt(m + y, 2, 4) T(m,)"],
    # Near misses of the rules above, and each scale that is sliced.
    "slice": [
        thrice(NORMAL, "y[i] ~ dnorm(x * x / 2, 1)"),
        thrice(NORMAL, "y[i] ~ dnorm(x, exp(x / 2))"),
        thrice(NORMAL, "y[i] ~ dnorm(x, 1) T(0,)"),
        thrice(NORMAL, "y[i] ~ dnorm(ifelse(x > 0, x, -x / 2), 2)"),
        thrice(NORMAL, "y[i] ~ dnorm(c[1 + step(x)] + x, 1)"),
        thrice("x ~ dnorm(0, 1) T(, 1)", "y[i] ~ dt(x, 1, 4)"),
        thrice(GAMMA, "y[i] ~ dnorm(0, pow(x, -2))"),
        thrice(GAMMA, "y[i] ~ dnorm(0, 1 / x)"),
        thrice(GAMMA, "y[i] ~ dpois(x + 1)"),
        thrice(GAMMA, "y[i] ~ dpois(x) T(1,)"),
        thrice(GAMMA, "y[i] ~ dgamma(1 + x, x)"),
        thrice(BETA, "y[i] ~ dbin(x / 2, 4)"),
        thrice(BETA, "y[i] ~ dbin(x, 4) T(1, 3)"),
        thrice(VECTOR, "y[i] ~ dt(x[i], 1, 4)"),
        thrice(SIMPLEX, "w[i] <- x[i] * a[i]", "y[i] ~ dcat(w)"),
        thrice(WISHART, "y[i,1:3] ~ dmnorm(c, x + R)"),
        thrice(WISHART, "y[i,1:3] ~ dmt(c, x, 4)"),
        thrice("x ~ dpois(6)", "y[i] ~ dbin(0.4, 2 * x)"),
        thrice("x ~ dpois(6)", "y[i] ~ dbin(1 / (2 + x), x)"),
        thrice("x ~ dpois(6)", "y[i] ~ dpois(x)"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dbern(0.9 * step(x[i]))"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dpois(step(x[i]) + 1)"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dinterval(x[i], x[i] * x[i] + m)"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dnorm(m, 1)", "y[i] ~ dbern(step(x[i] - exp(x[i] - 2) - m))"),
        thrice("m ~ dnorm(0, 1)", "x[i] ~ dt(0, 1, 4)", "y[i] ~ dbern(x[i] > m)  w[i] ~ dbern(x[i] < 2 * m)"),
        thrice(
            "", "x[i] ~ dgamma(2, 1)", "y[i] ~ dinterval(x[i], 1.5)", "z[i] ~ dt(x[i], 1, 4)", "w[i] ~ dt(z[i], 1, 4)"
        ),
    ],
}

SMOOTH = {
    "hierarchy": thrice(
        "m ~ dnorm(0, 1)  s ~ dunif(0, 2)", "x[i] ~ dnorm(m, pow(s, -2))", "y[i] ~ dpois(exp(x[i] / 2))"
    ),
    "state space": thrice(
        "x[1] ~ dnorm(0, 1)  t ~ dgamma(3, 1)", "x[i+1] ~ dt(x[i], t, 5)", "y[i] ~ dbin(phi(x[i+1] / 3), 4)"
    ),
    "truncated effects": thrice(
        "m ~ dnorm(0, 1)  s ~ dunif(0.2, 2)",
        "x[i] ~ dnorm(m, pow(s, -2)) T(-0.5, 1)  u[i] ~ dt(m, 1, 4) T(, 0)  v[i] ~ dlogis(u[i], s) T(-1,)",
        "y[i] ~ dt(x[i] + u[i] - v[i], 1, 4)",
    ),
    "skewed effects": thrice(
        "m ~ dgamma(4, 2)",
        "x[i] ~ dgamma(1 + m, m)  u[i] ~ dbeta(1 + m, 2)  v[i] ~ dlnorm(-m, 1 + m)",
        "y[i] ~ dt(x[i] * u[i] + v[i], 1, 4)",
    ),
    "vector effects": thrice(
        "t[1:3,1:3] ~ dwish(R, 6)  m ~ dnorm(0, 1)", "x[i,1:3] ~ dmnorm(m * c, t)", "y[i] ~ dt(sum(x[i,]), 1, 4)"
    ),
    "probit vector": thrice("m ~ dnorm(0, 1)  x[1:3] ~ dmnorm(m * c, R)", "y[i] ~ dinterval(x[i], c(0, 1))"),
    "bounds": "x ~ dunif(-1, 2)  b ~ dnorm(0, 1) T(, x)  d ~ dunif(b, 3)  e ~ dexp(1)  y ~ dnorm(d + b, 1 + e)",
    "random interval": thrice("x ~ dgamma(6, 3)", "d[i] ~ dunif(0, x)", "y[i] ~ dnorm(d[i], 0.5)"),
    "simplex": thrice(SIMPLEX, "y[i] ~ dnorm(3 * x[i], 1)"),
    "matrix": thrice(WISHART, "y[i,1:3] ~ dmnorm(c, x)"),
    "collapsed counts": thrice(f"{BETA}  m ~ dgamma(4, 1)  n ~ dpois(m)", "y[i] ~ dbin(x, n)"),
    "collapsed rates": thrice(f"{GAMMA}  b ~ dgamma(4, 2)", "u[i] ~ dgamma(1 + x, b)", "y[i] ~ dpois(u[i] * a[i])"),
    "collapsed within bounds": thrice(
        f"{GAMMA}  t ~ dgamma(4, 2)",
        "u[i] ~ dexp(x)  v[i] ~ dunif(-1, 1)",
        "y[i] ~ dnorm(c[i] - u[i], t)  w[i] ~ dnorm(x * v[i], t)",
    ),
    "shared residuals": f"{VECTOR}  t ~ dgamma(3, 2)  for (j in 1:2) {{ u[j] ~ dnorm(0, 1)  for (i in 1:5) {{"
    "y[i,j] ~ dnorm(x[1] + u[j] + x[2] * i / 3 + exp(x[3] / 3) * (i - j)^2 / 8, t * i) } }",
    "collapsed chances": thrice(GAMMA, "u[i] ~ dbeta(1 + x, 2)", "y[i] ~ dbin(u[i], 5)"),
    "collapsed beside labels": thrice(GAMMA, "u[i] ~ dgamma(2, x)", "z[i] ~ dbern(0.7)", "y[i] ~ dpois(u[i] * z[i])"),
    "summed mixture": thrice(f"{BETA}  m ~ dnorm(2, 1)", "z[i] ~ dbern(x)", "y[i] ~ dnorm(m * z[i], 2)"),
    "summed chain": thrice(f"{CHAIN}  m ~ dnorm(1, 1)", "y[i] ~ dnorm(m * c[x[i]], 1)"),
    "summed beside a count": "x ~ dnorm(0, 1)  z ~ dbin(ilogit(x), 8)  n ~ dpois(5)  y ~ dnorm(n + z - 2 * x, 2)",
    "under a summed label": thrice(
        "m ~ dnorm(1, 1)", "z[i] ~ dbern(0.4)", "x[i] ~ dnorm(m * z[i], 2)", "y[i] ~ dt(x[i], 2, 4)"
    ),
}


def case_of(text):
    constants = {
        name: np.array(values) for name, values in CONSTANTS.items() if name in re.findall(r"\w+(?![\w(])", text)
    }
    return Case(f"model {{ {text} }}", {"y": True, "w": "w[i] ~" in text}, constants)


def check(text, without, sampler):
    """Both as many independent copies, which move in lockstep, and as one long chain."""
    case, rng = case_of(text), np.random.default_rng(1)
    model, moved = checks.check_invariance(case, rng, without, copies=400)
    assert "x" in engine.samplers(model).get(sampler, ())
    assert moved["x"] > 0.1
    checks.check_chain(case, rng, without)


@pytest.mark.parametrize(("sampler", "text"), [(sampler, text) for sampler in SWEEP for text in SWEEP[sampler]])
def test_the_sweep(sampler, text):
    check(text, GIBBS, sampler)


@pytest.mark.parametrize("name", ["hierarchy", "simplex", "matrix", "summed chain"])
def test_one_at_a_time(name):
    check(SMOOTH[name], (*GIBBS, "conjugate", "enumeration", "lockstep"), "slice, one at a time")


@pytest.mark.parametrize("name", SMOOTH)
def test_the_hamiltonian_plan(name):
    summed = name == "summed chain"
    check(SMOOTH[name], HAMILTONIAN, "forward filtering, backward sampling" if summed else "Hamiltonian")


def states(*relations):
    return f"t ~ dgamma(6, 3)  r ~ dunif(0, 1)  x[1] ~ dnorm(r, 1)  for (i in 1:6) {{ {'  '.join(relations)} }}"


WALK = "x[i+1] ~ dnorm(r * x[i], t)"
BLOCKS = {
    "chain": states(WALK, "y[i] ~ dnorm(x[i+1] + r, 1 + r)"),
    "trend": states("x[i+1] ~ dnorm(x[i] + u[i], t)  u[i] ~ dnorm(r, 4)", "y[i] ~ dnorm(x[i+1] - x[1] / t, 1)"),
    "vectors": states("x[i+1] <- x[1] + sum(u[i,])  u[i,1:3] ~ dmnorm(r * c, t * R)", "y[i] ~ dnorm(x[i+1], t)"),
    "logs": states("x[i+1] ~ dlnorm(u[i] / 2, t)  u[i] ~ dnorm(r, 2)", "y[i] ~ dlnorm(log(t * x[i+1]) * r, 1)"),
    "products with others": states(WALK, "u[i] ~ dlogis(0, 3)", "y[i] ~ dnorm(x[i+1] * u[i], 1)"),
}
NO_BLOCKS = {
    "heavy tails": states(WALK, "y[i] ~ dt(x[i+1], 1, 4)"),
    "a product of two": states(WALK, "y[i] ~ dnorm(x[i+1] * x[i], 1)"),
    "a random precision": states(WALK, "y[i] ~ dnorm(x[i+1], exp(x[i] / 3))"),
    "a positive node and its log": states("x[i+1] ~ dlnorm(r, t)", "y[i] ~ dnorm(x[i+1] + log(x[i+1]), 1)"),
    "bounds": states(f"{WALK} T(-1,)", "y[i] ~ dnorm(x[i+1], 1)"),
    "a label": states(WALK, "z[i] ~ dbern(r)", "y[i] ~ dnorm(x[i+1] * z[i], 1)"),
}


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize("plan", [(), HAMILTONIAN], ids=["default", "hamiltonian"])
def test_a_normal_block(name, plan):
    case, rng = case_of(BLOCKS[name]), np.random.default_rng(1)
    model, moved = checks.check_invariance(case, rng, plan, copies=400)
    assert engine.samplers(model)["normal block"] & {"x", "u"} and moved["t"] > 0.1
    assert "normal block" in checks.check_chain(case, rng, plan).samplers


@pytest.mark.parametrize("name", NO_BLOCKS)
def test_near_misses_of_a_normal_block(name):
    assert "normal block" not in checks.check_chain(case_of(NO_BLOCKS[name]), np.random.default_rng(1)).samplers


COUNTS = {
    "population": thrice(
        "x[1] ~ dpois(60)  p ~ dbeta(8, 4)  f ~ dgamma(8, 20)",
        "s[i] ~ dbin(p, x[i])  r[i] ~ dpois(f * x[i])  x[i+1] <- s[i] + r[i]",
        "y[i] ~ dnorm(x[i+1], 0.02)",
    ),
    "rounded, near its bounds": "m ~ dunif(6, 20)  x ~ dpois(m) T(3, 30)  z ~ dbin(0.6, round(1.5 * m) + x)"
    "  b ~ dnorm(0, 1)  y ~ dnorm(z + x / 2 + b, 0.03)",
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts_that_move_as_real_numbers(name):
    """In few copies at a time, since rounding limits how many counts a path can move."""
    case, rng, states = case_of(COUNTS[name]), np.random.default_rng(1), []

    def p_values(effort):
        for _ in range(12 * effort):
            model, _, state = invariance.advance_copies(case, rng, HAMILTONIAN, 12)
            assert "x" in engine.samplers(model)["Hamiltonian"]
            states.append(state)
        return invariance.judge(
            case,
            {k: np.concatenate([s[k] for s in states], axis=-1) for k in case.plain.shapes}
            | {k: v for k, v in states[0].items() if k not in case.plain.shapes},
            rng,
        )

    retest(p_values)


def test_small_counts_are_left_to_the_sweep():
    case, rng = case_of(thrice(GAMMA, "n[i] ~ dpois(x / 3)", "y[i] ~ dnorm(n[i], 9)")), np.random.default_rng(1)
    assert "n" not in checks.check_chain(case, rng, HAMILTONIAN).samplers["Hamiltonian"]


@pytest.mark.parametrize("seed", range(3))
def test_a_constraint_on_too_many_labels_to_sum_out(seed):
    """Not as copies, since a move is undone if any copy breaks its constraint."""
    text = f"{BETA}  for (i in 1:10) {{ z[i] ~ dbern(x) }}  y ~ dinterval(sum(z), 3.5)"
    outcome = checks.check_chain(case_of(text), np.random.default_rng(seed), HAMILTONIAN)
    assert "z" in outcome.samplers["enumeration"]


def test_jumps_between_the_modes_of_a_switch():
    """Sweeps visit both modes of this data set, but seldom. The switch's probability comes from quadrature."""
    text = "z ~ dbern(0.3)  x ~ dnorm(0, 1)  for (i in 1:24) { y[i] ~ dt((3 * z - 1) * x + i / 24, 1, 8) }"
    case, rng = case_of(text), np.random.default_rng(2)
    truth = case.simulate(rng)
    model = engine.build(case, case.split(truth)[0], rng)
    engine.tune(model, 1000)
    grids = [truth | {"x": np.linspace(-6, 6, 2001), "z": np.array([z])} for z in (0, 1)]
    off, on = (np.exp(case.plain.log_density(case.plain.complete(grid))).sum() for grid in grids)
    assert engine.record(model, ["z"], 200_000)["z"].mean() == pytest.approx(on / (off + on), abs=0.015)


@pytest.mark.parametrize(
    ("rule", "text", "sampler"),
    [
        ("standardise", SMOOTH["hierarchy"], "Hamiltonian"),
        ("marginal", SMOOTH["summed mixture"], "Hamiltonian"),
        ("censoring", SWEEP["integrated out"][0], "Hamiltonian"),
        ("forward", SWEEP["forward draw"][0], "Hamiltonian"),
    ],
)
def test_with_a_rule_switched_off(rule, text, sampler):
    check(text, (*HAMILTONIAN, rule), sampler)

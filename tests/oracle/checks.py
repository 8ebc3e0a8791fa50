"""The checks that a case must pass. Each raises a Fault, or says what it ran."""

from dataclasses import dataclass

import numpy as np

from tests.oracle import balance, engine, invariance
from tests.oracle.case import point
from tests.oracle.evidence import Fault, retest
from tests.oracle.laws import Observable

DRAWS = 1000


@dataclass(frozen=True)
class Outcome:
    samplers: dict  # the variables that each sampler updated
    rounds: int
    scores: dict  # the exact test's normal scores, for pooling over models


def require_equal(what, found, expected, slack=1e-8):
    wrong = ~np.isclose(found, expected, rtol=1e-6, atol=slack, equal_nan=True)
    if wrong.any():
        raise Fault(f"{what} is {np.extract(wrong, found)[0]}, but should be {np.extract(wrong, expected)[0]}")


def check_density(case, model, state):
    found = model.log_density(point(case.split(state)[1]))
    require_equal("the log density", found, case.plain.log_density(state)[0])


def check_draws(case, model, known, rng, n, thin=1):
    """Record n draws, and hold the deterministic nodes and the deviance to them. Returns the balance test's p-values.

    `known` is a state that has the observed values, and any number at the unobserved nodes.
    """
    plain, (seen, hidden) = case.plain, case.split(known)
    computed = {node.name for node in plain.nodes if not node.random}
    observed = [
        node
        for node in plain.random_nodes
        if node.name in seen
        and not np.isnan(seen[node.name][node.cells]).any()
        and not isinstance(plain.law(node, known), Observable)
    ]
    draws = engine.record(model, sorted({*hidden, *computed}) + ["deviance"] * bool(observed), n, thin)
    state = plain.complete(known | draws)
    invariance.require_possible(plain, state)
    for name in computed:
        require_equal(name, draws[name], state[name])
    if observed:
        deviance = -2 * sum(plain.term(node, state) for node in observed)
        require_equal("the deviance", draws["deviance"], deviance, slack=1e-6)  # large terms may cancel to near 0
    return balance.p_values(plain, state, hidden, rng)


def check_chain(case, rng, without=()):
    """Simulate one data set, and check the density, a chain from the engine's own start, and exact invariance."""
    truth = case.simulate(rng)
    seen, hidden = case.split(truth)
    model = engine.build(case, seen, rng, without)
    engine.tune(model, 500)
    rounds = retest(lambda effort: check_draws(case, model, truth, rng, DRAWS * min(effort, 4), thin=effort))
    check_density(case, model, truth)

    model.set_values(point(hidden), 0)
    draws = engine.record(model, hidden, invariance.ITERATIONS)
    state = case.plain.complete(truth | {name: values[..., -1:] for name, values in draws.items()})
    invariance.require_possible(case.plain, state)
    return Outcome(engine.samplers(model), rounds, invariance.normal_scores(case.plain, state, rng))


def check_invariance(case, rng, without=(), copies=200):
    """The exact test on many copies of a case. Returns the model, and the share of unobserved cells that moved."""
    runs = []

    def test(effort):
        runs.append(invariance.advance_copies(case, rng, without, copies * effort))
        return invariance.judge(case, runs[-1][-1], rng)

    retest(test)
    model, truth, state = runs[-1]
    hidden = case.split(truth)[1]
    return model, {name: np.mean((state[name] != values)[~np.isnan(values)]) for name, values in hidden.items()}

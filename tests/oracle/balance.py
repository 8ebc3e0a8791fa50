"""A test that the draws of one long chain follow a given density, with no reference sample.

Offer each draw one step of Barker's (1965) sampler on the plain evaluator's density, for one node at a time. That step
leaves the posterior invariant, so if the draws follow it, the expected change in any function of the node is zero.
It works with improper priors, and unlike the invariance test it catches a chain that is stuck or has not arrived.
Its standard errors are estimates, so its p-values are approximate.
"""

from collections import defaultdict

import numpy as np
from scipy import special, stats

from tests.oracle.laws import Observable

BATCHES = 25


def directions(law, shape):
    """Each cell, with a change to it that keeps the node in its space."""
    for cell in np.ndindex(shape):
        change = np.zeros(shape)
        change[cell] = 1
        if law.space == "fixed sum":
            change[cell[0] - 1] = -1
        elif law.space == "symmetric":
            change[cell[::-1]] = 1
        yield cell, change[..., None]


def flows(plain, node, state, rng):
    """For each cell and test function: the expected change at each draw, and its variance if all is well."""
    law, value = plain.law(node, state), state[node.name][node.cells]
    if isinstance(law, Observable):
        return
    log_density = plain.conditional(node, state)
    here = log_density(value)
    for cell, change in directions(law, value.shape[:-1]):
        x = value[cell]
        low, middle, high = np.quantile(x, [0.16, 0.5, 0.84])
        scale = max(1.0, (high - low) / 2) if law.whole else (high - low) / 2 or 1e-3
        step = scale * rng.normal(size=len(x)) * rng.uniform(0.3, 1.5, len(x))
        if law.whole:
            step = np.sign(step) * np.ceil(abs(step))
        with np.errstate(invalid="ignore"):
            chance = np.nan_to_num(special.expit(log_density(value + step * change) - here))
        before, after = np.tanh((x - middle) / scale / 2), np.tanh((x + step - middle) / scale / 2)
        for moment, power in ("location", 1), ("spread", 2):
            gain = after**power - before**power
            yield cell, moment, chance * gain, np.mean(chance * gain**2) / 2


def p_values(plain, state, hidden, rng):
    """Named p-values for each unobserved node, and for each array as a whole. `hidden` is NaN at observed cells."""
    series, variances = defaultdict(float), defaultdict(float)
    for node in plain.random_nodes:
        if node.name in hidden and not np.isnan(hidden[node.name][node.cells]).any():
            for cell, moment, flow, variance in flows(plain, node, state, rng):
                for label in {f"{moment} of {node}{list(cell) or ''}", f"{moment} of {node.name}"}:
                    series[label] += flow
                    variances[label] += variance
    z = []
    for label, flow in series.items():
        batched = flow.reshape(BATCHES, -1).mean(axis=1).var(ddof=1) / BATCHES
        z.append(abs(flow.mean()) / np.sqrt(max(batched, variances[label] / len(flow), 1e-300)))
    return dict(zip(series, 2 * stats.t.sf(z, 2 * BATCHES)))

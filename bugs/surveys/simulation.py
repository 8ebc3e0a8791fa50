"""One row of the simulation of Choi, You and Yoon (2016): 2 x 2 tables with both variables missing not at random.

With s = (1, -1), log m = bX1 (s_i + s_j) + bR1 (s_k + s_l) + b1 s_i s_k + b2 s_j s_l + bX s_i s_j + bR s_k s_l.
"""

import numpy as np

from bugs.algebra.graph import Values
from bugs.surveys.engine import completer
from bugs.surveys.exact import ExactEm
from bugs.surveys.mechanisms import parameter_count, type3_prior
from bugs.surveys.table import IncompleteTable

TOTAL, RESPONSE_RATE = 1000, 0.8
ASSOCIATION, JOINT_RESPONSE = np.log(5) / 4, np.log(2) / 4  # bX and bR
MAIN_EFFECT = -0.3  # bX1, which the paper does not give
COMPLETIONS, ITERATIONS = 1000, 500  # of MCEM; nor does it give these
BLOCK = 2000  # tables
TOLERANCE = 1e-10
LAYOUT = IncompleteTable(np.ones((3, 3)), ["1", "2"], ["1", "2"])


def true_cells(b1: float, b2: float) -> Values:
    from scipy.optimize import brentq

    si, sj, sk, sl = 1 - 2 * np.indices(LAYOUT.shape)
    fixed = MAIN_EFFECT * (si + sj) + b1 * si * sk + b2 * sj * sl + ASSOCIATION * si * sj + JOINT_RESPONSE * sk * sl

    def probabilities(response: float) -> Values:
        return (means := np.exp(fixed + response * (sk + sl))) / means.sum()

    return TOTAL * probabilities(brentq(lambda b: probabilities(b)[:, :, 0, 0].sum() - RESPONSE_RATE, -5, 5))


def on_boundary(counts: Values) -> np.ndarray:
    """(table, 3, 3) to whether the odds of non-response that would fit exactly fail to be positive (Cramer's rule)."""
    (a, b, row1), (c, d, row2), (column1, column2, _) = counts.transpose(1, 2, 0)
    numerators = [row1 * d - row2 * b, row2 * a - row1 * c, column1 * d - column2 * c, column2 * a - column1 * b]
    return (np.array(numerators) * (a * d - b * c) <= 0).any(axis=0)


def simulate(pair: tuple[float, float], seed: int, tables: int) -> Values:
    """The errors (boundary or interior, table, estimator, target) of ML, Type III and MCEM, for m11++ and m1112."""
    truth, generator = true_cells(*pair), np.random.default_rng(seed)
    probabilities = LAYOUT.seen(truth).ravel() / TOTAL
    kinds: list[list[Values]] = [[], []]
    while min(map(len, kinds)) < tables:
        counts = generator.multinomial(TOTAL, probabilities, BLOCK).reshape(-1, 3, 3).astype(float)
        for kind, chosen in zip(kinds, (on_boundary(counts), ~on_boundary(counts))):
            kind.extend(counts[chosen][: tables - len(kind)])
    counts = np.concatenate(kinds)
    blocks = [counts[first : first + BLOCK] for first in range(0, len(counts), BLOCK)]
    errors = np.concatenate([estimates(block, int(generator.integers(2**63))) for block in blocks]) - truth
    targets = np.stack([errors[:, :, 0, 0].sum(axis=(2, 3)), errors[:, :, 0, 0, 0, 1]], axis=-1)
    return targets.reshape(2, tables, *targets.shape[1:])


def estimates(counts: Values, seed: int) -> Values:
    """(table, estimator, i, j, k, l). MCEM is Wei and Tanner's, from a flat table, with the Type III prior."""
    em = ExactEm(LAYOUT, "NMAR")
    likeliest = em.fit(counts, np.zeros(1), TOLERANCE)[0]
    prior = type3_prior(likeliest, parameter_count(LAYOUT, "NMAR"))
    complete, cells = completer(LAYOUT, counts, COMPLETIONS, seed), np.ones(prior.shape)
    for _ in range(ITERATIONS):
        cells = em.maximise(complete(cells) + prior, cells)
    cells *= TOTAL / cells.sum(axis=(1, 2, 3, 4), keepdims=True)
    return np.stack([likeliest, em.fit(counts, prior, TOLERANCE)[0], cells], axis=1)

"""Every scalar distribution against SciPy, from one table."""

from math import inf, nan
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats

from bugs.library import DISTRIBUTIONS, FUNCTIONS, find_distribution
from tests.library.formulas import assert_gradient, run

CUTS = np.array([-1, 0.2, 1.5])
INTENSITIES = np.array([[-0.5, 0.3, 0.2], [0.1, -0.4, 0.3], [0.2, 0, -0.2]])


def finite(weights, values=None):
    values = np.arange(1, len(weights) + 1) if values is None else values
    return stats.rv_discrete(values=(values, np.divide(weights, np.sum(weights))))


def mixture(means, sds, weights):
    both = stats.Mixture([stats.Normal(mu=m, sigma=s) for m, s in zip(means, sds)], weights=weights)
    return SimpleNamespace(logpdf=both.logpdf, cdf=both.cdf, sf=both.ccdf, ppf=both.icdf, isf=both.iccdf)


CASES = [
    ("dnorm", (1, 4), stats.norm(1, 0.5)),
    ("dnorm", (0, 1e-12), stats.norm(0, 1e6)),
    ("dlnorm", (0.5, 4), stats.lognorm(0.5, scale=np.exp(0.5))),
    ("dt", (1, 4, 5), stats.t(5, 1, 0.5)),
    ("dt", (0, 0.04, 1), stats.cauchy(0, 5)),
    ("dnt", (1, 4, 6), stats.nct(6, 2, scale=0.5)),
    ("dlogis", (1, 4), stats.logistic(1, 0.25)),
    ("ddexp", (1, 4), stats.laplace(1, 0.25)),
    ("dgamma", (2.5, 4), stats.gamma(2.5, scale=0.25)),
    ("dgamma", (0.1, 0.1), stats.gamma(0.1, scale=10)),
    ("dgamma", (3000, 2), stats.gamma(3000, scale=0.5)),
    ("dchisqr", (3.5,), stats.chi2(3.5)),
    ("dnchisqr", (3, 2), stats.ncx2(3, 2)),
    ("dnchisqr", (1, 150), stats.ncx2(1, 150)),
    ("dexp", (2.5,), stats.expon(scale=0.4)),
    ("dweib", (2, 4), stats.weibull_min(2, scale=0.5)),
    ("dgen.gamma", (2, 0.5, 3), stats.gengamma(2, 3, scale=2)),
    ("df", (4, 9), stats.f(4, 9)),
    ("dscaled.gamma", (2, 5), stats.f(5, 1, scale=0.25)),
    ("dbeta", (2, 3.5), stats.beta(2, 3.5)),
    ("dbeta", (0.08, 2), stats.beta(0.08, 2)),
    ("dunif", (-1, 2), stats.uniform(-1, 3)),
    ("dpar", (3, 2), stats.pareto(3, scale=2)),
    ("dgev", (1, 2, 0.3), stats.genextreme(-0.3, 1, 2)),
    ("dgev", (1, 2, -0.3), stats.genextreme(0.3, 1, 2)),
    ("dgpar", (1, 2, 0.3), stats.genpareto(0.3, 1, 2)),
    ("dnormmix", ([-1, 2], [4, 1], [1, 3]), mixture([-1, 2], [0.5, 1], [0.25, 0.75])),
    ("dbern", (0.4,), stats.bernoulli(0.4)),
    ("dbin", (0.3, 10), stats.binom(10, 0.3)),
    ("dbin", (0.8, 5000), stats.binom(5000, 0.8)),
    ("dpois", (3.2,), stats.poisson(3.2)),
    ("dpois", (900,), stats.poisson(900)),
    ("dnegbin", (0.4, 2.5), stats.nbinom(2.5, 0.4)),
    ("dhyper", (6, 8, 9, 2.5), stats.nchypergeom_fisher(14, 6, 9, 2.5)),
    ("dbetabin", (0.5, 0.7, 12), stats.betabinom(12, 0.5, 0.7)),
    ("dcat", ([2, 0, 5, 1],), finite([2, 5, 1], [1, 3, 4])),
    ("dpick", (0.8, 7, 3), finite([0.2, 0.8], [3, 7])),
    ("dordered.logit", (0.4, CUTS), finite(np.diff(special.expit([-inf, *CUTS - 0.4, inf])))),
    ("dordered.probit", (0.4, CUTS), finite(np.diff(special.ndtr([-inf, *CUTS - 0.4, inf])))),
    ("dmstate", (2, 1.5, INTENSITIES), finite(linalg.expm(1.5 * INTENSITIES)[1])),
]
NOT_DIFFERENTIABLE = {"n1", "n2", "drawn", "start", "Q"}


@pytest.fixture(params=CASES, ids=[f"{name}-{k}" for k, (name, *_) in enumerate(CASES)])
def case(request):
    name, parameters, reference = request.param
    entry = DISTRIBUTIONS[name]
    points = np.append(reference.ppf(np.array([1e-7, 0.01, 0.3, 0.6, 0.9])), reference.isf(np.array([0.01, 1e-7])))
    return SimpleNamespace(
        entry=entry,
        given=[np.array([value], float) for value in parameters],
        reference=reference,
        points=points,
        gap=float(entry.space == "integer"),  # P(X >= x) = P(X > x - gap)
    )


def test_the_table_is_complete():
    scalar = {e.name for e in DISTRIBUTIONS.values() if not e.rank and not e.observable}
    assert scalar - {name for name, *_ in CASES} == {"dflat", "dloglik"}
    assert all(DISTRIBUTIONS[name].truncatable for name, *_ in CASES)


def test_density(case):
    expected = (case.reference.logpmf if case.gap else case.reference.logpdf)(case.points)
    assert_allclose(run(case.entry.log_density, case.points, *case.given), expected, 1e-10, 1e-11)


def test_values_outside_the_support_are_impossible(case):
    lower, upper = (run(lambda *p, k=k: case.entry.bounds(*p)[k], *case.given).item() for k in (0, 1))
    outside = [lower - 1, upper + 1, nan, *[case.points[2] + 0.5] * int(case.gap)]
    logdensity = FUNCTIONS[f"logdensity.{case.entry.name[1:]}"]
    assert_array_equal(run(logdensity, outside, *case.given), -inf)


def test_masses(case):
    x, cdf, sf = case.points, case.reference.cdf, case.reference.sf
    for lower, upper, expected in [
        (None, x, cdf(x)),
        (x, None, sf(x - case.gap)),
        (-inf, x, cdf(x)),
        (x, inf, sf(x - case.gap)),
        (-inf, inf, 1),
        (x[:3], x[3], cdf(x[3]) - cdf(x[:3] - case.gap)),
        (x[5], x[6], sf(x[5] - case.gap) - sf(x[6])),
    ]:
        assert_allclose(np.exp(run(case.entry.log_mass, lower, upper, *case.given)), expected, 1e-7)


def test_the_quantile_undoes_the_cdf(case):
    if case.entry.invertible:
        cdf, quantile = (FUNCTIONS[letter + case.entry.name[1:]] for letter in "pq")
        found = run(lambda x, *given: quantile(cdf(x, *given), *given), case.points[:-1], *case.given)
        assert_allclose(found, case.points[:-1], 1e-9)


def assert_follows(draws, cdf, gap):
    """Kolmogorov and Smirnov's test at 1e-4, which for counts is conservative."""
    values, counts = np.unique(draws, return_counts=True)
    assert not gap or (values % 1 == 0).all()
    assert abs(np.cumsum(counts) / len(draws) - cdf(values)).max() < 2.23 / np.sqrt(len(draws))


def test_draws(case):
    assert_follows(run(case.entry.draw, *case.given, lanes=10_000), case.reference.cdf, case.gap)


@pytest.mark.parametrize("ends", [(2, 4), (None, 2), (4, None)])
def test_truncated_draws(case, ends):
    lower, upper = (None if k is None else case.points[k] for k in ends)
    cdf = case.reference.cdf
    below, reached = 0 if lower is None else cdf(lower - case.gap), 1 if upper is None else cdf(upper)
    draws = run(case.entry.draw_between, lower, upper, *case.given, lanes=1000)
    assert (lower is None or draws.min() >= lower) and (upper is None or draws.max() <= upper)
    assert_follows(draws, lambda x: (cdf(x) - below) / (reached - below), case.gap)


def test_the_centre_is_possible(case):
    assert np.isfinite(run(lambda *given: case.entry.log_density(case.entry.centre(*given), *given), *case.given))


def test_gradients(case):
    entry = case.entry
    fixed = NOT_DIFFERENTIABLE | ({"n"} if case.gap else set()) | ({"a", "b"} if entry.name == "dpick" else set())
    free = [k for k, name in enumerate(entry.parameters) if name not in fixed]
    x = case.points[1:6]
    assert_gradient(entry.log_density, x, *case.given, free=[0] * (not case.gap) + [k + 1 for k in free])
    ends = [0, 1] * (not case.gap)
    assert_gradient(entry.log_mass, x[[0, 3]], x[[2, 4]], *case.given, free=ends + [k + 2 for k in free])
    if entry.invertible and not case.gap:
        assert_gradient(FUNCTIONS["q" + entry.name[1:]], [0.2, 0.9], *case.given)


def test_wild_parameters_never_hang_and_illegal_ones_give_nan(case):
    wild = np.array([nan, inf, -inf, -1, 0, 1e-300, 1e300, 0.5, 1e18])
    given = [np.repeat(value, len(wild) * len(case.given), axis=0) for value in case.given]
    for k, value in enumerate(given):
        value.reshape(len(value), -1)[k * len(wild) : (k + 1) * len(wild), 0] = wild
    entry, lanes = case.entry, len(given[0])
    legal = run(lambda *p: sum((term for _, term in entry.conditions(*p)), 0.0), *given) == 0
    assert not legal.all()
    assert np.isnan(run(entry.draw, *given)[~legal]).all()
    assert np.isnan(run(entry.draw_between, *case.points[[2, 4]], *given, lanes=lanes)[~legal]).all()
    assert not (run(entry.log_density, case.points[3], *given)[~legal] > -inf).any()
    run(entry.draw_between, wild, wild[::-1], *case.given, lanes=len(wild))


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("dnorm", (1, 4), (0, 2)),
        ("dlnorm", (1, 4), (0, 2)),
        ("dgamma", (3, 2), (2, 1)),
        ("dchisqr", (3,), (5,)),
        ("dexp", (2,), (1,)),
        ("dbeta", (2, 3), (4, 1.5)),
        ("dbern", (0.0,), (0.6,)),
        ("dbin", (0.3, 8), (0.5, 8)),
        ("dpois", (2,), (3.5,)),
        ("dcat", ([1, 0, 3],), ([2, 2, 1],)),
        ("dordered.logit", (0, CUTS), (1, CUTS)),
        ("dmulti", ([1, 0, 3], 5), ([2, 2, 1], 5)),
        ("ddirch", ([1, 0, 3],), ([2, 0, 1.5],)),
        ("dmnorm", ([0, 1], [[2, 0.5], [0.5, 1]]), ([1, 1], [[1, -0.3], [-0.3, 2]])),
    ],
)
def test_divergence_is_the_mean_log_ratio(name, first, second):
    entry, given, count = DISTRIBUTIONS[name], [[value] for value in first + second], len(first)

    def log_ratio(*both):
        x = entry.draw(*both[:count])
        return entry.log_density(x, *both[:count]) - entry.log_density(x, *both[count:])

    ratios = run(log_ratio, *given, lanes=10_000)
    exact = run(lambda *both: entry.divergence(both[:count], both[count:]), *given)
    assert abs(ratios.mean() - exact) < 4 * stats.sem(ratios) + 1e-12


def test_winbugs_gives_dhyper_other_margins():
    found = run(find_distribution("dhyper", "winbugs").log_density, 2, 6, 5, 14, 2.5)
    assert_allclose(found, stats.nchypergeom_fisher(14, 6, 5, 2.5).logpmf(2))


def test_improper_distributions():
    flat, loglik = DISTRIBUTIONS["dflat"], DISTRIBUTIONS["dloglik"]
    assert not flat.proper and not loglik.proper and loglik.always_observed
    assert_array_equal(run(flat.log_density, [-1e9, 3]), [0, 0])
    assert_allclose(run(flat.log_mass, [1, -inf], [3, 0]), [np.log(2), 0])
    assert_array_equal(run(loglik.log_density, 0, [-2.5, 7]), [-2.5, 7])

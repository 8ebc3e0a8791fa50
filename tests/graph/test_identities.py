"""The density that is sampled differs from the model's own by a constant, however it was shortened."""

import numpy as np
import pytest

from bugs.algebra.builder import Builder
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import LOG_DETERMINANT, SQUARE
from bugs.tape.evaluate import evaluate
from tests.graph.running import compiled

K, RNG = 11, np.random.default_rng(1)
LINKS = np.eye(K, k=1) + np.eye(K, k=-1)
SPOTS = RNG.random(K)
MATRICES = {"W": LINKS, "D": np.diag(LINKS.sum(axis=1)), "I": np.eye(K), "G": abs(SPOTS - SPOTS[:, None])}
MATRICES["A"] = np.exp(-MATRICES["G"])


def sampled(model, values, slopes=False):
    model.set_values(values, 0)
    density, builder = model.posterior.density, Builder(model.posterior.density.graph)
    total = builder.sums(1, 0, density.terms, density.weights)
    if slopes:
        graph, (total,) = builder.finish(total)
        cells = np.concatenate([model.dag.variables[name].cells for name in values])
        total = gradient(graph, builder := Builder(graph), total, graph.leaves_of(cells))
    return evaluate(builder, total, memory=model.cells(0))[0]


def require_the_same_density(model, sizes):
    points = [{name: RNG.uniform(0.2, 0.9, size) for name, size in sizes.items()} for _ in range(4)]
    gaps = [sampled(model, values)[0] - model.log_density(values) for values in points]
    assert np.ptp(gaps) < 1e-7
    values, way = points[0], {name: RNG.normal(size=size) for name, size in sizes.items()}
    ends = [model.log_density({name: values[name] + h * way[name] for name in way}) for h in (-1e-6, 1e-6)]
    slope = sampled(model, values, slopes=True) @ np.concatenate(list(way.values()))
    assert slope == pytest.approx((ends[1] - ends[0]) / 2e-6, rel=1e-5)


def normal_with(precision):
    code = f"y ~ dmnorm(m, {precision})  a ~ dgamma(2, 2)  b ~ dunif(0, 1)  for (i in 1:{K}) {{ m[i] ~ dnorm(0, 1) }}"
    data = {name: matrix for name, matrix in MATRICES.items() if name in precision}
    return compiled(code, y=RNG.normal(size=K), **data)


@pytest.mark.parametrize(
    ("precision", "factored"),
    [
        ("(a + b) * (D - 0.9 * W)", False),
        ("a * (D - b * W)", False),
        ("(D - b * W) / a", False),
        ("a * (D - W) + b * I", False),
        ("(a + 1) * I - b * W / 2", True),
        ("inverse(a * b * A)", False),
        ("a * inverse(b * A + (1 - b) * I)", False),
        ("inverse(a * exp(-b * G))", True),
        ("a * D + b * A + I", True),
        ("(b - 2) * (a * W - D)", True),
    ],
)
def test_determinants_need_no_factoring_where_a_matrix_mixes_two_fixed_ones(precision, factored):
    model = normal_with(precision)
    assert bool(len(model.posterior.density.graph.having(LOG_DETERMINANT))) == factored
    require_the_same_density(model, {"a": 1, "b": 1, "m": K})


def test_a_mix_that_is_not_positive_definite_is_still_impossible():
    model = normal_with("a * I - b * W")
    assert not np.isfinite(sampled(model, {"a": np.array(0.3), "b": np.array(0.9), "m": np.zeros(K)})[0])


@pytest.mark.parametrize(
    ("mean", "precision", "most"),
    [
        ("b[1] + b[2] * x[i] + b[3] * x[i]^2", "t", 4),
        ("b[1] + b[2] * (30 + x[i]) + exp(b[3]) * (x[i] > 0)", "t * (1 + x[i]^2)", 5),
        ("b[1] + u[g[i]] + b[2] * x[i] + b[3] * x[i]^2", "t", 14),
        ("b[1] + b[2] * x[i] + 2 * b[3] * x[i]", "t * u[g[i]]", 20),
        ("b[1] + b[2] * x[i] + b[3]", "exp(t * x[i])", 60),
    ],
)
def test_a_regression_has_few_squares(mean, precision, most):
    code = f"""for (i in 1:60) {{ y[i] ~ dnorm({mean}, {precision})  unused[i] <- u[g[i]] }}  t ~ dgamma(2, 2)
        for (k in 1:3) {{ b[k] ~ dlogis(0, 1) }}  for (k in 1:5) {{ u[k] ~ dgamma(2, 2) }}  z ~ dbern(ilogit(sum(u)))"""
    model = compiled(code, y=RNG.normal(size=60), x=RNG.normal(size=60), g=RNG.integers(1, 6, 60), z=1)
    assert most / 2 <= len(model.posterior.density.graph.having(SQUARE)) <= most
    require_the_same_density(model, {"t": 1, "b": 3, "u": 5})

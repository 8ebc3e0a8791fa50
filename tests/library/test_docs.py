"""The reference is current, and the examples of extending the library are right."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bugs
from bugs import library
from bugs.library import DISTRIBUTIONS, FUNCTIONS
from bugs.library.reference import refreshed, tables
from tests.library.formulas import assert_gradient, run

DOCS = Path(__file__).parents[2] / "docs"
EXTENDING = (DOCS / "extending.md").read_text("utf-8")


def test_the_reference_is_current():
    page = (DOCS / "language.md").read_text("utf-8")
    assert refreshed(page) == page, "run: python -m bugs.library.reference docs/language.md"
    assert all(table in page for table in tables().values())


def test_the_listed_names_exist():
    listed = re.findall(r"`([a-z]\w+)[`(]", EXTENDING.partition("## What formulas can use")[2].partition("\n## ")[0])
    assert len(listed) > 30 and all(hasattr(library, name) for name in listed)


@pytest.fixture
def examples():
    before = [(table, dict(table)) for table in (DISTRIBUTIONS, FUNCTIONS)]
    exec("\n".join(re.findall(r"```python\n(.*?)```", EXTENDING, re.DOTALL)), {"__name__": "examples"})
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)


def test_wiener_density_adds_up_to_the_chance_of_each_boundary(examples):
    a, delay, bias, drift = given = 1.5, 0.2, 0.4, 0.7
    times = delay + np.geomspace(1e-4, 30, 2001)
    top = np.expm1(-2 * drift * a * bias) / np.expm1(-2 * drift * a)
    for sign, chance in [(1, top), (-1, 1 - top)]:
        assert_allclose(integrate.simpson(run(FUNCTIONS["dwiener"], sign * times, *given), x=times), chance, 1e-7)
    assert run(FUNCTIONS["logdensity.wiener"], 0.1, *given) == -np.inf
    assert_gradient(DISTRIBUTIONS["dwiener"].log_density, [0.5, -3], *given)


def test_gompertz_gets_draws_and_truncation(examples):
    entry, reference = DISTRIBUTIONS["dgompertz"], stats.gompertz(0.25, scale=0.5)
    assert_allclose(run(entry.log_density, 0.7, 2, 0.5), reference.logpdf(0.7))
    assert_allclose(run(entry.centre, 2, 0.5), reference.median())
    assert stats.kstest(run(entry.draw, 2, 0.5, lanes=2000), reference.cdf).pvalue > 1e-4
    late = run(entry.draw_between, 2, None, 2, 0.5, lanes=2000)
    assert stats.kstest(reference.sf(late) / reference.sf(2), "uniform").pvalue > 1e-4


def test_functions(examples):
    assert_allclose(run(FUNCTIONS["hill"], [[1, 2]], 1, 2), [[0.5, 0.8]])
    assert_allclose(run(FUNCTIONS["entropy"], [[0.5, 0, 0.5]]), np.log(2))
    assert_allclose(run(FUNCTIONS["lambertw"], [0.5, 40]), special.lambertw([0.5, 40]).real)
    assert_gradient(FUNCTIONS["lambertw"], [0.5, 40])


def test_inverse_gaussian(examples):
    entry, reference = DISTRIBUTIONS["dinvgauss"], stats.invgauss(2 / 3, scale=3)
    assert_allclose(run(entry.log_density, 0.7, 2, 3), reference.logpdf(0.7))
    assert stats.kstest(run(entry.draw, 2, 3, lanes=4000), reference.cdf).pvalue > 1e-4


def test_mistakes_in_a_definition(examples):
    with pytest.raises(bugs.BugsError, match="needs the name"):
        bugs.function(lambda x: x)
    with pytest.raises(bugs.BugsError, match="dnone has no method log_density"):
        bugs.distribution("dnone")(type("Empty", (bugs.Family,), {}))
    with pytest.raises(bugs.BugsError, match="parameter centre of Peak hides a method"):
        type("Peak", (bugs.Family,), {"__annotations__": {"centre": bugs.Real}})

    @bugs.distribution("dterms")
    class Terms(bugs.Family):
        rank = 1
        mu: bugs.Vector

        def log_density(self, x):
            return -((x - self.mu) ** 2)

    with pytest.raises(bugs.BugsError, match="gives a vector of 2, not a scalar"):
        bugs.jags_model(code="model { x[1:2] ~ dterms(c(0, 1)) }")


def test_a_replacement_with_no_parameters(examples):
    @bugs.distribution("dgompertz")
    class Standard(bugs.PositiveReals):
        def log_density(self, x):
            return -x

        def quantile(self, log_odds):
            return library.softplus(log_odds)

    assert "qgompertz" not in FUNCTIONS
    model = bugs.jags_model(code="model { x ~ dgompertz() }", n_adapt=100, seed=1)
    assert bugs.coda_samples(model, "x", 5000)["x"].mean() == pytest.approx(1, abs=0.1)

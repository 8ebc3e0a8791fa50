"""The distributions of the language, on SciPy. Every array has its BUGS axes first and a last axis of points.

A law has `log_density(x)`, `draw(rng, n)` and `uniforms(x, rng)`. The last is the Rosenblatt transform, randomised at
atoms: (k, point) numbers that are independent and uniform if x follows the law.
"""

import numpy as np
from scipy import special, stats

from tests.oracle.functions import inverse, pooled, stacked, unstacked


class Law:
    whole = False  # only whole numbers are possible
    space = "free"  # or "fixed sum", or "symmetric"


class Scalar(Law):
    """One of SciPy's families, perhaps truncated. It is left unfrozen because freezing costs ten calls."""

    def __init__(self, family, *shapes, **placing):
        self.family, self.shapes, self.placing = family, shapes, placing
        self.whole = isinstance(family, stats.rv_discrete)
        self.bounds = None

    def truncate(self, lower, upper):
        self.bounds = (np.ceil(lower), np.floor(upper)) if self.whole else (lower, upper)

    def _call(self, method, *x, **options):
        return getattr(self.family, method)(*x, *self.shapes, **self.placing, **options)

    def _mass(self, lower, upper):
        """P(lower <= X <= upper), from whichever tail is accurate."""
        below = lower - self.whole
        skipped = self._call("cdf", below)
        from_above = self._call("sf", below) - self._call("sf", upper)
        return np.where(skipped < 0.5, self._call("cdf", upper) - skipped, from_above)

    def log_density(self, x):
        density = self._call("logpmf" if self.whole else "logpdf", x)
        if self.bounds is None:
            return density
        lower, upper = self.bounds
        mass = self._mass(lower, upper)
        kept = np.log(np.maximum(mass, 5e-324))  # a mass that underflows makes the density neither infinite nor zero
        return np.where((lower <= x) & (x <= upper), density - kept, -np.inf)

    def draw(self, rng, n):
        if self.bounds is None:
            return self._call("ppf", rng.random(n))
        lower, upper = self.bounds
        share = rng.random(n) * self._mass(lower, upper)
        skipped, left = self._call("cdf", lower - self.whole), self._call("sf", lower - self.whole)
        return np.where(skipped < 0.5, self._call("ppf", skipped + share), self._call("isf", left - share))

    def uniforms(self, x, rng):
        if self.bounds is None:
            through = self._call("cdf", x)
        else:
            through = self._mass(self.bounds[0], x) / self._mass(*self.bounds)
        atom = np.exp(self.log_density(x)) if self.whole else 0
        return [through - atom * rng.random(len(through))]


class NegativeBinomial(Scalar):
    def draw(self, rng, n):
        """By mixing, because SciPy's quantile can take hours where p is tiny."""
        if self.bounds:
            return super().draw(rng, n)
        r, p = self.shapes
        return Scalar(stats.poisson, rng.gamma(r, size=n) * (1 - p) / p).draw(rng, n)


class Categorical(Law):
    whole = True

    def __init__(self, weights):
        self.p = np.where((weights >= 0).all(axis=0), weights / weights.sum(axis=0), np.nan)
        self.categories = np.arange(1, len(weights) + 1)[:, None]

    def log_density(self, x):
        return np.log((self.p * (self.categories == x)).sum(axis=0))

    def draw(self, rng, n):
        return 1 + (self.p.cumsum(axis=0)[:-1] < rng.random(n)).sum(axis=0)

    def uniforms(self, x, rng):
        return [(self.p * (self.categories < x)).sum(axis=0) + np.exp(self.log_density(x)) * rng.random(len(x))]


class Observable(Law):
    """A function that may be observed."""

    def __init__(self, value):
        self.value = value

    def log_density(self, x):
        return np.log(1.0 * np.isclose(x, self.value, rtol=1e-9, atol=1e-9))

    def draw(self, rng, n):
        return self.value

    def uniforms(self, x, rng):
        return []


class Dirichlet(Law):
    space = "fixed sum"

    def __init__(self, alpha):
        self.alpha = alpha

    def log_density(self, x):
        terms = special.xlogy(self.alpha - 1, x) - special.gammaln(self.alpha)
        inside = (x >= 0).all(axis=0) & (abs(x.sum(axis=0) - 1) < 1e-4)  # JAGS prints six digits
        return np.where(inside, terms.sum(axis=0) + special.gammaln(self.alpha.sum(axis=0)), -np.inf)

    def draw(self, rng, n):
        gammas = rng.gamma(self.alpha, size=(len(self.alpha), n))
        return gammas / gammas.sum(axis=0)

    def uniforms(self, x, rng):
        alpha = self.alpha
        return [stats.beta.cdf(x[k] / x[k:].sum(0), alpha[k], alpha[k + 1 :].sum(0)) for k in range(len(x) - 1)]


class Multinomial(Law):
    whole, space = True, "fixed sum"

    def __init__(self, weights, total):
        self.p, self.total = Categorical(weights).p, total

    def log_density(self, x):
        terms = special.xlogy(x, self.p) - special.gammaln(x + 1)
        inside = (x >= 0).all(axis=0) & (x.sum(axis=0) == self.total)
        return np.where(inside, terms.sum(axis=0) + special.gammaln(self.total + 1), -np.inf)

    def draw(self, rng, n):
        return rng.multinomial(np.broadcast_to(self.total, n).astype(int), self.p.T).T

    def uniforms(self, x, rng):
        laws = [Scalar(stats.binom, x[k:].sum(0), self.p[k] / self.p[k:].sum(0)) for k in range(len(x) - 1)]
        return [law.uniforms(cell, rng)[0] for law, cell in zip(laws, x)]


def root(matrix):
    """The lower Cholesky factors as (point, row, column); NaN where there is none."""
    matrices = stacked(matrix)
    minors = [np.linalg.det(matrices[:, :k, :k]) for k in range(1, len(matrix) + 1)]
    definite = np.all(np.array(minors) > 0, axis=0)[:, None, None]
    return np.where(definite, np.linalg.cholesky(np.where(definite, matrices, np.eye(len(matrix)))), np.nan)


def log_determinant(factor):
    return 2 * np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(axis=1)


class Elliptical(Law):
    """The multivariate normal, or with `degrees` the multivariate t."""

    def __init__(self, mean, precision, degrees=None):
        self.mean, self.factor, self.degrees = mean, root(precision), degrees

    def _coordinates(self, x):
        """The whitened cells, each with its law given those before it."""
        white = np.einsum("...ij,i...->j...", self.factor, x - self.mean)
        for k, cell in enumerate(white):
            if self.degrees is None:
                yield Scalar(stats.norm), cell
            else:
                variance = (self.degrees + (white[:k] ** 2).sum(axis=0)) / (self.degrees + k)
                yield Scalar(stats.t, self.degrees + k, scale=np.sqrt(variance)), cell

    def log_density(self, x):
        return sum(law.log_density(cell) for law, cell in self._coordinates(x)) + log_determinant(self.factor) / 2

    def draw(self, rng, n):
        noise = np.linalg.solve(self.factor.mT, rng.normal(size=(n, len(self.mean), 1)))[..., 0].T
        if self.degrees is not None:
            noise /= np.sqrt(rng.chisquare(self.degrees, n) / self.degrees)
        return self.mean + noise

    def uniforms(self, x, rng):
        return [law.uniforms(cell, rng)[0] for law, cell in self._coordinates(x)]


class Wishart(Law):
    """Draws and uniforms go by Bartlett's decomposition."""

    space = "symmetric"

    def __init__(self, rate, degrees):
        self.rate, self.degrees, self.size = rate, degrees, len(rate)

    def log_density(self, x):
        k, p = self.degrees, self.size
        kernel = (k - p - 1) * log_determinant(root(x)) - (self.rate * x).sum(axis=(0, 1))
        return (kernel + k * log_determinant(root(self.rate)) - k * p * np.log(2)) / 2 - special.multigammaln(k / 2, p)

    def draw(self, rng, n):
        triangle = np.tril(rng.normal(size=(n, self.size, self.size)))
        for k in range(self.size):
            triangle[:, k, k] = np.sqrt(rng.chisquare(self.degrees - k, n))
        factor = root(inverse(self.rate)) @ triangle
        return unstacked(factor @ factor.mT)

    def uniforms(self, x, rng):
        triangle = np.linalg.solve(root(inverse(self.rate)), root(x))
        diagonal = [stats.chi2.cdf(triangle[:, k, k] ** 2, self.degrees - k) for k in range(self.size)]
        return diagonal + [stats.norm.cdf(triangle[:, k, j]) for k in range(self.size) for j in range(k)]


LAWS = {
    "dnorm": lambda mu, tau: Scalar(stats.norm, loc=mu, scale=tau**-0.5),
    "dlnorm": lambda mu, tau: Scalar(stats.lognorm, tau**-0.5, scale=np.exp(mu)),
    "dt": lambda mu, tau, k: Scalar(stats.t, k, loc=mu, scale=tau**-0.5),
    "dlogis": lambda mu, tau: Scalar(stats.logistic, loc=mu, scale=1 / tau),
    "ddexp": lambda mu, tau: Scalar(stats.laplace, loc=mu, scale=1 / tau),
    "dgamma": lambda shape, rate: Scalar(stats.gamma, shape, scale=1 / rate),
    "dexp": lambda rate: Scalar(stats.expon, scale=1 / rate),
    "dchisqr": lambda k: Scalar(stats.chi2, k),
    "df": lambda n, m: Scalar(stats.f, n, m),
    "dbeta": lambda a, b: Scalar(stats.beta, a, b),
    "dunif": lambda lower, upper: Scalar(stats.uniform, loc=lower, scale=upper - lower),
    "dweib": lambda v, rate: Scalar(stats.weibull_min, v, scale=rate ** (-1 / v)),
    "dgen.gamma": lambda r, rate, b: Scalar(stats.gengamma, r, b, scale=1 / rate),
    "dpar": lambda alpha, c: Scalar(stats.pareto, alpha, scale=c),
    "dbern": lambda p: Scalar(stats.binom, 1, p),
    "dbin": lambda p, n: Scalar(stats.binom, n, p),
    "dpois": lambda mean: Scalar(stats.poisson, mean),
    "dnegbin": lambda p, r: NegativeBinomial(stats.nbinom, r, p),
    "dcat": Categorical,
    "dmulti": Multinomial,
    "ddirch": Dirichlet,
    "dmnorm": Elliptical,
    "dmnorm.vcov": lambda mean, covariance: Elliptical(mean, inverse(covariance)),
    "dmt": Elliptical,
    "dwish": Wishart,
    "dinterval": lambda t, cuts: Observable((pooled(cuts) < t).sum(axis=0)),
    "dround": lambda x, digits: Observable(np.round(x, int(digits.item()))),
    "dsum": lambda *terms: Observable(sum(terms)),
}

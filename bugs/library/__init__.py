"""The functions and distributions of the language, each written once as a formula on `Expr`.

Axis 0 of every argument and result is the lanes (1 or L, broadcast), and the other axes are the BUGS shape.
"""
# ruff: noqa: F401

from bugs.algebra.expr import Expr, select, stack
from bugs.algebra.ops import elementwise
from bugs.algebra.primitives import (
    equal,
    exp,
    expm1,
    floor,
    ifelse,
    ilogit,
    log,
    log1p,
    log_sum_exp,
    maximum,
    minimum,
    require_nonnegative,
    require_positive,
    softplus,
    sqrt,
    square,
)
from bugs.language.syntax import Dialect
from bugs.library import (
    array_functions,
    bounded,
    categories,
    discrete,
    extremes,
    matrix_identities,
    mixtures,
    multivariate,
    observable,
    positive,
    real_line,
    scalar_functions,
    series,
    spatial,
)
from bugs.library.distribution_entry import DISTRIBUTIONS, WINBUGS_DISTRIBUTIONS, Distribution, distribution
from bugs.library.draws import (
    beta,
    binomial,
    categorical,
    dirichlet,
    exponential,
    gaussian_draw,
    normal,
    poisson,
    standard_gamma,
    uniform,
    wishart,
)
from bugs.library.family import Counts, Family, PositiveReals
from bugs.library.function_entry import FUNCTIONS, WINBUGS_FUNCTIONS, Function, function
from bugs.library.matrices import cholesky, inverse, logdet
from bugs.library.parameters import (
    Array,
    Count,
    Increasing,
    Matrix,
    Nonnegative,
    Positive,
    PositiveDefinite,
    PositiveVector,
    Probability,
    Real,
    ShapeError,
    Vector,
    Weights,
)
from bugs.library.scalar_functions import cos, sin
from bugs.library.special import absolute, log1mexp, log_phi, loggam, logit, phi

_COPY = "draw a copy of the node from the same distribution"
_DENSE = "build the covariance matrix and use dmnorm.vcov"
REFUSED = {
    "cut": "it defines no posterior; fit the first part alone, then the second part for each of its draws",
    "cumulative": "use the distribution's p function, such as pnorm(x, mu, tau)",
    "density": "use the distribution's d function, such as dnorm(x, mu, tau)",
    "deviance": "use -2 times the distribution's logdensity function, or monitor deviance",
    "mv.car": "give each variable a car.normal, and mix them with a matrix of loadings",
    "spatial.exp": _DENSE,
    "spatial.disc": _DENSE,
    "spatial.pred": _DENSE + ", with the new sites as missing values",
    "spatial.unipred": _DENSE + ", with the new sites as missing values",
    "replicate.post": _COPY,
    "replicate.prior": _COPY,
}


def find_function(name: str, dialect: Dialect) -> Function | None:
    return (WINBUGS_FUNCTIONS.get(name) if dialect == "winbugs" else None) or FUNCTIONS.get(name)


def find_distribution(name: str, dialect: Dialect) -> Distribution | None:
    return (WINBUGS_DISTRIBUTIONS.get(name) if dialect == "winbugs" else None) or DISTRIBUTIONS.get(name)

"""Operators, and the functions of scalars. They all map over arrays."""

import math
from math import pi

import numpy as np

from bugs.algebra import primitives
from bugs.algebra.ops import elementwise
from bugs.algebra.primitives import CHEAP, TEST, equal, exp, floor, log, log1p, sqrt, square
from bugs.library import special
from bugs.library.function_entry import function

function("+", doc="Sum.")(lambda a, b: a + b)
function("-", doc="Difference, or negation.", least=1)(lambda a, b=None: -a if b is None else a - b)
function("*", doc="Product. Zero times anything is zero.")(lambda a, b: a * b)
function("/", doc="Quotient.")(primitives.divide)
function("pow", "^", doc="a to the power b.")(lambda a, b: a**b)
function("<", doc="1 if it holds, else 0.")(primitives.less)
function("<=", doc="1 if it holds, else 0.")(primitives.at_most)
function(">", doc="1 if it holds, else 0.")(lambda a, b: a > b)
function(">=", doc="1 if it holds, else 0.")(lambda a, b: a >= b)
function("==", doc="1 if a and b are exactly equal, else 0.")(equal)
function("!=", doc="0 if a and b are exactly equal, else 1.")(lambda a, b: 1 - equal(a, b))
function("!", doc="1 if a is 0, else 0.")(lambda a: equal(a, 0.0))
function("&&", doc="1 if neither is 0, else 0.")(lambda a, b: (1 - equal(a, 0.0)) * (1 - equal(b, 0.0)))
function("||", doc="0 if both are 0, else 1.")(lambda a, b: 1 - equal(a, 0.0) * equal(b, 0.0))

function("ifelse", doc="`yes` unless the test is 0.")(primitives.ifelse)
function("step", doc="1 if x >= 0, else 0.")(lambda x: x >= 0.0)
function("round", doc="The nearest whole number; halves go up.")(lambda x: floor(x + 0.5))
function("abs", doc="Absolute value.")(special.absolute)
function("sqrt", doc="Square root.")(sqrt)
function("exp", doc="Exponential.")(exp)
function("log", doc="Natural logarithm.")(log)
function("logit", doc="log(p / (1 - p))")(special.logit)
function("ilogit", doc="1 / (1 + exp(-x))")(primitives.ilogit)
function("probit", doc="The standard normal quantile.")(lambda p: special.normal_quantile(special.logit(p)))
function("phi")(special.phi)
function("cloglog", doc="log(-log(1 - p))")(lambda p: log(-log1p(-p)))
function("icloglog")(special.icloglog)
function("loggam")(special.loggam)
function("logfact", doc="loggam(x + 1)")(lambda x: special.loggam(x + 1))


@function("equals")
@elementwise(**TEST)
def nearly_equal(a: float, b: float) -> float:
    """1 if a and b differ by rounding error at most (4e-15), else 0."""
    return 1.0 if (a == b) | (abs(a - b) < 2.0**-48) else 0.0


@function("trunc")
@elementwise(jumps=True, whole=True, **CHEAP)
def trunc(x: float) -> float:
    """Rounds toward 0."""
    return np.trunc(x)


@function("sin")
@elementwise(range=(-1, 1))
def sin(x: float) -> float:
    """Sine."""
    return math.sin(x)


@function("cos")
@elementwise(range=(-1, 1), partials=lambda _, x: (-sin(x),))
def cos(x: float) -> float:
    """Cosine."""
    return math.cos(x)


sin.derivative(lambda _, x: (cos(x),))
function("tan", doc="Tangent.")(lambda x: sin(x) / cos(x))


@function("arcsin", "asin")
@elementwise(range=(-pi / 2, pi / 2), partials=lambda _, x: (1 / sqrt(1 - square(x)),))
def arcsin(x: float) -> float:
    """Inverse sine."""
    return math.asin(x)


@function("arccos", "acos")
@elementwise(range=(0, pi), partials=lambda _, x: (-1 / sqrt(1 - square(x)),))
def arccos(x: float) -> float:
    """Inverse cosine."""
    return math.acos(x)


@function("arctan", "atan")
@elementwise(range=(-pi / 2, pi / 2), partials=lambda _, x: (1 / (1 + square(x)),))
def arctan(x: float) -> float:
    """Inverse tangent."""
    return math.atan(x)


function("sinh", doc="Hyperbolic sine.")(special.sinh)
function("cosh", doc="Hyperbolic cosine.")(lambda x: 0.5 * (exp(x) + exp(-x)))


@function("tanh")
@elementwise(range=(-1, 1), partials=lambda value, _: (1 - square(value),))
def tanh(x: float) -> float:
    """Hyperbolic tangent."""
    return math.tanh(x)


function("arcsinh", "asinh", doc="Inverse hyperbolic sine.")(special.arcsinh)
function("arccosh", "acosh", doc="Inverse hyperbolic cosine.")(lambda x: 2 * special.arcsinh(sqrt(0.5 * (x - 1))))
function("arctanh", "atanh", doc="Inverse hyperbolic tangent.")(lambda x: 0.5 * (log1p(x) - log1p(-x)))

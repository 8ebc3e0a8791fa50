"""The functions of the language, on NumPy. Every array has its BUGS axes first and a last axis of points."""

import numpy as np
from scipy import special


def stacked(matrix):
    """(row, column, point) to (point, row, column), as np.linalg wants it."""
    return np.moveaxis(matrix, -1, 0)


def unstacked(matrices):
    return np.moveaxis(matrices, 0, -1)


def pooled(*arguments):
    """All cells of all arguments, by column: (cell, point)."""
    cells = [cell for argument in arguments for cell in argument.reshape(-1, argument.shape[-1], order="F")]
    return np.array(np.broadcast_arrays(*cells))


def matrix_product(a, b):
    left, right = "ij"[3 - a.ndim :], "jk"[: b.ndim - 1]
    return np.einsum(f"{left}...,{right}...->{left[:-1]}{right[1:]}...", a, b)


def inverse(matrix):
    matrices = stacked(matrix)
    regular = (np.linalg.det(matrices) > 0)[:, None, None]
    return unstacked(np.where(regular, np.linalg.inv(np.where(regular, matrices, np.eye(len(matrix)))), np.nan))


FUNCTIONS = {
    "+": np.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&&": np.logical_and,
    "||": np.logical_or,
    "!": np.logical_not,
    ":": lambda first, last: np.arange(first.item(), last.item() + 1)[:, None],
    "%*%": matrix_product,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "pow": np.power,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "arctan": np.arctan,
    "logit": special.logit,
    "ilogit": special.expit,
    "probit": special.ndtri,
    "phi": special.ndtr,
    "cloglog": lambda p: np.log(-np.log1p(-p)),
    "icloglog": lambda x: -np.expm1(-np.exp(x)),
    "loggam": special.gammaln,
    "logfact": lambda x: special.gammaln(x + 1),
    "round": lambda x: np.floor(x + 0.5),
    "trunc": np.trunc,
    "step": lambda x: x >= 0,
    "equals": np.equal,
    "ifelse": np.where,
    "c": pooled,
    "sum": lambda *arguments: pooled(*arguments).sum(axis=0),
    "prod": lambda *arguments: pooled(*arguments).prod(axis=0),
    "max": lambda *arguments: pooled(*arguments).max(axis=0),
    "min": lambda *arguments: pooled(*arguments).min(axis=0),
    "mean": lambda x: pooled(x).mean(axis=0),
    "sd": lambda x: pooled(x).std(axis=0, ddof=1),
    "inprod": lambda a, b: pooled(a * b).sum(axis=0),
    "sort": lambda x: np.sort(x, axis=0),
    "t": lambda matrix: matrix.swapaxes(0, 1),
    "inverse": inverse,
    "logdet": lambda matrix: np.log(np.linalg.det(stacked(matrix))),
}

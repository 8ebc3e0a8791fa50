"""Identities that spare a model from factoring a matrix again whenever a scalar in it changes."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from bugs.algebra.expr import Expr, stack
from bugs.algebra.graph import CONSTANT, DIVIDE, ELEMENT, LINEAR, MULTIPLY, Graph, Mask, Nodes, Values
from bugs.algebra.primitives import log
from bugs.algebra.rewrite import Round
from bugs.library.matrices import ASYMMETRY, definite_inverse, log_determinant
from bugs.native.blas import one_blas_thread

SMALLEST_PENCIL, MOST_PENCILS = 4, 20
WORST_CONDITION = 1e7
ONE = -1  # in place of a term


@log_determinant.identity
def _(now: Round, entries: Nodes) -> Iterator[tuple[Mask, Expr]]:
    graph, k = now.graph, isqrt(entries.shape[1])
    left = np.ones(len(entries), bool)
    for chosen, scale, power, rest in _common_factors(now, entries):
        left &= ~chosen
        yield chosen, log_determinant(rest) + (k * power) * log(scale)[:, None]

    inverted = (graph.op[entries] == ELEMENT).all(axis=1) & (graph.value[entries] == np.arange(k * k)).all(axis=1)
    heads = graph.arg(entries[inverted])
    whole = (heads == heads[:, :1]).all(axis=1) & (graph.op[heads[:, 0]] == definite_inverse.code)
    inverted[inverted] = whole = whole & (graph.arity(heads[:, 0]) == k * k)
    if whole.any():
        yield inverted, -log_determinant(now.of(graph.arg_table(heads[whole, 0])))

    for lane in np.flatnonzero(left) if k >= SMALLEST_PENCIL and len(entries) <= MOST_PENCILS else ():
        if (pencil := _pencil(graph, entries[lane])) and (found := _diagonalised(*pencil[1])):
            scalars = stack([Expr(1.0) if term == ONE else now.of(term) for term in pencil[0]])
            yield np.arange(len(entries)) == lane, (log(scalars.sum(found[0])).sum() + found[1]).reshape(1, 1)


@definite_inverse.identity
def _(now: Round, entries: Nodes) -> Iterator[tuple[Mask, Expr]]:
    for chosen, scale, power, rest in _common_factors(now, entries):
        yield chosen, definite_inverse(rest) * (scale if power < 0 else 1 / scale)[:, None]


def _common_factors(now: Round, entries: Nodes) -> Iterator[tuple[Mask, Expr, int, Expr]]:
    """The matrices that are `scale ** power * rest`, with a positive scale."""
    graph = now.graph
    offsets, weights, terms = now.affine(entries)
    zero, binary = (graph.op[terms] == CONSTANT) & (graph.value[terms] == 0), graph.arity(terms) == 2
    a, b = terms.copy(), terms.copy()
    a[binary], b[binary] = graph.arg(terms[binary], 0), graph.arg(terms[binary], 1)
    product, ratio, left = graph.op[terms] == MULTIPLY, graph.op[terms] == DIVIDE, (offsets == 0).all(axis=1)
    for scale, power in ((terms[:, :1], 1), (a[:, :1], 1), (b[:, :1], 1), (b[:, :1], -1)):
        fits = (terms == scale) | (product & ((a == scale) | (b == scale))) if power > 0 else ratio & (b == scale)
        positive = (now.ranges.lower[scale[:, 0]] > 0) & (graph.op[scale[:, 0]] != CONSTANT)
        if (chosen := left & (fits | zero).all(axis=1) & positive).any():
            left &= ~chosen
            rest = np.where(terms == scale, now.builder.constants(1.0), np.where(b == scale, a, b))
            yield chosen, now.of(scale[chosen, 0]), power, now.of(rest[chosen]) * weights[chosen]


def _pencil(graph: Graph, entries: Nodes) -> tuple[Nodes, Values] | None:
    """The two scalars a and b, and the symmetric matrices of numbers, for which this one is a A + b B."""
    k, sums, numbers = isqrt(len(entries)), graph.op[entries] == LINEAR, graph.op[entries] == CONSTANT
    owner, edges = graph.edges(entries[sums])
    plain, offset = ~sums & ~numbers, (sums | numbers) & (graph.value[entries] != 0)
    scalars, which = np.unique(
        np.concatenate([graph.args[edges], entries[plain], np.full(offset.sum(), ONE)]), return_inverse=True
    )
    if len(scalars) != 2:
        return None
    places = np.concatenate([np.flatnonzero(sums)[owner], np.flatnonzero(plain), np.flatnonzero(offset)])
    weights = np.concatenate([graph.weights[edges], np.ones(plain.sum()), graph.value[entries[offset]]])
    pair = np.bincount(which * k * k + places, weights, 2 * k * k).reshape(2, k, k).astype(float)
    symmetric = np.isfinite(pair).all() and np.allclose(pair, pair.swapaxes(1, 2), 0.1 * ASYMMETRY, 0)
    return (scalars, pair) if symmetric else None


@one_blas_thread()
def _diagonalised(first: Values, second: Values) -> tuple[Values, float] | None:
    """(alpha, beta) for each row, and c, such that log det(a A + b B) = c + sum(log(a alpha + b beta)).

    Two symmetric matrices become diagonal together if some mix of them is positive definite.
    """
    sizes, turns = np.array([np.linalg.norm(first), np.linalg.norm(second)]), np.array([0, 0.25, 0.5, 0.75, -0.25])
    first, second, mixes = first / sizes[0], second / sizes[1], np.exp(1j * np.pi * turns)
    spectra = np.array([np.linalg.eigvalsh(mix.real * first + mix.imag * second) for mix in mixes])
    conditions = np.where(spectra[:, 0] > 0, spectra[:, -1] / abs(spectra[:, 0] + 1e-300), np.inf)
    if conditions.min() > WORST_CONDITION:
        return None
    c, s = mixes[conditions.argmin()].real, mixes[conditions.argmin()].imag
    values, vectors = np.linalg.eigh(c * first + s * second)
    whitener = vectors / np.sqrt(values)
    other = np.linalg.eigvalsh(whitener.T @ (c * second - s * first) @ whitener)
    return np.column_stack([c - s * other, s + c * other]) * sizes, float(np.log(values).sum())

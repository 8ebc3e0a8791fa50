"""Replace the squared residuals of a normal regression by fewer squares with the same sum.

Residuals that share a precision and are linear in the same k terms are the rows of a matrix, and the k + 1 rows of its
triangular factor R have the same sum of squares, whatever the terms are. Rare terms, such as a group's effect, come
first, so the later rows of R lack them and can be merged across groups in the next round. No two terms meet in a square
that did not meet before, and unlike X'X the result does not lose precision.
"""

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.graph import LINEAR, MULTIPLY, SQUARE, Graph, Nodes, Values, grouped, offsets, spans
from bugs.algebra.primitives import square
from bugs.native.blas import one_blas_thread

MAX_ROUNDS = 6
WORTHWHILE = 0.1  # of the residuals' terms, that a round must save
NO_PRECISION = -1
ROUNDING = 1e-14


def with_fewer_squares(graph: Graph, total: Nodes) -> tuple[Graph, Nodes]:
    for _ in range(MAX_ROUNDS):
        if graph.op[total] != LINEAR:
            break
        edges = graph.edges(total.reshape(1))[1]
        terms, weights = graph.args[edges], graph.weights[edges]
        places, precisions, residuals = _residuals(graph, terms, weights)
        builder, uses, parts, saved = Builder(graph), graph.uses(), [], 0
        for group in grouped(graph.arity(residuals)):
            rows = graph.edges(residuals[group])[1].reshape(len(group), -1)
            rarest_first = np.argsort(uses[graph.args[rows]].astype(np.int64) << 32 | graph.args[rows], axis=1)
            rows = np.take_along_axis(rows, rarest_first, axis=1)
            keys = np.column_stack([precisions[group], graph.args[rows]])
            matrix = np.column_stack([graph.weights[rows], graph.value[residuals[group]]])
            for members, key, factor in _factored(keys, matrix * np.sqrt(-weights[places[group], None])):
                fewer = square(Expr(key[:, None, 1:], builder).sum(factor[..., :-1]) + factor[..., -1])
                precision = np.where(key[:, :1] == NO_PRECISION, builder.constants(1.0), key[:, :1])
                parts.append((Expr(precision, builder) * fewer).array.ravel())
                saved += len(members) * rows.shape[1] - int(np.count_nonzero(factor[..., :-1]))
                weights[places[group[members]]] = 0
        if saved <= WORTHWHILE * graph.arity(residuals).sum():
            break
        weights = np.concatenate([weights, *(-np.ones(len(part)) for part in parts)])
        summed = Expr(builder.sums(1, 0, np.concatenate([terms, *parts]), weights), builder) + graph.value[total]
        graph, (total,) = builder.finish(summed.array[0], keep=False)
    return graph, total


def _residuals(graph: Graph, terms: Nodes, weights: Values) -> tuple[np.ndarray, Nodes, Nodes]:
    """The places of the terms that are `-c * precision * square(residual)`, with their precisions and residuals."""
    squares, precisions = terms.copy(), np.full(len(terms), NO_PRECISION, np.int32)
    products = graph.op[terms] == MULTIPLY
    a, b = graph.arg(terms[products], 0), graph.arg(terms[products], 1)
    squares[products], precisions[products] = np.where(graph.op[b] == SQUARE, [b, a], [a, b])
    places = np.flatnonzero((graph.op[squares] == SQUARE) & (weights < 0) & np.isfinite(weights))
    places = places[graph.op[graph.arg(squares[places])] == LINEAR]
    return places, precisions[places], graph.arg(squares[places])


def _factored(keys: Nodes, matrix: Values) -> list[tuple[np.ndarray, Nodes, Values]]:
    """Batches of sets of rows with equal keys: all their rows, each set's key, and each set's R."""
    order = np.lexsort(keys.T)
    order = order[np.isfinite(matrix[order] ** 2).all(axis=1)]
    firsts = np.flatnonzero(np.diff(keys[order], axis=0, prepend=NO_PRECISION - 1).any(axis=1)).astype(np.int32)
    counts, batches = np.diff(firsts, append=len(order)).astype(np.int32), []
    firsts, counts = firsts[counts > 1], counts[counts > 1]
    for batch in grouped(np.ceil(np.log2(counts)).astype(int)):
        owner, places = spans(firsts[batch], counts[batch])
        stacked = np.zeros((len(batch), counts[batch].max(), matrix.shape[1]))
        stacked[owner, np.arange(len(owner)) - offsets(counts[batch])[owner]] = matrix[order[places]]
        with one_blas_thread():
            factor = np.asarray(np.linalg.qr(stacked, "r"))
        factor[abs(factor) < ROUNDING * np.linalg.norm(factor, axis=1, keepdims=True)] = 0
        batches.append((order[places], keys[order[firsts[batch]]], factor))
    return batches

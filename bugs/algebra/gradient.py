"""Reverse-mode differentiation. The derivatives are ordinary nodes, so the tape needs no backward kernels."""

from collections.abc import Iterator

import numpy as np

from bugs.algebra import ops
from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.graph import ELEMENT, LINEAR, Graph, Mask, Nodes, grouped, where
from bugs.algebra.ops import ARRAY, ELEMENTWISE, OPS, Op


def differentiable(graph: Graph) -> Mask:
    return ops.table(lambda op: op.partials is not None or op.code in (LINEAR, ELEMENT), bool)[graph.op]


def gradient(graph: Graph, builder: Builder, outputs: Nodes, inputs: Nodes) -> Nodes:
    """The derivative of the sum of `outputs` in each of `inputs`, as new nodes of `builder = Builder(graph)`.

    Inputs need not be leaves: each is treated as a free variable. An input of -1 has derivative 0, and so has
    whatever passes through an operation without partials.
    """
    free = graph.mask(inputs[inputs >= 0])
    passing = differentiable(graph) & ~free
    live = graph.descendants(free) & graph.ancestors(graph.mask(outputs), through=passing)
    count = int(live.sum())
    number = np.append(np.where(live, np.cumsum(live, dtype=np.int32) - 1, count), count).astype(np.int32)
    sums = builder.placeholders(count + 1)  # the last has no terms
    adjoint = sums[number]

    linear = where(live & passing & (graph.op == LINEAR))
    user, edges = graph.edges(linear)
    owners, terms = [graph.args[edges], outputs], [adjoint[linear][user], builder.constants(np.ones(outputs.size))]
    others = where(live & passing & (graph.op > LINEAR))
    for group in grouped(graph.op[others] + len(OPS) * graph.arity(others).astype(np.int64)):
        for args, contribution in _contributions(graph, builder, others[group], adjoint, live):
            owners.append(args)
            terms.append(contribution.broadcast_to(args.shape).nodes(builder))
    owner, term = flat(owners), flat(terms)
    weights = np.ones(len(term))
    np.take(graph.weights, edges, out=weights[: len(edges)], mode="clip")
    del owners, terms, user, edges
    owner = np.where(live[owner], number[owner], count + 1)  # a spare sum takes the terms that nothing needs
    builder.redirect(sums, builder.sums(count + 2, owner, term, weights)[:-1])
    return adjoint[inputs]


def _contributions(
    graph: Graph, builder: Builder, nodes: Nodes, adjoint: Nodes, live: Mask
) -> Iterator[tuple[Nodes, Expr]]:
    """What nodes of one operation and arity add to the adjoints of their arguments."""
    op: Op = OPS[graph.op[nodes[0]]]
    assert op.partials
    args = graph.arg_table(nodes)
    value, own = Expr(nodes, builder), Expr(adjoint[nodes], builder)
    if op.form == ELEMENTWISE:
        partials = op.partials(value, *(Expr(column, builder) for column in args.T))
        for column, partial in zip(args.T, partials):
            if partial is not None and live[column].any():
                yield column, own * partial
        return
    if op.form == ARRAY:
        width = op.width(args.shape[1])
        elements = where(live & (graph.op == ELEMENT))
        elements = elements[np.isin(graph.arg(elements), nodes)]
        table = np.full((len(nodes), width), adjoint[-1])
        table[np.searchsorted(nodes, graph.arg(elements)), graph.cells(elements)] = adjoint[elements]
        heads = np.broadcast_to(nodes[:, None, None], (*table.shape, 1))
        value, own = Expr(builder.add(ELEMENT, heads, np.arange(width)), builder), Expr(table, builder)
    result = op.partials(own, value, Expr(args, builder))
    if result is not None:
        yield args, result

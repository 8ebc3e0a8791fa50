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
    # The outputs and their terms have numbers in their adjoints. Most terms have nothing else, and need no sum.
    uses, numbers = graph.uses(), np.bincount(outputs, minlength=graph.size).astype(float)
    top = np.zeros(graph.size, bool)
    for _ in range(2):  # a sum of sums
        level = where(live & passing & (graph.op == LINEAR) & (uses == 0) & ~top)
        (user, edges), top[level] = graph.edges(level), True
        np.add.at(numbers, graph.args[edges], numbers[level][user] * graph.weights[edges])
        np.subtract.at(uses, graph.args[edges], np.int32(1))
    plain = (uses == 0) & passing & ops.table(lambda op: op.form == ELEMENTWISE, bool)[graph.op]

    summed = live & ~top & ~plain
    count = int(summed.sum())
    number = np.append(np.where(summed, np.cumsum(summed, dtype=np.int32) - 1, count), count).astype(np.int32)
    sums = builder.placeholders(count + 1)  # the last has no terms
    adjoint = sums[number]

    linear = where(summed & passing & (graph.op == LINEAR))
    user, edges = graph.edges(linear)
    owners, terms, weights = [graph.args[edges]], [adjoint[linear][user]], [graph.weights[edges]]
    others = where(live & passing & (graph.op > LINEAR))
    for group in grouped(2 * (graph.op[others] + len(OPS) * graph.arity(others).astype(np.int64)) + plain[others]):
        nodes = others[group]
        own = Expr(numbers[nodes]) if plain[nodes[0]] else Expr(adjoint[nodes], builder)
        for args, contribution in _contributions(graph, builder, nodes, own, adjoint, live):
            part, scale = contribution.as_term()
            owners.append(args)
            terms.append(np.broadcast_to(part.nodes(builder), args.shape))
            weights.append(np.broadcast_to(scale, args.shape).ravel())
    owner, term, weight = flat(owners), flat(terms), np.concatenate(weights)
    del owners, terms, weights, user, edges
    owner = np.where(summed[owner], number[owner], count + 1)  # a spare sum takes the terms that nothing needs
    builder.redirect(sums, builder.sums(count + 2, owner, term, weight, np.append(numbers[summed], [0, 0]))[:-1])
    return adjoint[inputs]


def _contributions(
    graph: Graph, builder: Builder, nodes: Nodes, own: Expr, adjoint: Nodes, live: Mask
) -> Iterator[tuple[Nodes, Expr]]:
    """What nodes of one operation and arity, whose adjoints are `own`, add to the adjoints of their arguments."""
    op: Op = OPS[graph.op[nodes[0]]]
    assert op.partials
    args, value = graph.arg_table(nodes), Expr(nodes, builder)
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

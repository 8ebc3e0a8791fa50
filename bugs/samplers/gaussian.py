"""Many jointly normal nodes, such as random effects or the states of a dynamic linear model: integrated out of the
Hamiltonian update, and drawn as one block by a sparse Cholesky factor (Rue 2001).

Exact where the nodes are unbounded and the log density is quadratic in all of them together, with a precision matrix
H free of them. The marginal is the density at their mode, less half of log det H.
"""

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import Graph, Nodes, where
from bugs.algebra.primitives import frozen, ifelse, log, sqrt
from bugs.algebra.rewrite import rewrite
from bugs.algebra.sparse import Entries, factorise
from bugs.graph.posterior import Density, as_density
from bugs.library import draws
from bugs.library.special import absolute
from bugs.samplers.sites import children_of, first_colour
from bugs.samplers.statistics import X_SQUARED, X, in_all_of
from bugs.samplers.update import Setting, Update, assignment
from bugs.tape.layout import Cells

MAX_COLOURS = 24
WELL_INFORMED = 100  # arguments for each node: one with this much data is no trouble, and dear to integrate
FILL = 1.5  # the products that factoring may take, for each argument of the density


def jointly_normal(density: Density, variables: list[Cells], setting: Setting) -> Cells:
    """The cells of as many of the variables as are, taken in order."""
    graph, ranges, block = density.graph, setting.supports.ranges, np.zeros(0, np.int32)
    # Integrating a node out ties together the discrete nodes beside it, which could then not be summed out.
    discrete = graph.descendants(graph.reading(np.flatnonzero(ranges.whole)))[density.terms]
    for cells in variables:
        cells = cells[np.isinf(ranges.lower[cells]) & np.isinf(ranges.upper[cells])]
        used = in_all_of(graph, graph.leaves_of(np.append(block, cells)))[density.terms]
        if not (used & ~(X | X_SQUARED)).any() and not used[discrete].any():
            block = np.append(block, cells)
    return block


def integrate(density: Density, cells: Cells, setting: Setting) -> tuple[Density, Update] | None:
    """The marginal density and the update that redraws the cells; None if they would be too dear."""
    own = density.graph.descendants(density.graph.reading(cells))[density.terms]
    part = density.keeping(own)
    if len(part.graph.args) > WELL_INFORMED * len(cells):
        return None
    builder = Builder(part.graph)
    total = builder.sums(1, 0, part.terms, part.weights)
    graph, (total,) = builder.finish(total)
    builder = Builder(graph)
    graph, (slopes,) = builder.finish(gradient(graph, builder, total, graph.leaves_of(cells)))

    builder, leaves = Builder(graph), graph.leaves_of(cells)
    entries = _precision(graph, builder, slopes, cells)
    factor = entries and factorise(builder, len(cells), entries, FILL * len(part.graph.args))
    if not factor:
        return None
    builder.redirect(leaves, builder.constants(0.0))
    pull, variances = factor.forward(Expr(slopes, builder)), 1 / factor.diagonal

    x = Expr(builder.leaves(cells), builder)
    drawn = factor.backward(draws.normal(pull * variances, sqrt(variances)))
    code, cost = assignment(builder, ifelse(absolute(drawn) < np.inf, drawn, x).array, cells, setting.layout)
    reason = "the log density is quadratic in all of them, so they are drawn exactly by a sparse Cholesky factor"

    mode, first = frozen(factor.backward(pull * variances)), builder.include(density.graph)
    builder.redirect(first + density.graph.leaves_of(cells), mode.array)
    total = Expr(builder.sums(1, 0, first + density.terms, density.weights), builder) - 0.5 * log(factor.diagonal).sum()
    graph, (total,) = rewrite(*builder.finish(total.array[0]), setting.supports)
    return as_density(graph, total), Update("normal block", reason, cells, code, cost)


def _precision(graph: Graph, builder: Builder, slopes: Nodes, cells: Cells) -> Entries | None:
    """Minus the second derivatives. One pass gives the columns of all the cells that share no slope."""
    leaves, children, waiting = graph.leaves_of(cells), children_of(graph), np.arange(len(cells), dtype=np.int32)
    if (leaves < 0).any():
        return None
    parts = []
    for _ in range(MAX_COLOURS):
        chosen, owner = first_colour(Density(graph, slopes, np.ones(len(cells))), children, cells[waiting, None])
        columns, waiting, rows = waiting[chosen], waiting[~chosen], where(owner >= 0)
        rows = rows[rows >= columns[owner[rows]]]
        curvatures = -Expr(gradient(graph, builder, slopes[columns], leaves)[rows], builder)
        parts.append((rows, columns[owner[rows]], curvatures.array))
        if not len(waiting):
            found = Entries(*map(flat, zip(*parts)))
            return found if (found.rows == found.columns).sum() == len(cells) else None
    return None

"""Many jointly normal nodes, such as random effects or the states of a dynamic linear model: integrated out of the
Hamiltonian update, and drawn as one block by a sparse Cholesky factor (Rue 2001).

Exact where the nodes are unbounded and the log density is quadratic in all of them together, with a precision matrix
H free of them; positive nodes may enter by their logs. The marginal is the density at the mode, less log det H / 2.
"""

from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import LOG, Graph, Nodes, where
from bugs.algebra.primitives import exp, frozen, ifelse, log, sqrt
from bugs.algebra.ranges import SMALLEST
from bugs.algebra.rewrite import rewrite
from bugs.algebra.sparse import Entries, factorise
from bugs.graph.posterior import Density, as_density
from bugs.library import draws
from bugs.library.positive import positive_exp
from bugs.library.special import absolute
from bugs.samplers.sites import children_of, first_colour
from bugs.samplers.statistics import X_SQUARED, X, in_all_of
from bugs.samplers.update import Setting, Update, assignment
from bugs.tape.layout import Cells

MAX_COLOURS, MAX_WORK = 24, 5_000_000  # the last is colours times nodes
WELL_INFORMED = 100  # arguments for each node: one with this much data is no trouble, and dear to integrate
FILL = 1.5  # the products that factoring may take, for each argument of the density


class Block(NamedTuple):
    density: Density  # in which the leaves of positive cells stand for their logs
    cells: Cells


def jointly_normal(density: Density, variables: list[Cells], setting: Setting) -> Block:
    """Of as many of the variables as are, taken in order."""
    ranges, block = setting.supports.ranges, Block(density, np.zeros(0, np.int32))
    for cells in variables:
        cells = cells[np.isin(ranges.lower[cells], (-np.inf, SMALLEST)) & np.isinf(ranges.upper[cells])]
        tried = Block(_in_logs(block.density, cells[ranges.lower[cells] > 0]), np.append(block.cells, cells))
        graph, terms = tried.density.graph, tried.density.terms
        used = in_all_of(graph, graph.leaves_of(tried.cells))[terms]
        # Integrating a node out ties together the discrete nodes beside it, which could then not be summed out.
        discrete = graph.descendants(graph.reading(np.flatnonzero(ranges.whole)))[terms]
        if not (used & ~(X | X_SQUARED)).any() and not used[discrete].any():
            block = tried
    return block


def _in_logs(density: Density, cells: Cells) -> Density:
    if not len(cells):
        return density
    graph, builder = density.graph, Builder(density.graph)
    old, logs = where(graph.reading(cells)), graph.having(LOG)
    logs = logs[np.isin(graph.arg(logs), old)]
    builder.redirect(logs, builder.leaves(graph.cells(graph.arg(logs))))
    builder.redirect(old, exp(Expr(builder.leaves(graph.cells(old)), builder)).array)
    terms, weights = np.append(density.terms, builder.leaves(cells)), np.append(density.weights, np.ones(len(cells)))
    graph, (total,) = builder.finish(builder.sums(1, 0, terms, weights)[0])
    return as_density(graph, total)


def integrate(block: Block, setting: Setting) -> tuple[Density, Update] | None:
    """The marginal density and the update that redraws the cells; None if they would be too dear."""
    density, cells = block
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

    x, positive = Expr(builder.leaves(cells), builder), setting.supports.ranges.lower[cells] > 0
    drawn = factor.backward(draws.normal(pull * variances, sqrt(variances)))
    drawn.array[positive] = positive_exp(drawn[positive]).array
    code, cost = assignment(builder, ifelse(absolute(drawn) < np.inf, drawn, x).array, cells, setting.layout)
    reason = "the log density is quadratic in all of them or their logs, so they are drawn together and exactly"

    mode, first = frozen(factor.backward(pull * variances)), builder.include(density.graph)
    builder.redirect(first + density.graph.leaves_of(cells), mode.array)
    total = Expr(builder.sums(1, 0, first + density.terms, density.weights), builder) - 0.5 * log(factor.diagonal).sum()
    graph, (total,) = rewrite(*builder.finish((total + factor.regular).array[0]), setting.supports)
    return as_density(graph, total), Update("normal block", reason, cells, code, cost)


def _precision(graph: Graph, builder: Builder, slopes: Nodes, cells: Cells) -> Entries | None:
    """Minus the second derivatives. One pass gives the columns of all the cells that share no slope."""
    leaves, children, waiting = graph.leaves_of(cells), children_of(graph), np.arange(len(cells), dtype=np.int32)
    colours: list[tuple[Nodes, Nodes]] = []
    while len(waiting):
        if (leaves < 0).any() or len(colours) >= min(MAX_COLOURS, MAX_WORK // graph.size):
            return None
        chosen, owner = first_colour(Density(graph, slopes, np.ones(len(cells))), children, cells[waiting, None])
        colours.append((waiting[chosen], owner))
        waiting = waiting[~chosen]
    parts = []
    for columns, owner in colours:
        rows = where(owner >= 0)
        rows = rows[rows >= columns[owner[rows]]]
        curvatures = -Expr(gradient(graph, builder, slopes[columns], leaves)[rows], builder)
        parts.append((rows, columns[owner[rows]], curvatures.array))
    found = Entries(*map(flat, zip(*parts)))
    return found if (found.rows == found.columns).sum() == len(cells) else None

"""Which finite discrete nodes can be summed out together, and in what order.

A scope is the set of those nodes that something depends on: a row of their numbers, padded with -1.
"""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Graph, Mask, Nodes, where
from bugs.algebra.ranges import Ranges
from bugs.graph.posterior import Density
from bugs.native.jit import compiled, subroutine
from bugs.tape.layout import Cells

MAX_SCOPE = 6
MAX_NEIGHBOURS = 16
MAX_TABLE = 3000  # joint values of a scope
MAX_GROWTH = 30_000_000  # nodes and arguments added to the graph


@dataclass(frozen=True, eq=False)
class Elimination:
    """Variable v is the v-th to be summed out. It takes `counts[v]` values from `lowest[v]` on."""

    cells: Cells
    lowest: np.ndarray
    counts: Nodes  # with a last entry of 1, for padding
    neighbours: Nodes  # the scope of what is left when each is summed out
    dependent: Nodes  # the graph's nodes that depend on any variable
    scopes: Nodes  # and their scopes


def plan_elimination(density: Density, cells: Cells, ranges: Ranges) -> Elimination | None:
    """Sum out as many of the cells as stays cheap. The others are conditioned on."""
    graph, counts = density.graph, ranges.upper - ranges.lower + 1
    cells = cells[counts[cells] <= MAX_TABLE]
    dependent, scopes, wide = _scopes(graph, cells, counts)
    if wide.any():
        tangled = graph.ancestors(graph.mask(dependent[wide]))
        cells = cells[~np.append(tangled, False)[graph.leaves_of(cells)]]
        dependent, scopes, _ = _scopes(graph, cells, counts)
    if not len(cells):
        return None
    cliques = scopes[graph.mask(density.terms)[dependent]]
    neighbours, order = np.full((len(cells), MAX_NEIGHBOURS), -1, np.int32), np.full(len(cells), -1, np.int32)
    _order(cliques, counts[cells], neighbours, np.zeros(len(cells), bool), order)
    order = order[order >= 0]
    number = np.full(len(cells) + 1, -1, np.int32)
    number[order] = np.arange(len(order))
    cells, neighbours = cells[order], trimmed(number[neighbours[order]])
    dependent, scopes, _ = _scopes(graph, cells, counts)
    sizes = np.append(counts[cells], 1).astype(np.int32)
    growth = sizes[scopes].prod(axis=1) @ (graph.arity(dependent) + 1) + 8 * sizes[neighbours].prod(axis=1) @ sizes[:-1]
    if not len(cells) or growth > MAX_GROWTH:
        return None
    return Elimination(cells, ranges.lower[cells], sizes, neighbours, dependent, trimmed(scopes))


def too_wide(density: Density, cells: Cells, ranges: Ranges) -> Mask:
    """The terms that depend on too many of the cells to be tabulated."""
    dependent, _, wide = _scopes(density.graph, cells, ranges.upper - ranges.lower + 1)
    return density.graph.descendants(density.graph.mask(dependent[wide]))[density.terms]


def trimmed(scopes: Nodes) -> Nodes:
    """With the padding last, and no column that is all padding (but one at least)."""
    ordered = -np.sort(-scopes, axis=1)
    return ordered[:, : max(1, np.count_nonzero(ordered.max(axis=0, initial=-1) >= 0))]


def _scopes(graph: Graph, cells: Cells, counts: np.ndarray) -> tuple[Nodes, Nodes, Mask]:
    """The dependent nodes, their scopes, and where a scope is too wide to tabulate."""
    leaves = graph.leaves_of(cells)
    dependent = where(graph.descendants(graph.mask(leaves[leaves >= 0])))
    place = np.full(graph.size, -1, np.int32)
    place[dependent] = np.arange(len(dependent))
    scopes, wide = np.full((len(dependent), MAX_SCOPE), -1, np.int32), np.zeros(len(dependent), bool)
    scopes[place[leaves[leaves >= 0]], 0] = where(leaves >= 0)
    _unite(graph, dependent, place, scopes, wide)
    return dependent, scopes, wide | (np.append(counts[cells], 1)[scopes].prod(axis=1) > MAX_TABLE)


@subroutine
def _insert(sets: Nodes, row: int, member: int) -> bool:
    """False if the set is full."""
    for k in range(sets.shape[1]):
        if sets[row, k] == member or sets[row, k] < 0:
            sets[row, k] = member
            return True
    return False


@compiled
def _unite(graph: Graph, dependent: Nodes, place: Nodes, scopes: Nodes, wide: Mask) -> None:
    for row in range(len(dependent)):
        for edge in range(graph.start[dependent[row]], graph.start[dependent[row] + 1]):
            source = place[graph.args[edge]]
            for k in range(MAX_SCOPE if source >= 0 else 0):
                if scopes[source, k] >= 0 and not _insert(scopes, row, np.int64(scopes[source, k])):
                    wide[row] = True


@subroutine
def _compact(neighbours: Nodes, variable: int, gone: Mask) -> int:
    count = 0
    for k in range(MAX_NEIGHBOURS):
        other, neighbours[variable, k] = neighbours[variable, k], -1
        if other >= 0 and not gone[other]:
            neighbours[variable, count] = other
            count += 1
    return count


@subroutine
def _connect(neighbours: Nodes, cliques: Nodes, row: int, gone: Mask) -> None:
    """Join all of a clique's members. One with too many neighbours is given up, and so conditioned on."""
    for i in range(cliques.shape[1]):
        a = np.int64(cliques[row, i])
        for j in range(cliques.shape[1] if a >= 0 else 0):
            b = np.int64(cliques[row, j])
            if b >= 0 and a != b and not gone[a] and not gone[b] and not _insert(neighbours, a, b):
                _compact(neighbours, a, gone)
                gone[a] = not _insert(neighbours, a, b)


@compiled
def _order(cliques: Nodes, counts: np.ndarray, neighbours: Nodes, gone: Mask, order: Nodes) -> None:
    """Those with the fewest neighbours first."""
    for row in range(len(cliques)):
        _connect(neighbours, cliques, row, gone)
    done = 0
    for most in range(MAX_SCOPE):
        for _ in range(20):
            before = done
            for variable in range(len(counts)):
                if gone[variable]:
                    continue
                degree, table = _compact(neighbours, variable, gone), counts[variable]
                for k in range(degree):
                    table *= counts[neighbours[variable, k]]
                if degree <= most and table <= MAX_TABLE:
                    gone[variable], order[done] = True, variable
                    done += 1
                    _connect(neighbours, neighbours, variable, gone)
            if done == before:
                break

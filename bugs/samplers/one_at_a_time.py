"""Slice sampling of sites that all depend on each other. Each move recomputes only the nodes that it changes."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import TooLarge
from bugs.algebra.graph import LINEAR, Nodes, Values, offsets, spans
from bugs.graph.posterior import Density
from bugs.native import rows
from bugs.native.jit import Kernel
from bugs.native.rows import HEAD, LENGTH, Code
from bugs.samplers.sites import children_of, reach
from bugs.samplers.slice import slice_row
from bugs.samplers.update import Setting, Update
from bugs.tape import kernels
from bugs.tape.kernels import SCATTERED
from bugs.tape.layout import Cells, Layout
from bugs.tape.lower import ROW_COST, lower
from bugs.tape.polynomials import KINDS, POLYNOMIAL, SUM, polynomials

MAX_PAIRS = 40_000_000  # of a site and a node that depends on it


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """A tape with a row for each node, and for each site the rows and terms that depend on it."""

    code: Code
    cost: float
    cells: Cells  # by node
    term_cells: Cells
    weights: Values
    row_start: Nodes
    rows: Nodes  # offsets in `code`
    term_start: Nodes
    terms: Nodes  # positions in `term_cells`


def neighbourhoods(density: Density, sites: Cells, layout: Layout) -> Neighbourhoods:
    graph = density.graph
    pairs = reach(graph, children_of(graph), sites, MAX_PAIRS)
    if pairs is None:
        raise TooLarge
    (site, nodes), lowered = pairs, lower(graph, [density.terms], layout, scalar=True)
    position = np.full(graph.size, -1, np.int32)
    position[density.terms] = np.arange(len(density.terms))
    lists: list[Nodes] = []
    for found in (lowered.rows[nodes], position[nodes]):
        lists += [offsets(np.bincount(site[found >= 0], minlength=len(sites))), found[found >= 0]]
    return Neighbourhoods(
        lowered.stages[0], lowered.costs[0], lowered.cells, lowered.cells[density.terms], density.weights, *lists
    )


def update(density: Density, sites: Cells, setting: Setting) -> Update:
    own = density.graph.descendants(density.graph.reading(sites))[density.terms]
    density, layout = density.keeping(own), setting.layout
    near = neighbourhoods(density, sites, layout)

    # After the shared rows, each site has a row that runs its share of them, a row that adds its terms, and an end.
    row_counts, term_counts = np.diff(near.row_start), np.diff(near.term_start)
    running, adding = SCATTERED.tail + row_counts, POLYNOMIAL.tail + 3 + term_counts
    entries = len(near.code) + HEAD + offsets(running + adding + HEAD)
    code, entries = np.concatenate([near.code, np.zeros(entries[-1] - len(near.code), np.int32)]), entries[:-1]
    _heads(code, entries, kernels.scattered, running)
    code[entries + SCATTERED.count] = row_counts
    site, places = spans(entries + SCATTERED.tail, row_counts)
    code[places] = near.rows - entries[site]

    sums, result = entries + running, layout.reserve(1)
    weights = layout.place(np.insert(near.weights[near.terms], near.term_start[:-1], 0.0))
    _heads(code, sums, polynomials, adding)
    code[sums + POLYNOMIAL.numbers] = weights + near.term_start[:-1] + np.arange(len(sites))
    code[sums + POLYNOMIAL.tail], code[sums + POLYNOMIAL.tail + 1] = SUM + KINDS * term_counts, result
    code[spans(sums + POLYNOMIAL.tail + 2, term_counts)[1]] = near.term_cells[near.terms]

    cost = near.cost / (np.sum(density.graph.op >= LINEAR) + 1) * row_counts.mean() + 2 * ROW_COST
    sliced = slice_row(sites, np.full(len(sites), result), entries, code, cost, setting)
    reason = "these nodes share too many children to move together"
    return Update("slice, one at a time", reason, sites.ravel(), rows.joined([near.code, sliced]), near.cost)


def _heads(code: Code, starts: Nodes, kernel: Kernel, lengths: Nodes) -> None:
    code[starts], code[starts + 1] = np.array([kernel.address], np.int64).view(np.int32)
    code[starts + LENGTH] = lengths

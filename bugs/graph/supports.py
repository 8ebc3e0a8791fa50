"""Fixed bounds on each unobserved cell."""

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.graph import CONSTANT, Mask, Nodes
from bugs.algebra.ranges import SMALLEST, Ranges, ranges
from bugs.algebra.rewrite import Supports
from bugs.graph.stochastics import Stochastics


def find_supports(builder: Builder, stochastics: list[Stochastics], size: int) -> tuple[Supports, Mask]:
    """Also the cells that have a finite set of values whatever their parents are. Latent nodes must be cut."""
    known = Ranges(np.full(size, -np.inf), np.full(size, np.inf), np.zeros(size, bool))
    simplex = np.full(size, -1, np.int32)
    cells: list[Nodes] = []
    lowers: list[Nodes] = []
    uppers: list[Nodes] = []
    for nodes in stochastics:
        if not (latent := nodes.cells >= 0).any():
            continue
        cells.append(nodes.cells[latent])
        for ends, end in zip((lowers, uppers), nodes.support(builder)):
            ends.append(end[latent].nodes(builder))
        known.whole[cells[-1]] = nodes.distribution.space in ("integer", "fixed_total")
        if nodes.distribution.space == "simplex" and not nodes.observed:
            simplex[cells[-1]] = np.repeat(nodes.cells.max(axis=1), latent.sum(axis=1))
    graph, (lower, upper) = builder.finish(flat(lowers), flat(uppers), flatten=False)
    cell = flat(cells)
    for _ in range(1 if (graph.op == CONSTANT).all() else 3):  # a bound may itself be bounded
        found = ranges(graph, known)
        low, high = found.lower[lower], found.upper[upper]
        # A continuous node is never exactly 0 or 1, where logarithms would fail.
        inner_low = np.where(low == 0, SMALLEST, low)
        inner_high = np.where(high == 0, -SMALLEST, np.where(high == 1, np.nextafter(1, 0), high))
        known.lower[cell] = np.where(known.whole[cell], np.ceil(low), inner_low)
        known.upper[cell] = np.where(known.whole[cell], np.floor(high), inner_high)
    enumerable = known.whole & np.isfinite(known.lower) & np.isfinite(known.upper)
    enumerable[cell] &= (graph.op[lower] == CONSTANT) & (graph.op[upper] == CONSTANT)
    return Supports(known, simplex), enumerable

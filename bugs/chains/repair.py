"""Local search for a state of positive density, in the manner of WalkSAT (Selman, Kautz and Cohen 1994).

Take a term of the log density that is not finite, and change one of the cells that it depends on so that it
becomes finite and as few others as possible break. A cell that was just changed is left alone for a while, so
what an observation implies travels up a chain of latent states.
"""

import math
from math import inf
from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import TooLarge, flat
from bugs.algebra.graph import SQUARE, Mask, Nodes, Values, offsets
from bugs.algebra.ranges import Ranges
from bugs.graph.posterior import Posterior
from bugs.native import random, rows
from bugs.native.jit import compiled, inline, subroutine
from bugs.native.pointers import Floats, at, call, load_address
from bugs.samplers.one_at_a_time import neighbourhoods
from bugs.tape.layout import Layout

CANDIDATES = 32
TABU = 4


class Search(NamedTuple):
    code: Nodes
    cells: Nodes  # by site
    row_start: Nodes
    rows: Nodes
    term_start: Nodes
    terms: Nodes
    term_cells: Nodes
    argument_cells: Nodes  # by term: the one argument, which is seldom allowed to be negative; or else -1
    site_start: Nodes  # by term: its sites, those with the fewest descendants first
    sites: Nodes


class Repairer:
    def __init__(self, posterior: Posterior) -> None:
        self._ranges, self._layout = posterior.supports.ranges, Layout(posterior.dag.size)
        loose = posterior.free & (posterior.supports.simplex < 0)
        loose[flat(nodes.cells for nodes in posterior.latents() if nodes.distribution.space == "positive_definite")] = (
            False
        )
        cells = np.flatnonzero(loose).astype(np.int32)
        try:
            near = neighbourhoods(posterior.density, cells[:, None], self._layout)
        except TooLarge:
            cells = cells[:0]
            near = neighbourhoods(posterior.density, cells[:, None], self._layout)
        site = np.repeat(np.arange(len(cells), dtype=np.int32), np.diff(near.term_start))
        order = np.lexsort((np.diff(near.row_start)[site], near.terms))
        site_start = offsets(np.bincount(near.terms, minlength=len(near.term_cells)))
        graph, terms = posterior.density.graph, posterior.density.terms
        arguments, unary = np.full(len(terms), -1, np.int32), (graph.arity(terms) == 1) & (graph.op[terms] > SQUARE)
        arguments[unary] = near.cells[graph.arg(terms[unary])]
        lists = near.row_start, near.rows, near.term_start, near.terms, near.term_cells, arguments
        self._search = Search(rows.tape(near.code), cells, *lists, site_start, site[order])

    def repair(self, state: Values, movable: Mask, generator: np.random.BitGenerator) -> None:
        search, memory = self._search, self._layout.memory(state)
        rows.attach(memory, generator)
        rows.execute(memory, search.code)
        broken = np.flatnonzero(~np.isfinite(memory[search.term_cells]))
        waiting = np.zeros(len(search.term_cells) + 1, np.int32)
        waiting[: len(broken)] = broken
        queued, changed = np.isin(np.arange(len(waiting)), broken), np.full(len(search.cells), -inf)
        _search(memory, search, self._ranges, movable, waiting, len(broken), queued, changed)
        state[search.cells] = memory[search.cells]


@subroutine
def _set(memory: Floats, search: Search, site: int, value: float) -> int:
    """Returns how many of the site's terms are then broken."""
    memory[search.cells[site]] = value
    for k in range(search.row_start[site], search.row_start[site + 1]):
        row = at(search.code, search.rows[k])
        call(load_address(row), memory, row)
    broken = 0
    for k in range(search.term_start[site], search.term_start[site + 1]):
        broken += not abs(memory[search.term_cells[search.terms[k]]]) < inf
    return broken


@inline
def _shortfall(memory: Floats, cell: int) -> float:
    """Where no one change mends a term, such as a sum with too many large parts, this leads toward mending it."""
    return math.log1p(min(-memory[cell], 1e300)) if cell >= 0 and memory[cell] < 0.0 else 0.0


@inline
def _candidate(memory: Floats, x: float, lower: float, upper: float, whole: bool, k: int) -> float:
    """Every value of a small support, or else steps of growing size."""
    if whole and upper - lower < CANDIDATES:
        return lower + k
    if k % 4 == 3 and upper - lower < inf:
        y = lower + (upper - lower) * random.uniform(memory)
    elif k % 4 == 2 and lower > -inf:
        y = lower + (x - lower) * 2.0 ** (-0.4 * k * random.uniform(memory))
    else:
        size = 1.6 ** (k * random.uniform(memory) - (0 if whole else 4))
        y = x + (size if random.uniform(memory) < 0.5 else -size)
    return np.floor(y + 0.5) if whole else y


@compiled
def _search(
    state: Values,
    search: Search,
    ranges: Ranges,
    movable: Mask,
    waiting: Nodes,
    count: int,
    queued: Mask,
    changed: Values,
) -> None:
    memory, effort = at(state, 0), 20_000_000 + 400 * len(search.rows)
    for move in range(2000 + 200 * count):
        while count and abs(memory[search.term_cells[waiting[count - 1]]]) < inf:
            count -= 1
            queued[waiting[count]] = False
        if not count or effort < 0:
            return
        term, best, best_site, best_value, best_size = waiting[count - 1], inf, -1, 0.0, 0
        for k in range(search.site_start[term], search.site_start[term + 1]):
            site = np.int64(search.sites[k])
            cell, size = search.cells[site], search.row_start[site + 1] - search.row_start[site] + 1
            if best < 0.0 or (best < 1e6 and size > 50 * best_size):
                break
            if not movable[cell]:
                continue
            x, lower, upper = memory[cell], ranges.lower[cell], ranges.upper[cell]
            before = _set(memory, search, site, x)
            for j in range(CANDIDATES):
                y = _candidate(memory, x, lower, upper, ranges.whole[cell], j)
                if lower <= y <= upper and y != x:
                    effort -= size
                    score = _set(memory, search, site, y) - before + 0.01 * j + 0.5 * random.uniform(memory)
                    score += 3.0 * (move - changed[site] <= TABU) + 0.08 * math.log1p(abs(y - x))
                    if not abs(memory[search.term_cells[term]]) < inf:
                        score += 2e6 - 0.01 * j + 10.0 * _shortfall(memory, search.argument_cells[term])
                    if score < best:
                        best, best_site, best_value, best_size = score, int(site), y, size
            _set(memory, search, site, x)
        if best_site < 0:
            return  # nothing that may move reaches this term
        _set(memory, search, np.int64(best_site), best_value)
        changed[best_site] = move
        for k in range(search.term_start[best_site], search.term_start[best_site + 1]):
            other = search.terms[k]
            if not queued[other] and not abs(memory[search.term_cells[other]]) < inf:
                queued[other], waiting[count] = True, other
                count += 1

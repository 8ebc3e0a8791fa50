"""Sites (cells that are updated together), which of them are conditionally independent, and their conditionals.

Sites come as a (site, position) array of cells, padded with -1.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.graph import Graph, Mask, Nodes, by_key
from bugs.graph.posterior import Density
from bugs.native.jit import compiled, subroutine
from bugs.tape.layout import Cells

FREE = -1


class Children(NamedTuple):
    """The nodes that use node n are `nodes[start[n] : start[n + 1]]`."""

    start: Nodes
    nodes: Nodes


def children_of(graph: Graph) -> Children:
    start, edges = by_key(graph.args, graph.size)
    return Children(start, np.repeat(np.arange(graph.size, dtype=np.int32), np.diff(graph.start))[edges])


def leaves_of(graph: Graph, sites: Cells) -> Nodes:
    return np.ascontiguousarray(graph.leaves_of(np.maximum(sites, 0)))


@dataclass(frozen=True, eq=False)
class Conditional:
    """The full conditional log density of each of some sites. No two share a term, so they can move at once."""

    graph: Graph
    log_density: Nodes
    sites: Cells
    leaves: Nodes  # shaped as the sites; -1 where the density does not read the cell

    def take(self, chosen: Mask) -> "Conditional":
        return self if chosen.all() else _conditional(Builder(self.graph), self.log_density[chosen], self.sites[chosen])


def _conditional(builder: Builder, log_density: Nodes, sites: Cells) -> Conditional:
    graph, (found,) = builder.finish(log_density)
    return Conditional(graph, found, sites, leaves_of(graph, sites))


def first_colour(density: Density, children: Children, sites: Cells) -> tuple[Mask, Nodes]:
    """Greedily, some sites that share no term, and for each term which of them it belongs to (or -1)."""
    graph = density.graph
    owner, chosen = np.full(graph.size, FREE, np.int32), np.zeros(len(sites), bool)
    _colour(children, leaves_of(graph, sites), owner, np.zeros(graph.size, np.int32), chosen)
    number = np.append(np.cumsum(chosen) - 1, -1).astype(np.int32)
    return chosen, number[owner[density.terms]]


def conditional(density: Density, sites: Cells, owner: Nodes) -> Conditional:
    builder, own = Builder(density.graph), owner >= 0
    return _conditional(builder, builder.sums(len(sites), owner[own], density.terms[own], density.weights[own]), sites)


def reach(graph: Graph, children: Children, sites: Cells, limit: int) -> tuple[Nodes, Nodes] | None:
    """Pairs of a site and a node that depends on it, sorted; None if there are more than `limit`."""
    owner, ends = np.full(graph.size, FREE, np.int32), np.zeros(len(sites), np.int32)
    nodes = np.zeros(limit + graph.size, np.int32)
    if not _reach(children, leaves_of(graph, sites), owner, nodes, ends, limit):
        return None
    site = np.repeat(np.arange(len(sites), dtype=np.int32), np.diff(ends, prepend=0))
    return site, (np.sort(site.astype(np.int64) << 32 | nodes[: len(site)]) & 0xFFFFFFFF).astype(np.int32)


@subroutine
def _claim(children: Children, leaves: Nodes, site: int, owner: Nodes, queue: Nodes, yields: bool) -> tuple[int, bool]:
    """Mark a site's descendants as its own. If it `yields`, stop at the first that belongs to another."""
    done = count = 0
    for k in range(leaves.shape[1]):
        leaf = leaves[site, k]
        if leaf >= 0 and owner[leaf] != site:
            if yields and owner[leaf] != FREE:
                return count, False
            owner[leaf], queue[count] = site, leaf
            count += 1
    while done < count:
        for edge in range(children.start[queue[done]], children.start[queue[done] + 1]):
            child = children.nodes[edge]
            if owner[child] != site:
                if yields and owner[child] != FREE:
                    return count, False
                owner[child], queue[count] = site, child
                count += 1
        done += 1
    return count, True


@compiled
def _colour(children: Children, leaves: Nodes, owner: Nodes, queue: Nodes, chosen: Mask) -> None:
    patience = 20 * len(owner)  # keeps the search linear when every site reaches far before it meets another
    for site in range(len(leaves)):
        count, chosen[site] = _claim(children, leaves, site, owner, queue, patience >= 0)
        if not chosen[site]:
            for k in range(count):
                owner[queue[k]] = FREE
            patience -= count
            if patience < 0:
                return


@compiled
def _reach(children: Children, leaves: Nodes, owner: Nodes, nodes: Nodes, ends: Nodes, limit: int) -> bool:
    total = 0
    for site in range(len(leaves)):
        total += _claim(children, leaves, site, owner, nodes[total:], total < 0)[0]
        ends[site] = total
        if total > limit:
            return False
    return True

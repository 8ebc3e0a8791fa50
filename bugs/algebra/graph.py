"""A graph of scalar operations, held in flat arrays, and the questions that can be asked of any such graph."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs.native.jit import compiled

Nodes = NDArray[np.signedinteger[Any]]  # int32, where a graph or compiled code holds them
Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

# Nodes that compute nothing. Their `value` is given in brackets.
CONSTANT = 0  # (the number)
LEAF = 1  # a cell of the chain's memory (its offset)
LATENT = 2  # a leaf that remembers its parents: its argument is a BUNDLE of them (its offset)
UNDEFINED = 3  # a placeholder (its number in the builder that made it)
BUNDLE = 4
ELEMENT = 5  # one output of its argument, an array operation (which one)
# Operations that the simplifier knows.
LINEAR = 6  # value + sum(weights * arguments)
MULTIPLY, DIVIDE, SQUARE, IFELSE, PICK, PEAK, LOG, LOG_DETERMINANT = range(7, 15)
FIRST_FREE_CODE = 15


class Graph(NamedTuple):
    """Node n applies `op[n]` to `args[start[n] : start[n + 1]]`. In a finished graph arguments come first."""

    op: NDArray[np.int16]
    value: Values
    start: NDArray[np.int32]
    args: Nodes
    weights: Values  # one per argument; only LINEAR reads them

    @property
    def size(self) -> int:
        return len(self.op)

    def arity(self, nodes: Nodes) -> NDArray[np.int32]:
        return self.start[nodes + 1] - self.start[nodes]

    def arg(self, nodes: Nodes, position: int = 0) -> Nodes:
        return self.args[self.start[nodes] + position]

    def arg_table(self, nodes: Nodes) -> Nodes:
        """(node, argument) for nodes of equal arity."""
        return self.args[self.start[nodes, None] + np.arange(self.arity(nodes[:1]).sum(), dtype=np.int32)]

    def edges(self, nodes: Nodes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For every argument of these nodes: which of them it belongs to, and its place in `args`."""
        return spans(self.start[nodes], self.arity(nodes))

    def having(self, code: int) -> Nodes:
        return where(self.op == code)

    def mask(self, nodes: ArrayLike) -> Mask:
        marked = np.zeros(self.size, bool)
        marked[np.asarray(nodes, np.int32)] = True
        return marked

    def uses(self) -> NDArray[np.int32]:
        counts = np.zeros(self.size, np.int32)
        np.add.at(counts, self.args, np.int32(1))
        return counts

    def cells(self, leaves: Nodes) -> NDArray[np.int32]:
        return self.value[leaves].astype(np.int32)

    def reading(self, cells: ArrayLike) -> Mask:
        """The leaves that are any of these cells."""
        leaves = where((self.op == LEAF) | (self.op == LATENT))
        return self.mask(leaves[np.isin(self.cells(leaves), cells)])

    def leaves_of(self, cells: NDArray[np.int32]) -> Nodes:
        """The leaf of each cell, or -1 where the graph does not read it."""
        leaves = where((self.op == LEAF) | (self.op == LATENT))
        table = np.full(max(cells.max(initial=0), self.cells(leaves).max(initial=0)) + 1, -1, np.int32)
        table[self.cells(leaves)] = leaves
        return table[cells]

    def descendants(self, marked: Mask) -> Mask:
        """The marked nodes and all that depend on them."""
        return self.highest(marked.astype(np.int32)) > 0

    def highest(self, labels: NDArray[np.int32], steps: Mask | None = None) -> NDArray[np.int32]:
        """The highest label among each node and its ancestors, counting up by one at each of `steps`."""
        labels = labels.astype(np.int32)
        _spread_down(self.start, self.args, labels, np.zeros(self.size, bool) if steps is None else steps)
        return labels

    def ancestors(self, marked: Mask, through: Mask | None = None) -> Mask:
        """The marked nodes and all that they depend on, by paths that run only `through` some nodes."""
        marked = marked.copy()
        _spread_up(self.start, self.args, marked, np.ones(self.size, bool) if through is None else through)
        return marked

    def cut(self) -> "Graph":
        """The same graph with each latent node as a plain leaf, once it is next simplified."""
        return self._replace(op=np.where(self.op == LATENT, np.int16(LEAF), self.op))


def where(marked: Mask) -> Nodes:
    return np.flatnonzero(marked).astype(np.int32)


def offsets(counts: ArrayLike) -> NDArray[np.int32]:
    """Where each of consecutive runs starts, and where the last ends."""
    found = np.zeros(np.size(counts) + 1, np.int32)
    np.cumsum(counts, out=found[1:])
    return found


def spans(first: NDArray[np.int32], counts: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The ranges `first[k] : first[k] + counts[k]` end to end, after the k of each element."""
    owner = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return owner, np.arange(len(owner), dtype=np.int32) + (first - offsets(counts)[:-1])[owner]


def grouped(keys: NDArray[np.integer]) -> list[NDArray[np.int32]]:
    """The positions of equal keys, for each key in increasing order."""
    if not len(keys) or keys.min() == keys.max():
        return [np.arange(len(keys), dtype=np.int32)][: len(keys)]
    order = np.argsort(keys, kind="stable").astype(np.int32)
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def by_key(keys: Nodes, count: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """A counting sort of keys below `count`: where each key starts in the sorted order, and that order."""
    start, order = np.zeros(count + 2, np.int32), np.empty(len(keys), np.int32)
    _count_and_place(np.array(keys, np.int32), start, order)
    return start[:-1], order


@compiled
def _count_and_place(keys: Nodes, start: Nodes, order: Nodes) -> None:
    for key in keys:
        start[key + 2] += 1
    for key in range(2, len(start)):
        start[key] += start[key - 1]
    for place in range(len(keys)):
        order[start[keys[place] + 1]] = place
        start[keys[place] + 1] += 1


@compiled
def _spread_down(start: Nodes, args: Nodes, labels: Nodes, steps: Mask) -> None:
    for node in range(len(labels)):
        label = labels[node]
        for edge in range(start[node], start[node + 1]):
            if labels[args[edge]] > label:
                label = labels[args[edge]]
        labels[node] = label + steps[node]


@compiled
def _spread_up(start: Nodes, args: Nodes, marked: Mask, through: Mask) -> None:
    for node in range(len(marked) - 1, -1, -1):
        if marked[node] and through[node]:
            for edge in range(start[node], start[node + 1]):
                marked[args[edge]] = True

"""Collect new nodes a whole array at a time, in any order, then finish them into a simplified graph."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs.algebra.graph import CONSTANT, LEAF, LINEAR, UNDEFINED, Graph, Nodes, by_key, offsets
from bugs.algebra.simplify import flattened, simplified

MAX_NODES = 200_000_000  # nodes and arguments together


class TooLarge(Exception):
    """A graph would pass MAX_NODES."""


class Builder:
    """A graph under construction. It starts as a copy of `base`, whose nodes keep their numbers."""

    def __init__(self, base: Graph | None = None) -> None:
        self.size = 0
        self.edges = 0
        self._columns: list[list[NDArray[Any]]] = [[np.zeros(0, t)] for t in ("i2", "f8", "i4", "i4", "f8")]
        self._redirects: list[tuple[Nodes, Nodes]] = []
        if base is not None:
            self.include(base)

    def include(self, graph: Graph) -> int:
        """Add a copy of a graph. Its node n becomes n + the result."""
        first = self.size
        self._append(
            graph.op, graph.value, np.diff(graph.start), graph.args + first if first else graph.args, graph.weights
        )
        return first

    def add(self, code: int, args: Nodes, value: ArrayLike = 0.0, weights: ArrayLike = 1.0) -> Nodes:
        """One node for each row of arguments."""
        *shape, arity = args.shape
        count = prod(shape)
        self._check_room(count * (arity + 1))
        return self._append(
            _spread(code, (count,), np.int16),
            _spread(value, tuple(shape), np.float64),
            _spread(arity, (count,), np.int32),
            args.ravel(),
            _spread(weights, args.shape, np.float64),
        ).reshape(shape)

    def add_ragged(
        self, codes: ArrayLike, arity: ArrayLike, args: Nodes, value: ArrayLike, weights: ArrayLike
    ) -> Nodes:
        """One node for each arity; their arguments lie end to end. The arrays are not copied."""
        count = np.size(arity)
        self._check_room(count + len(args))
        return self._append(
            np.broadcast_to(codes, count),
            np.broadcast_to(value, count),
            np.asarray(arity, np.int32),
            args,
            np.broadcast_to(weights, len(args)),
        )

    def sums(
        self, count: int, owner: ArrayLike, terms: Nodes, weights: ArrayLike = 1.0, value: ArrayLike = 0.0
    ) -> Nodes:
        """`count` sums, where `owner` says which of them each term belongs to."""
        start, order = by_key(np.broadcast_to(owner, terms.shape), count)
        return self.add_ragged(
            LINEAR, np.diff(start), terms[order], value, np.broadcast_to(weights, terms.shape)[order]
        )

    def constants(self, values: ArrayLike) -> Nodes:
        values = np.asarray(values)
        if values.size > 1 and values.min() == values.max():
            return np.broadcast_to(self.constants(values.flat[0]), values.shape)
        return self.add(CONSTANT, np.zeros((*np.shape(values), 0), np.int32), values)

    def leaves(self, cells: ArrayLike) -> Nodes:
        return self.add(LEAF, np.zeros((*np.shape(cells), 0), np.int32), cells)

    def placeholders(self, *shape: int) -> Nodes:
        """Nodes to be used now and redirected later."""
        numbers = self.size + np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return self.add(UNDEFINED, np.zeros((*shape, 0), np.int32), numbers)

    def redirect(self, old: Nodes, new: Nodes) -> None:
        """Let every use of the old nodes, past or future, mean the new ones."""
        self._redirects.append((old.ravel(), np.broadcast_to(new, old.shape).ravel()))

    def raw(self) -> tuple[Graph, Nodes]:
        """The nodes as they were added, and what each one now stands for."""
        for column in self._columns:
            column[:] = [np.concatenate(column)]
        op, value, arity, args, weights = (column[0] for column in self._columns)
        target = np.arange(self.size, dtype=np.int32)
        for old, new in self._redirects:
            target[old] = new
        return Graph(op, value, offsets(arity), args, weights), target

    def cut(self) -> "Builder":
        """A copy in which latent nodes are plain leaves."""
        graph, target = self.raw()
        other = Builder(graph.cut())
        other.redirect(np.arange(self.size, dtype=np.int32), target)
        return other

    def finish(self, *roots: Nodes, flatten: bool = True, keep: bool = True) -> tuple[Graph, list[Nodes]]:
        """The simplified graph of what the roots need, and the roots in it. Without `keep` the builder is spent."""
        graph, found = simplified(*self.raw(), flat(roots))
        if not keep:
            self._columns = []
        graph, found = flattened(graph, found) if flatten else (graph, found)
        return graph, unflat(found, roots)

    def _check_room(self, more: int) -> None:
        if self.size + self.edges + more > MAX_NODES:
            raise TooLarge

    def _append(self, *parts: NDArray[Any]) -> Nodes:
        for column, part in zip(self._columns, parts):
            column.append(part.astype(column[0].dtype, copy=False))
        self.size += len(parts[0])
        self.edges += len(parts[3])
        return np.arange(self.size - len(parts[0]), self.size, dtype=np.int32)


def _spread(values: ArrayLike, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Flat. One number that is repeated often takes no memory until the graph is finished."""
    if np.ndim(values) == 0 and prod(shape) > 1000:
        return np.broadcast_to(dtype(values), prod(shape))
    return np.full(shape, values, dtype).ravel()


def flat(arrays: Any) -> NDArray[np.int32]:
    return np.concatenate([np.zeros(0, np.int32), *(np.ravel(array) for array in arrays)]).astype(np.int32)


def unflat(values: NDArray[Any], like: Any) -> list[NDArray[Any]]:
    ends = offsets([np.size(array) for array in like])
    return [values[first:last].reshape(np.shape(array)) for first, last, array in zip(ends, ends[1:], like)]

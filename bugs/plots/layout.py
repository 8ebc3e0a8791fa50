"""Where a diagram's nodes and plates go, in inches, with y growing downwards.

Parents lie in rows above their children. Given a left-to-right order of what each plate holds, a linear programme
finds short edges such that a plate encloses its members and nothing else. A local search chooses the order.
"""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np

from bugs.plots.diagram import Diagram, Node, Plate

NODE_HEIGHT = 0.52
LETTER_WIDTH = 0.085
GAP = 0.25
ROW_GAP = 0.42
PADDING = 0.14
CAPTION_HEIGHT = 0.3
SEARCH_EFFORT = 2500  # orders tried, times the number of edges
SLOPES = np.array([0.1, 0.3, 0.6, 1, 1.6, 2.5, 5])  # where tangents stand in for an edge's squared horizontal length

Item = str | Plate


@dataclass(frozen=True)
class Box:
    left: float
    right: float
    top: float
    bottom: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top


def lay_out(diagram: Diagram) -> dict[Item, Box]:
    """A box for each node (by name) and each plate."""
    rows = _rows(diagram)
    spans: dict[Item, tuple[int, int]] = {name: (row, row) for name, row in rows.items()}
    for plate in diagram.plates:
        inside = [rows[name] for name, node in diagram.nodes.items() if node.plate[: len(plate)] == plate]
        spans[plate] = min(inside), max(inside)
    heights = _heights(diagram, spans)
    sides = _Columns(diagram, spans).search()
    return {item: Box(left, right, *heights[item]) for item, (left, right) in zip(spans, sides)}


def _holder(diagram: Diagram, item: Item) -> Plate:
    return diagram.nodes[item].plate if isinstance(item, str) else item[:-1]


def _rows(diagram: Diagram) -> dict[str, int]:
    """Each node as low as its children allow, and the childless just below their parents."""
    parents: dict[str, list[str]] = {name: [] for name in diagram.nodes}
    for parent, child in diagram.edges:
        parents[child].append(parent)
    while True:
        try:
            order = list(TopologicalSorter(parents).static_order())
            break
        except CycleError as error:  # variables may depend on each other's earlier cells
            parent, child = error.args[1][-2:]
            parents[child].remove(parent)
    rows: dict[str, int] = {}
    for name in order:
        rows[name] = max((rows[parent] + 1 for parent in parents[name]), default=0)
    for name in reversed(order):
        rows[name] = min((rows[child] - 1 for child in order if name in parents[child]), default=rows[name])
    return rows


def _heights(diagram: Diagram, spans: dict[Item, tuple[int, int]]) -> dict[Item, tuple[float, float]]:
    """The top and bottom of everything, with room between rows for the plates that begin and end there."""
    heights: dict[Item, tuple[float, float]] = {}
    nesting = {item: [0, 0] for item in spans}  # how many plates' edges, its own included, part an item from its nodes
    innermost_first: list[Item] = [*diagram.nodes, *sorted(diagram.plates, key=len, reverse=True)]
    for item in innermost_first:
        holder = _holder(diagram, item)
        for end in (0, 1):
            if holder and spans[holder][end] == spans[item][end]:
                nesting[holder][end] = max(nesting[holder][end], nesting[item][end] + 1)
    tops = [0.0]
    for row in range(max(last for _, last in spans.values())):
        closing = max((nesting[item][1] for item, span in spans.items() if span[1] == row), default=0)
        opening = max((nesting[item][0] for item, span in spans.items() if span[0] == row + 1), default=0)
        tops.append(tops[-1] + NODE_HEIGHT + max(ROW_GAP, closing * CAPTION_HEIGHT + opening * PADDING + PADDING))
    for item, (first, last) in spans.items():
        above, below = nesting[item]
        heights[item] = tops[first] - above * PADDING, tops[last] + NODE_HEIGHT + below * CAPTION_HEIGHT
    return heights


def _width(node: Node) -> float:
    letters = max(len(node.name), 0.75 * len(node.distribution)) * LETTER_WIDTH
    return letters + 0.2 if node.kind == "constant" else max(NODE_HEIGHT + 0.1, letters + 0.35)


class _Columns:
    """The linear programme. Item k has its left side in unknown 2k and its right in 2k + 1; edge costs follow."""

    def __init__(self, diagram: Diagram, spans: dict[Item, tuple[int, int]]) -> None:
        place = {item: number for number, item in enumerate(spans)}
        self.n_items = len(place)
        self.rows = np.array([first for first, _ in spans.values()])
        pairs = [(place[parent], place[child]) for parent, child in diagram.edges if parent != child]
        self.edges = np.array(pairs, dtype=int).reshape(-1, 2)
        self.rivals = [
            (place[a], place[b])
            for a, b in combinations(spans, 2)
            if _holder(diagram, a) == _holder(diagram, b) and spans[a][0] <= spans[b][1] and spans[b][0] <= spans[a][1]
        ]
        self.costs = np.concatenate([np.tile([-1.0, 1.0], self.n_items), np.ones(len(pairs))])
        self.constraints: list[tuple[dict[int, float], float]] = []  # a weighted sum of unknowns, and its least value
        for item, k in place.items():
            is_node = isinstance(item, str)
            self.costs[2 * k : 2 * k + 2] *= 1000 if is_node else 0.5  # nodes never stretch
            width = _width(diagram.nodes[item]) if isinstance(item, str) else len(diagram.plates[item]) * 0.07 + GAP
            self.constraints.append(_apart(2 * k, 2 * k + 1, width))
            if holder := _holder(diagram, item):
                outer = 2 * place[holder]
                self.constraints += [_apart(outer, 2 * k, PADDING), _apart(2 * k + 1, outer + 1, PADDING)]
        for cost, (a, b) in enumerate(pairs, 2 * self.n_items):
            for slope in (*SLOPES, *-SLOPES):
                sides = {2 * a: slope, 2 * a + 1: slope, 2 * b: -slope, 2 * b + 1: -slope}
                self.constraints.append(({cost: 1, **sides}, -(slope**2)))

    def search(self) -> list[list[float]]:
        """The left and right of each item, in the best order found."""
        generator = np.random.default_rng(0)
        order = np.arange(self.n_items, dtype=float)
        best, sides = self._solve(order)
        n_tries = min(8 * len(self.rivals), SEARCH_EFFORT // max(len(self.edges), 15))
        for attempt in range(n_tries):
            if attempt < 4:
                candidate = self._towards_neighbours(sides.mean(axis=1), rounds=attempt + 1)
            else:
                pair = list(self.rivals[generator.integers(len(self.rivals))])
                candidate = order.copy()
                candidate[pair] = order[pair[::-1]]
            cost, moved = self._solve(candidate)
            if cost <= best:
                order, best, sides = candidate, cost, moved
        return sides.tolist()

    def _towards_neighbours(self, centres: np.ndarray, rounds: int) -> np.ndarray:
        ends, others = self.edges.ravel(), self.edges[:, ::-1].ravel()
        for _ in range(rounds):
            pull = np.bincount(ends, centres[others], self.n_items)
            centres = (0.1 * centres + pull) / (0.1 + np.bincount(ends, minlength=self.n_items))
        return centres.argsort().argsort()

    def _solve(self, order: np.ndarray) -> tuple[float, np.ndarray]:
        from scipy.optimize import linprog
        from scipy.sparse import coo_array

        ordered = ((a, b) if order[a] < order[b] else (b, a) for a, b in self.rivals)
        constraints = self.constraints + [_apart(2 * a + 1, 2 * b, GAP) for a, b in ordered]
        weights, *places = zip(*((-w, row, k) for row, (sum_, _) in enumerate(constraints) for k, w in sum_.items()))
        matrix = coo_array((weights, places), shape=(len(constraints), len(self.costs)))
        result = linprog(self.costs, matrix, [-least for _, least in constraints])
        sides = result.x[: 2 * self.n_items].reshape(-1, 2)
        return result.fun + self._crossings(sides.mean(axis=1)), sides

    def _crossings(self, centres: np.ndarray) -> float:
        x, y = centres[self.edges].T, self.rows[self.edges].T
        turns = (x[1] - x[0]) * (y[:, :, None] - y[0]) - (y[1] - y[0]) * (x[:, :, None] - x[0])
        straddles = turns[0] * turns[1] < -1e-9
        return (straddles & straddles.T).sum() / 2


def _apart(left: int, right: int, distance: float) -> tuple[dict[int, float], float]:
    return {right: 1, left: -1}, distance

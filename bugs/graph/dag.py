"""Assemble a block's relations into one graph."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from bugs.algebra.builder import TooLarge
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import BUNDLE, CONSTANT, LATENT, Graph, Nodes, Values
from bugs.algebra.simplify import Cycle
from bugs.errors import BugsError, BugsWarning
from bugs.formats import Dataset
from bugs.graph.expressions import RandomIndex
from bugs.graph.lanes import Lanes, by_shape, cell_name
from bugs.graph.parameters import distribution_of, parameters_of
from bugs.graph.stochastics import Limits, Stochastics, are_nodes
from bugs.graph.variables import Array, Piece, Variables, fitted
from bugs.language.syntax import Loop, Program, Relation, Stochastic
from bugs.native.rows import RESERVED


@dataclass(frozen=True, eq=False)
class Named:
    """A variable, flat in row-major order. Data that the block does not define have no nodes."""

    shape: tuple[int, ...]
    values: Values  # NaN where not a known number
    defined: np.ndarray
    nodes: Nodes | None
    cells: Nodes | None  # of its unobserved stochastic nodes; -1 elsewhere


@dataclass(frozen=True, eq=False)
class Dag:
    """Unobserved stochastic nodes are LATENT nodes of the graph, and have the cells below `size`."""

    graph: Graph
    variables: dict[str, Named]
    stochastics: list[Stochastics]
    random_indices: list[RandomIndex]
    size: int


def build_dag(program: Program, block: Iterable[Relation | Loop], data: Dataset) -> Dag:
    return _Assembler(program, Variables(program, block, data)).assemble()


class _Assembler:
    def __init__(self, program: Program, variables: Variables) -> None:
        self.program, self.variables, self.builder = program, variables, variables.builder
        self.size = RESERVED
        self.stochastics: list[Stochastics] = []
        self.cells: dict[str, Nodes] = {}
        self.errors: dict[str, BugsError] = {}

    def assemble(self) -> Dag:
        variables = self.variables
        for name in variables.order():
            with self._collecting(name):
                variables.define(name)
        for array in variables.arrays.values():
            variables.close(array)
        for array in [variables.arrays[name] for name in variables.statements if name in variables.arrays]:
            for piece in array.pieces:
                if isinstance(piece.relation, Stochastic):
                    with self._collecting(array.name):
                        self._add(array, piece, piece.relation)
        if self.errors:
            first, *others = sorted(
                self.errors.values(), key=lambda error: error.position.line if error.position else 0
            )
            first.others = others
            raise first
        return self._finish()

    @contextmanager
    def _collecting(self, name: str) -> Iterator[None]:
        position = self.variables.statements[name][0].relation.target.position
        try:
            yield
        except BugsError as error:
            self.errors.setdefault(error.message, error)
        except (TooLarge, RecursionError):
            hint = "split it into smaller relations, or aggregate the data"
            raise BugsError(f"the graph of {name} is too large or too deep", position, hint=hint) from None

    def _add(self, array: Array, piece: Piece, relation: Stochastic) -> None:
        expressions, distribution = self.variables.expressions, distribution_of(relation, self.program.dialect)

        def right_side(lanes: Lanes) -> tuple[list[Expr], tuple[int, ...], list[Expr | None]]:
            ends = (relation.bounds.lower, relation.bounds.upper) if relation.bounds else (None, None)
            return *parameters_of(relation, lanes, expressions), [end and expressions.value(end, lanes) for end in ends]

        for chosen, (parameters, shape, ends) in by_shape(piece.lanes, right_side):
            part = (
                piece
                if len(chosen) == piece.lanes.count
                else Piece(relation, piece.lanes.take(chosen), piece.offsets[chosen])
            )
            offsets = fitted(array, part, shape)
            if distribution.always_observed:
                array.values[offsets] = np.nan_to_num(array.values[offsets])
                self.variables.close(array)
            values = array.values[offsets]
            operands = tuple(parameter.array for parameter in parameters)
            cells = np.full(offsets.shape, -1, np.int32)
            whole = Stochastics(relation, distribution, part.lanes, array.shape, offsets, cells, values, operands, True)
            whole = self._with_bounds(whole, ends)
            missing = np.isnan(values).reshape(len(values), -1)
            self.stochastics += [replace(known, censoring=(None, None)) for known in whole.take(~missing.any(axis=1))]
            for some in whole.take(missing.any(axis=1) & ~missing.all(axis=1)):
                self._add_unobserved(array, some)
            for some in whole.take(missing.all(axis=1)):
                self._add_unobserved(array, replace(some, observed=False))

    def _with_bounds(self, nodes: Stochastics, ends: list[Expr | None]) -> Stochastics:
        bounds, distribution = nodes.relation.bounds, nodes.distribution
        if bounds is None or all(end is None for end in ends):
            return nodes
        if any(end is not None and end.shape[1:] not in ((), nodes.cells.shape[1:]) for end in ends):
            raise BugsError(f"a bound of {nodes.name} must be one number for each of its values", bounds.position)
        limits: Limits = (None if ends[0] is None else ends[0].array, None if ends[1] is None else ends[1].array)
        # JAGS reads I(,) as truncation, but only if the parameters are fixed; WinBUGS reads it as censoring.
        fixed = not any(map(are_nodes, nodes.parameters)) and self.program.dialect == "jags"
        truncates = bounds.kind == "T" or (bounds.kind == "I" and fixed and distribution.truncatable)
        if bounds.kind == "I" and truncates and any(end is not None and end.builder for end in ends):
            warnings.warn(
                f"{bounds.position}: I(,) with a random bound truncates in JAGS but censors in WinBUGS; it is read "
                "as in JAGS. Write T(,) or C(,), or use --dialect winbugs",
                BugsWarning,
                stacklevel=1,
            )
        if truncates and not distribution.truncatable and distribution.proper:
            hint = "use C(,) to confine the value without renormalising its density"
            raise BugsError(f"{distribution.name} cannot be truncated", bounds.position, hint=hint)
        if distribution.observable or distribution.space not in ("real", "integer"):
            raise BugsError(f"{distribution.name} cannot have bounds", bounds.position, hint="remove them")
        if truncates and distribution.truncatable:
            return replace(nodes, truncation=limits)
        return replace(nodes, censoring=limits)

    def _add_unobserved(self, array: Array, nodes: Stochastics) -> None:
        builder, distribution = self.builder, nodes.distribution
        assert array.nodes is not None
        values = nodes.value.copy()
        if nodes.observed and (distribution.observable or distribution.space in ("positive_definite", "sum_to_zero")):
            raise BugsError(
                f"{nodes.node_name(0)} must be observed wholly or not at all", nodes.relation.target.position
            )
        if distribution.observable:
            builder.redirect(array.nodes[nodes.offsets], distribution.centre(*nodes.arguments(builder)).nodes(builder))
            return
        if distribution.space in ("simplex", "sum_to_zero"):  # some cells may be fixed, as by a Dirichlet weight of 0
            lower, upper = (self._numbers(end) for end in nodes.support(builder))
            array.values[nodes.offsets] = values = np.where(np.isnan(values) & (lower == upper), lower, values)
            self.variables.close(array)
        free = np.isnan(values)
        if distribution.space == "positive_definite":
            free = np.tril(free)
        cells = np.where(free, self.size - 1 + np.cumsum(free).reshape(free.shape), -1).astype(np.int32)
        if distribution.space == "positive_definite":
            cells = np.maximum(cells, cells.swapaxes(1, 2))
        self.size += np.count_nonzero(free)

        inputs = [Expr(operand.reshape(len(operand), -1), builder) for operand in nodes.inputs() if are_nodes(operand)]
        parents = builder.add(BUNDLE, concatenate(inputs).array if inputs else np.zeros((1, 0), np.int32))
        parents = np.broadcast_to(parents.reshape(-1, *[1] * (cells.ndim - 1)), cells.shape)[cells >= 0]
        builder.redirect(
            array.nodes[nodes.offsets[cells >= 0]], builder.add(LATENT, parents[:, None], cells[cells >= 0])
        )
        self.cells.setdefault(array.name, np.full(len(array.values), -1, np.int32))[nodes.offsets] = cells
        self.stochastics.append(replace(nodes, cells=cells, value=array.nodes[nodes.offsets]))

    def _numbers(self, value: Expr) -> Values:
        """NaN where the value is not yet known to be a number."""
        if not value.builder:
            return value.array
        try:
            graph, (nodes,) = self.builder.finish(value.array, flatten=False)
        except Cycle as cycle:
            raise self._cycle_error(cycle.nodes) from None
        return np.where(graph.op[nodes] == CONSTANT, graph.value[nodes], np.nan)

    def _finish(self) -> Dag:
        arrays, indices = self.variables.arrays, self.variables.expressions.random_indices
        roots = [array.nodes for array in arrays.values() if array.nodes is not None]
        roots += [operand for nodes in self.stochastics for operand in nodes.operands() if are_nodes(operand)]
        try:
            graph, finished = self.builder.finish(*roots, *(index.nodes for index in indices), flatten=False)
        except Cycle as cycle:
            raise self._cycle_error(cycle.nodes) from None
        found = iter(finished)
        variables = {
            name: Named(a.shape, a.values, a.defined, None if a.nodes is None else next(found), self.cells.get(name))
            for name, a in arrays.items()
        }
        stochastics = [nodes.map(lambda part: next(found) if are_nodes(part) else part) for nodes in self.stochastics]
        return Dag(graph, variables, stochastics, [replace(index, nodes=next(found)) for index in indices], self.size)

    def _cycle_error(self, nodes: Nodes) -> BugsError:
        steps = {}
        for array in self.variables.arrays.values():
            if array.nodes is not None and len(array.nodes):
                for step in np.flatnonzero((array.nodes[0] <= nodes) & (nodes <= array.nodes[-1]))[:8]:
                    steps[step] = (array, int(nodes[step] - array.nodes[0]))
        cells = [steps[step] for step in sorted(steps)]
        names = [cell_name(array.name, array.shape, offset) for array, offset in cells]
        array, offset = cells[0]
        piece = next(piece for piece in array.pieces if offset in piece.offsets)
        return BugsError(
            f"{names[0]} depends on itself: {' needs '.join([*names[:7], *['...'] * (len(names) > 7), names[0]])}",
            piece.relation.target.position,
            hint="a model may have no cycles; check the indices",
        )

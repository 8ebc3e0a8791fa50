"""Assemble a block's relations into one graph."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from bugs.algebra.builder import TooLarge, flat
from bugs.algebra.expr import Expr, concatenate, select
from bugs.algebra.graph import BUNDLE, CONSTANT, IFELSE, LATENT, PICK, Graph, Nodes, Values
from bugs.algebra.ranges import ranges
from bugs.algebra.simplify import Cycle
from bugs.errors import BugsError, BugsWarning
from bugs.formats import Dataset
from bugs.graph.cycles import check_observed_cycles, cycle_error
from bugs.graph.expressions import RandomSubset
from bugs.graph.lanes import Lanes, are_nodes, by_shape, cell_name
from bugs.graph.names import SPECIAL_FORMS, distribution_of, function_of
from bugs.graph.parameters import parameters_of
from bugs.graph.statements import Statement, parts_of
from bugs.graph.stochastics import Limits, Stochastics
from bugs.graph.supports import find_supports
from bugs.graph.variables import Array, Piece, Variables, fitted
from bugs.language.syntax import Loop, Program, Relation, Stochastic, Variable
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
    random_subsets: list[RandomSubset]
    size: int
    illegal: list[str]  # calls that gave NaN on numbers, such as "log(-1) on line 3"


def build_dag(program: Program, block: Iterable[Relation | Loop], data: Dataset) -> Dag:
    return _Assembler(program, Variables(program, block, data)).assemble()


class _Assembler:
    def __init__(self, program: Program, variables: Variables) -> None:
        self.program, self.variables, self.builder = program, variables, variables.builder
        self.size = RESERVED
        self.stochastics: list[Stochastics] = []
        self.cells: dict[str, Nodes] = {}
        self.errors: dict[str, BugsError] = {}
        self.failed: set[str] = set()  # the names in whose relations they are

    def assemble(self) -> Dag:
        variables = self.variables
        for name in variables.order():
            with self._collecting(name):
                variables.define(name)
        for array in [variables.arrays[name] for name in variables.statements if name in variables.arrays]:
            for piece in array.pieces:
                if isinstance(piece.relation, Stochastic):
                    with self._collecting(array.name):
                        self._add(array, piece, piece.relation)
        if self.errors:
            for name, statements in variables.statements.items():
                for statement in statements:
                    self._check_names(name, statement)
            first, *others = sorted(self.errors.values(), key=_place)
            first.others = others
            raise first
        variables.close()
        try:
            dag = self._finish()
        except Cycle:
            dag = self._finish_narrowed()
        if self.program.dialect == "jags":
            check_observed_cycles(variables)
        _check_numbers(dag)
        return dag

    def _check_names(self, name: str, statement: Statement) -> None:
        """The first mistake in a relation stops its evaluation, so look for unknown names in the rest of it."""
        counters, relation = {loop.counter for loop in statement.loops}, statement.relation
        if self.variables.is_empty(statement):
            return
        if isinstance(relation, Stochastic):
            with self._collecting(name):
                distribution_of(relation.distribution, self.program.dialect)
        for part in parts_of(statement.expressions()):
            with self._collecting(name):
                if isinstance(part, Variable) and part.name not in counters:
                    self.variables.check_exists(part)
                elif not isinstance(part, Variable) and part.name not in SPECIAL_FORMS:
                    function_of(part, self.program.dialect)

    @contextmanager
    def _collecting(self, name: str) -> Iterator[None]:
        position = self.variables.statements[name][0].relation.target.position
        try:
            yield
        except BugsError as error:
            self.errors.setdefault(error.message, error)
            self.failed.add(name)
        except (TooLarge, RecursionError):
            hint = "split it into smaller relations, or aggregate the data"
            raise BugsError(f"the graph of {name} is too large or too deep", position, hint=hint) from None

    def _add(self, array: Array, piece: Piece, relation: Stochastic) -> None:
        expressions, distribution = (
            self.variables.expressions,
            distribution_of(relation.distribution, self.program.dialect),
        )

        def right_side(lanes: Lanes) -> tuple[list[Expr], tuple[int, ...], list[Expr | None]]:
            ends = (relation.bounds.lower, relation.bounds.upper) if relation.bounds else (None, None)
            return *parameters_of(relation, lanes, expressions), [
                expressions.value(end, lanes) if end else None for end in ends
            ]

        for chosen, (parameters, shape, ends) in by_shape(piece.lanes, right_side):
            part = (
                piece
                if len(chosen) == piece.lanes.count
                else Piece(relation, piece.lanes.take(chosen), piece.offsets[chosen])
            )
            offsets = fitted(array, part, shape)
            if distribution.always_observed:
                array.values[offsets] = np.nan_to_num(array.values[offsets])
            values = array.values[offsets]
            computed = array.computed is not None and array.name not in self.failed
            if computed and (wrong := array.computed[offsets] & np.isnan(values)).any():  # type: ignore[index]
                raise BugsError(
                    f"{cell_name(array.name, array.shape, offsets[wrong][0])} is defined twice, by <- and by ~",
                    relation.target.position,
                    hint="that is allowed only if the <- gives a number from the data alone; remove one",
                )
            operands = tuple(parameter.array for parameter in parameters)
            cells = np.full(offsets.shape, -1, np.int32)
            whole = Stochastics(relation, distribution, part.lanes, array.shape, offsets, cells, values, operands, True)
            whole = self._with_bounds(whole, ends)
            missing = np.isnan(values).reshape(len(values), -1)
            self.stochastics += map(self._as_observed, whole.take(~missing.any(axis=1)))
            for some in whole.take(missing.any(axis=1) & ~missing.all(axis=1)):
                self._add_unobserved(array, some)
            for some in whole.take(missing.all(axis=1)):
                self._add_unobserved(array, replace(some, observed=False))

    def _as_observed(self, nodes: Stochastics) -> Stochastics:
        if nodes.distribution.interval and nodes.cells.ndim == 1:
            lower, upper = nodes.distribution.interval(Expr(nodes.value), *nodes.arguments(self.builder))
            nodes = replace(nodes, interval=(lower.array, upper.array))
        return replace(nodes, censoring=(None, None))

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
        if truncates and not distribution.truncatable and (distribution.proper or distribution.parameters):
            hint = "use C(,) to confine the value without renormalising its density"
            raise BugsError(f"{distribution.name} cannot be truncated", bounds.position, hint=hint)
        if distribution.observable or distribution.space not in ("real", "integer"):
            raise BugsError(f"{distribution.name} cannot have bounds", bounds.position, hint="remove them")
        # WinBUGS orders nodes by bounding each with its neighbours: a[2] ~ dnorm(0, 1) I(a[1], a[3])
        if self.program.dialect == "winbugs" or not truncates:
            mutual = [self.variables.leads_to(nodes.name, end) for end in (bounds.lower, bounds.upper)]
            nodes = replace(nodes, ordered=mutual[1] and ends[1] is not None and bool(ends[1].builder))
            truncates &= distribution.proper or not any(mutual)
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
            lower, upper = (self.variables.numbers(end) for end in nodes.support(builder))
            values = np.where(np.isnan(values) & (lower == upper), lower, values)
            if distribution.space == "simplex" and not nodes.observed:  # a lone cell is 1
                values[np.isnan(values) & (np.isnan(values).sum(axis=1, keepdims=True) == 1)] = 1
            array.values[nodes.offsets], random = values, np.isnan(values).any(axis=1) | nodes.observed
            if not random.any():
                return
            (nodes,), values = nodes.take(random), values[random]
        free = np.isnan(values)
        if distribution.space == "positive_definite":
            free = np.tril(free)
        cells = np.where(free, self.size - 1 + np.cumsum(free).reshape(free.shape), -1).astype(np.int32)
        if distribution.space == "positive_definite":
            cells = np.maximum(cells, cells.swapaxes(1, 2))
        self.size += int(np.count_nonzero(free))

        inputs = [Expr(operand.reshape(len(operand), -1), builder) for operand in nodes.parents() if are_nodes(operand)]
        parents = builder.add(BUNDLE, concatenate(inputs).array if inputs else np.zeros((1, 0), np.int32))
        parents = np.broadcast_to(parents.reshape(-1, *[1] * (cells.ndim - 1)), cells.shape)[cells >= 0]
        builder.redirect(
            array.nodes[nodes.offsets[cells >= 0]], builder.add(LATENT, parents[:, None], cells[cells >= 0])
        )
        self.cells.setdefault(array.name, np.full(len(array.values), -1, np.int32))[nodes.offsets] = cells
        self.stochastics.append(replace(nodes, cells=cells, value=array.nodes[nodes.offsets]))

    def _finish(self) -> Dag:
        arrays, subsets = self.variables.arrays, self.variables.expressions.random_subsets
        roots = [array.nodes for array in arrays.values() if array.nodes is not None]
        roots += [operand for nodes in self.stochastics for operand in nodes.operands() if are_nodes(operand)]
        roots += [index for subset in subsets for index in subset.indices if are_nodes(index)]
        graph, finished = self.builder.finish(*roots, flatten=False)
        found = iter(finished)

        def renumbered(operand: np.ndarray) -> np.ndarray:
            return next(found) if are_nodes(operand) else operand

        variables = {
            name: Named(a.shape, a.values, a.defined, None if a.nodes is None else next(found), self.cells.get(name))
            for name, a in arrays.items()
        }
        stochastics = [nodes.map(renumbered) for nodes in self.stochastics]
        subsets = [replace(subset, indices=tuple(map(renumbered, subset.indices))) for subset in subsets]
        return Dag(graph, variables, stochastics, subsets, self.size, list(self.variables.expressions.illegal.values()))

    def _finish_narrowed(self) -> Dag:
        """`x[3] <- x[k]` is no cycle if k cannot be 3. Drop the options that each random index cannot reach."""
        choices = self.variables.expressions.choices
        try:
            if choices:
                counts = [nodes for nodes in self.stochastics if nodes.distribution.space == "integer"]
                supports, _ = find_supports(self.builder.cut(), counts, self.size)
                graph, indices = self.builder.cut().finish(*(choice.index for choice in choices), flatten=False)
                lower, upper, _ = ranges(graph, supports.ranges)
                for choice, index in zip(choices, indices):
                    number = np.arange(1, choice.options.shape[-1] + 1)
                    reached = (lower[index][..., None] <= number) & (number <= upper[index][..., None])
                    options = np.where(reached, choice.options.nodes(self.builder), self.builder.constants(np.nan))
                    narrowed = select(Expr(choice.index, self.builder), Expr(options, self.builder))
                    self.builder.redirect(choice.picks, narrowed.array)
            return self._finish()
        except Cycle as cycle:
            placeholders = {name: a.nodes for name, a in self.variables.arrays.items() if a.nodes is not None}
            raise cycle_error(
                self.variables, placeholders, cycle, "a model may have no cycles; check the indices"
            ) from None


def _place(error: BugsError) -> tuple[int, int]:
    return (error.position.line, error.position.column) if error.position else (0, 0)


def _check_numbers(dag: Dag) -> None:
    """NaN from the data must not reach a distribution: `b * NaN` would pass for 0 wherever b is 0."""
    if not dag.illegal:
        return
    graph = dag.graph
    chosen = (graph.op == PICK) | (graph.op == IFELSE) | (graph.op == LATENT)
    for nodes in dag.stochastics:
        inputs = nodes.inputs()
        behind = graph.ancestors(graph.mask(flat(filter(are_nodes, inputs))), through=~chosen)
        numbers = [graph.value[behind & (graph.op == CONSTANT)], *(part for part in inputs if not are_nodes(part))]
        if any(np.isnan(part).any() for part in numbers):
            message = f"a parameter of {nodes.name} is not a number, because of {' or '.join(dag.illegal[:3])}"
            raise BugsError(message, nodes.relation.distribution.position, hint="check the data")

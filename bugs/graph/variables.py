"""The arrays of a block: their shapes, which relation defines each cell, and what is known of its value."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import prod

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import CONSTANT, Nodes, Values
from bugs.algebra.simplify import Cycle
from bugs.errors import BugsError
from bugs.formats import Dataset
from bugs.graph.expressions import Expressions, Offsets, check_size, fit_indices, locate
from bugs.graph.lanes import Lanes, Ragged, by_shape, cell_name, shape_text, squeezed
from bugs.graph.names import distribution_of, unknown_variable
from bugs.graph.parameters import parameters_of
from bugs.graph.statements import Statement, check_nest, enter, parents_first, statements, variables_in
from bugs.language.syntax import Deterministic, Expression, Loop, Program, Relation, Stochastic, Variable


@dataclass(frozen=True, eq=False)
class Piece:
    """Lanes of a statement that all define a block of the same shape, at these (lane, *block) offsets."""

    relation: Relation
    lanes: Lanes
    offsets: Offsets


@dataclass(eq=False)
class Array:
    """Cells are in row-major order. `values` is NaN where a cell is not a known number."""

    name: str
    shape: tuple[int, ...]
    values: Values
    defined: NDArray[np.bool_]
    pieces: list[Piece] = field(default_factory=list)
    nodes: Nodes | None = None  # placeholders, for an array that the block defines
    computed: NDArray[np.bool_] | None = None  # the cells that <- defines


class Variables:
    def __init__(self, program: Program, block: Iterable[Relation | Loop], data: Dataset) -> None:
        self.builder = Builder()
        self.dialect = program.dialect
        self.expressions = Expressions(self)
        self.arrays: dict[str, Array] = {}
        self.statements: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements(block):
            self.statements[statement.relation.target.name].append(statement)
        self._data, self._model = data, program.model
        self._declared = {variable.name: variable for variable in program.declarations}
        self._lanes: dict[tuple[Loop, ...], Lanes] = {(): Lanes()}
        self._opening: list[str] = []
        self._settled: set[str] = set()
        self._closed: dict[str, NDArray[np.bool_]] = {}
        self._unfolded: list[Array] = []  # computed from data alone, but by a recursion, so not yet numbers
        self._whole_values: dict[Relation, Expr] = {}

    @cached_property
    def _needs(self) -> dict[str, list[str]]:
        return {
            name: [v.name for s in own if isinstance(s.relation, Deterministic) for v in s.mentions()]
            for name, own in self.statements.items()
        }

    @cached_property
    def _random(self) -> set[str]:
        """The names that have a random cell, or are computed from such a name."""
        users = defaultdict(list)
        for name, needs in self._needs.items():
            for needed in needs:
                users[needed].append(name)
        waiting = [
            name
            for name, own in self.statements.items()
            if any(isinstance(s.relation, Stochastic) for s in own)
            and np.isnan(self._data.arrays.get(name, np.nan)).any()
            and not (self.dialect == "winbugs" and any(isinstance(s.relation, Deterministic) for s in own))
        ]
        found = set(waiting)
        while waiting:
            fresh = set(users[waiting.pop()]) - found
            found |= fresh
            waiting += fresh
        return found

    def order(self) -> list[str]:
        """The defined names, so that a constant is known before it is used as an index."""
        return parents_first(self._needs)

    def leads_to(self, name: str, expression: Expression | None) -> bool:
        """Whether some cell of the name may be an ancestor of the expression."""
        found, waiting = set(), [variable.name for variable in variables_in([expression])]
        while waiting and name not in found:
            if (parent := waiting.pop()) not in found:
                found.add(parent)
                waiting += [v.name for statement in self.statements.get(parent, []) for v in statement.mentions()]
        return name in found

    def is_observed(self, name: str) -> bool:
        return name in self._data.arrays

    def check_exists(self, variable: Variable) -> None:
        name = variable.name
        if name in self._data.unusable:
            raise self._data.unusable[name]
        if name not in self._data.arrays and name not in self.statements:
            counters = [loop.counter for own in self.statements.values() for s in own for loop in s.loops]
            error = unknown_variable(variable, [*self._data.arrays, *self.statements], counters)
            if any(statement.relation.target.name == name for statement in statements(self._model)):
                error.hint = f"the data block is evaluated before the model, so it cannot use {name}"
            raise error

    def is_empty(self, statement: Statement) -> bool:
        """Whether its loops are known not to run."""
        loops = statement.loops
        return any(not self._lanes.get(loops[:depth], Lanes()).count for depth in range(len(loops) + 1))

    def shape(self, variable: Variable) -> tuple[int, ...]:
        return self.array(variable).shape

    def measure(self, variable: Variable) -> tuple[int, ...]:
        """The shape for length() and dim(), which may be asked before the array has its cells."""
        name = variable.name
        if name in self._opening:  # for (i in 1:length(y)) { y[i] ~ ... }
            if name in self._data.arrays:
                return self._data.arrays[name].shape
            if name in self._declared and self._opening.count(name) == 1:
                with self._open_for(name):
                    return self._shape(variable, None, [])
            hint = f"supply {name} with the data; or declare it with var, or give index ranges on its left side"
            message = f"{name} is not in the data, and is needed to find its own size"
            raise BugsError(message + self._circle(name) * (self._opening[-1] != name), variable.position, hint=hint)
        return self.array(variable).shape

    def has_all(self, variable: Variable, offsets: Offsets) -> bool:
        return bool(self.array(variable).defined[offsets].all())

    def cells_read(self, variable: Variable, lanes: Lanes) -> Offsets:
        """(lane, cell) offsets; none if an index is random."""
        shape = fit_indices(variable, self.shape(variable))
        indices = self.expressions.indices(variable, shape, lanes)
        if any(index.builder for index in indices):
            return np.zeros((1, 0), np.int64)
        offsets = locate(variable, shape, [index.array for index in indices], lanes)
        return offsets.reshape(len(offsets), -1)

    def read(self, variable: Variable, offsets: Offsets, lanes: Lanes, *, certain: bool) -> Expr:
        """Unless the read is `certain`, an undefined cell is only one option of a random index, and reads as NaN."""
        array = self.array(variable)
        if certain and not (defined := array.defined[offsets]).all():
            place = tuple(np.argwhere(~defined)[0])
            name = cell_name(array.name, array.shape, offsets[place])
            message, hint = f"{name} is used but never defined", "check the bounds of the loop that defines it"
            if array.name in self._data.arrays:
                message, hint = f"{name} is missing (NA) in the data", "give it a value, or a distribution with ~"
            if array.name in self._data.arrays and array.pieces:
                hint = "no relation defines that cell either: give it a value, or check the bounds of the loops"
            raise BugsError(message, variable.position, label=lanes.label(int(place[0])), hint=hint)
        values = array.values[offsets]
        if array.nodes is None or not np.isnan(values).any():
            return Expr(values)
        return Expr(array.nodes[offsets], self.builder)

    def settle(self, expression: Expression) -> None:
        """Work out now the `<-` relations that an expression names, as their values are needed."""
        for variable in variables_in([expression]):
            if variable.name in self.statements and variable.name not in self._opening:
                self.define(variable.name)

    def define(self, name: str) -> Array:
        """Evaluate the `<-` relations of an array."""
        array = self.array(self.statements[name][0].relation.target)
        if name not in self._settled:
            self._settled.add(name)
            for piece in array.pieces:
                if isinstance(piece.relation, Deterministic):
                    for chosen, value in by_shape(piece.lanes, partial(self._value, piece.relation)):
                        self.assign(
                            array, Piece(piece.relation, piece.lanes.take(chosen), piece.offsets[chosen]), value
                        )
            if name not in self._random and array.computed is not None and np.isnan(array.values[array.computed]).any():
                self._fold(array)
        return array

    def _fold(self, latest: Array) -> None:
        """Let what a recursion computes from data be numbers, so that it can serve as an index or a bound."""
        arrays = [*self._unfolded, latest]
        values = self.numbers(concatenate([Expr(array.nodes, self.builder) for array in arrays]))  # type: ignore[arg-type]
        for array, found in zip(arrays, np.split(values, np.cumsum([len(array.values) for array in arrays]))):
            array.values[array.computed] = found[array.computed]
        self._unfolded = [array for array in arrays if np.isnan(array.values[array.computed]).any()]

    def numbers(self, value: Expr) -> Values:
        """NaN where the value is not yet known to be a number."""
        if not value.builder:
            return value.array
        self.close()
        try:
            graph, (nodes,) = self.builder.finish(value.array, flatten=False)
        except Cycle:  # reported when the whole graph is finished
            return np.full(value.shape, np.nan)
        return np.where(graph.op[nodes] == CONSTANT, graph.value[nodes], np.nan)

    def assign(self, array: Array, piece: Piece, value: Expr) -> None:
        assert array.nodes is not None
        offsets = fitted(array, piece, value.shape[1:])
        if not value.builder:
            array.values[offsets] = value.array
        if value.builder or np.isnan(value.array).any():
            self.builder.redirect(array.nodes[offsets], value.nodes(self.builder))

    def close(self) -> None:
        """Let the placeholders of known and of undefined cells stand for numbers."""
        for name, array in self.arrays.items():
            if array.nodes is not None:
                numbers = ~np.isnan(array.values) | ~array.defined
                if (fresh := numbers & ~self._closed.get(name, np.False_)).any():
                    self.builder.redirect(array.nodes[fresh], self.builder.constants(array.values[fresh]))
                    self._closed[name] = numbers

    def _value(self, relation: Deterministic, lanes: Lanes) -> Expr:
        known = self._whole_values.pop(relation, None)
        return self.expressions.value(relation.value, lanes) if known is None else known

    def array(self, variable: Variable) -> Array:
        name = variable.name
        if name in self._opening:
            hint = "remove the cycle; if only the size of an array is in doubt, give index ranges on its left side"
            raise BugsError(f"{name} depends on itself{self._circle(name)}", variable.position, hint=hint)
        if name not in self.arrays:
            with self._open_for(name):
                self.arrays[name] = self._open(variable)
        return self.arrays[name]

    def _circle(self, name: str) -> str:
        return ": " + " needs ".join([*self._opening[self._opening.index(name) :], name])

    @contextmanager
    def _open_for(self, name: str) -> Iterator[None]:
        self._opening.append(name)
        try:
            yield
        finally:
            self._opening.pop()

    def _open(self, variable: Variable) -> Array:
        self.check_exists(variable)
        name, given = variable.name, self._data.arrays.get(variable.name)
        targets = [target for statement in self.statements.get(name, []) for target in self._targets(statement)]
        shape = self._shape(variable, given, targets)
        check_size(prod(shape), name, variable)
        values = np.full(prod(shape), np.nan) if given is None else given.ravel().copy()
        array = Array(name, shape, values, ~np.isnan(values))
        for relation, lanes, indices in targets:
            fit = fit_indices(relation.target, shape)
            spelt = [np.arange(1, n + 1)[None] if i is None else i for i, n in zip(indices or [None] * len(fit), fit)]
            offsets = locate(relation.target, fit, spelt, lanes)
            array.pieces.append(Piece(relation, lanes, np.broadcast_to(offsets, (lanes.count, *offsets.shape[1:]))))
        self._claim(array)
        if targets and (given is None or np.isnan(values).any()):
            array.nodes = self.builder.placeholders(len(values))
        return array

    def _targets(self, statement: Statement) -> list[tuple[Relation, Lanes, list[Values | None]]]:
        """The (lane, position) indices on the left, for each set of lanes in which they have one shape."""
        if len(statement.loops) > 1 and statement.loops not in self._lanes:
            check_nest(statement.loops, self.expressions)
        for depth, loop in enumerate(statement.loops, 1):
            if statement.loops[:depth] not in self._lanes:
                outer = self._lanes[statement.loops[: depth - 1]]
                self._lanes[statement.loops[:depth]] = enter(loop, outer, self.expressions)
        lanes, target = self._lanes[statement.loops], statement.relation.target
        if target.name in lanes.counters:
            raise BugsError(f"{target.name} is a loop counter here, so it cannot be defined", target.position)

        def indices(part: Lanes) -> list[Values | None]:
            role = f"an index of {target.name} on the left"
            found = [self.expressions.fixed(index, part, role) if index else None for index in target.indices or ()]
            if not all(index is None or index.size for index in found):
                raise BugsError(f"{role} has no elements", target.position, label=part.label(0))
            return [None if index is None else index.reshape(len(index), -1, order="F") for index in found]

        parts = by_shape(lanes, indices) if lanes.count else []
        return [(statement.relation, lanes if len(k) == lanes.count else lanes.take(k), found) for k, found in parts]

    def _shape(
        self, variable: Variable, given: Values | None, targets: list[tuple[Relation, Lanes, list[Values | None]]]
    ) -> tuple[int, ...]:
        """From `var`, else the data, else the largest index on the left, else the right side."""
        if declaration := self._declared.get(variable.name):
            role = f"the size of {variable.name}"
            extents = [self.expressions.fixed(extent, Lanes(), role) for extent in declaration.indices or () if extent]
            shape = tuple(int(max(extent, 0)) for found in extents for extent in found.flat)
            if given is not None and squeezed(given.shape) != squeezed(shape):
                message = (
                    f"{variable.name} is declared with {shape_text(shape)}, but the data have {shape_text(given.shape)}"
                )
                raise BugsError(message, declaration.position, hint="correct the declaration, or leave it out")
            return shape
        if given is not None:
            return given.shape
        if not targets:
            return (0,) * len(variable.indices or [0])
        relation, lanes, indices = max(targets, key=lambda target: len(target[2]))
        alike = [found for _, _, found in targets if len(found) == len(indices)]
        for other, _, found in targets:
            if 0 < len(found) < len(indices):
                line = relation.target.position.line
                message = f"{variable.name} has {len(indices)} indices on line {line}, but {len(found)} here"
                raise BugsError(message, other.target.position, hint="give one index for each dimension")
        largest = [max((int(i.max()) for i in column if i is not None), default=None) for column in zip(*alike)]
        if indices and None not in largest:
            return tuple(max(extent or 1, 1) for extent in largest)
        right = list(self._right_shape(relation, lanes))
        if not indices:
            return tuple(right)
        for axis, index in enumerate(indices):
            extent = right.pop(0) if right and (index is None or index.shape[1] > 1) else 1
            largest[axis] = max(largest[axis] or 1, extent if index is None else 1)
        return tuple(extent or 1 for extent in largest)

    def _right_shape(self, relation: Relation, lanes: Lanes) -> tuple[int, ...]:
        if isinstance(relation, Stochastic):
            distribution = distribution_of(relation.distribution, self.dialect)
            if distribution.rank == 0 and not distribution.observable:
                return ()
        try:
            if isinstance(relation, Stochastic):
                return squeezed(parameters_of(relation, lanes, self.expressions)[1])
            self._whole_values[relation] = self.expressions.value(relation.value, lanes)
        except Ragged:
            hint = "give a range for each index on the left"
            raise BugsError(
                "the right side changes size from one pass of the loop to the next", relation.target.position, hint=hint
            ) from None
        return self._whole_values[relation].shape[1:]

    def _claim(self, array: Array) -> None:
        """Mark the cells that the relations define; each may be defined once."""
        given, array.computed = array.defined.copy(), np.zeros_like(array.defined) if array.pieces else None
        # WinBUGS lets transformed data be defined by <- and then observed with ~.
        layers = 2 if self.dialect == "winbugs" else 1
        owners = np.full((layers, len(given)), -1, np.int32)
        for number, piece in enumerate(array.pieces):
            computed = isinstance(piece.relation, Deterministic)
            owner, offsets = owners[computed % layers], piece.offsets.ravel()
            earlier, order = owner[offsets], np.arange(len(offsets))
            owner[offsets[::-1]] = order[::-1]
            twice = (earlier >= 0) | (owner[offsets] != order)
            owner[offsets] = number
            if (wrong := twice | (given[offsets] & computed)).any():
                k = int(wrong.argmax())
                name = cell_name(array.name, array.shape, offsets[k])
                message = f"{name} is defined by <-, so it cannot also be data"
                hint = "remove it from the data (use NA for a single cell), or observe it with ~ dsum(...)"
                if earlier[k] >= 0:
                    message = f"{name} is defined twice"
                    hint = f"line {array.pieces[earlier[k]].relation.target.position.line} defines it too; remove one"
                    if isinstance(array.pieces[earlier[k]].relation, Deterministic) != computed:
                        hint += "; if the <- transforms data, move it to a data block or use --dialect winbugs"
                    elif array.pieces[earlier[k]].relation.target.indices is None or not piece.relation.target.indices:
                        hint += " (a name without indices means the whole array)"
                elif twice[k]:
                    message = f"{name} is defined more than once by this relation"
                    hint = "give the left side an index for each loop around it"
                label = piece.lanes.label(k // piece.offsets[0].size)
                raise BugsError(message, piece.relation.target.position, label=label, hint=hint)
            array.defined[offsets] = True
            if computed and array.computed is not None:
                array.computed[offsets] = True


def fitted(array: Array, piece: Piece, shape: tuple[int, ...]) -> Offsets:
    """A piece's offsets as (lane, *shape), if the right side's shape fits the left."""
    left = squeezed(piece.offsets.shape[1:])
    if left != squeezed(shape):
        hint = "make the index ranges agree"
        if not shape:
            hint = "one value is not spread over a block: define the cells in a loop"
        elif not left:
            hint = (
                f"give the left side a range of indices, such as {array.name}[i, 1:{shape[0]}], or index the right side"
            )
        raise BugsError(
            f"the left side has {shape_text(left)} of {array.name}, but the right side gives {shape_text(shape)}",
            piece.relation.target.position,
            label=piece.lanes.label(0),
            hint=hint,
        )
    return piece.offsets.reshape(len(piece.offsets), *shape)

"""Turn an expression of the syntax tree into numbers or nodes: axis 0 is the lanes, and extents of 1 are dropped."""

from dataclasses import dataclass
from math import prod
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bugs import library
from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, concatenate, select
from bugs.algebra.graph import CONSTANT, Nodes, Values
from bugs.errors import BugsError, suggestion
from bugs.graph.lanes import MAX_CELLS, Lanes, Ragged, by_shape, shape_text, squeezed
from bugs.language.syntax import Call, Dialect, Expression, Number, Variable

Offsets = NDArray[np.int64]


class Names(Protocol):
    """What expressions need to know of the variables."""

    builder: Builder
    dialect: Dialect

    def shape(self, variable: Variable) -> tuple[int, ...]: ...

    def read(self, variable: Variable, offsets: Offsets, lanes: Lanes, *, certain: bool) -> Expr: ...

    def settle(self, expression: Expression) -> None: ...


@dataclass(frozen=True)
class RandomIndex:
    """An index that is known only at run time, kept so that its support can be checked."""

    variable: Variable
    nodes: Nodes
    extent: int


class Expressions:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.random_indices: list[RandomIndex] = []

    def value(self, expression: Expression, lanes: Lanes) -> Expr:
        chain = []  # a long sum is deep on the left
        while isinstance(expression, Call) and expression.arguments and _is_operator(expression):
            chain.append(expression)
            expression = expression.arguments[0]
        if isinstance(expression, Number):
            result = Expr([expression.value])
        elif isinstance(expression, Variable):
            result = self._variable(expression, lanes)
        else:
            result = self._call(expression, lanes)
        for call in reversed(chain):
            result = self._apply(call, [result, *(self.value(other, lanes) for other in call.arguments[1:])])
        return result

    def fixed(self, expression: Expression, lanes: Lanes, role: str) -> Values:
        """Whole numbers that the data determine."""
        self.names.settle(expression)
        result = self.value(expression, lanes)
        if result.builder:
            graph, (nodes,) = result.builder.finish(result.array, flatten=False)
            if (graph.op[nodes] != CONSTANT).any():
                hint = "it may depend on data and loop counters, but not on random or missing values"
                raise BugsError(f"{role} must be fixed", expression.position, hint=hint)
            result = Expr(graph.value[nodes])
        return _whole(result.array, expression, lanes, role)

    def ends(self, call: Call, lanes: Lanes, role: str) -> tuple[Values, Values]:
        """The first value and the length of `a:b` in each lane."""
        first, last = (self.fixed(end, lanes, role) for end in call.arguments)
        if first.ndim > 1 or last.ndim > 1:
            raise BugsError("each end of a range must be one number", call.position)
        return first, np.maximum(last - first + 1, 0)

    def _call(self, call: Call, lanes: Lanes) -> Expr:
        if call.name == ":":
            return self._range(call, lanes)
        if call.name in ("length", "dim") and len(call.arguments) == 1:
            shape = self._shape_of(call.arguments[0], lanes)
            return _squeeze(Expr([[prod(shape)] if call.name == "length" else shape or [1]]))

        def work(part: Lanes) -> Expr:
            return self._apply(call, [self.value(argument, part) for argument in call.arguments])

        parts = list(by_shape(lanes, work))
        if len(parts) == 1:
            return parts[0][1]
        order = np.argsort(np.concatenate([chosen for chosen, _ in parts]))
        if len({result.shape[1:] for _, result in parts}) > 1:
            raise Ragged(np.repeat(np.arange(len(parts)), [len(chosen) for chosen, _ in parts])[order])
        lanes_last = [
            result.broadcast_to((len(chosen), *result.shape[1:])).rearrange(np.transpose) for chosen, result in parts
        ]
        return concatenate(lanes_last).rearrange(np.transpose)[order]

    def _apply(self, call: Call, arguments: list[Expr]) -> Expr:
        function = library.find_function(call.name, self.names.dialect)
        if function is None:
            hint = library.REFUSED.get(call.name) or suggestion(call.name, library.FUNCTIONS)
            if library.find_distribution(call.name, self.names.dialect):
                hint = f"{call.name} is a distribution: write ~ in place of <-"
            refused = call.name in library.REFUSED
            message = f"{call.name} is not supported" if refused else f"there is no function {call.name}"
            raise BugsError(message, call.position, hint=hint or "docs/language.md lists the functions")
        least, most = function.arity
        if not least <= len(arguments) <= (most or len(arguments)):
            wanted = least if least == most else f"at least {least}" if most is None else f"{least} to {most}"
            raise BugsError(f"{call.name} takes {wanted} arguments, not {len(arguments)}", call.position)
        if call.name == "%*%" and _is_transpose(call.arguments[1]) and all(side.ndim == 2 for side in arguments):
            arguments = [arguments[0][:, :, None], arguments[1][:, None]]  # an outer product
        try:
            return _squeeze(function(*arguments))
        except library.ShapeError as error:
            given = ", ".join(shape_text(argument.shape[1:]) for argument in arguments)
            raise BugsError(f"{call.name}: {error}", call.position, label=f"given {given}") from None

    def _range(self, call: Call, lanes: Lanes) -> Expr:
        first, length = self.ends(call, lanes, "the end of a range")
        if length.min() != length.max():
            raise Ragged(length)
        if length[0] == 0:
            hint = "a range counts upward; only a loop may run over an empty one"
            raise BugsError(f"the range from {first[0]:g} is empty", call.position, label=lanes.label(0), hint=hint)
        first = first[:1] if first.min() == first.max() else first
        check_size(len(first) * length[0], "this range", call)
        return _squeeze(Expr(first[:, None] + np.arange(length[0])))

    def _shape_of(self, expression: Expression, lanes: Lanes) -> tuple[int, ...]:
        if not isinstance(expression, Variable) or expression.name in lanes.counters:
            return self.value(expression, lanes).shape[1:]
        shape = self.names.shape(expression)
        if expression.indices is None:
            return shape
        return squeezed(tuple(index.shape[1] for index in self._indices(expression, shape, lanes)))

    def _variable(self, variable: Variable, lanes: Lanes) -> Expr:
        if variable.name in lanes.counters:
            if variable.indices is not None:
                raise BugsError(f"the loop counter {variable.name} cannot be indexed", variable.position)
            return Expr(lanes.counters[variable.name])
        shape = fit_indices(variable, self.names.shape(variable))
        indices = self._indices(variable, shape, lanes)
        fixed = [np.arange(1, n + 1)[None] if index.builder else index.array for index, n in zip(indices, shape)]
        certain = not any(index.builder for index in indices)
        block = self.names.read(variable, locate(variable, shape, fixed, lanes), lanes, certain=certain)
        for axis, index in enumerate(indices, 1):
            if index.builder:
                self.random_indices.append(RandomIndex(variable, index.array, shape[axis - 1]))
                options = block.rearrange(np.moveaxis, axis, -1)[..., None, :]
                chosen = select(index.reshape(-1, *[1] * (len(shape) - 1), index.shape[1]), options)
                block = chosen.rearrange(np.moveaxis, -1, axis)
        return _squeeze(block)

    def _indices(self, variable: Variable, shape: tuple[int, ...], lanes: Lanes) -> list[Expr]:
        """(lane, position) for each dimension."""
        shape = fit_indices(variable, shape)
        found = []
        for index, extent in zip(variable.indices or [None] * len(shape), shape):
            value = Expr(np.arange(1, extent + 1)[None]) if index is None else self.value(index, lanes)
            if index is not None and not value.builder:
                value = Expr(_whole(value.array, index, lanes, f"an index of {variable.name}"))
            found.append(value.reshape(value.shape[0], -1))
        return found


def _is_operator(call: Call) -> bool:
    return call.name != ":" and not call.name[0].isalpha()


def _is_transpose(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.name == "t"


def _squeeze(value: Expr) -> Expr:
    return value.reshape(value.shape[0], *squeezed(value.shape[1:]))


def _whole(values: Values, expression: Expression, lanes: Lanes, role: str) -> Values:
    rounded = np.rint(values)
    with np.errstate(invalid="ignore"):
        wrong = ~(abs(values - rounded) < 1e-9)
    if wrong.any():
        message = f"{role} is {values[wrong][0]:g}, which is not a whole number"
        label = lanes.label(int(np.argwhere(wrong)[0][0]))
        raise BugsError(message, expression.position, label=label, hint="use round() or trunc() if that is meant")
    return rounded


def check_size(count: float, what: str, where: Any) -> None:
    if count > MAX_CELLS:
        hint = f"the limit is {MAX_CELLS:,}; check the bounds, or aggregate the data"
        raise BugsError(f"{what} has {count:,.0f} elements", where.position, hint=hint)


def fit_indices(variable: Variable, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The variable's shape with one extent for each index."""
    if variable.indices is None or len(variable.indices) == len(shape):
        return shape
    count = len(variable.indices)
    if prod(shape) == 1 or len(squeezed(shape)) == count:
        return squeezed(shape) or (1,) * count
    raise BugsError(
        f"{variable.name} has {len(shape)} dimension{'s' * (len(shape) != 1)} ({shape_text(shape)}), "
        f"but is used with {count} {'index' if count == 1 else 'indices'}",
        variable.position,
        hint="give one index for each dimension; a blank one means all",
    )


def locate(variable: Variable, shape: tuple[int, ...], indices: list[Values], lanes: Lanes) -> Offsets:
    """Row-major offsets (lane, *block) from (lane, position) indices, which must be in range."""
    check_size(max(map(len, indices), default=1) * prod(index.shape[1] for index in indices) / 5, "this", variable)
    offsets = np.zeros((1,) * (len(shape) + 1), np.int64)
    for axis, (index, extent) in enumerate(zip(indices, shape)):
        if index.min() < 1 or index.max() > extent:
            lane, position = np.argwhere((index < 1) | (index > extent))[0]
            shown = [other[min(lane, len(other) - 1), position if other is index else 0] for other in indices]
            hint = "check the loop's bounds and the length of the data"
            if index[lane, position] == 0:
                hint = "indices count from 1: add 1 to codes that start at 0"
            raise BugsError(
                f"{variable.name}[{','.join(f'{k:.0f}' for k in shown)}] is out of range: "
                f"{variable.name} has {shape_text(shape)}",
                variable.position,
                label=lanes.label(lane),
                hint=hint,
            )
        spread = (len(index), *[1] * axis, -1, *[1] * (len(shape) - axis - 1))
        offsets = offsets * extent + (index.astype(np.int64) - 1).reshape(spread)
    return offsets

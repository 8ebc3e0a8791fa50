"""Turn an expression of the syntax tree into numbers or nodes: axis 0 is the lanes, and extents of 1 are dropped."""

from dataclasses import dataclass
from math import prod
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bugs import library
from bugs.algebra.builder import Builder
from bugs.algebra.expr import MANY_LANES, Expr, concatenate, select
from bugs.algebra.graph import Nodes, Values
from bugs.errors import BugsError
from bugs.graph.lanes import MAX_CELLS, Lanes, Operand, Ragged, by_shape, shape_text, squeezed
from bugs.graph.names import check_arity, function_of
from bugs.language.syntax import Call, Dialect, Expression, Number, Variable

Offsets = NDArray[np.int64]

READS_PER_CELL = 5  # an expression may handle this many times MAX_CELLS, as it keeps less for each
BLOCK = 16


class Names(Protocol):
    """What expressions need to know of the variables."""

    builder: Builder
    dialect: Dialect

    def shape(self, variable: Variable) -> tuple[int, ...]: ...

    def measure(self, variable: Variable) -> tuple[int, ...]: ...

    def read(self, variable: Variable, offsets: Offsets, lanes: Lanes, *, certain: bool) -> Expr: ...

    def has_all(self, variable: Variable, offsets: Offsets) -> bool: ...

    def settle(self, expression: Expression) -> None: ...

    def numbers(self, value: Expr) -> Values: ...


@dataclass(frozen=True)
class RandomSubset:
    """A subset whose (lane, position) indices are not all known before the run."""

    variable: Variable
    lanes: Lanes
    shape: tuple[int, ...]
    indices: tuple[Operand, ...]
    all_defined: bool  # every cell that indices within the shape can reach


@dataclass(frozen=True)
class Choice:
    """The nodes that pick among `options` (last axis) by a random index, which broadcasts to their shape."""

    picks: Nodes
    index: Nodes
    options: Expr


class Expressions:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.random_subsets: list[RandomSubset] = []
        self.choices: list[Choice] = []
        self.illegal: dict[Call, str] = {}  # calls that made NaN of numbers, each as text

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
            result = self._apply(call, [result, *(self.value(other, lanes) for other in call.arguments[1:])], lanes)
        return result

    def fixed(self, expression: Expression, lanes: Lanes, role: str) -> Values:
        """Whole numbers that the data determine."""
        self.names.settle(expression)
        result = self.value(expression, lanes)
        values = self.names.numbers(result)
        if result.builder and np.isnan(values).any():
            hint = "it may depend on data and loop counters, but not on random or missing values"
            if role == "the end of a range":
                hint += "; to sum up to a random k, weight each term j by step(k - j)"
            raise BugsError(f"{role} must be fixed", expression.position, hint=hint)
        return _whole(values, expression, lanes, role)

    def ends(self, call: Call, lanes: Lanes, role: str) -> tuple[Values, Values]:
        """The first value and the length of `a:b` in each lane."""
        first, last = (self.fixed(end, lanes, role) for end in call.arguments)
        if first.ndim > 1 or last.ndim > 1:
            raise BugsError("each end of a range must be one number", call.position, hint="is an index missing?")
        return first, np.maximum(last - first + 1, 0)

    def _call(self, call: Call, lanes: Lanes) -> Expr:
        if call.name == ":":
            return self._range(call, lanes)

        def work(part: Lanes) -> Expr:
            if call.name in ("length", "dim"):
                check_arity(call, 1, 1)
                shape = self._shape_of(call.arguments[0], part)
                return _squeeze(Expr([[prod(shape)] if call.name == "length" else shape or [1]]))
            arguments = [self.value(argument, part) for argument in call.arguments]
            if call.name == "sum" and part.count < lanes.count:
                arguments = [_in_blocks(argument) for argument in arguments]
            return self._apply(call, arguments, part)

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

    def _apply(self, call: Call, arguments: list[Expr], lanes: Lanes) -> Expr:
        function = function_of(call, self.names.dialect)
        if call.name == "%*%" and _is_transpose(call.arguments[1]) and all(side.ndim == 2 for side in arguments):
            arguments = [arguments[0][:, :, None], arguments[1][:, None]]  # an outer product
        if call.name == "rep":
            arguments[1] = self._counts(call, lanes)
        _check_work(call, arguments)
        if call.name not in ("c", "sum") and not all(prod(argument.shape) for argument in arguments):
            raise BugsError(f"an argument of {call.name} has no elements", call.position, label=lanes.label(0))
        try:
            result = _squeeze(function(*arguments))
        except library.ShapeError as error:
            given = ", ".join(shape_text(argument.shape[1:]) for argument in arguments)
            raise BugsError(f"{call.name}: {error}", call.position, label=f"given {given}") from None
        if not result.builder and np.isnan(result.array).any():
            self._note_illegal(call, arguments, result, lanes)
        return result

    def _counts(self, call: Call, lanes: Lanes) -> Expr:
        """The second argument of rep, which decides the shape of its result."""
        counts = self.fixed(call.arguments[1], lanes, "a count of rep")
        if (counts != counts[:1]).any():
            raise Ragged(np.unique(counts, axis=0, return_inverse=True)[1].ravel())
        return Expr(counts[:1])

    def _note_illegal(self, call: Call, arguments: list[Expr], result: Expr, lanes: Lanes) -> None:
        lane = int(np.argwhere(np.isnan(result.array))[0][0])
        own = [argument.array[min(lane, len(argument.array) - 1)] for argument in arguments]
        if not any(np.isnan(values).any() for values in own):
            shown = [f"{values:g}" if values.ndim == 0 else "..." for values in own]
            text = f" {call.name} ".join(shown) if _is_operator(call) else f"{call.name}({', '.join(shown)})"
            self.illegal.setdefault(call, f"{text} on line {call.position.line} {lanes.label(lane)}".strip())

    def _range(self, call: Call, lanes: Lanes) -> Expr:
        first, length = self.ends(call, lanes, "the end of a range")
        if length.min() != length.max():
            check_size(length.sum(), "this range, over all passes of its loop,", call, READS_PER_CELL)
            raise Ragged(length)
        if length[0] == 0:
            hint = "a range counts upward, and only a loop may run over an empty one: define this case on its own"
            raise BugsError(f"the range from {first[0]:g} is empty", call.position, label=lanes.label(0), hint=hint)
        first = first[:1] if first.min() == first.max() else first
        check_size(len(first) * length[0], "this range", call)
        return _squeeze(Expr(first[:, None] + np.arange(length[0])))

    def _shape_of(self, expression: Expression, lanes: Lanes) -> tuple[int, ...]:
        if not isinstance(expression, Variable) or expression.name in lanes.counters:
            return self.value(expression, lanes).shape[1:]
        shape = self.names.measure(expression)
        if expression.indices is None:
            return shape
        return tuple(index.shape[1] for index in self.indices(expression, shape, lanes))

    def _variable(self, variable: Variable, lanes: Lanes) -> Expr:
        if variable.name in lanes.counters:
            if variable.indices is not None:
                raise BugsError(f"the loop counter {variable.name} cannot be indexed", variable.position)
            return Expr(lanes.counters[variable.name])
        shape = fit_indices(variable, self.names.shape(variable))
        if not prod(shape):
            hint = "it is empty in the data, or the loop that defines it never runs"
            raise BugsError(f"{variable.name} has no elements", variable.position, hint=hint)
        indices = self.indices(variable, shape, lanes)
        fixed = [np.arange(1, n + 1)[None] if index.builder else index.array for index, n in zip(indices, shape)]
        certain, offsets = not any(index.builder for index in indices), locate(variable, shape, fixed, lanes)
        block = self.names.read(variable, offsets, lanes, certain=certain)
        if not certain:
            operands = tuple(index.array for index in indices)
            self.random_subsets.append(
                RandomSubset(variable, lanes, shape, operands, self.names.has_all(variable, offsets))
            )
        for axis, index in enumerate(indices, 1):
            if index.builder:
                options = block.rearrange(np.moveaxis, axis, -1)[..., None, :]
                index = index.reshape(-1, *[1] * (len(shape) - 1), index.shape[1])
                size = prod(np.broadcast_shapes((*index.shape, 1), options.shape))
                check_size(size, f"the choice among the cells of {variable.name}", variable, READS_PER_CELL)
                chosen = select(index, options)
                self.choices.append(Choice(chosen.array, index.array, options))
                block = chosen.rearrange(np.moveaxis, -1, axis)
        return _squeeze(block)

    def indices(self, variable: Variable, shape: tuple[int, ...], lanes: Lanes) -> list[Expr]:
        """(lane, position) for each dimension."""
        shape = fit_indices(variable, shape)
        found = []
        for index, extent in zip(variable.indices or [None] * len(shape), shape):
            value = Expr(np.arange(1, extent + 1)[None]) if index is None else self.value(index, lanes)
            if index is not None and not value.builder:
                value = Expr(_whole(value.array, index, lanes, f"an index of {variable.name}"))
            if index is not None and not value.array.size:
                raise BugsError(f"an index of {variable.name} has no elements", index.position, label=lanes.label(0))
            found.append(value.rearrange(np.reshape, (value.shape[0], prod(value.shape[1:])), order="F"))
        return found


def _is_operator(call: Call) -> bool:
    return call.name != ":" and not call.name[0].isalpha()


def _is_transpose(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.name == "t"


def _check_work(call: Call, arguments: list[Expr]) -> None:
    """Refuse a call that would handle too many elements."""
    lanes, sizes = max(a.shape[0] for a in arguments), [prod(argument.shape[1:]) for argument in arguments]
    what = f"this use of {call.name}"
    if call.name == "rep":
        counts = np.maximum(arguments[1].array, 0)
        check_size(lanes * counts.sum() * (sizes[0] if counts.size == 1 else 1), what, call)
    elif call.name == "%*%":
        inner = max(arguments[0].shape[-1], 1) if arguments[0].ndim > 1 else 1
        products, kept = lanes * sizes[0] * sizes[1] / inner, any(a.builder for a in arguments)
        check_size(products / inner, what, call)
        check_size(products, f"the table of products in {what}", call, READS_PER_CELL if kept else 100)
    else:
        check_size(lanes * (sum(sizes) if call.name[0].isalpha() else max(sizes)), what, call, READS_PER_CELL)


def _in_blocks(terms: Expr) -> Expr:
    """Fewer terms with the same sum. Running sums, `sum(h[1:j])`, then share their blocks and are not quadratic."""
    if not terms.builder or terms.ndim != 2 or terms.shape[1] < 2 * BLOCK:
        return terms
    full = terms.shape[1] // BLOCK * BLOCK
    return concatenate([_in_blocks(terms[:, :full].reshape(len(terms.array), -1, BLOCK).sum()), terms[:, full:]])


def _squeeze(value: Expr) -> Expr:
    """Reshaping also gives each operation its own node, and so JAGS's rounding. A very long loop goes without."""
    if value.ndim == 1 and value.shape[0] >= MANY_LANES:
        return value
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


def check_size(count: float, what: str, where: Any, allowance: int = 1) -> None:
    if count > MAX_CELLS * allowance:
        hint = f"the limit is {MAX_CELLS * allowance:,}; check the bounds, or aggregate the data"
        shown = f"{count:,.0f}" if count < 1e18 else "more than 1e18"
        raise BugsError(f"{what} has {shown} elements", where.position, hint=hint)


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


def locate(variable: Variable, shape: tuple[int, ...], indices: list[NDArray[Any]], lanes: Lanes) -> Offsets:
    """Row-major offsets (lane, *block) from (lane, position) indices, which must be in range."""
    size = max(map(len, indices), default=1) * prod(index.shape[1] for index in indices)
    check_size(size, f"this subset of {variable.name}, over all passes of its loops,", variable, READS_PER_CELL)
    offsets = np.zeros((1,) * (len(shape) + 1), np.int64)
    for axis, (index, extent) in enumerate(zip(indices, shape)):
        if index.min(initial=1) < 1 or index.max(initial=0) > extent:
            lane, position = np.argwhere((index < 1) | (index > extent))[0]
            shown = [other[min(lane, len(other) - 1), position if other is index else 0] for other in indices]
            hint = "check the loop's bounds and the length of the data"
            if index[lane, position] == 0:
                hint = "indices count from 1: add 1 to codes that start at 0, and start a loop that looks back at 2"
            elif index[lane, position] < 0:
                hint = "a negative index does not leave a cell out, as it does in R; list the cells that you want"
            raise BugsError(
                f"{variable.name}[{','.join(f'{k:.0f}' for k in shown)}] is out of range: "
                f"{variable.name} has {shape_text(shape)}",
                variable.position,
                label=lanes.label(lane),
                hint=hint,
            )
        spread = (len(index), *[1] * axis, index.shape[1], *[1] * (len(shape) - axis - 1))
        offsets = offsets * extent + (index.astype(np.int64) - 1).reshape(spread)
    return offsets

"""The relations of a block, each with the loops around it, and the order in which to take them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from bugs.algebra.graph import spans
from bugs.graph.expressions import Expressions, check_size
from bugs.graph.lanes import Lanes, by_shape
from bugs.language.syntax import Call, Deterministic, Expression, Loop, Relation, Variable


@dataclass(frozen=True, eq=False)
class Statement:
    relation: Relation
    loops: tuple[Loop, ...]

    def expressions(self) -> list[Expression | None]:
        relation = self.relation
        parts = [*(loop.values for loop in self.loops), *(relation.target.indices or ())]
        if isinstance(relation, Deterministic):
            return [*parts, relation.value]
        bounds = (relation.bounds.lower, relation.bounds.upper) if relation.bounds else ()
        return [*parts, *relation.distribution.arguments, *bounds]

    def mentions(self) -> list[Variable]:
        """Every variable that it reads."""
        return list(variables_in(self.expressions()))


def statements(body: Iterable[Relation | Loop], loops: tuple[Loop, ...] = ()) -> Iterator[Statement]:
    for item in body:
        if isinstance(item, Loop):
            yield from statements(item.body, (*loops, item))
        else:
            yield Statement(item, loops)


def parts_of(expressions: Iterable[Expression | None], *, values_only: bool = False) -> Iterator[Variable | Call]:
    """With `values_only`, not what is inside length() and dim()."""
    waiting = list(expressions)
    while waiting:
        expression = waiting.pop()
        if isinstance(expression, Variable):
            yield expression
            waiting += expression.indices or ()
        elif isinstance(expression, Call) and not (values_only and expression.name in ("length", "dim")):
            yield expression
            waiting += expression.arguments


def variables_in(expressions: Iterable[Expression | None], *, values_only: bool = False) -> Iterator[Variable]:
    return (part for part in parts_of(expressions, values_only=values_only) if isinstance(part, Variable))


def parents_first(needs: dict[str, list[str]]) -> list[str]:
    """The names, each after those it needs, as far as recursions allow."""
    order, seen = [], set()
    for root in needs:
        path = [] if root in seen else [(root, iter(needs[root]))]
        seen.add(root)
        while path:
            parent = next((name for name in path[-1][1] if name in needs and name not in seen), None)
            if parent is None:
                order.append(path.pop()[0])
            else:
                seen.add(parent)
                path.append((parent, iter(needs[parent])))
    return order


def check_nest(loops: tuple[Loop, ...], expressions: Expressions) -> None:
    """Refuse loops that are too long together, before the outer ones take any memory."""
    count, counters = 1.0, {loop.counter for loop in loops}
    for loop in loops:
        if not (count and _is_range(loop.values)) or any(v.name in counters for v in variables_in([loop.values])):
            return
        count *= expressions.ends(loop.values, Lanes(), f"the range of {loop.counter}")[1][0]
        check_size(count, f"the loop over {loop.counter}", loop)


def _is_range(expression: Expression) -> TypeGuard[Call]:
    return isinstance(expression, Call) and expression.name == ":"


def enter(loop: Loop, outer: Lanes, expressions: Expressions) -> Lanes:
    """The lanes inside a loop."""
    role = f"the range of {loop.counter}"
    if outer.count == 0:
        return outer
    if _is_range(span := loop.values):
        first, length = np.zeros((2, outer.count))
        for chosen, ends in by_shape(outer, lambda part: expressions.ends(span, part, role)):
            first[chosen], length[chosen] = ends
        check_size(length.sum(), f"the loop over {loop.counter}", loop)
        lane, step = spans(np.zeros(outer.count, np.int32), length.astype(np.int32))
        values = first[lane] + step
    else:
        lanes, found = [], []
        for chosen, part in by_shape(outer, lambda part: expressions.fixed(loop.values, part, role)):
            part = part.T.reshape(-1, len(part)).T
            check_size(len(chosen) * part.shape[1], f"the loop over {loop.counter}", loop)
            lanes.append(np.repeat(chosen, part.shape[1]))
            found.append(np.broadcast_to(part, (len(chosen), part.shape[1])).ravel())
        lane, values = np.concatenate(lanes), np.concatenate(found)
    return Lanes(len(lane), {**outer.take(lane).counters, loop.counter: values})

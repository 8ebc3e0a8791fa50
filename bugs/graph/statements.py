"""The relations of a block, each with the loops around it, and the order in which to take them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import spans
from bugs.graph.expressions import Expressions, check_size
from bugs.graph.lanes import Lanes, by_shape
from bugs.language.syntax import Call, Deterministic, Expression, Loop, Relation, Variable


@dataclass(frozen=True, eq=False)
class Statement:
    relation: Relation
    loops: tuple[Loop, ...]

    def mentions(self) -> list[Variable]:
        """Every variable that it reads."""
        relation = self.relation
        parts = [*(loop.values for loop in self.loops), *(relation.target.indices or ())]
        if isinstance(relation, Deterministic):
            parts.append(relation.value)
        else:
            parts += [
                relation.distribution,
                *((relation.bounds.lower, relation.bounds.upper) if relation.bounds else ()),
            ]
        return list(variables_in(parts))


def statements(body: Iterable[Relation | Loop], loops: tuple[Loop, ...] = ()) -> Iterator[Statement]:
    for item in body:
        if isinstance(item, Loop):
            yield from statements(item.body, (*loops, item))
        else:
            yield Statement(item, loops)


def variables_in(expressions: Iterable[Expression | None]) -> Iterator[Variable]:
    waiting = list(expressions)
    while waiting:
        expression = waiting.pop()
        if isinstance(expression, Variable):
            yield expression
            waiting += expression.indices or ()
        elif isinstance(expression, Call):
            waiting += expression.arguments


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


def enter(loop: Loop, outer: Lanes, expressions: Expressions) -> Lanes:
    """The lanes inside a loop."""
    role = f"the range of {loop.counter}"
    if outer.count == 0:
        return outer
    if isinstance(loop.values, Call) and loop.values.name == ":":
        first, length = (np.broadcast_to(end, outer.count) for end in expressions.ends(loop.values, outer, role))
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

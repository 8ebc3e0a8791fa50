"""Let syntax trees of any length be pickled."""

from typing import Any

from bugs.errors import Position
from bugs.language.syntax import Call, Expression


def flatten(call: Call) -> tuple[Any, ...]:
    """How to pickle a call. By default pickle would recurse down the left of a long sum, and overflow."""
    if len(call.arguments) != 2:
        return Call, (call.name, call.arguments, call.position)
    first: Expression = call
    steps = []
    while isinstance(first, Call) and len(first.arguments) == 2:
        steps.append((first.name, first.arguments[1], first.position))
        first = first.arguments[0]
    return _unflatten, (first, steps[::-1])


def _unflatten(node: Expression, steps: list[tuple[str, Expression, Position]]) -> Expression:
    for name, right, position in steps:
        node = Call(name, (node, right), position)
    return node

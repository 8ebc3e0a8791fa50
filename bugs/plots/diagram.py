"""A model as its variables, their dependencies and the plates that they lie in."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from bugs.language.syntax import Call, Expression, Loop, Number, Program, Relation, Stochastic, Variable

Kind = Literal["observed", "unobserved", "deterministic", "constant"]
Plate = tuple[str, ...]  # the ranges of a nest of loops, from the outermost; () is the whole model


@dataclass(frozen=True)
class Node:
    name: str
    kind: Kind
    plate: Plate
    distribution: str = ""


@dataclass(frozen=True)
class Diagram:
    nodes: dict[str, Node]
    edges: list[tuple[str, str]]  # parent, child
    plates: dict[Plate, str]  # with their captions


def build_diagram(program: Program, observed: Collection[str], constants: bool) -> Diagram:
    """Loops over the same range share a plate. A variable with several statements lies in the deepest plate."""
    statements = list(_statements(program.model, ()))
    nodes: dict[str, Node] = {}
    captions: dict[Plate, str] = {}

    def add(name: str, kind: Kind, loops: tuple[Loop, ...], distribution: str = "") -> None:
        if name not in nodes:
            nodes[name] = Node(name, kind, _plate(loops), distribution)
            for depth, loop in enumerate(loops, 1):
                captions.setdefault(_plate(loops[:depth]), f"{loop.counter} in {_spell(loop.values)}")

    for relation, loops in sorted(statements, key=lambda pair: (not isinstance(pair[0], Stochastic), -len(pair[1]))):
        name = relation.target.name
        if isinstance(relation, Stochastic):
            add(name, "observed" if name in observed else "unobserved", loops, relation.distribution.name)
        else:
            add(name, "deterministic", loops)
    edges = []
    for relation, loops in statements:
        for parent in _variables(_inputs(relation)):
            if (constants or parent.name in nodes) and all(parent.name != loop.counter for loop in loops):
                used = {index.name for index in _variables(parent.indices or ())}
                add(parent.name, "constant", tuple(loop for loop in loops if loop.counter in used))
                edges.append((parent.name, relation.target.name))
    return Diagram(nodes, list(dict.fromkeys(edges)), captions)


def _statements(
    body: Iterable[Relation | Loop], loops: tuple[Loop, ...]
) -> Iterator[tuple[Relation, tuple[Loop, ...]]]:
    for statement in body:
        if isinstance(statement, Loop):
            yield from _statements(statement.body, (*loops, statement))
        else:
            yield statement, loops


def _plate(loops: tuple[Loop, ...]) -> Plate:
    return tuple(_spell(loop.values) for loop in loops)


def _inputs(relation: Relation) -> list[Expression | None]:
    if not isinstance(relation, Stochastic):
        return [relation.value]
    return [relation.distribution, *([relation.bounds.lower, relation.bounds.upper] if relation.bounds else [])]


def _variables(expressions: Iterable[Expression | None]) -> Iterator[Variable]:
    """Those read for their values or as indices; the ends of a range such as 1:K only give a size."""
    pending = list(expressions)[::-1]
    while pending:
        expression = pending.pop()
        if isinstance(expression, Variable):
            yield expression
            pending.extend(reversed(expression.indices or ()))
        elif isinstance(expression, Call) and expression.name != ":":
            pending.extend(reversed(expression.arguments))


def _spell(expression: Expression | None, depth: int = 0) -> str:
    """Compact text for a loop's range."""
    if expression is None:
        return ""
    if isinstance(expression, Number):
        return f"{expression.value:.15g}"
    if depth > 8:
        return "…"
    if isinstance(expression, Variable):
        indices = ",".join(_spell(index, depth + 1) for index in expression.indices or ())
        return expression.name if expression.indices is None else f"{expression.name}[{indices}]"
    arguments = [_spell(argument, depth + 1) for argument in expression.arguments]
    if expression.name[0].isalpha():
        return f"{expression.name}({','.join(arguments)})"
    text = expression.name.join(arguments) if len(arguments) > 1 else expression.name + arguments[0]
    return f"({text})" if depth else text

"""Turn Lark's parse tree into the syntax tree."""

from typing import Any

from lark import Token, Transformer_NonRecursive, Tree, v_args
from lark.exceptions import VisitError

from bugs.errors import BugsError, Position, Source
from bugs.language.syntax import (
    Bounds,
    Call,
    Deterministic,
    Expression,
    Loop,
    Number,
    Program,
    Relation,
    Stochastic,
    Variable,
)

MAX_NESTING = 100
INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}

Block = tuple[Relation | Loop, ...]


def span(source: Source, first: Token, last: Token | None = None) -> Position:
    """From the start of one token to the end of another."""
    length = ((last or first).end_pos or 0) - (first.start_pos or 0)
    return Position(source, first.line or 1, first.column or 1, max(length, 1))


def build(source: Source, tree: Tree) -> Any:
    """The node for the parse tree's start rule. A program comes back marked as JAGS."""
    try:
        return _Builder(source).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


@v_args(inline=True)
class _Builder(Transformer_NonRecursive):
    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self.source = source
        self.depths: dict[object, int] = {}

    def _nest(self, node: Any, children: tuple[object, ...], beside: object = None) -> Any:
        """Record how deep later stages must recurse. They loop over an operator's left operand, given as `beside`."""
        depth = max([self.depths.get(beside, 0), *(1 + self.depths.get(child, 0) for child in children)])
        if depth > MAX_NESTING:
            raise BugsError(
                f"this is nested more than {MAX_NESTING} levels deep",
                node.position,
                hint="give the inner parts names of their own, with <-",
            )
        self.depths[node] = depth
        return node

    def program(self, declarations: tuple[Variable, ...] | None, data: Block | None, _: Token, model: Block) -> Program:
        return Program(self.source, "jags", declarations or (), data or (), model)

    def declarations(self, *variables: Variable) -> tuple[Variable, ...]:
        for variable in variables:
            if None in (variable.indices or ()):
                raise BugsError(
                    f"the declaration of {variable.name} leaves a size blank",
                    variable.position,
                    hint="give every size, as in var x[n, 3], or drop the declaration",
                )
        return variables

    def block(self, *statements: Relation | Loop) -> Block:
        return statements

    def loop(self, keyword: Token, counter: Token, values: Expression, body: Block) -> Loop:
        return self._nest(Loop(str(counter), values, body, span(self.source, keyword, counter)), body)

    def stochastic(self, target: Variable, distribution: Call, bounds: Bounds | None) -> Stochastic:
        return Stochastic(target, distribution, bounds)

    def bounds(self, kind: Token, lower: Expression | None, upper: Expression | None, close: Token) -> Bounds:
        return Bounds(kind.value, lower, upper, span(self.source, kind, close))

    def deterministic(self, target: Variable, _: Token, value: Expression) -> Deterministic:
        return Deterministic(target, value)

    def linked(self, link: Token, target: Variable, _: Token, value: Expression) -> Deterministic:
        position = span(self.source, link)
        if link not in INVERSE_LINKS:
            raise BugsError(
                f"{link} cannot stand on the left of a relation",
                position,
                hint=f"the link functions are {', '.join(INVERSE_LINKS)}; indices go in square brackets",
            )
        return Deterministic(target, Call(INVERSE_LINKS[link], (value,), position))

    def binary(self, left: Expression, operator: Token, right: Expression) -> Call:
        name = "^" if operator == "**" else str(operator)
        return self._nest(Call(name, (left, right), span(self.source, operator)), (right,), beside=left)

    def unary(self, operator: Token, operand: Expression) -> Call:
        return self._nest(Call(str(operator), (operand,), span(self.source, operator)), (operand,))

    def number(self, digits: Token) -> Number:
        return Number(float(digits), span(self.source, digits))

    def call(self, name: Token, *rest: Any) -> Call:
        arguments, close = rest[:-1], rest[-1]
        return self._nest(Call(str(name), arguments, span(self.source, name, close)), arguments)

    def variable(self, name: Token, *rest: Any) -> Variable:
        if not rest:
            return Variable(str(name), None, span(self.source, name))
        indices, close = rest[:-1], rest[-1]
        return self._nest(Variable(str(name), indices, span(self.source, name, close)), indices)

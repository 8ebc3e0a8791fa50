"""Tell JAGS from WinBUGS, and find the texts that the two read differently."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from lark import Token

from bugs.errors import BugsError, Position, warn
from bugs.language.syntax import Call, Deterministic, Dialect, Expression, Loop, Number, Program, Relation, Variable
from bugs.language.tree import span

WINBUGS_NAMES = frozenset(
    """car.l1 car.normal car.proper cumulative cut density deviance dflat dgev dgpar dloglik mv.car ranked
    replicate.post replicate.prior spatial.disc spatial.exp spatial.pred spatial.unipred""".split()  # noqa: SIM905
)
JAGS_NAMES = frozenset(
    """^ %*% < <= > >= == != && || ! c dbetabin dim dinterval dmnorm.vcov dnormmix dordered.logit dordered.probit
    dround dscaled.gamma dscaled.wishart dsum ifelse length order rep t""".split()  # noqa: SIM905
)
CHOOSE = "choose with --dialect jags or --dialect winbugs (dialect= in Python)"
COLON_READINGS = "JAGS reads 1:n + 1 as (1:n) + 1, WinBUGS as 1:(n + 1)"


@dataclass(frozen=True)
class _Sign:
    what: str
    position: Position

    def __str__(self) -> str:
        return f"{self.what} on line {self.position.line}"


def detect_dialect(program: Program, tokens: list[Token], colons: list[Token], *, winbugs_data: bool) -> Dialect:
    """WinBUGS if the model or its data have syntax that only WinBUGS has, and otherwise JAGS."""
    winbugs = next(_winbugs_signs(program, tokens), "the format of the data" if winbugs_data else None)
    jags = next(_jags_signs(program, tokens), None)
    ranges = [_Sign(COLON_READINGS, span(program.source, colon)) for colon in colons]
    if winbugs and jags and (difference := next(iter(ranges), None) or next(_differences(program), None)):
        raise BugsError(
            f"cannot tell the dialect: {winbugs} is WinBUGS, but {jags} is JAGS",
            difference.position,
            label=difference.what,
            hint=CHOOSE,
        )
    if ranges and not (winbugs or jags):
        message = f"the range on line {ranges[0].position.line} is read as in JAGS"
        doubt = BugsError(message, ranges[0].position, label=COLON_READINGS, hint=f"add parentheses, or {CHOOSE}")
        warn(str(doubt))
    return "winbugs" if winbugs else "jags"


@dataclass
class _Bracket:
    """An open bracket, and what the current item between its commas has outside inner brackets."""

    holds_ranges: bool
    colons: list[Token] = field(default_factory=list)
    has_arithmetic: bool = False


def ambiguous_colons(tokens: list[Token]) -> list[Token]:
    """The colons of indices and loops that have arithmetic beside them, as in `x[1:j - 1]`."""
    found = []
    brackets = [_Bracket(holds_ranges=False)]
    for previous, token in itertools.pairwise(tokens):
        bracket = brackets[-1]
        if token in ("(", "["):
            brackets.append(_Bracket(holds_ranges=token == "[" or previous.type == "FOR"))
        elif token in (",", ")", "]"):
            if bracket.holds_ranges and bracket.has_arithmetic and len(bracket.colons) == 1:
                found += bracket.colons
            brackets[-1:] = [_Bracket(bracket.holds_ranges)] if token == "," else []
        elif token == ":":
            bracket.colons.append(token)
        elif token in ("+", "-", "*", "/") and previous.type in ("NAME", "NUMBER", "CLOSE", "END_INDEX"):
            bracket.has_arithmetic = True
    return found


def _winbugs_signs(program: Program, tokens: list[Token]) -> Iterator[_Sign]:
    for previous, token in itertools.pairwise(tokens):
        if previous == "model" and token == ";":
            yield _Sign("model;", span(program.source, token))
    kinds: dict[tuple[object, ...], type] = {}
    for counters, relation in _relations(program.model):
        target = relation.target
        if kinds.setdefault((counters, *map(_spelling, _nodes(target))), type(relation)) is not type(relation):
            yield _Sign(f"giving {target.name} both <- and ~", target.position)
        if not isinstance(relation, Deterministic) and relation.bounds and relation.bounds.kind == "C":
            yield _Sign("C(,)", relation.bounds.position)
        for call in _calls(relation):
            if call.name in WINBUGS_NAMES or (call.name == "rank" and len(call.arguments) == 2):
                yield _Sign(f"{call.name}()", call.position)


def _jags_signs(program: Program, tokens: list[Token]) -> Iterator[_Sign]:
    for token, following in itertools.pairwise(tokens):
        name = "^" if token == "**" else token
        if token in ("var", "data", "=") or (name in JAGS_NAMES and (token.type != "NAME" or following == "(")):
            yield _Sign(f"'{token}'", span(program.source, token))


def _differences(program: Program) -> Iterator[_Sign]:
    """Relations that both dialects run, with different meanings."""
    for _, relation in _relations(program.data + program.model):
        if isinstance(relation, Deterministic):
            continue
        if relation.distribution.name == "dhyper":
            yield _Sign("dhyper takes other parameters in WinBUGS than in JAGS", relation.distribution.position)
        if relation.bounds and relation.bounds.kind == "I":
            operands = (relation.distribution, relation.bounds.lower, relation.bounds.upper)
            if any(isinstance(node, Variable) for operand in operands for node in _nodes(operand)):
                yield _Sign("I(,) truncates in JAGS and censors in WinBUGS", relation.bounds.position)


def _relations(block: tuple[Relation | Loop, ...], loops: tuple = ()) -> Iterator[tuple[tuple, Relation]]:
    """Each relation, with the spelling of the loops around it."""
    for statement in block:
        if isinstance(statement, Loop):
            header = (statement.counter, *map(_spelling, _nodes(statement.values)))
            yield from _relations(statement.body, (*loops, header))
        else:
            yield loops, statement


def _calls(relation: Relation) -> Iterator[Call]:
    right = relation.value if isinstance(relation, Deterministic) else relation.distribution
    return (node for node in _nodes(right) if isinstance(node, Call))


def _nodes(expression: Expression | None) -> Iterator[Expression | None]:
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += node.arguments
        elif isinstance(node, Variable):
            pending += node.indices or ()


def _spelling(node: Expression | None) -> object:
    if isinstance(node, Call):
        return node.name, len(node.arguments)
    if isinstance(node, Variable):
        return node.name, -len(node.indices or ())
    return node.value if isinstance(node, Number) else None

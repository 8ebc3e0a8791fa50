"""Parse a model, or the name of a variable."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput

from bugs.errors import BugsError, Source
from bugs.language.dialect import ambiguous_colons, detect_dialect
from bugs.language.mistakes import syntax_error
from bugs.language.syntax import Dialect, Program, Variable
from bugs.language.tree import build

REQUEST = "request"  # what messages call the text given to parse_variable


def parse(source: Source, dialect: Dialect | None = None, *, winbugs_data: bool = False) -> Program:
    """The model as its dialect reads it. With no dialect given, the model and the format of its data tell which."""
    if dialect not in (None, "jags", "winbugs"):
        raise BugsError(f"there is no dialect {dialect!r}", hint="the dialects are 'jags' and 'winbugs'")
    program, tokens = _read(source, "program")
    colons = ambiguous_colons(tokens)
    dialect = dialect or detect_dialect(program, tokens, colons, winbugs_data=winbugs_data)
    if dialect == "winbugs" and colons:
        program, _ = _read(source, "program", loose_colons={colon.start_pos for colon in colons})
    return replace(program, dialect=dialect)


def parse_variable(text: str) -> Variable:
    """A request for a variable or a part of one, such as `b` or `b[1:2,3]`."""
    try:
        return _read(Source(REQUEST, text), "variable")[0]
    except BugsError:
        raise BugsError(f"{text!r} is not the name of a variable", hint="write b, b[2] or b[1:2,3]") from None


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start=["program", "variable"])


def _read(source: Source, start: str, loose_colons: Collection[int | None] = ()) -> tuple[Any, list[Token]]:
    reader = _parser().parse_interactive(source.text, start=start)
    tokens: list[Token] = []
    try:
        for token in reader.iter_parse():
            if token.start_pos in loose_colons:
                token.type = "LOOSE_COLON"
            tokens.append(token)
        tree = reader.feed_eof()
    except UnexpectedInput as error:
        raise syntax_error(source, tokens, error) from None
    return build(source, tree), tokens

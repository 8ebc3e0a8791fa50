"""Say what a syntax error probably is, and what to write instead."""

import re
import unicodedata
from dataclasses import dataclass

from lark import Token, UnexpectedInput, UnexpectedToken

from bugs.errors import BugsError, Position, Source
from bugs.language.tree import span

CLOSERS = {"(": ")", "[": "]", "{": "}"}
RECENT_TOKENS = 400
NO_IF = "there is no if or while statement: write x <- ifelse(condition, a, b), or loop over the cases that apply"
LOOKALIKES = {"−": "-", "–": "-", "—": "-", "∼": "~", "˜": "~", "←": "<-", "×": "*", "∗": "*", "≤": "<=", "≥": ">="}


@dataclass(frozen=True)
class _Mistake:
    """`before` matches the end of the accepted tokens, joined by spaces; `at` matches the text from the error on."""

    before: str
    at: str
    hint: str


# The first that matches is shown. "^" in `before` is the start of the file.
MISTAKES = [
    _Mistake("", r"/\*", "this comment is never closed: end it with */"),
    _Mistake(r"(^| )(if|else)( \( [^{}~]*)?", r"\{|[^{}\n]*\)\s*\{", NO_IF),
    _Mistake(r"(^| )(if|while) \( [^{}~]*", "", NO_IF),
    _Mistake("", r"%%", "there is no %% operator: write a - b * trunc(a / b)"),
    _Mistake("", r"%/%", "there is no %/% operator: write trunc(a / b)"),
    _Mistake("", r"%_%", "%_% is R2WinBUGS's glue for bounds: delete it"),
    _Mistake("", r"%", "the only %...% operator is %*%, and comments start with #"),
    _Mistake(r"/", r"/", "comments start with #"),
    _Mistake("", r"//", "comments start with #"),
    _Mistake("", r"&", "write && for 'and'"),
    _Mistake("", r"\|", "write || for 'or'"),
    _Mistake("", r"\$", "there are no lists or data frames in a model: pass each column as a variable of its own"),
    _Mistake(
        "", "[\"'`“”‘’]", "a model has no strings or quotation marks: remove them, and code categories as 1, 2, ..."
    ),
    _Mistake("^", r"\{\\rtf|PK\x03|CDOo", "this is a word processor's file: save the model as plain text"),
    _Mistake("^", r"(parameters|transformed|functions)\b", "this looks like Stan, which is a different language"),
    _Mistake(r"data \{ (int|real|vector|matrix|array)", "", "this looks like Stan, which is a different language"),
    _Mistake(
        "^(model)?", r"(\S+\s*)?(<-|=)\s*(function|nimbleCode|[\"'])", "leave out the R code: write model { ... }"
    ),
    _Mistake("^(model|data)", r"in\s", "this is a JAGS script, not a model: carry it out with bugs FILE"),
    _Mistake("^", "", "a model file has the form model { ... }, after an optional var line and data { ... } block"),
    _Mistake(r"\}", r"(data|var)\b", "var and data { ... } come before model { ... }, once each"),
    _Mistake(r"\}", r"(list\s*\(|(Data|Inits|DATA|INITS)\b)", "put data and initial values in files of their own"),
    _Mistake("", r"[0-9]+L\b", "write the number without L"),
    _Mistake("", r"[0-9.]+[eE](\s|[+-]\D)", "an exponent needs digits, with no spaces: 1.0E-3"),
    _Mistake("", r"[0-9]*\.[0-9]*\.", "a number has one decimal point: is a comma missing?"),
    _Mistake("", r"[0-9.]+[A-Za-z_]|[._](?![0-9])", "names start with a letter, and a product needs its *: 2 * x"),
    _Mistake(r"(^| )for", "", "a loop is written for (i in 1:n) { ... }"),
    _Mistake(r"(^| )for \(( \S+)?", "", "a loop is written for (i in 1:n) { ... }"),
    _Mistake(r"(^| )for \( [^{}~]* \)", r"[A-Za-z]", "the body of a loop needs braces: for (i in 1:n) { ... }"),
    _Mistake(
        "", r"(var|data|model|in)\s*[-+*/^~<=\[\],)]", "var, data, model and in are reserved: rename the variable"
    ),
    _Mistake(r"(^| )[TIC] \( [^,~]*", r"\)", "bounds need their comma: T(0, ) or T(, 1)"),
    _Mistake(r"[TIC] \( [^~]* \)", r"[TIC]\s*\(", "a relation takes one pair of bounds"),
    _Mistake("", r"[TIC]\s*\(", "T(,), I(,) and C(,) go right after a distribution: x ~ dnorm(0, 1) T(0, )"),
    _Mistake(
        r"[-+*/^=] [A-Za-z]\S*( \[ [^~\[\]]* \])?",
        r"~",
        "a relation has either <- or ~; look for an unfinished expression before this",
    ),
    _Mistake(
        r"(^| )[A-Za-z]\S* \( [^~()]* \)", r"~", "only a variable can stand left of ~: transform data in data { }"
    ),
    _Mistake(r"~( \S+)?", "", "~ is followed by a distribution, as in x ~ dnorm(0, 1); use <- for a calculation"),
    _Mistake(r"[(,] [A-Za-z]\S*", r"=(?!=)", "arguments have no names: give them in order; compare with =="),
    _Mistake(r"\]", r"\[", "put all indices in one pair of brackets: x[i, j]"),
    _Mistake(r"\[", r"\[", "put all indices in one pair of brackets: x[i, j]"),
    _Mistake(r"\)", r"\[", "only a name can be indexed: assign the result first, as in D <- dim(x), then D[1]"),
    _Mistake(r"([<>]=?|[=!]=) [^,~]*", r"[<>](?!-)|[=!]=", "comparisons cannot be chained: write a < b && b < c"),
    _Mistake("", r"<\s+-|:=|<<-", "assign with <-, written without a space"),
    _Mistake(r"-", r">", "assign with <-, the variable on the left"),
    _Mistake("", r"[-+*/]=", "a node is defined once and never changed: use sum() for a total"),
    _Mistake(r"([-+*/(,=^]|<-)", r"\+", "a + needs a term on each side"),
    _Mistake(
        r"~ [^~={}]* \)", r"[-+*/^]", "a distribution cannot be part of a calculation: give the draw a name first"
    ),
    _Mistake(r"( [0-9.]\S*|\)|\])", r"\(", "a product needs its *"),
]


def syntax_error(source: Source, tokens: list[Token], error: UnexpectedInput) -> BugsError:
    """`tokens` are those read so far; the last is the offender, if that is a token."""
    if not isinstance(error, UnexpectedToken):
        return _stray_character(source, tokens, error)
    if error.token.type == "$END":
        return _early_end(source, tokens)
    *accepted, token = tokens
    opened = _open_brackets(accepted)
    hint = _known_mistake(source, accepted, token.start_pos or 0)
    if hint == NO_IF:
        token = next(word for word in reversed(accepted) if word in ("if", "else", "while"))
    return BugsError(
        f"syntax error on line {token.line}: unexpected '{token[:40]}'",
        span(source, token),
        hint=hint or _unbalanced(opened, token) or _expectation(error.expected, accepted, opened),
    )


def _stray_character(source: Source, tokens: list[Token], error: UnexpectedInput) -> BugsError:
    offset = error.pos_in_stream or 0
    character = source.text[offset]
    hint = _known_mistake(source, tokens, offset) if character.isascii() or character in "“”‘’" else ""
    shown = f"'{character}'" if character.isprintable() else f"character U+{ord(character):04X}"
    if not character.isascii() and not hint:
        plain = LOOKALIKES.get(character, unicodedata.normalize("NFKC", character))
        advice = f"type {plain} in its place" if plain.isascii() else "outside comments a model is plain ASCII"
        hint = f"this is {unicodedata.name(character, 'not a printable character').lower()}: {advice}"
    position = Position(source, error.line, error.column)
    return BugsError(f"syntax error on line {error.line}: unexpected {shown}", position, hint=hint)


def _early_end(source: Source, tokens: list[Token]) -> BugsError:
    if not tokens:
        return BugsError(f"syntax error: {source.name} holds no model", hint="a model has the form model { ... }")
    if opened := _open_brackets(tokens):
        bracket = _outdented_brace(source, tokens) if opened[-1] == "{" else None
        bracket = bracket or opened[-1]
        message = f"syntax error: the '{bracket}' on line {bracket.line} is never closed"
        return BugsError(message, span(source, bracket), hint=f"add the missing {CLOSERS[bracket]}")
    message = f"syntax error on line {tokens[-1].line}: the file ends too early"
    return BugsError(message, span(source, tokens[-1]), hint="model { ... } must follow")


def _outdented_brace(source: Source, tokens: list[Token]) -> Token | None:
    """The first { whose } starts a line further left than its own line does: the } was meant for an outer block."""
    margins = [len(line) - len(line.lstrip()) for line in source.text.split("\n")]
    opened = []
    for token in tokens:
        if token == "{":
            opened.append(token)
        elif token == "}" and (token.column or 1) - 1 < margins[((brace := opened.pop()).line or 1) - 1]:
            return brace
    return None


def _known_mistake(source: Source, accepted: list[Token], offset: int) -> str:
    before = " ".join(token[:40] for token in accepted[-RECENT_TOKENS:])
    rest = source.text[offset : offset + 200]
    for mistake in MISTAKES:
        if re.match(mistake.at, rest) and re.search(rf"(?:{mistake.before})\Z", before):
            return mistake.hint
    return ""


def _open_brackets(tokens: list[Token]) -> list[Token]:
    opened = []
    for token in tokens:
        if token in CLOSERS:
            opened.append(token)
        elif token in CLOSERS.values():
            opened.pop()
    return opened


def _unbalanced(opened: list[Token], token: Token) -> str:
    if not opened:
        return "this } closes nothing" if token == "}" else ""
    bracket = opened[-1]
    if bracket == "{":
        return f"this {token} closes nothing" if token in (")", "]") else ""
    if token == CLOSERS[bracket]:
        return ""
    if token in (")", "]", "{", "}", "~", "<-", ";") or token.line != bracket.line:
        return f"the {bracket} on line {bracket.line} (column {bracket.column}) is still open here"
    return ""


def _expectation(expected: set[str], accepted: list[Token], opened: list[Token]) -> str:
    """LALR's own list also has terminals that only fit elsewhere, so the open bracket decides among them."""
    if "LBRACE" in expected and accepted[-1] in ("model", "data"):
        return "expected {"
    if not opened:
        ended = "model" in accepted
        return "the model has ended before this: look for a } too many above" if ended else "expected a comma or model"
    if "NUMBER" in expected:
        return "expected an expression"
    if opened[-1] != "{":
        return f"expected an operator, a comma or {CLOSERS[opened[-1]]}"
    if "ARROW" in expected and "PLUS" not in expected:
        return "expected ~ or <-"
    return "expected a relation" if accepted[-1] in ("{", "}", ";") else "expected an operator or a new relation"

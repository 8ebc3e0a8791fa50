"""Read the commands of a script, a line at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bugs.errors import BugsError, Position, Source, suggestion

MAX_COUNT = 2**31 - 1

# Each command as it is written: its words, its arguments in capitals, and after a comma its options.
USAGE = """
    model in FILE
    model clear
    data in FILE
    data to FILE
    data clear
    compile, nchains(N)
    parameters in FILE, chain(N)
    parameters to FILE, chain(N)
    initialize
    adapt N, by(N)
    autoadapt N
    update N, by(N)
    monitor set VARIABLE, thin(N) type(TYPE)
    monitor clear VARIABLE, type(TYPE)
    monitor VARIABLE, thin(N) type(TYPE)
    coda VARIABLE, stem(FILE)
    monitors to FILE, type(TYPE)
    samplers to FILE
    load MODULE
    unload MODULE
    list modules
    list factories, type(TYPE)
    set factory NAME ON/OFF, type(TYPE)
    set seed N
    run FILE
    cd FOLDER
    pwd
    dir
    exit
"""
SYNONYMS = {"inits": "parameters", "quit": "exit"}

TOKEN = re.compile(
    r"""\s+ | \#.* | /\*.*?\*/ | (?P<comment>/\*.*)
    | (?P<token> "[^"\0]*" | '[^'\0]*' | [(),] | (?:[^\s(),"'\#\[/\0] | /(?!\*) | \ *+\[[^\[\]\0]*+\])++ )
    | (?P<stray>.)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class _Form:
    usage: str
    words: list[str]
    arguments: list[str]
    options: dict[str, str]

    @classmethod
    def from_usage(cls, usage: str) -> "_Form":
        head, _, tail = usage.partition(",")
        words, arguments = [w for w in head.split() if w.islower()], [w for w in head.split() if w.isupper()]
        return cls(usage.strip(), words, arguments, dict(re.findall(r"(\w+)\((\w+)\)", tail)))


FORMS = [_Form.from_usage(usage) for usage in USAGE.strip().splitlines()]


@dataclass(frozen=True)
class Command:
    """`name` is the command's words joined by _. Counts are ints, on and off are bools, and the rest is text."""

    name: str
    arguments: list[Any] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


class ScriptParser:
    """Takes the lines of one script in order, since a comment may run over several."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.number = 0
        self.line = ""
        self.in_comment = False

    @property
    def position(self) -> Position:
        """The line last read."""
        source = Source(self.name, "\n" * (self.number - 1) + self.line)
        return Position(source, self.number, len(self.line) - len(self.line.lstrip()) + 1, len(self.line.strip()))

    def parse(self, line: str) -> Command | None:
        """The command on the next line, if it has one."""
        self.number += 1
        self.line = line.rstrip("\r\n")
        if not self.in_comment and re.match(r"\s*((model|data)\s*(\{|#|$)|var\s)", self.line):
            advice = f"sample from it with: bugs run {self.name} --data FILE"
            raise self._error("this is a model, not a script", advice)
        tokens = list(self._tokens())
        if not tokens:
            return None
        tokens[0] = SYNONYMS.get(tokens[0], tokens[0])
        for form in FORMS:
            if tokens[: len(form.words)] == form.words:
                return self._command(form, tokens[len(form.words) :])
        raise self._unknown(tokens)

    def finish(self) -> None:
        if self.in_comment:
            raise self._error("the script ends inside a /* comment", "end the comment with */")

    def _tokens(self) -> Iterator[str]:
        text, self.in_comment = "/* " * self.in_comment + self.line, False
        for match in TOKEN.finditer(text):
            if match["stray"]:
                raise self._error(f"unexpected {match['stray']!r}", "a quotation mark or bracket needs its partner")
            self.in_comment = bool(match["comment"])
            if match["token"]:
                yield match["token"]

    def _command(self, form: _Form, tokens: list[str]) -> Command:
        usage = f"write: {form.usage}"
        count = len(form.arguments)
        if len(tokens) < count:
            raise self._error("the command is incomplete", usage)
        arguments = [self._value(token, kind, usage) for token, kind in zip(tokens, form.arguments)]
        rest = [token for token in tokens[count:] if token != ","]
        options = {}
        for start in range(0, len(rest), 4):
            match rest[start : start + 4]:
                case [name, "(", value, ")"] if name in form.options and name not in options:
                    options[name] = self._value(value, form.options[name], usage)
                case unexpected:
                    quote = "; put a name with spaces in quotation marks" * ("FILE" in form.usage)
                    raise self._error(f"unexpected '{unexpected[0][:40]}'", usage + quote)
        return Command("_".join(form.words), arguments, options)

    def _value(self, token: str, kind: str, usage: str) -> Any:
        if token in ("(", ")", ",", '""', "''"):
            raise self._error(f"unexpected {token}", usage)
        if kind == "N":
            # R writes 100000 as 1e+05 into the scripts that it makes.
            number = float(token) if re.fullmatch(r"[0-9]++(\.[0-9]*)?([eE]\+?[0-9]+)?", token) else -1.0
            if not (0 <= number <= MAX_COUNT and number.is_integer()):
                raise self._error(f"{token[:40]} is not a whole number from 0 to {MAX_COUNT}", usage)
            return int(number)
        if kind == "ON/OFF":
            if token not in ("on", "off"):
                raise self._error("expected on or off", usage)
            return token == "on"
        text = token[1:-1] if token[0] in "\"'" else token
        return "".join(text.split()) if kind == "VARIABLE" else text

    def _unknown(self, tokens: list[str]) -> BugsError:
        first = tokens[0][:40]
        if first == "system":
            return BugsError("scripts cannot run shell commands", self.position, hint="run it outside the script")
        if usages := [form.usage for form in FORMS if form.words[0] == first]:
            return self._error(f"{first} cannot be used in this way", f"write: {'  or  '.join(usages)}")
        commands = dict.fromkeys(form.words[0] for form in FORMS)
        advice = suggestion(first, commands) or f"the commands are {', '.join(commands)}"
        return self._error(f"there is no command {first}", advice)

    def _error(self, message: str, hint: str) -> BugsError:
        return BugsError(f"syntax error on line {self.number}: {message}", self.position, hint=hint)

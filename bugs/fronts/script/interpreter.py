"""Read commands from a file or a prompt, hand each to the method of its name, and decide what an error stops."""

from collections.abc import Iterator

from bugs.errors import BugsError
from bugs.formats import read_source
from bugs.fronts.console import report, say
from bugs.fronts.script.environment import Environment
from bugs.fronts.script.parser import ScriptParser
from bugs.fronts.script.session import OutOfOrder, Session
from bugs.language.parser import REQUEST

MAX_SCRIPT_DEPTH = 20
# An error in these is about the model, not about the line of the script.
SAMPLING = {"initialize", "adapt", "autoadapt", "update"}
# As in JAGS, an error in these deletes the model, so that a program which feeds commands sees every later one fail.
FATAL = {"model_in", "compile", "parameters_in", "monitor", "monitor_set", *SAMPLING}


class Interpreter:
    def __init__(self, session: Session) -> None:
        self.session, self.environment = session, Environment()
        self.finished = False
        self.depth = 0

    def converse(self, lines: Iterator[str]) -> None:
        """Prompt for commands, and carry on after errors."""
        session = self.session
        session.interactive = True
        parser = ScriptParser("<stdin>")
        while not self.finished:
            say(". ", end="")
            if (line := next(lines, None)) is None:
                return
            try:
                self._execute(parser, line)
            except BugsError as error:
                report(error)
            except KeyboardInterrupt:
                say("\nInterrupted" + (f" at iteration {session.model.iteration}" if session.model else ""))

    def run(self, path: str) -> None:
        """Run a script file up to its first error."""
        if self.depth == MAX_SCRIPT_DEPTH:
            raise BugsError(f"scripts run one another more than {MAX_SCRIPT_DEPTH} deep", hint="does one run itself?")
        parser = ScriptParser(path)
        self.depth += 1
        try:
            for line in read_source(path).text.split("\n"):
                self._execute(parser, line)
                if self.finished:
                    return
            parser.finish()
        finally:
            self.depth -= 1

    def exit(self) -> None:
        self.finished = True

    def _execute(self, parser: ScriptParser, line: str) -> None:
        command = parser.parse(line)
        if command is None:
            return
        session = self.session
        owner = next(part for part in (self, session, self.environment) if hasattr(part, command.name))
        try:
            getattr(owner, command.name)(*command.arguments, **command.options)
        except BugsError as error:
            if error.position.source.name == REQUEST if error.position else command.name not in SAMPLING:
                error.position = parser.position
            if session.interactive and command.name in FATAL and session.model and not isinstance(error, OutOfOrder):
                session.model_clear()
            raise

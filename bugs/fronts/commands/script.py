"""`bugs script`, which is also what `bugs FILE` and `bugs` alone do."""

import io
import sys
from typing import Any

import click

from bugs.fronts.commands.options import engine_options


@click.command("script")
@click.argument("file", default="-")
@engine_options
def command(file: str, **options: Any) -> None:
    """Run a JAGS script, or commands from standard input."""
    from bugs.fronts.script.interpreter import Interpreter
    from bugs.fronts.script.session import Session

    interpreter = Interpreter(Session(**options))
    interpreter.environment.greet()
    if file != "-":
        interpreter.run(file)
    elif isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        interpreter.converse(sys.stdin)

"""The `bugs` command."""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from bugs.errors import BugsError, suggestion
from bugs.fronts import console

# Each is a module of bugs.fronts.commands.
COMMANDS = [
    "run",
    "resume",
    "summary",
    "plot",
    "check",
    "explain",
    "mcem",
    "nonresponse",
    "study",
    "script",
]
INTERRUPTED = 130


class _Commands(click.Group):
    """Imports a command only when it is asked for, and takes anything that is not a command for a JAGS script."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return import_module(f"bugs.fronts.commands.{cmd_name}").command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else "-"
        if first in [*COMMANDS, *ctx.help_option_names, "--version"]:
            return super().parse_args(ctx, args)
        if first.isalpha() and not os.path.exists(first):
            advice = suggestion(first, COMMANDS) or f"the commands are {', '.join(COMMANDS)}"
            ctx.fail(f"{first} is neither a command nor a script file; {advice}")
        if "--data" in args:
            ctx.fail("--data needs a command; to sample from a model, write: bugs run MODEL --data FILE")
        return super().parse_args(ctx, ["script", *args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if error.message.startswith("Got unexpected extra argument"):
                advice = "An option takes one value, as in: --data a.csv --data b.csv --monitor mu,tau"
                raise click.UsageError(f"{error.message}. {advice}", error.ctx) from None
            raise
        except BugsError as error:
            console.report(error)
        except MemoryError:
            console.report(BugsError("out of memory", hint="monitor fewer variables, thin, or run fewer chains"))
        except KeyboardInterrupt:
            console.report(BugsError("interrupted"))
            ctx.exit(INTERRUPTED)
        ctx.exit(1)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with console.plain_output():
            return super().main(*args, **kwargs)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="bugs-mcmc", message="bugs %(version)s")
def cli() -> None:
    """Run BUGS models: JAGS for Python, only much faster.

    \b
      bugs run MODEL --data FILE    sample, and print a summary
      bugs SCRIPT                   run a JAGS script, as `jags SCRIPT` does
      bugs                          read JAGS commands from standard input
    """


def main() -> None:
    # Chains have their own threads, and starting a pool of BLAS threads would only delay the import of NumPy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Collecting less often, and not at exit, saves about 0.2 s.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Left on, click would expand the * and [...] in options such as --monitor b[1] as file patterns on Windows.
    cli(prog_name="bugs", windows_expand_args=False)

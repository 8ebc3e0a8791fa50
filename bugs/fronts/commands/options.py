"""The options that say which model to build, shared by the commands that build one."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from bugs.errors import BugsError

if TYPE_CHECKING:
    from bugs.fronts.rjags import JagsModel

DEFAULT_CHAINS = 4
COUNT = click.IntRange(min=0)
POSITIVE = click.IntRange(min=1)


def split_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """The callback of a repeatable option that takes lists such as `mu,b[1:2,3]`."""
    return [name.strip() for value in values for name in re.findall(r"(?:\[[^\[\]]*\]|[^,])+", value) if name.strip()]


def _together(*decorators: Callable) -> Callable:
    def decorate(function: Callable) -> Callable:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


threads_option = click.option(
    "--threads", type=POSITIVE, metavar="N", help="Chains to run at once.  [default: one for each core]"
)

stored_draws_options = _together(
    click.argument("path", metavar="DIR"),
    click.option(
        "--monitor", metavar="NAMES", multiple=True, callback=split_names, help="Only these, such as mu,b[1:2]."
    ),
)

engine_options = _together(
    click.option("--dialect", type=click.Choice(["jags", "winbugs"]), help="[default: told from the model and data]"),
    click.option(
        "--without",
        metavar="RULE",
        multiple=True,
        callback=split_names,
        help="Switch off a rule of the planner; `bugs explain` lists them. May be repeated.",
    ),
    threads_option,
)

model_options = _together(
    click.argument("model_file", metavar="MODEL"),
    click.option("--data", metavar="FILE", multiple=True, help="A data file. May be repeated."),
    click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Data such as N=23. May be repeated."),
    click.option(
        "--inits", metavar="FILE", multiple=True, help="Initial values: once for all chains, or once a chain."
    ),
    click.option("--seed", type=COUNT, metavar="N", help="Fix the random numbers."),
    engine_options,
)


def read_inputs(
    model_file: str, data: tuple[str, ...], settings: tuple[str, ...], inits: tuple[str, ...]
) -> tuple[Any, list[Any], list[Any]]:
    """The model's source, the data sets and the initial values. Every file's mistakes are reported."""
    from bugs.formats import parse_assignment, read_data, read_source
    from bugs.language import parse

    errors: list[BugsError] = []

    def attempt(read: Callable[[str], Any], text: str) -> Any:
        try:
            return read(text)
        except BugsError as error:
            errors.extend([error, *error.others])

    source = attempt(lambda path: parse(read_source(path), "jags").source, model_file)
    parts = [attempt(read_data, path) for path in data] + [attempt(parse_assignment, text) for text in settings]
    starts = [attempt(read_data, path) for path in inits]
    if errors:
        errors[0].others = errors[1:]
        raise errors[0]
    return source, parts, starts


def build_model(
    model_file: str,
    data: tuple[str, ...],
    settings: tuple[str, ...],
    inits: tuple[str, ...],
    chains: int | None = None,
    default_chains: int = DEFAULT_CHAINS,
    **options: Any,
) -> "JagsModel":
    """The model that `model_options` describe, initialised and not yet adapted."""
    source, parts, starts = read_inputs(model_file, data, settings, inits)

    from bugs.fronts.rjags import jags_model

    n_chains = chains or (len(inits) if len(inits) > 1 else default_chains)
    return jags_model(source, parts, starts, n_chains, n_adapt=0, **options)

"""`bugs check`."""

from typing import Any

import click

from bugs.fronts.commands.options import build_model, model_options
from bugs.fronts.console import say


@click.command("check")
@model_options
def command(**options: Any) -> None:
    """Report the mistakes in a model and its data, without sampling."""
    model = build_model(default_chains=1, **options)
    say(f"No errors found, and valid initial values exist.\n{model.describe_size()}")

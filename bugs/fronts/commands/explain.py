"""`bugs explain`."""

import textwrap
from typing import Any

import click

from bugs.fronts.commands.options import COUNT, build_model, model_options
from bugs.fronts.console import say

WIDTH = 100
MAX_NODES = 40


@click.command("explain")
@model_options
@click.option("--adapt", "n_adapt", type=COUNT, metavar="N", default=1000, help="Iterations that settle the choice.")
def command(n_adapt: int, **options: Any) -> None:
    """Show which updater each node gets, and why."""
    from bugs.coda.names import list_names
    from bugs.fronts.rjags import adapt
    from bugs.planner import RULES

    model = build_model(default_chains=1, **options)
    adapt(model, n_adapt, end_adaptation=True)
    say(model.describe_size())
    for in_use, heading in ((True, "Updaters, in order:"), (False, "Tried during adaptation and dropped:")):
        if updaters := [updater for updater in model.updaters() if updater.in_use == in_use]:
            say(f"\n{heading}")
        for updater in updaters:
            say(_paragraph(f"{list_names(updater.nodes, MAX_NODES)}: {updater.sampler}", indent=2))
            say(_paragraph(updater.reason, indent=6))
    say("\n" + _paragraph(f"Rules that --without can switch off: {', '.join(RULES)}", indent=0))


def _paragraph(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(text, WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)

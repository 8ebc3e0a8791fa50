"""`bugs study`."""

import click

from bugs.fronts.commands.options import COUNT, POSITIVE
from bugs.fronts.commands.workers import worker_pool, workers_option
from bugs.fronts.console import say


@click.command("study")
@click.option("--tables", type=POSITIVE, metavar="N", default=1000, help="Simulated tables for each row.")
@click.option("--seed", type=COUNT, metavar="N", help="Fix the random numbers.")
@workers_option
def command(tables: int, seed: int | None, workers: int) -> None:
    """Rerun the non-response simulation of Choi, You and Yoon (2016)."""
    from bugs.surveys import nonresponse_study

    with worker_pool(workers) as executor:
        say(nonresponse_study(tables, seed=seed, executor=executor))

"""`bugs summary`."""

import click

from bugs.fronts.commands.options import stored_draws_options
from bugs.fronts.commands.results import print_results


@click.command("summary")
@stored_draws_options
def command(path: str, monitor: list[str]) -> None:
    """Summarise a stored run, or CODA files.

    DIR is the --out of `bugs run`, a folder that holds CODAindex.txt, or a CODA index file or stem.
    """
    from bugs.fronts.reading import open_run, read_run
    from bugs.runs.folder import holds_run

    print_results(open_run(path) if holds_run(path) and not monitor else read_run(path, monitor or None))

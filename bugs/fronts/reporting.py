"""The report on a run."""

import copy
import os
from collections.abc import Iterator
from pathlib import Path

from bugs.chains.quantities import observations
from bugs.coda import Convergence, Summary
from bugs.coda.convergence import check_convergence
from bugs.coda.summary import summarise
from bugs.coda.trace import Trace
from bugs.errors import BugsError
from bugs.extras import import_extra
from bugs.formats import replace_atomically
from bugs.fronts.checks import assess
from bugs.model import Model
from bugs.report.page import render
from bugs.report.pictures import Picture, picture

CHECKED_VARIABLES, CHECKED_CELLS, REPLICATES = 4, 5000, 1000


def check_report_path(path: Path) -> None:
    """Find out before a run what would stop its report."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise BugsError(f"the report would be written to {path}", hint="give a name that ends in .html")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise BugsError(f"cannot write {path}", hint="name a file in a folder that exists and can be written")
    import_extra("matplotlib")
    import_extra("jinja2")


def write_report(path: str | os.PathLike[str], model: Model, samples: Trace, recipe: str | None = None) -> None:
    """Write one self-contained page about `samples`, which are of `model`. The model is left as it is.

    recipe: what to show under "To reproduce". By default, calls that give equivalent draws.
    """
    check_report_path(Path(path))
    variables = list(dict.fromkeys(name.partition("[")[0] for name in samples.names))
    if foreign := [name for name in variables if name not in (*model.shapes, "deviance", "pD")]:
        raise BugsError(f"the model has no variable {foreign[0]}", hint="give the model that made these samples")
    recipe = recipe or (
        f"# With the data, initial values and seed of the run:\n"
        f"model = bugs.jags_model({Path(model.program.source.name).name!r}, data, n_chains={model.n_chains})\n"
        f"samples = bugs.coda_samples(model, {variables}, {samples.draws.shape[1] * samples.thin}, {samples.thin})"
    )
    write_page(Path(path), copy.deepcopy(model), samples, summarise(samples), check_convergence(samples), recipe)


def write_page(
    path: Path, model: Model, trace: Trace, summary: Summary, convergence: Convergence, recipe: str, remark: str = ""
) -> None:
    """This runs the model a little further, for replicates of the data."""
    page = render(model, trace, summary, convergence, list(_predictive_checks(model)), recipe, remark)
    with replace_atomically(path) as file:
        file.write(page.encode(errors="replace"))


def _predictive_checks(model: Model) -> Iterator[Picture]:
    cells: dict[str, int] = {}
    for nodes in observations(model.dag):
        if nodes.distribution.proper:
            cells[nodes.name] = cells.get(nodes.name, 0) + nodes.offsets.size
    names = [name for name, count in cells.items() if count <= CHECKED_CELLS][:CHECKED_VARIABLES]
    if names:
        checks = assess(model, names[:1], -(-REPLICATES // model.n_chains), observed=names, progress_bar=False)
        given = ", ".join(checks.conditional_on[:12]) or "the data"
        for name in names:
            yield picture(checks.plot_predictive(name), f"{name} against replicates drawn given {given}.")
    if skipped := [name for name in cells if name not in names]:
        yield Picture(f"Left out for their size or number: {', '.join(skipped)}. Use bugs.assess for those.")

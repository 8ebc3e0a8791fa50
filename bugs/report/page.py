"""Filling in the page. The template escapes all that it is given."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path, PurePath

import numpy as np

from bugs.coda import Convergence, Summary, Table
from bugs.coda.names import list_names
from bugs.coda.summary import describe_run
from bugs.coda.trace import Trace
from bugs.extras import import_extra
from bugs.model import Model
from bugs.report.pictures import Picture, chain_pictures, graph_picture, interval_pictures

MOST_ROWS = 500
COLUMNS = ("Mean", "SD", "Time-series SE", "2.5%", "50%", "97.5%")
STYLES = {**dict.fromkeys(COLUMNS, "#.4g"), "Time-series SE": "#.2g"}


def render(
    model: Model,
    trace: Trace,
    summary: Summary,
    convergence: Convergence,
    checks: Sequence[Picture],
    recipe: str,
    remark: str = "",
) -> str:
    jinja2, figures = import_extra("jinja2"), summary.table
    values = np.column_stack([*(figures[column] for column in COLUMNS), convergence.table.values])[:MOST_ROWS]
    headings = [*COLUMNS, *convergence.table.columns]
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=PurePath(model.program.source.name).name,
        run=describe_run(summary.n_chains, summary.iterations),
        size=model.size,
        converged=convergence.ok,
        verdict=[*convergence.verdict.splitlines(), *filter(None, [remark]), *model.notes()],
        table=Table(trace.names[:MOST_ROWS], headings, values, {**STYLES, **convergence.table.styles})._repr_html_(),
        hidden=len(trace.names) - len(values),
        intervals=list(interval_pictures(model, trace)),
        chains=list(chain_pictures(trace, convergence)),
        checks=checks,
        graph=graph_picture(model),
        text=model.program.source.text.strip("\n"),
        updaters=[(list_names(each.nodes, 40), each.sampler, each.reason) for each in model.updaters() if each.in_use],
        recipe=recipe,
        version=metadata.version("bugs-mcmc"),
    )

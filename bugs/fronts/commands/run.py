"""`bugs run`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bugs.errors import BugsError
from bugs.fronts.commands.options import COUNT, POSITIVE, build_model, model_options, split_names
from bugs.fronts.commands.results import conclude, prepare_report, report_option

if TYPE_CHECKING:
    from bugs.coda.trace import Trace


@click.command("run")
@model_options
@click.option(
    "--monitor",
    metavar="NAMES",
    multiple=True,
    callback=split_names,
    help="Variables to report, such as mu,b[1:2].  [default: the top-level parameters]",
)
@click.option("--chains", type=POSITIVE, metavar="N", help="[default: 4, or one for each of several --inits]")
@click.option("--adapt", "n_adapt", type=COUNT, metavar="N", default=1000, help="Iterations that tune the samplers.")
@click.option("--burnin", type=COUNT, metavar="N", default=1000, help="Iterations to discard after those.")
@click.option("--iter", "n_iter", type=POSITIVE, metavar="N", default=5000, help="Iterations to monitor in each chain.")
@click.option("--thin", type=POSITIVE, metavar="N", default=1, help="Keep one iteration in N.")
@click.option("--until-ess", type=POSITIVE, metavar="N", help="Go on until R-hat is good and every ESS is at least N.")
@click.option("--max-time", type=POSITIVE, metavar="SECONDS", default=600, help="The time limit of --until-ess.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Store the run there as it goes, so that it can be resumed; and write CODA files.",
)
@report_option
def command(
    monitor: list[str],
    n_adapt: int,
    burnin: int,
    n_iter: int,
    thin: int,
    until_ess: int | None,
    max_time: int,
    out: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Sample from a model, and print a summary."""
    context = click.get_current_context()
    if thin > n_iter:
        raise BugsError(f"--thin {thin} keeps none of the {n_iter} iterations", hint="raise --iter or lower --thin")
    if not until_ess and context.get_parameter_source("max_time") is click.core.ParameterSource.COMMANDLINE:
        raise BugsError("--max-time limits only --until-ess", hint="give both, or neither")
    if options["seed"] is None:  # so that the run can be repeated
        options["seed"] = context.params["seed"] = int.from_bytes(os.urandom(4))
    model = build_model(**options)

    from bugs.fronts.arguments import iterations
    from bugs.fronts.rjags import adapt, coda_samples, update

    iterations(n_adapt + burnin + n_iter)
    requests = monitor or model.top_level()
    if not requests:
        raise BugsError("the model has no unknown parameters to report", hint="name some variables with --monitor")
    for request in requests:  # a misspelt name should not cost the user a burn-in
        model.preview_monitor(request)
    if report and out and report.parent.resolve() == out.resolve():
        with suppress(OSError):  # the next check says so
            out.mkdir(parents=True, exist_ok=True)
    prepare_report(report)
    words, outcome = _words(context), None
    trace: Trace
    if out:
        from bugs.fronts.commands.resume import resumable
        from bugs.fronts.long_runs import begin_run, continue_run
        from bugs.runs.folder import Standing

        standing = Standing(n_iter, until_ess or 0, max_time)
        trace = run = begin_run(model, out, requests, standing, thin, n_adapt, burnin, words)
        with run.writing(), resumable(out):
            outcome = continue_run(run, model)
    else:
        adapt(model, n_adapt)
        update(model, burnin)
        if until_ess:
            from bugs.fronts.long_runs import sample_until

            outcome = sample_until(model, requests, until_ess, max_time, n_iter=n_iter, thin=thin)
        trace = outcome.samples if outcome else coda_samples(model, requests, n_iter, thin)
    conclude(model, trace, outcome, report, words)


def _words(context: click.Context) -> list[str]:
    """The command, less the options that do not change the draws. An absolute path is cut to the file's name."""
    words = ["bugs", "run"]
    for parameter in context.command.params:
        name, given = parameter.name, context.params[parameter.name or ""]
        if name in ("n_iter", "until_ess", "max_time", "out", "report", "threads") or given in (
            None,
            parameter.default,
        ):
            continue
        values = [",".join(given)] * bool(given) if isinstance(given, list) else given
        for value in values if isinstance(values, list | tuple) else [values]:
            shown = os.path.basename(value) if os.path.isabs(value := str(value)) else value
            words += [shown] if name == "model_file" else [parameter.opts[0], shown]
    return words

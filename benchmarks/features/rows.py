"""Every timed feature. To add one, add a row to FEATURES."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bugs
from benchmarks.features import inputs
from benchmarks.features.feature import Feature, Prepare
from benchmarks.features.fronts import command, script
from benchmarks.simulators import SCALE_STUDIES
from bugs import plots
from bugs.errors import Source
from bugs.formats import as_dataset, read_data, read_source, write_dump
from bugs.language import parse
from bugs.model import Model

MIXED, OCCUPANCY, SERIES = (SCALE_STUDIES[name] for name in ("logistic_mixed", "occupancy", "state_space"))
R_DATA = "data <- read_dump('data.R')"
R_READ_CODA = "x <- mcmc.list(lapply(sprintf('CODAchain%d.txt', 1:4), read.coda, 'CODAindex.txt', quiet = TRUE))"
ADAPT = 100
SCALARS = "scalars of 4 × 1,000 draws"
MODEL = "model.bug --data data.R --seed 1 --threads 1"


def reading(name: str, file: str, write: Callable[..., None], r_call: str = "", large: int = 250_000) -> Feature:
    def prepare(folder: Path, rows: int) -> Callable[[], object]:
        write(folder / file, inputs.columns(rows))
        return partial(read_data, folder / file)

    return Feature(f"read {name}", "rows of 4", (large // 10, large), prepare, r_call.format(f"'{file}'"))


def reading_a_study(folder: Path, observations: int) -> Callable[[], object]:
    mixed_files(folder, observations)
    return partial(read_data, folder / "data.R")


def reading_a_frame(folder: Path, rows: int) -> Callable[[], object]:
    import pandas

    return partial(as_dataset, pandas.DataFrame(inputs.columns(rows)))


def writing_a_dump(folder: Path, rows: int) -> Callable[[], object]:
    return partial(write_dump, folder / "data.R", inputs.columns(rows))


def mixed_files(folder: Path, observations: int) -> dict[str, object]:
    return inputs.model_files(folder, MIXED, observations)


def series_files(folder: Path, steps: int) -> dict[str, object]:
    return inputs.model_files(folder, SERIES, steps)


def compiling(folder: Path, observations: int) -> Callable[[], object]:
    data = mixed_files(folder, observations)
    return partial(bugs.jags_model, folder / "model.bug", data, n_adapt=0, quiet=True, seed=1)


def finding_inits(folder: Path, sites: int) -> Callable[[], object]:
    """JAGS cannot start this model unless it is told which sites are occupied."""
    data = as_dataset(inputs.model_files(folder, OCCUPANCY, sites))
    return Model(parse(read_source(folder / "model.bug")), data, seed=1).initialize


def adapted(folder: Path, steps: int, chains: int = 1) -> Model:
    """A state-space model, which has a latent and an observed scalar for each step."""
    data = series_files(folder, steps)
    return bugs.jags_model(folder / "model.bug", data, n_chains=chains, n_adapt=ADAPT, quiet=True, seed=1, threads=1)


def on_model(
    name: str, sizes: tuple[int, int], call: Callable[[Any], object], r_call: str = "", chains: int = 1
) -> Feature:
    def prepare(folder: Path, steps: int) -> Callable[[], object]:
        return partial(call, adapted(folder, steps, chains))

    return Feature(name, "steps", sizes, prepare, r_call, f"{R_DATA}; model <- build(data, {chains}, {ADAPT})")


def on_draws(
    name: str, call: Callable[[Any], object], r_call: str = "", large: int = 500, length: int = 1000
) -> Feature:
    def prepare(folder: Path, scalars: int) -> Callable[[], object]:
        return partial(call, inputs.autoregressive_draws(scalars, length))

    unit = f"scalars of 4 × {length:,} draws"
    return Feature(name, unit, (max(2, large // 10), large), prepare, r_call, f"x <- draws(n, {length})", weighed=True)


def diagnostic(name: str, r_name: str, **sizes: int) -> Feature:
    return on_draws(name, getattr(bugs, name), f"{r_name}(x)", **sizes)


def plotting(name: str, draw: Callable[[Any], Any], r_call: str = "", large: int = 20) -> Feature:
    feature = on_draws(name, lambda x: inputs.render(draw(x)), r_call and f"png(); {r_call}; dev.off()", large)
    return replace(feature, weighed=False)


def drawing_a_graph(folder: Path, variables: int) -> Callable[[], object]:
    relations = (f"x{k} ~ dnorm(x{k // 2}, 1)" for k in range(1, variables))
    program = parse(Source("model.bug", f"model {{ {' '.join(relations)} }}"))
    return lambda: inputs.render(plots.plot_dag(program, []))


def writing_coda(folder: Path, scalars: int) -> Callable[[], object]:
    return partial(bugs.write_coda, folder / "CODA", inputs.autoregressive_draws(scalars))


def reading_coda(folder: Path, scalars: int) -> Callable[[], object]:
    inputs.write_draws(folder, scalars)
    return partial(bugs.read_coda, folder / "CODA")


def monitoring(name: str, call: Callable[..., object], r_call: str) -> Feature:
    def prepare(folder: Path, scalars: int) -> Callable[[], object]:
        data = inputs.independent_files(folder, scalars)
        model = bugs.jags_model(folder / "model.bug", data, n_adapt=0, quiet=True, seed=1)
        return partial(call, model, ["x"], 100, progress_bar=False)

    r_setup = f"{R_DATA}; model <- build(data)"
    return Feature(f"monitor {name}, 100 iterations", "scalars", (10_000, 100_000), prepare, r_call, r_setup)


def dic(penalty: str) -> Feature:
    call = partial(bugs.dic_samples, n_iter=500, type=penalty, progress_bar=False)
    r_call = f"dic.samples(model, 500, type = '{penalty}')"
    return on_model(f"DIC with {penalty}, 500 iterations", (200, 2000), call, r_call, chains=2)


def criterion(name: str) -> Feature:
    def call(model: Model) -> object:
        return getattr(bugs.assess(model, n_iter=1000, predictive=False, progress_bar=False), name.lower())()

    return on_model(f"{name}, 1,000 iterations", (200, 2000), call)


def maximising(folder: Path, observations: int) -> Callable[[], object]:
    data = mixed_files(folder, observations)
    return partial(bugs.mcem, folder / "model.bug", data, seed=1, quiet=True)


def reporting(folder: Path, steps: int) -> Callable[[], object]:
    model = adapted(folder, steps, chains=2)
    samples = bugs.coda_samples(model, ["mu", "rho", "x"], 500, progress_bar=False)
    return partial(bugs.write_report, folder / "report.html", model, samples)


def storing(folder: Path, steps: int) -> Callable[[], object]:
    return partial(bugs.store_run, adapted(folder, steps), "x", 100, folder / "run")


def stored_run(folder: Path, steps: int) -> None:
    storing(folder, steps)()


def after_storing(call: Callable[[Path], object]) -> Prepare:
    def prepare(folder: Path, steps: int) -> Callable[[], object]:
        stored_run(folder, steps)
        return partial(call, folder / "run")

    return prepare


FEATURES = [
    reading("R dump", "data.R", write_dump, "read.jagsdata({})"),
    Feature("read R dump of the logistic model", "observations", (100_000, 1_000_000), reading_a_study, weighed=True),
    reading("WinBUGS list", "data.txt", inputs.write_winbugs, "read.bugsdata({})"),
    reading(
        "WinBUGS rectangular",
        "data.txt",
        partial(inputs.write_table, delimiter=" ", heading="{}[]", footer="END"),
        "read.table({}, header = TRUE, nrows = n)",
    ),
    reading("CSV", "data.csv", inputs.write_table, "read.csv({})"),
    reading("CSV with quotes, text and NA", "data.csv", inputs.write_as_r_does, "read.csv({})"),
    reading("TSV", "data.tsv", partial(inputs.write_table, delimiter="\t"), "read.delim({})"),
    reading("JSON", "data.json", inputs.write_json),
    reading("npz", "data.npz", inputs.write_npz),
    reading("xlsx", "data.xlsx", inputs.write_xlsx, large=25_000),
    reading("rds", "data.rds", inputs.write_rds, "readRDS({})"),
    reading("RData", "data.RData", inputs.write_rdata, "load({})"),
    Feature("read a data frame", "rows of 4", (25_000, 250_000), reading_a_frame),
    Feature(
        "write R dump",
        "rows of 4",
        (25_000, 250_000),
        writing_a_dump,
        "dump(letters[1:4], 'data.R')",
        "for (name in letters[1:4]) assign(name, round(rnorm(n), 6))",
    ),
    Feature("compile and initialise", "observations", (5000, 50_000), compiling, "build(data)", R_DATA),
    Feature("find initial values", "sites", (3000, 30_000), finding_inits),
    monitoring("traces", bugs.coda_samples, "coda.samples(model, 'x', 100)"),
    monitoring("means", partial(bugs.jags_samples, type="mean"), "jags.samples(model, 'x', 100, type = 'mean')"),
    Feature("write CODA files", SCALARS, (50, 500), writing_coda, weighed=True),
    Feature("read CODA files", SCALARS, (50, 500), reading_coda, R_READ_CODA),
    on_draws("window", lambda x: x.window(501, thin=2), "window(x, 501, thin = 2)"),
    on_draws("each scalar by name", lambda x: [x[k] for k in x.names], "for (k in varnames(x)) x[, k]", 5000, 50),
    on_draws("to_pandas", lambda x: x.to_pandas(), "as.data.frame(as.matrix(x, iters = TRUE, chains = TRUE))"),
    on_draws("to_arviz", lambda x: x.to_arviz()),
    on_draws("summary", lambda x: x.summary(), "summary(x)"),
    on_draws("convergence", lambda x: x.convergence()),
    diagnostic("gelman_diag", "gelman.diag"),
    diagnostic("effective_size", "effectiveSize"),
    diagnostic("batch_se", "batchSE"),
    diagnostic("hpd_interval", "HPDinterval"),
    diagnostic("geweke_diag", "geweke.diag"),
    diagnostic("heidel_diag", "heidel.diag", large=200),
    diagnostic("raftery_diag", "raftery.diag", large=50, length=4000),
    diagnostic("autocorr", "autocorr", large=100),
    diagnostic("autocorr_diag", "autocorr.diag", large=100),
    diagnostic("crosscorr", "crosscorr"),
    diagnostic("rejection_rate", "rejectionRate"),
    plotting("plot_trace", plots.plot_trace, "plot(x)"),
    plotting("plot_autocorr", plots.plot_autocorr, "autocorr.plot(x)"),
    plotting("plot_pairs", plots.plot_pairs, "pairs(as.matrix(x))", large=6),
    plotting("plot_intervals", lambda x: plots.plot_intervals(x, "x"), large=200),
    plotting("plot_predictive", lambda x: plots.plot_predictive(x["x"][0, 0], x["x"]), large=1000),
    Feature("plot_dag", "variables", (15, 150), drawing_a_graph),
    Feature("report", "steps", (200, 2000), reporting),
    dic("pD"),
    dic("popt"),
    criterion("WAIC"),
    criterion("LOO"),
    on_model("prior_samples, 1,000 draws", (200, 2000), bugs.prior_samples),
    Feature("MCEM", "observations", (400, 4000), maximising),
    Feature("store a run of 100 iterations", "steps", (1000, 10_000), storing),
    Feature("read a stored run", "steps", (1000, 10_000), after_storing(bugs.read_run)),
    Feature("resume for 100 iterations", "steps", (1000, 10_000), after_storing(partial(bugs.resume_run, n_iter=100))),
    script("compile and initialise", "compile; initialize", "observations", (5000, 50_000), mixed_files),
    script(
        "monitor 100 iterations, and coda",
        "compile; initialize; monitor x; update 100; coda *",
        "scalars",
        (3000, 30_000),
        inputs.independent_files,
    ),
    script(
        "DIC, 500 iterations",
        "compile, nchains(2); initialize; adapt 100; monitor deviance, type(mean); monitor pD, type(mean); "
        "update 500; coda *",
        "steps",
        (200, 2000),
        series_files,
    ),
    command("check", MODEL, "observations", (5000, 50_000), mixed_files, f"{R_DATA}; build(data)"),
    command(
        "run",
        f"{MODEL} --chains 1 --adapt 0 --burnin 0 --iter 100 --monitor x",
        "scalars",
        (500, 5000),
        inputs.independent_files,
        f"{R_DATA}; print(summary(coda.samples(build(data), 'x', 100)))",
    ),
    command("summary", ".", SCALARS, (50, 500), inputs.write_draws, f"{R_READ_CODA}; print(summary(x))"),
    command("plot", ". --monitor x", SCALARS, (2, 20), inputs.write_draws, f"{R_READ_CODA}; png(); plot(x); dev.off()"),
    command("mcem", MODEL, "observations", (400, 4000), mixed_files),
    command("resume", "run --iter 100", "steps", (1000, 10_000), stored_run),
]

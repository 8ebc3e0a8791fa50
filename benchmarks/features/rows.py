"""Every timed feature. To add one, add a row to FEATURES."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bugs
from benchmarks.features import inputs
from benchmarks.features.feature import Feature, Prepare
from benchmarks.simulators import SCALE_STUDIES
from bugs import plots
from bugs.formats import as_dataset, read_data, read_source, write_dump
from bugs.language import parse
from bugs.model import Model

MIXED, OCCUPANCY, SERIES = (SCALE_STUDIES[name] for name in ("logistic_mixed", "occupancy", "state_space"))
R_DATA = "data <- read_dump('data.R')"
ADAPT = 100


def reading(name: str, file: str, write: Callable[..., None], r_call: str = "", large: int = 250_000) -> Feature:
    def prepare(folder: Path, rows: int) -> Callable[[], object]:
        write(folder / file, inputs.columns(rows))
        return partial(read_data, folder / file)

    return Feature(f"read {name}", "rows of 4", (large // 10, large), prepare, r_call.format(f"'{file}'"))


def compiling(folder: Path, observations: int) -> Callable[[], object]:
    data = inputs.model_files(folder, MIXED, observations)
    return partial(bugs.jags_model, folder / "model.bug", data, n_adapt=0, quiet=True, seed=1)


def finding_inits(folder: Path, sites: int) -> Callable[[], object]:
    """JAGS cannot start this model unless it is told which sites are occupied."""
    data = as_dataset(inputs.model_files(folder, OCCUPANCY, sites))
    return Model(parse(read_source(folder / "model.bug")), data, seed=1).initialize


def adapted(folder: Path, steps: int, chains: int = 1) -> Model:
    """A state-space model, which has a latent and an observed scalar for each step."""
    data = inputs.model_files(folder, SERIES, steps)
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
    return Feature(name, unit, (max(2, large // 10), large), prepare, r_call, f"x <- draws(n, {length})")


def diagnostic(name: str, r_name: str, **sizes: int) -> Feature:
    return on_draws(name, getattr(bugs, name), f"{r_name}(x)", **sizes)


def plotting(name: str, draw: Callable[[Any], Any], r_call: str = "", large: int = 20) -> Feature:
    return on_draws(name, lambda x: inputs.render(draw(x)), r_call and f"png(); {r_call}; dev.off()", large)


def coda_files(read: bool) -> Prepare:
    def prepare(folder: Path, scalars: int) -> Callable[[], object]:
        write = partial(bugs.write_coda, folder / "CODA", inputs.autoregressive_draws(scalars))
        if not read:
            return write
        write()
        return partial(bugs.read_coda, folder / "CODA")

    return prepare


def monitoring(name: str, call: Callable[..., object], r_call: str) -> Feature:
    quiet = partial(call, variable_names=["x"], n_iter=100, progress_bar=False)
    return on_model(f"monitor {name}, 100 iterations", (10_000, 100_000), quiet, r_call)


def dic(penalty: str) -> Feature:
    call = partial(bugs.dic_samples, n_iter=500, type=penalty, progress_bar=False)
    r_call = f"dic.samples(model, 500, type = '{penalty}')"
    return on_model(f"DIC with {penalty}, 500 iterations", (300, 3000), call, r_call, chains=2)


def criterion(name: str) -> Feature:
    def call(model: Model) -> object:
        return getattr(bugs.assess(model, n_iter=1000, predictive=False, progress_bar=False), name.lower())()

    return on_model(f"{name}, 1,000 iterations", (200, 2000), call)


def maximising(folder: Path, observations: int) -> Callable[[], object]:
    data = inputs.model_files(folder, MIXED, observations)
    return partial(bugs.mcem, folder / "model.bug", data, seed=1, quiet=True)


def storing(folder: Path, steps: int) -> Callable[[], object]:
    return partial(bugs.store_run, adapted(folder, steps), "x", 100, folder / "run")


def after_storing(call: Callable[[Path], object]) -> Prepare:
    def prepare(folder: Path, steps: int) -> Callable[[], object]:
        storing(folder, steps)()
        return partial(call, folder / "run")

    return prepare


FEATURES = [
    reading("R dump", "data.R", write_dump, "read.jagsdata({})"),
    reading("WinBUGS list", "data.txt", inputs.write_winbugs, "read.bugsdata({})"),
    reading("CSV", "data.csv", inputs.write_csv, "read.csv({})"),
    reading("JSON", "data.json", inputs.write_json),
    reading("npz", "data.npz", inputs.write_npz),
    reading("xlsx", "data.xlsx", inputs.write_xlsx, large=25_000),
    reading("rds", "data.rds", inputs.write_rds, "readRDS({})"),
    Feature("compile and initialise", "observations", (5000, 50_000), compiling, "build(data)", R_DATA),
    Feature("find initial values", "sites", (3000, 30_000), finding_inits),
    monitoring("traces", bugs.coda_samples, "coda.samples(model, 'x', 100)"),
    monitoring("means", partial(bugs.jags_samples, type="mean"), "jags.samples(model, 'x', 100, type = 'mean')"),
    Feature("write CODA files", "scalars of 4 × 1,000 draws", (50, 500), coda_files(read=False)),
    Feature(
        "read CODA files",
        "scalars of 4 × 1,000 draws",
        (50, 500),
        coda_files(read=True),
        "for (k in 1:4) read.coda(sprintf('CODAchain%d.txt', k), 'CODAindex.txt', quiet = TRUE)",
    ),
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
    dic("pD"),
    dic("popt"),
    criterion("WAIC"),
    criterion("LOO"),
    Feature("MCEM", "observations", (400, 4000), maximising),
    Feature("store a run of 100 iterations", "steps", (3000, 30_000), storing),
    Feature("read a stored run", "steps", (3000, 30_000), after_storing(bugs.read_run)),
    Feature("resume for 100 iterations", "steps", (3000, 30_000), after_storing(partial(bugs.resume_run, n_iter=100))),
]

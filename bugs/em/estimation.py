"""`bugs.mcem`: from a model file to estimates."""

import numbers
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bugs.algebra.graph import Values
from bugs.coda import Samples
from bugs.coda.table import Table
from bugs.em.ascent import FIRST_DRAWS, Ascent, Limits, climb
from bugs.em.complete import CompleteData
from bugs.em.expectation import Expectation, Slope, persistence
from bugs.em.fit import McemFit
from bugs.em.flatness import Flat, explore
from bugs.em.held import TUNING, next_draws, watch_cells
from bugs.em.parameters import Parameters
from bugs.em.verdict import judge
from bugs.errors import BugsError, warn
from bugs.formats import as_dataset
from bugs.fronts.arguments import ModelFile, listed, model_source, whole_number
from bugs.fronts.inits import inits_by_chain, set_inits
from bugs.fronts.progress import counter
from bugs.fronts.rjags import coda_samples
from bugs.language import parse
from bugs.language.syntax import Dialect
from bugs.model import Model

PILOT_DRAWS, PILOT_PERSISTENCE = 400, 0.85
RESTARTS = 3
MOST_DRAWS, LEAST_DRAWS = 2_000_000, 20_000  # the range of the default limit for one iteration
NODE_VISITS = 1e9  # draws times the nodes of the density, which sets that limit
LATENT_VALUES = 20_000_000  # that are returned by default


def mcem(
    file: ModelFile | None = None,
    data: Any = None,
    parameters: str | Iterable[str] | None = None,
    inits: Any = None,
    *,
    prior: bool = False,
    tolerance: float = 0.01,
    max_draws: int | None = None,
    monitor: str | Iterable[str] | None = None,
    n_draws: int | None = None,
    seed: int | None = None,
    quiet: bool = False,
    code: str | None = None,
    dialect: Dialect | None = None,
    without: str | Collection[str] = (),
) -> McemFit:
    """Maximise the likelihood over `parameters`, with every other unobserved node integrated out.

    parameters: variables or subsets, by default the top-level ones. Their priors give only their support.
    inits:      where the search starts; by default the posterior median from a short run.
    prior:      find the mode of the parameters' marginal posterior instead.
    tolerance:  the Monte Carlo error to reach, in standard errors.
    max_draws:  the largest sample of one iteration; by default 2,000,000, or less for a large model.
    monitor:    the nodes of which `n_draws` draws are made at the estimate; by default the latent ones, 2,000 times.
    """
    if not isinstance(tolerance, numbers.Real) or not 0 < tolerance <= 0.1:
        raise BugsError(f"tolerance = {tolerance!r} must be above 0 and at most 0.1", hint="it is in standard errors")
    dataset, (start,) = as_dataset(data), inits_by_chain(inits, 1)
    program = parse(model_source(file, code), dialect, winbugs_data=dataset.winbugs)
    seed = None if seed is None else whole_number("seed", seed)
    model = Model(program, dataset, seed=seed, without=listed(without))
    if not (requests := model.top_level() if parameters is None else listed(parameters)):
        raise BugsError("there is no parameter to estimate", hint="name at least one unobserved stochastic node")
    chosen = Parameters(model, requests, prior)
    wanted, n_draws = _latents_wanted(model, chosen, monitor, n_draws)
    default = int(np.clip(NODE_VISITS / (model.posterior.density.graph.size + 1), LEAST_DRAWS, MOST_DRAWS))
    limits = Limits(tolerance, default if max_draws is None else whole_number("max_draws", max_draws, FIRST_DRAWS))

    set_inits(model, start, 0)
    path: list[tuple[Values, int]] = []
    with threadpool_limits(1, "blas"), np.errstate(all="ignore"), counter("MCEM", wanted=not quiet) as tick:

        def report(slope: Slope) -> None:
            path.append((chosen.values(slope.point), slope.count))
            tick()

        expectation, point = _prepare(model, chosen, prior)
        ascent, flats = _search(expectation, point, limits, report)
        jacobian = chosen.jacobian(ascent.point, ascent.slope.scale)
        verdict = judge(ascent, flats, chosen, jacobian, limits)
        latents = _draw_latents(expectation, ascent.point, wanted, n_draws) if wanted else None

    known = np.where(verdict.undetermined[:, None], np.nan, jacobian)
    covariance, noise = (known @ part @ known.T for part in (ascent.slope.covariance, ascent.slope.noise))
    figures = np.column_stack([chosen.values(ascent.point), np.sqrt(np.diag(covariance)), np.sqrt(np.diag(noise))])
    warn(*verdict.problems)
    return McemFit(
        table=Table(chosen.names, ["Estimate", "Std. error", "MC error"], figures, {"MC error": ".2g"}),
        covariance=covariance,
        mc_covariance=noise,
        status=verdict.status,
        problems=verdict.problems,
        missing_information=ascent.slope.missing,
        path=np.array([values for values, _ in path]),
        sample_sizes=np.array([count for _, count in path]),
        latents=latents,
        prior=prior,
        shapes=model.shapes,
    )


def _latents_wanted(
    model: Model, chosen: Parameters, monitor: str | Iterable[str] | None, n_draws: int | None
) -> tuple[list[str], int]:
    latent = [
        name
        for name, named in model.dag.variables.items()
        if named.cells is not None and not np.isin(named.cells[named.cells >= 0], chosen.cells).all()
    ]
    requests = latent if monitor is None else listed(monitor)
    width = 1 + sum(len(model.preview_monitor(request).cells) for request in requests)  # this finds a misspelt name too
    count = int(np.clip(LATENT_VALUES // width, 10, 2000)) if n_draws is None else whole_number("n_draws", n_draws)
    return requests if count else [], count


def _prepare(model: Model, chosen: Parameters, prior: bool) -> tuple[Expectation, Values]:
    """A short run on the posterior gives the start and each coordinate's scale. Then the parameters are held."""
    given = model.cells(0)[chosen.cells]
    model.initialize()
    given = np.where(np.isnan(given), np.nan, model.cells(0)[chosen.cells])  # now checked, and inside the support
    draws = next_draws(model, watcher := watch_cells(model, chosen.cells), PILOT_DRAWS)[PILOT_DRAWS // 4 :]
    if persistence(draws) > PILOT_PERSISTENCE:
        model.tune(TUNING)
        draws = next_draws(model, watcher, PILOT_DRAWS)
    model.clear_monitor(watcher)
    low, middle, high = np.quantile([chosen.point(values) for values in draws], [0.16, 0.5, 0.84], axis=0)
    spread = np.where(high > low, (high - low) / 2, 1.0)
    point = chosen.point(np.where(np.isnan(given), chosen.values(middle), given))

    with_priors = model.posterior
    model.hold(chosen.cells)
    complete = CompleteData(with_priors if prior else model.posterior, chosen)
    expectation = Expectation(model, chosen, complete, spread)
    expectation.move(point, 0)
    complete.verify(point, expectation.draw(16), spread)
    return expectation, point


def _search(
    expectation: Expectation, point: Values, limits: Limits, report: Callable[[Slope], None]
) -> tuple[Ascent, list[Flat]]:
    for _ in range(RESTARTS):
        ascent = climb(expectation, point, limits, report)
        flats = [] if ascent.converged else explore(expectation, ascent.slope)
        if not (steps := [flat.uphill for flat in flats if flat.uphill is not None]):
            break
        point = ascent.slope.point + np.sum(steps, axis=0)
    return ascent, flats


def _draw_latents(expectation: Expectation, point: Values, requests: list[str], count: int) -> Samples:
    expectation.move(point, count)
    if expectation.monitor:
        expectation.model.clear_monitor(expectation.monitor)
    return coda_samples(expectation.model, requests, count, progress_bar=False)

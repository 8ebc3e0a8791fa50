"""Likelihoods and predictive draws from a fitted model."""

import math
from collections.abc import Iterable

import numpy as np

from bugs.checking.assessment import Assessment
from bugs.checking.axes import axis_names
from bugs.checking.likelihood import describe, find_likelihood, random_parents
from bugs.checking.prior import without_observations
from bugs.coda import Samples
from bugs.errors import BugsError, warn
from bugs.fronts.arguments import kept_draws, listed, whole_number
from bugs.fronts.monitors import as_samples, tracing
from bugs.fronts.rjags import coda_samples, update
from bugs.model import Model, Monitor

WARM_UP = 1000


def assess(
    model: Model,
    variable_names: str | Iterable[str] | None = None,
    n_iter: int = 1000,
    thin: int = 1,
    *,
    observed: str | Iterable[str] | None = None,
    predictive: bool = True,
    progress_bar: bool = True,
) -> Assessment:
    """Run `n_iter` iterations, recording variables, each observed node's log likelihood, and replicates of the data.

    variable_names: by default, the top-level parameters.
    observed:       the observed variables to assess; by default, all.
    """
    n_draws, thin = kept_draws(n_iter, thin), int(thin)
    likelihood = find_likelihood(model, None if observed is None else listed(observed))
    with tracing(model, model.top_level() if variable_names is None else variable_names, thin) as monitors:
        traced, start = list(monitors), monitors[0].start
        monitors.append(terms := model.add_monitor(likelihood.monitor(model.n_chains, thin, start)))
        replicated = {nodes.name for nodes in likelihood.observed if predictive and nodes.distribution.proper}
        if replicated:
            monitors.append(model.predictive(replicated, thin))
            monitors[-1].start = start
        update(model, n_draws * thin, progress_bar=progress_bar)
    warn(*model.notes())
    shapes = {name: shape if math.prod(shape) > 1 else () for name, shape in model.shapes.items()}
    data = {name: model.dag.variables[name].values.reshape(shape).copy() for name, shape in shapes.items()}
    samples, (parents, latent) = as_samples(model, traced), random_parents(model.dag, likelihood)
    return Assessment(
        Samples(samples.draws, samples.names, start, thin, shapes=shapes),
        Samples(terms.draws, terms.names, start, thin, shapes=shapes),
        replicates_of(model, monitors[-1]) if replicated else None,
        {name: data[name] for name in likelihood.variables},
        parents,
        describe(likelihood, parents, latent),
        {name: data[name] for name in model.data if name in data and name not in likelihood.variables},
        likelihood.columns(),
        axis_names(model.program, shapes),
    )


def replicates_of(model: Model, monitor: Monitor) -> Samples:
    return Samples(monitor.draws, monitor.names, monitor.start, monitor.thin, shapes=model.shapes)


def prior_samples(
    model: Model,
    variable_names: str | Iterable[str] | None = None,
    n_iter: int = 1000,
    *,
    keep: str | Iterable[str] = (),
    seed: int | None = None,
) -> Samples:
    """Draws from the prior and the prior predictive distribution. `model` is left as it is.

    variable_names: by default, the top-level parameters and the observed variables.
    keep:           observed variables to hold at their values, such as covariates that have a distribution.
    """
    keep, seed = listed(keep), None if seed is None else whole_number("seed", seed)
    prior = Model(*without_observations(model, keep), n_chains=model.n_chains, seed=seed, threads=model.threads)
    for nodes in prior.dag.stochastics:
        if not nodes.distribution.proper and not nodes.distribution.always_observed and nodes.name not in keep:
            message = f"{nodes.name} has the improper prior {nodes.distribution.name}, or one with no draw method"
            raise BugsError(message, nodes.relation.target.position, hint="give it a proper prior")
    kept = prior.observed_names()
    if forced := [name for name in kept if name not in keep]:
        message = f"the model cannot be built without {', '.join(forced)}, so these draws are conditional on it"
        warn(message)
    prior.initialize()
    if prior.posterior.factors:
        prior.adapt(WARM_UP)
        prior.update(WARM_UP)
    if variable_names is None:
        variable_names = [*model.top_level(), *(name for name in model.observed_names() if name not in kept)]
    samples = coda_samples(prior, variable_names, n_iter)
    if not (finite := np.isfinite(samples.draws).all(axis=2)).all():
        message = (
            f"{1 - finite.mean():.1%} of the prior draws have an infinite or missing value: the priors are too vague"
        )
        warn(message)
    return samples

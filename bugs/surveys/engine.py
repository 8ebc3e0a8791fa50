"""Incomplete tables as BUGS models, for the general engine. Their cells are listed in the order of the counts."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from bugs.algebra.graph import Values
from bugs.em import mcem
from bugs.em.held import next_draws
from bugs.em.parameters import MAX_PARAMETERS
from bugs.errors import BugsError, BugsWarning, Source
from bugs.formats import as_dataset
from bugs.fronts.rjags import coda_samples, jags_model, update
from bugs.language import parse
from bugs.model import Model
from bugs.surveys.mechanisms import design, parameter_count
from bugs.surveys.table import IncompleteTable, shares

CHAINS, DRAWS = 4, 5000
OFF_BOUNDARY = 0.05  # of the mean cell of each pattern, added to a start
LEVEL_SD, PATTERN_SD, RATE_SD = 3.0, 3.0, 1.0  # of the normal priors for MCMC; the last is on log odds ratios


@dataclass(frozen=True, eq=False)
class Estimate:
    cells: Values
    interval: Values  # (2, answer), for the shares
    mc_error: Values  # (answer,)
    problems: list[str]


def by_mcem(
    table: IncompleteTable, mechanism: str, prior: Values, level: float, seed: int, near: Values | None
) -> Estimate:
    """The search starts close to the full table `near`. The intervals are Wald's, from Louis's information."""
    from scipy.special import ndtri

    data, listing = _data(table, mechanism, prior)
    if (count := len(data["centre"])) > MAX_PARAMETERS:
        raise BugsError(f"MCEM takes {MAX_PARAMETERS} parameters, and this table has {count}", hint="use exact EM")
    inits = {"z": listing.spread(data["y"])}
    if near is not None:
        inside = near + OFF_BOUNDARY * near.mean(axis=(0, 1))
        inits["b"] = np.linalg.lstsq(data["design"], np.log(inside.ravel()[listing.order]), rcond=None)[0]
    with warnings.catch_warnings(action="ignore", category=BugsWarning):  # they name coefficients that users never see
        fit = mcem(_model("completed.bug"), data, "b", inits, n_draws=0, seed=seed, quiet=True)
    means = np.exp(data["design"] @ fit.estimate["b"])
    cells = listing.cells(means * table.total / means.sum())
    share = shares(cells)
    by_cell = (listing.answers == np.arange(len(share))[:, None]) - share[:, None]
    slopes = by_cell * (means / means.sum()) @ data["design"]
    se, noise = (np.sqrt(np.diag(slopes @ part @ slopes.T)) for part in (fit.covariance, fit.mc_covariance))
    interval = np.clip(share + np.outer([-1, 1], ndtri((1 + level) / 2) * se), 0, 1)
    problems = [] if fit.converged else [f"MCEM's verdict is '{fit.status}', so its figures are rough; use exact EM"]
    return Estimate(cells, interval, noise, problems)


def by_mcmc(table: IncompleteTable, mechanism: str, prior: Values, level: float, seed: int) -> Estimate:
    """Posterior means and central intervals."""
    from bugs.coda.spectrum import spectrum_at_zero

    data, listing = _data(table, mechanism, prior)
    model = jags_model(_model("seen.bug"), data, n_chains=CHAINS, quiet=True, seed=seed)
    update(model, DRAWS // 5, progress_bar=False)
    with warnings.catch_warnings(action="ignore", category=BugsWarning):
        samples = coda_samples(model, "b", DRAWS, progress_bar=False)
    means = np.exp(samples["b"] @ data["design"].T)
    means /= means.sum(axis=2, keepdims=True)
    share = means @ (listing.answers[:, None] == np.arange(len(table.answers)))
    noise = np.sqrt(spectrum_at_zero(share.transpose(2, 0, 1)).mean(axis=1) / (CHAINS * DRAWS))
    interval = np.quantile(share, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    problems = model.notes() + ["the chains have not converged"] * (not samples.convergence().ok)
    return Estimate(listing.cells(means.mean(axis=(0, 1)) * table.total), interval, noise, problems)


def completer(table: IncompleteTable, counts: Values, draws: int, seed: int) -> Callable[[Values], Values]:
    """For many tables of one layout: a function from their fitted cells to the mean of `draws` random completions."""
    listing = _Listing(table)
    seen, split = counts.reshape(len(counts), -1)[:, listing.counts], listing.last > listing.first
    data = {"tables": len(counts), "cells": len(listing.order), "M": draws, "y": seen[:, split]}
    data |= {"first": listing.first[split], "last": listing.last[split]}
    model = Model(parse(_model("completions.bug")), as_dataset(data), seed=seed)
    model.set_values({"m": np.ones((len(counts), len(listing.order)))}, 0)
    model.initialize()
    model.hold(held := np.asarray(model.dag.variables["m"].cells))
    monitor = model.set_monitor("z")
    known = np.repeat(seen, listing.last - listing.first + 1, axis=1)

    def complete(cells: Values) -> Values:
        model.cells(0)[held] = np.maximum(cells.reshape(len(cells), -1)[:, listing.order], 1e-300).ravel()
        completed = known.copy()
        completed[np.unravel_index(monitor.cells, monitor.shape, order="F")] = next_draws(model, monitor, 1)[0] / draws
        return listing.cells(completed)

    return complete


class _Listing:
    """Cell `order[c]` of the flattened full table is the c-th; count `counts[s]` is the sum of first[s]:last[s]."""

    def __init__(self, table: IncompleteTable) -> None:
        self.shape, self.sorting = table.shape, np.argsort(table.seen_as[table.present], kind="stable")
        self.order = np.flatnonzero(table.present)[self.sorting]
        self.answers = np.unravel_index(self.order, table.shape)[1]
        self.counts, before, sizes = np.unique(table.seen_as.ravel()[self.order], return_index=True, return_counts=True)
        self.first, self.last = before + 1, before + sizes

    def spread(self, counts: Values) -> Values:
        """Each count shared among its cells in whole numbers, as evenly as can be."""
        sizes = self.last - self.first + 1
        place = np.arange(len(self.order)) - np.repeat(self.first - 1, sizes)
        return (np.repeat(counts, sizes) + place) // np.repeat(sizes, sizes)

    def cells(self, listed: Values) -> Values:
        cells = np.zeros((*listed.shape[:-1], np.prod(self.shape)))
        cells[..., self.order] = listed
        return cells.reshape(listed.shape[:-1] + self.shape)


def _data(table: IncompleteTable, mechanism: str, prior: Values) -> tuple[dict[str, Any], _Listing]:
    listing, matrix, levels = _Listing(table), design(table, mechanism), table.counts[:-1, :-1].size
    place = np.arange(matrix.shape[1])
    sd = np.select([place < levels, place < parameter_count(table, "MCAR")], [LEVEL_SD, PATTERN_SD], RATE_SD)
    data = {
        "cells": len(matrix),
        "design": matrix[listing.sorting],
        "delta": prior.ravel()[listing.order],
        "y": table.counts.ravel()[listing.counts],
        "first": listing.first,
        "last": listing.last,
        "centre": np.where(place < levels, np.log(table.patterns[0, 0] / levels), 0),
        "precision": sd**-2,
    }
    return data, listing


def _model(name: str) -> Source:
    return Source(name, files(__package__).joinpath(name).read_text(encoding="utf-8"))

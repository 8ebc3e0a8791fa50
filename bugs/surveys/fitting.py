"""One table under each mechanism, by any of the methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Values
from bugs.surveys import engine, mechanisms
from bugs.surveys.engine import Estimate
from bugs.surveys.exact import ExactEm
from bugs.surveys.table import IncompleteTable, shares

METHODS = ("em", "mcem", "mcmc")
BOOTSTRAP_TOLERANCE = 1e-8
BLOCK = 50  # replicates between looks at Ctrl-C
UNFINISHED = 1e-10  # a last change of EM that shows in the printed digits


@dataclass(frozen=True)
class Settings:
    mechanisms: tuple[str, ...]
    method: str
    smoothing: str | float  # "type3", or the pseudo-count of every cell
    level: float
    replicates: int


@dataclass(frozen=True, eq=False)
class MechanismFit:
    """`cells` is the fitted full table (group, answer, group missing, answer missing); other arrays are by answer."""

    cells: Values
    share: Values
    interval: Values  # (2, answer)
    mc_error: Values
    log_likelihood: float
    g2: float
    df: int
    vanished: list[str]  # the categories to which plain maximum likelihood gives no non-response
    problems: list[str]

    @property
    def boundary(self) -> bool:
        """Whether plain maximum likelihood has a boundary solution, be this fit smoothed or not."""
        return bool(self.vanished)


def fit_table(table: IncompleteTable, seed: int, settings: Settings) -> dict[str, MechanismFit]:
    """NMAR is left out if the table cannot identify it."""
    fits: dict[str, MechanismFit] = {}
    estimates: dict[str, Estimate] = {}
    for mechanism in settings.mechanisms:
        if mechanism == "NMAR" and mechanisms.why_unidentified(table):
            continue
        fitter = _Fitter(table, mechanism, settings)
        # Only the Type III prior gives the two ignorable mechanisms different shares.
        key = "MCAR" if mechanism == "MAR" and settings.smoothing != "type3" else mechanism
        if key not in estimates:
            estimates[key] = fitter.estimate(seed)
        fits[mechanism] = fitter.report(estimates[key])
    return fits


class _Fitter:
    def __init__(self, table: IncompleteTable, mechanism: str, settings: Settings) -> None:
        self.table, self.mechanism, self.settings, self.em = table, mechanism, settings, ExactEm(table, mechanism)
        self.parameters = mechanisms.parameter_count(table, mechanism)
        self.em.explore(table.counts, np.zeros(1))
        self.likeliest = self.em.fit(table.counts, np.zeros(1))[0]
        self.prior = self._prior(table.counts, lambda: self.likeliest)
        if self.prior.any():
            self.em.explore(table.counts, self.prior)

    def _prior(self, counts: Values, likeliest: Callable[[], Values]) -> Values:
        if self.settings.smoothing != "type3":
            return self.table.present * float(self.settings.smoothing)
        cells = likeliest()
        cells = mechanisms.with_mar_rates(cells, counts, cells) if self.mechanism == "MAR" else cells
        return mechanisms.type3_prior(cells, self.parameters)

    def estimate(self, seed: int) -> Estimate:
        table, settings = self.table, self.settings
        if settings.method == "mcmc":
            return engine.by_mcmc(table, self.mechanism, self.prior, settings.level, seed)
        cells, change = self.em.fit(table.counts, self.prior)
        if settings.method == "mcem":
            near = cells if self.mechanism == "NMAR" else None  # only NMAR has several maxima
            return engine.by_mcem(table, self.mechanism, self.prior, settings.level, seed, near)
        problems = ["EM was still creeping at its last iteration, so the last digits are unsure"] * bool(
            change > UNFINISHED
        )
        return Estimate(cells, self._bootstrap(seed), np.zeros(len(table.answers)), problems)

    def _bootstrap(self, seed: int) -> Values:
        """Percentile intervals. Unlike Wald's, they exist on the boundary."""
        table, level, found = self.table, self.settings.level, []
        if not self.settings.replicates:
            return np.full((2, len(table.answers)), np.nan)
        generator = np.random.default_rng(seed)
        for done in range(0, self.settings.replicates, BLOCK):
            size = min(BLOCK, self.settings.replicates - done)
            counts = generator.multinomial(int(table.total), table.counts.ravel() / table.total, size)
            found.append(shares(self._refit(counts.reshape(size, *table.counts.shape).astype(float))))
        return np.quantile(np.concatenate(found), [(1 - level) / 2, (1 + level) / 2], axis=0)

    def _refit(self, counts: Values) -> Values:
        def fit(prior: Values) -> Values:
            return self.em.fit(counts, prior, BOOTSTRAP_TOLERANCE)[0]

        return fit(self._prior(counts, lambda: fit(np.zeros(1))))

    def report(self, estimate: Estimate) -> MechanismFit:
        table, cells = self.table, estimate.cells
        if self.mechanism == "MAR":  # the rates see only the sums of the prior's counts
            counts = table.counts + table.seen(self.prior)
            cells = mechanisms.with_mar_rates(cells, counts, self.em.fit(counts, np.zeros(1))[0])
        vanished = mechanisms.vanished(table, self.likeliest) if self.mechanism == "NMAR" else []
        return MechanismFit(
            cells=cells,
            share=shares(estimate.cells),
            interval=estimate.interval,
            mc_error=estimate.mc_error,
            log_likelihood=table.log_likelihood(cells),
            g2=table.deviance(cells),
            df=mechanisms.free_counts(table) - self.parameters,
            vanished=vanished,
            problems=estimate.problems,
        )

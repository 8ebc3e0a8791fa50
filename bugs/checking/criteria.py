"""WAIC and PSIS-LOO (Vehtari, Gelman and Gabry 2017), from log likelihoods (chain, draw, node)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from bugs.coda import Samples, Table
from bugs.coda.names import list_names
from bugs.coda.ranks import rank_diagnostics
from bugs.coda.trace import map_scalars
from bugs.errors import BugsError
from bugs.extras import import_extra

MAX_PENALTY = 0.4
MAX_PARETO_K = 0.7
LEAST_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Criterion:
    """An estimate of the expected log predictive density of new data. Higher is better."""

    kind: str
    names: Sequence[str]
    pointwise: np.ndarray
    penalties: np.ndarray
    pareto_k: np.ndarray | None
    problem: str  # why the figures are unreliable, if they are
    meaning: str  # which likelihood this is

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def se(self) -> float:
        return _standard_error(self.pointwise)

    @property
    def p(self) -> float:
        """The effective number of parameters."""
        return float(self.penalties.sum())

    def _table(self) -> Table:
        rows = [f"elpd_{self.kind}", f"p_{self.kind}", "waic" if self.kind == "waic" else "looic"]
        figures = [
            [part.sum(), _standard_error(part)] for part in (self.pointwise, self.penalties, -2 * self.pointwise)
        ]
        return Table(rows, ["Estimate", "SE"], np.array(figures), {"Estimate": ".1f", "SE": ".1f"})

    def __repr__(self) -> str:
        return f"{self._table()}\n\n{self.meaning}\n{self.problem}".rstrip()

    def _repr_html_(self) -> str:
        return self._table()._repr_html_() + "".join(f"<p>{escape(text)}</p>" for text in (self.meaning, self.problem))


def waic(log_likelihood: Samples, meaning: str) -> Criterion:
    fit = _log_mean_likelihood(log_likelihood)
    penalties = map_scalars(lambda block: block.var(axis=(1, 2), ddof=1), log_likelihood.draws)
    problem = _problem(log_likelihood, penalties > MAX_PENALTY, f"the penalty is above {MAX_PENALTY}", "Try loo().")
    return Criterion("waic", log_likelihood.names, fit - penalties, penalties, None, problem, meaning)


def loo(log_likelihood: Samples, meaning: str) -> Criterion:
    arviz, fit, draws = import_extra("arviz"), _log_mean_likelihood(log_likelihood), log_likelihood.draws
    varies = np.ptp(draws, axis=(0, 1)) > 0
    pointwise, pareto_k, size = fit.copy(), np.zeros(len(fit)), draws.shape[0] * draws.shape[1]
    if varies.any():  # a constant likelihood has no tail to fit, and needs no weights
        draws = draws[:, :, varies]
        sizes = rank_diagnostics(draws[:, :, :: -(-draws.shape[2] // 100)])[:, 1]
        # ArviZ wants a posterior, but reads it only for the efficiency, which it is given.
        data = Samples(draws[:, :, :1], ["unused"]).to_arviz(log_likelihood={"node": draws})
        with warnings.catch_warnings(action="ignore"):  # ours names the nodes
            result = arviz.loo(data, pointwise=True, reff=float(np.nanmean(sizes)) / size)
        pointwise[varies] = result.loo_i if arviz.__version__.startswith("0.") else result.elpd_i
        pareto_k[varies] = result.pareto_k
    limit = min(MAX_PARETO_K, 1 - 1 / np.log10(size))
    advice = "Each of those weighs too much on the fit: refit without it, or integrate out its latent variable."
    problem = _problem(log_likelihood, pareto_k > limit, f"Pareto k is above {limit:.2g}", advice)
    return Criterion("loo", log_likelihood.names, pointwise, fit - pointwise, pareto_k, problem, meaning)


def compare(**criteria: Criterion) -> Table:
    """Models of the same observations, best first, each with its difference from the best: `compare(a=..., b=...)`."""
    if not criteria or not all(isinstance(criterion, Criterion) for criterion in criteria.values()):
        raise BugsError("compare takes named results of waic() or loo()", hint="write compare(a=a.loo(), b=b.loo())")
    ranked = sorted(criteria.items(), key=lambda item: -item[1].elpd)
    (leader, best), figures = ranked[0], []
    for name, own in ranked:
        if own.kind != best.kind:
            raise BugsError(f"cannot compare the {own.kind} of {name} with the {best.kind} of {leader}")
        if odd := sorted(set(own.names) ^ set(best.names)):
            raise BugsError(f"{name} and {leader} have different observations: only one has {list_names(odd)}")
        gap = own.pointwise[np.argsort(own.names)] - best.pointwise[np.argsort(best.names)]
        figures.append([own.elpd, own.se, own.p, gap.sum(), _standard_error(gap)])
    columns = ["elpd", "SE", "p", "Difference", "SE of difference"]
    return Table([name for name, _ in ranked], columns, np.array(figures), dict.fromkeys(columns, ".1f"))


def _log_mean_likelihood(log_likelihood: Samples) -> np.ndarray:
    from scipy.special import logsumexp

    size = log_likelihood.n_chains * log_likelihood.n_draws
    if log_likelihood.n_draws < LEAST_DRAWS:
        raise BugsError(f"{log_likelihood.n_draws} draws a chain are too few", hint=f"keep at least {LEAST_DRAWS}")
    if not (finite := np.isfinite(log_likelihood.draws).all(axis=(0, 1))).all():
        names = list_names(np.array(log_likelihood.names)[~finite].tolist())
        raise BugsError(f"the log likelihood of {names} is not always finite", hint="leave it out with observed=[...]")
    return map_scalars(lambda block: logsumexp(block, axis=(1, 2)), log_likelihood.draws) - np.log(size)


def _standard_error(pointwise: np.ndarray) -> float:
    return float(np.sqrt(len(pointwise) * pointwise.var(ddof=1))) if len(pointwise) > 1 else np.nan


def _problem(log_likelihood: Samples, bad: np.ndarray, symptom: str, advice: str) -> str:
    names = list_names(np.array(log_likelihood.names)[bad].tolist())
    return f"Unreliable: {symptom} for {bad.sum()} of {len(bad)} nodes ({names}). {advice}" if names else ""

"""The potential scale reduction factor of Gelman and Rubin (1992) and Brooks and Gelman (1998)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bugs.coda.arguments import require_draws, require_fractions, require_room
from bugs.coda.samples import Samples
from bugs.coda.spectrum import centre
from bugs.coda.table import Table
from bugs.coda.trace import map_scalars
from bugs.errors import BugsError


@dataclass(frozen=True, eq=False, repr=False)
class GelmanDiag:
    psrf: Table
    mpsrf: float | None

    def __repr__(self) -> str:
        multivariate = "" if self.mpsrf is None else f"\n\nMultivariate psrf\n\n{self.mpsrf:.3g}"
        return f"Potential scale reduction factors:\n\n{self.psrf}{multivariate}"


def gelman_diag(
    samples: Samples,
    confidence: float = 0.95,
    transform: bool = False,
    autoburnin: bool = True,
    multivariate: bool = True,
) -> GelmanDiag:
    """Compare the variance between chains with that within them.

    `autoburnin` drops iterations up to half the last iteration number. `transform` takes the logit of scalars
    within (0, 1) and the log of other positive ones.
    """
    require_fractions(confidence=confidence)
    if samples.n_chains < 2:
        raise BugsError("gelman_diag needs at least two chains", hint="samples.convergence() also works on one")
    require_draws(samples, 4, "gelman_diag")
    if autoburnin and samples.start < samples.end / 2:
        samples = samples.window(start=samples.end / 2 + 1)
    draws = map_scalars(_unbound, samples.draws).transpose(1, 2, 0) if transform else samples.draws
    mpsrf = None
    if multivariate and len(samples.names) > 1:
        require_room(samples, 4, "the multivariate factor", "pass multivariate=False")
        mpsrf = _multivariate(draws)
    columns = ["Point est.", "Upper C.I."]
    factors = map_scalars(partial(_univariate, confidence=confidence), draws)
    return GelmanDiag(Table(samples.names, columns, factors, dict.fromkeys(columns, ".2f")), mpsrf)


def _unbound(block: np.ndarray) -> np.ndarray:
    for series in block:
        if series.min() > 0:
            series[:] = np.log(series / (1 - series) if series.max() < 1 else series)
    return block


def _univariate(block: np.ndarray, confidence: float) -> np.ndarray:
    """With m chains of n draws, V = (n - 1) W / n + (1 + 1/m) B / n on d = 2 V² / var(V) degrees of freedom."""
    from scipy.special import chdtri, fdtri

    _, m, n = block.shape
    variances, offsets = centre(block).var(axis=2, ddof=1), centre(block.mean(axis=2))
    within, between = variances.mean(axis=1), n * offsets.var(axis=1, ddof=1)
    within_variance = variances.var(axis=1, ddof=1) / m
    covariance = n / m * np.vecdot(centre(variances), offsets**2) / (m - 1)
    own, shared = (n - 1) / n, (1 + 1 / m) / n
    total = own * within + shared * between
    total_variance = own**2 * within_variance + shared**2 * 2 * between**2 / (m - 1) + 2 * own * shared * covariance
    correction = 1 + 2 / (2 * total**2 / total_variance + 1)
    freedom, level = 2 * within**2 / within_variance, (1 + confidence) / 2
    quantile = np.where(freedom > 1e12, chdtri(m - 1, 1 - level) / (m - 1), fdtri(m - 1, freedom, level))
    ratio = shared * between / within
    return np.sqrt(correction[:, None] * (own + np.column_stack([ratio, quantile * ratio])))


def _multivariate(draws: np.ndarray) -> float:
    m, n, p = draws.shape
    with np.errstate(all="ignore"):
        within = np.zeros((p, p))
        for chain in draws:
            deviations = centre(chain.T)
            within += deviations @ deviations.T / (m * (n - 1))
        try:
            whitened = np.linalg.solve(np.linalg.cholesky(within), centre(draws.mean(axis=1).T))
            largest = np.linalg.norm(whitened, 2) ** 2 / (m - 1)
        except np.linalg.LinAlgError:
            raise BugsError(
                "there is no multivariate factor: some scalars are constant, infinite or linear functions of others",
                hint="pass multivariate=False, or leave them out with samples.select(...)",
            ) from None
    return float(np.sqrt(1 - 1 / n + (1 + 1 / p) * largest))  # p as in coda; the paper has m

"""Whether a run can be trusted, in figures and in words."""

from dataclasses import dataclass
from html import escape

import numpy as np

from bugs.coda.names import list_names
from bugs.coda.ranks import MIN_DRAWS, rank_diagnostics
from bugs.coda.table import Table
from bugs.coda.trace import Trace, map_scalars

MAX_RHAT = 1.01
MIN_ESS = 400
STYLES = {"R-hat": ".3f", "Bulk ESS": ".0f", "Tail ESS": ".0f"}


@dataclass(frozen=True, eq=False, repr=False)
class Convergence:
    """Prints as the table, then the verdict. Scalars that never change have NaN figures and are not judged."""

    table: Table
    problems: tuple[str, ...]
    verdict: str  # the problems, a line each, or that there is no sign of any

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def rhat(self) -> np.ndarray:
        return self.table["R-hat"]

    @property
    def ess_bulk(self) -> np.ndarray:
        return self.table["Bulk ESS"]

    @property
    def ess_tail(self) -> np.ndarray:
        return self.table["Tail ESS"]

    def __repr__(self) -> str:
        return f"{self.table}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in self.verdict.splitlines()) + self.table._repr_html_()


def check_convergence(trace: Trace, max_rhat: float = MAX_RHAT, min_ess: float = MIN_ESS) -> Convergence:
    table = Table(trace.names, tuple(STYLES), rank_diagnostics(trace.draws), STYLES)
    n_chains, n_draws, _ = trace.draws.shape
    if n_draws < MIN_DRAWS:
        problems = [f"Convergence cannot be judged from fewer than {MIN_DRAWS} draws a chain. Run longer."]
        return Convergence(table, tuple(problems), problems[0])
    names = np.array(trace.names)
    rhat, ess = table["R-hat"], np.minimum(table["Bulk ESS"], table["Tail ESS"])
    lowest, highest = map_scalars(_extremes, trace.draws).T
    constant, not_finite = lowest == highest, ~(np.isfinite(lowest) & np.isfinite(highest))
    problems, remarks = [], []
    if (rhat > max_rhat).any():
        who = "The chains disagree" if n_chains > 1 else "The two halves of the chain disagree"
        problems.append(
            f"{who} about {_worst(names, rhat, max_rhat)}: R-hat reaches {np.nanmax(rhat):.3f} and should be at most "
            f"{max_rhat:g}. Do not rely on these figures yet: run longer, with a longer burn-in."
        )
    if (ess < min_ess).any():
        problems.append(
            f"Too few effective draws of {_worst(names, -ess, -min_ess)}: as few as {int(np.nanmin(ess))}, where "
            f"{min_ess:g} are needed. Run longer."
        )
    if (not_finite & ~constant).any():
        problems.append(f"Some draws of {list_names(names[not_finite & ~constant].tolist())} are infinite or missing.")
    if not problems and not np.isnan(ess).all():
        remarks.append(
            f"No sign of trouble: R-hat is at most {np.nanmax(rhat):.3f}, "
            f"with at least {int(np.nanmin(ess))} effective draws."
        )
        if n_chains == 1:
            remarks.append("One chain can only be compared with itself; several make a stronger check.")
    if constant.any():
        remarks.append(f"The same in every draw, so not judged: {list_names(names[constant].tolist())}.")
    return Convergence(table, tuple(problems), "\n".join(problems + remarks))


def _extremes(block: np.ndarray) -> np.ndarray:
    return np.column_stack([block.min(axis=(1, 2)), block.max(axis=(1, 2))])


def _worst(names: np.ndarray, badness: np.ndarray, limit: float) -> str:
    order = np.argsort(-badness, kind="stable")
    return list_names(names[order[badness[order] > limit]].tolist())

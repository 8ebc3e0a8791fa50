"""Sampling until R-hat and the effective sample sizes are good."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Generic, Literal, TypeVar

import numpy as np

from bugs.coda.convergence import MAX_RHAT, Convergence, check_convergence
from bugs.coda.ranks import MIN_DRAWS
from bugs.coda.trace import Trace

MOST_DRAWS = 1_000_000  # of one chain
Reason = Literal["converged", "time", "size", "not finite"]
Draws = TypeVar("Draws", bound=Trace)


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Generic[Draws]):
    """The draws, and why sampling stopped."""

    samples: Draws
    convergence: Convergence
    reason: Reason
    message: str

    @property
    def converged(self) -> bool:
        return self.reason == "converged"

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.message)}</p>{self.convergence._repr_html_()}"


def run_until(
    extend: Callable[[int, float], Draws], n_draws: int, ess: float, seconds: float, free_bytes: int
) -> Outcome[Draws]:
    """`extend(n, deadline)` samples until each chain has n draws, or `time.monotonic()` passes the deadline.

    The lengths tried depend only on the draws, so a run that was interrupted stops where it otherwise would.
    """
    deadline = time.monotonic() + seconds
    goal = f"R-hat of at most {MAX_RHAT:g} and {ess:g} effective draws"
    while True:
        trace = extend(n_draws, deadline)
        convergence = check_convergence(trace, min_ess=ess)
        n_chains, made, n_scalars = trace.draws.shape
        # Summaries and CODA files need room too.
        most = min(MOST_DRAWS, free_bytes // (4 * 8 * n_chains * n_scalars))
        sizes = np.minimum(convergence.ess_bulk, convergence.ess_tail)
        least = sizes[~np.isnan(sizes)].min(initial=np.inf)
        reason: Reason
        if convergence.ok:
            reason, text = "converged", f"Reached {goal}"
        elif made >= MIN_DRAWS and least >= ess and not (convergence.rhat > MAX_RHAT).any():
            reason, text = "not finite", "Stopped because some draws are infinite or missing"
        elif time.monotonic() >= deadline:
            reason, text = "time", f"Stopped at the time limit of {seconds:g} seconds, short of {goal}"
        elif made >= most:
            reason, text = "size", f"Stopped for lack of room, short of {goal}; thin the draws"
        else:
            n_draws = min(int(np.ceil(made * np.clip(1.15 * ess / least, 1.5, 4))), most)
            continue
        return Outcome(trace, convergence, reason, f"{text}, after {made * trace.thin:,} monitored iterations.")

"""Why a search ended where the likelihood is flat. Looking further out on both sides tells the causes apart."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Values
from bugs.em.expectation import Expectation, Slope

PROBE_DRAWS = 4096
DISTANCES = 2.0 ** np.arange(-2, 7)


@dataclass(frozen=True, eq=False)
class Flat:
    """A direction along which the likelihood is level.

    It is `one_sided` if the likelihood falls only in the opposite direction, so that the maximum is at the far end.
    `higher` is a point beyond the level stretch where it rises again.
    """

    direction: Values
    one_sided: bool = False
    higher: Values | None = None


def explore(expectation: Expectation, slope: Slope) -> list[Flat]:
    from scipy.linalg import qr

    axes = slope.axes[:, slope.flat]
    if not axes.size:
        return []
    # Eigenvectors of equal eigenvalues mix at random. These combinations each move one leading coordinate.
    leading = qr((axes / slope.scale[:, None]).T, pivoting=True)[2][: axes.shape[1]]
    directions = (axes @ np.linalg.inv(axes[leading]) * slope.scale[leading]).T
    return [_probe(expectation, slope, direction) for direction in directions]


def _probe(expectation: Expectation, slope: Slope, direction: Values) -> Flat:
    start = expectation.model.cells.copy()
    for distance in DISTANCES:
        steps, falls = (distance * direction, -distance * direction), []
        for step in steps:
            falls.append(_fall(expectation, slope, step))
            expectation.model.cells[:] = start
        if min(falls) < 0:
            return Flat(direction, higher=slope.point + steps[np.argmin(falls)])
        if max(falls) > 2:
            gentler = int(np.argmin(falls))
            return Flat(direction * (1, -1)[gentler], one_sided=falls[gentler] < max(falls) / 10)
    return Flat(direction)


def _fall(expectation: Expectation, slope: Slope, step: Values) -> float:
    """The downward slope of the log likelihood after a step, times that step; 0 if it may be noise."""
    if not np.isfinite(expectation.complete.value(slope.point + step, slope.draws)).all():
        return 0.0
    falls = -expectation.scores(slope.point + step, PROBE_DRAWS) @ step
    return float(falls.mean()) if abs(falls.mean()) > 5 * falls.std() / np.sqrt(len(falls)) + 0.05 else 0.0

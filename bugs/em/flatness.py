"""Why a search ended where the likelihood is flat. Looking further out on both sides tells the causes apart."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from bugs.algebra.graph import Values
from bugs.em.expectation import Expectation, Slope

PROBE_DRAWS = 4096
DISTANCES = 2.0 ** np.arange(-2, 10)


@dataclass(frozen=True, eq=False)
class Flat:
    """A direction along which the likelihood is level.

    Further out it falls on 0, 1 or 2 sides. If on one, that side is behind, and the maximum is at the far end.
    `uphill` is a step to where it is found to rise after all.
    """

    direction: Values
    falling_sides: int = 0
    uphill: Values | None = None


def explore(expectation: Expectation, slope: Slope) -> list[Flat]:
    """For a search that has not converged."""
    from scipy.linalg import qr

    axes = slope.axes[:, slope.flat]
    if not axes.size:  # the widest axis may yet lead to the boundary, losing curvature on the way
        widths = slope.axes / np.sqrt(slope.share)
        widest = widths[:, np.linalg.norm(widths / expectation.spread[:, None], axis=0).argmax()]
        found = _probe(expectation, slope, widest / abs(widest / slope.scale).max())
        return [found] if found.falling_sides == 1 else []
    # Eigenvectors of equal eigenvalues mix at random. These combinations each move one leading coordinate.
    leading = qr((axes / slope.scale[:, None]).T, pivoting=True)[2][: axes.shape[1]]
    directions = (axes @ np.linalg.inv(axes[leading]) * slope.scale[leading]).T
    return [_probe(expectation, slope, direction) for direction in directions]


def _probe(expectation: Expectation, slope: Slope, direction: Values) -> Flat:
    sides, fallen = np.outer([1, -1], direction), np.zeros(2)
    for k, distance in enumerate(DISTANCES):
        falls = [_fall(expectation, slope, distance * side) for side in sides]
        if min(falls) < 0:
            steps = np.outer(DISTANCES[k:], sides[np.argmin(falls)])
            further = takewhile(lambda step: _fall(expectation, slope, step) < 0, steps[1:])
            return Flat(direction, uphill=[steps[0], *further][-1])
        fallen += falls
        if fallen.max() > 2:
            break
    return Flat(sides[fallen.argmin()], int(np.count_nonzero(fallen > fallen.max() / 10)))


def _fall(expectation: Expectation, slope: Slope, step: Values) -> float:
    """The downward slope of the log likelihood after a step, times that step; 0 if it may be noise."""
    if not np.isfinite(expectation.complete.value(slope.point + step, slope.draws)).all():
        return 0.0
    start = expectation.model.cells(0).copy()
    falls = -expectation.scores(slope.point + step, PROBE_DRAWS) @ step
    expectation.model.cells(0)[:] = start
    return float(falls.mean()) if abs(falls.mean()) > 5 * falls.std() / np.sqrt(len(falls)) + 0.05 else 0.0

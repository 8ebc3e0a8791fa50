"""Saying plainly how a search ended."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Mask, Values
from bugs.coda.names import list_names
from bugs.em.ascent import MAX_ITERATIONS, Ascent, Limits
from bugs.em.fit import Status
from bugs.em.flatness import Flat
from bugs.em.parameters import Parameters

INVOLVED = 0.25  # of the largest movement along a flat direction


@dataclass(frozen=True, eq=False)
class Verdict:
    status: Status
    problems: list[str]
    undetermined: Mask  # the scalars that have no standard error


def judge(ascent: Ascent, flats: list[Flat], parameters: Parameters, jacobian: Values, limits: Limits) -> Verdict:
    undetermined = np.zeros(len(parameters.names), bool)
    if ascent.converged:
        return Verdict("converged", [], undetermined)
    advice = "MCEM did not converge, so do not rely on these values"
    if not ascent.settled or any(flat.higher is not None for flat in flats):
        problem = f"{advice}: the likelihood was still rising when the search ended (the limit is {MAX_ITERATIONS} "
        problem += "iterations). It may have no maximum; look at the path, and try other initial values."
        return Verdict("not converged", [problem], ~undetermined)
    if not flats:
        problem = f"{advice}: {limits.max_draws:,} draws an iteration cannot bring the Monte Carlo error down to "
        problem += f"{limits.tolerance:g} standard errors. Raise the limit on draws, or the tolerance."
        return Verdict("not converged", [problem], undetermined)

    problems, units = [], np.linalg.norm(jacobian * ascent.slope.scale, axis=1)
    for flat in flats:
        moves = np.nan_to_num(jacobian @ flat.direction / units)
        involved = np.flatnonzero(abs(moves) >= INVOLVED * abs(moves).max())
        undetermined[involved] = True
        if flat.one_sided:
            ends = np.where(moves > 0, parameters.upper, parameters.lower).round(12) + 0.0
            trends = list_names([f"{parameters.names[k]} goes towards {ends[k]:g}" for k in involved], 8)
            problems.append(
                f"The maximum is on the boundary, or too near it to tell: the likelihood does not fall as {trends}. "
                "The values shown are where the search stopped, and standard errors do not apply there."
            )
        else:
            names = list_names([parameters.names[k] for k in involved], 8)
            problems.append(
                f"The data do not identify {names}: the likelihood is flat along "
                f"{'a combination of them' if len(involved) > 1 else 'it'}, as far as the draws can tell. "
                "The values shown are one choice among many; fix a parameter, or simplify the model."
            )
    return Verdict("boundary" if all(flat.one_sided for flat in flats) else "unidentified", problems, undetermined)

"""Saying plainly how a search ended."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.graph import Mask, Values
from bugs.coda.names import list_names
from bugs.em.ascent import Ascent, Limits
from bugs.em.fit import Status
from bugs.em.flatness import Flat
from bugs.em.parameters import Parameters

INVOLVED = 0.25  # of the largest movement along a flat direction
GRAVITY = ["unidentified", "not converged", "boundary"]

RISING = (
    "MCEM did not converge, so do not rely on these values: the likelihood was still rising when the search reached "
    "its limit. There may be no maximum, or EM may be crawling; look at the path, and try other initial values."
)
IMPRECISE = (
    "MCEM did not converge: with {missing:.1%} of the information missing, {draws:,} draws an iteration do not make "
    "the estimates and their standard errors as precise as a tolerance of {tolerance:g} asks. Allow more draws or a "
    "larger tolerance, or write random effects as sd * z with z ~ dnorm(0, 1)."
)
CRAWLING = (
    "MCEM did not converge, so do not rely on these values: nearly all the information on {names} is missing, and EM "
    "can only crawl. Write random effects as mean + sd * z with z ~ dnorm(0, 1), or allow more draws."
)
BOUNDARY = (
    "The maximum is on the boundary, or too near it to tell: the likelihood does not fall as {trends}. The values "
    "shown are where the search stopped, and standard errors do not apply there."
)
BESIDE_BOUNDARY = "This near the boundary, the draws cannot locate {names}. Refit the model without the vanishing part."
UNIDENTIFIED = (
    "The data do not identify {names}: the likelihood is flat along {what}. The values shown are one choice among "
    "many; fix a parameter, or simplify the model."
)
OR_CRAWLING = " (A slight curvature cannot be ruled out; more draws might show it.)"


@dataclass(frozen=True, eq=False)
class Verdict:
    status: Status
    problems: list[str]
    undetermined: Mask  # the scalars that have no standard error


def judge(ascent: Ascent, flats: list[Flat], parameters: Parameters, jacobian: Values, limits: Limits) -> Verdict:
    undetermined = np.zeros(len(parameters.names), bool)
    if ascent.converged:
        return Verdict("converged", [], undetermined)
    if not ascent.settled or any(flat.uphill is not None for flat in flats):
        return Verdict("not converged", [RISING], ~undetermined)
    if not flats:
        problem = IMPRECISE.format(missing=ascent.slope.missing, draws=limits.max_draws, tolerance=limits.tolerance)
        return Verdict("not converged", [problem], undetermined)

    findings: list[tuple[Status, str]] = []
    units = np.linalg.norm(jacobian * ascent.slope.scale, axis=1)
    on_boundary = any(flat.falling_sides == 1 for flat in flats)
    for flat in flats:
        moves = np.nan_to_num(jacobian @ flat.direction / units)
        involved = np.flatnonzero(abs(moves) >= INVOLVED * abs(moves).max())
        undetermined[involved] = True
        names = list_names([parameters.names[k] for k in involved], 8)
        if flat.falling_sides == 1:
            ends = np.where(moves > 0, parameters.upper, parameters.lower).round(12) + 0.0
            trends = list_names([f"{parameters.names[k]} goes towards {ends[k]:g}" for k in involved], 8)
            findings.append(("boundary", BOUNDARY.format(trends=trends)))
        elif flat.falling_sides and on_boundary:
            findings.append(("boundary", BESIDE_BOUNDARY.format(names=names)))
        elif flat.falling_sides and len(involved) == 1 and ascent.slope.count:
            findings.append(("not converged", CRAWLING.format(names=names)))
        else:
            text = UNIDENTIFIED.format(names=names, what="a combination of them" if len(involved) > 1 else "it")
            findings.append(("unidentified", text + OR_CRAWLING * bool(flat.falling_sides and ascent.slope.count)))
    findings.sort(key=lambda finding: (GRAVITY.index(finding[0]), finding[1]))
    return Verdict(findings[0][0], list(dict.fromkeys(text for _, text in findings)), undetermined)

"""Which nodes to integrate or sum out of the density that the Hamiltonian update follows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import flat
from bugs.algebra.graph import LATENT
from bugs.graph.posterior import Density, Posterior
from bugs.samplers.collapse import ROUNDS, collapse
from bugs.samplers.elimination import sum_out
from bugs.samplers.elimination_order import plan_elimination
from bugs.samplers.relaxation import Relaxation, relax
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells

MAX_COLLAPSED = 3  # variables
MAX_SUMMED_VALUES = 12  # a node with more values would make each gradient dearer than conditioning on it costs


@dataclass(frozen=True, eq=False)
class Marginal:
    """`redraws`, in order, draw the `hidden` cells exactly from their conditional given all the others."""

    density: Density
    redraws: list[Update]
    hidden: Cells
    relaxation: Relaxation | None  # constraints that the density and the redraws ignore
    relaxed: Cells  # the discrete cells that they tied together
    switches: Cells  # hidden cells on which much of the model turns, so that the posterior may have two modes


def marginalise(
    posterior: Posterior, smooth: Cells, counts: Cells, setting: Setting, without: Collection[str]
) -> Marginal:
    density, ranges = posterior.density, posterior.supports.ranges
    redraws: list[Update] = []
    widths = (ranges.upper - ranges.lower)[counts]
    if not {"collapse", "conjugate"} & set(without):
        for cells in (counts[np.isinf(widths)], *_lowest(posterior, smooth)[:MAX_COLLAPSED]):
            density, more = collapse(density, cells, setting)
            redraws = [*more, *redraws]

    few, relaxation, summed = counts[widths < MAX_SUMMED_VALUES], None, counts[:0]
    left = np.setdiff1d(smooth, flat(update.cells for update in redraws))
    if len(left) and len(few) and not {"marginal", "enumeration"} & set(without):
        relaxed = relax(density, few, np.append(counts, smooth), ranges, setting.layout)
        if elimination := plan_elimination(relaxed.density if relaxed else density, few, ranges):
            tables = sum_out(relaxed.density if relaxed else density, elimination, posterior.supports)
            density, relaxation, summed = tables.marginal(), relaxed, elimination.cells
            redraws = [tables.update(setting), *redraws]
    hidden = flat(update.cells for update in redraws)
    return Marginal(
        density, redraws, hidden, relaxation, summed if relaxation else summed[:0], _switches(posterior, summed)
    )


def _lowest(posterior: Posterior, cells: Cells) -> list[Cells]:
    """Of each large variable, largest first, those that are parents of observations only.

    Integrating out a few nodes would make the formulas longer, and leave the problem as wide as it was.
    """
    graph, latents = posterior.dag.graph, posterior.latents()
    bundles = graph.arg(flat(nodes.value[nodes.cells >= 0] for nodes in latents))
    lowest = np.setdiff1d(cells, graph.value[graph.ancestors(graph.mask(bundles)) & (graph.op == LATENT)])
    variables: dict[str, list[Cells]] = {}
    for nodes in latents:
        if nodes.distribution.space == "real" and nodes.cells[0].size <= ROUNDS:
            variables.setdefault(nodes.name, []).append(nodes.cells)
    groups = (np.intersect1d(flat(parts), lowest).astype(np.int32) for parts in variables.values())
    return sorted((group for group in groups if 8 * len(group) > len(cells)), key=len, reverse=True)


def _switches(posterior: Posterior, summed: Cells) -> Cells:
    graph, terms = posterior.density.graph, posterior.density.terms
    lone = np.intersect1d(flat(nodes.cells for nodes in posterior.latents() if nodes.cells.size <= 4), summed)[:20]
    reach = np.array([graph.descendants(graph.reading([cell]))[terms].sum() for cell in lone], int)
    return lone[reach >= max(10, len(terms) / 4)]

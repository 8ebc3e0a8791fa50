"""Which nodes to integrate or sum out of the density that the Hamiltonian update follows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import flat
from bugs.algebra.graph import LATENT
from bugs.graph.posterior import Density, Posterior
from bugs.samplers import gaussian
from bugs.samplers.collapse import FEWEST, ROUNDS, collapse
from bugs.samplers.elimination import sum_out
from bugs.samplers.elimination_order import plan_elimination
from bugs.samplers.relaxation import Relaxation, relax
from bugs.samplers.update import Setting, Update
from bugs.tape.layout import Cells

MAX_COLLAPSED = 3  # variables
LARGEST_FACTORED = 1_500_000  # nodes of the density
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
        density, redraws = collapse(density, counts[np.isinf(widths)], setting)
        if "block" not in without and density.graph.size < LARGEST_FACTORED:
            block = gaussian.jointly_normal(density, _large(posterior, smooth, smooth, np.inf), setting)
            if len(block.cells) and (found := gaussian.integrate(block, setting)):
                density, redraws = found[0], [found[1], *redraws]
        left = np.setdiff1d(_lowest(posterior, smooth), flat(update.cells for update in redraws))
        for cells in _large(posterior, left, smooth, ROUNDS)[:MAX_COLLAPSED]:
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


def _lowest(posterior: Posterior, cells: Cells) -> Cells:
    """Those that are parents of observations only."""
    graph = posterior.dag.graph
    bundles = graph.arg(flat(nodes.value[nodes.cells >= 0] for nodes in posterior.latents()))
    return np.setdiff1d(cells, graph.value[graph.ancestors(graph.mask(bundles)) & (graph.op == LATENT)])


def _large(posterior: Posterior, cells: Cells, among: Cells, longest: float) -> list[Cells]:
    """The cells of each variable that is a good share of some others, largest first. No node is over the `longest`.

    Integrating out a few nodes would make the formulas longer, and leave the problem as wide as it was.
    """
    variables: dict[str, list[Cells]] = {}
    for nodes in posterior.latents():
        if nodes.distribution.space == "real" and nodes.cells[0].size <= longest:
            variables.setdefault(nodes.name, []).append(nodes.cells)
    groups = (np.intersect1d(flat(parts), cells).astype(np.int32) for parts in variables.values())
    large = (group for group in groups if len(group) >= FEWEST and 8 * len(group) > len(among))
    return sorted(large, key=len, reverse=True)


def _switches(posterior: Posterior, summed: Cells) -> Cells:
    graph, terms = posterior.density.graph, posterior.density.terms
    lone = np.intersect1d(flat(nodes.cells for nodes in posterior.latents() if nodes.cells.size <= 4), summed)[:20]
    reach = np.array([graph.descendants(graph.reading([cell]))[terms].sum() for cell in lone], int)
    return lone[reach >= max(10, len(terms) / 4)]

"""The forms of the Hamiltonian update, of which adaptation keeps one."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bugs.algebra import ops, primitives
from bugs.algebra.graph import LEAF, LINEAR, PICK, Mask
from bugs.algebra.simplify import Cycle
from bugs.graph.posterior import Density, Posterior
from bugs.planner.marginal import MAX_SUMMED_VALUES, Marginal
from bugs.planner.sweep import Sites
from bugs.samplers.coordinates import Continuous, find_coordinates
from bugs.samplers.hamiltonian import Hamiltonian, hamiltonian
from bugs.samplers.update import Setting

LARGEST_WITH_RIVALS = 150_000  # nodes; a larger graph gets the first form alone, to save time


def plan_paths(
    posterior: Posterior, marginal: Marginal, smooth: Sites, rest: Sites, setting: Setting, without: Collection[str]
) -> list[Hamiltonian]:
    """First the general form; then, where they apply, a cheaper one that is centred, and one that moves counts too."""
    if not len(smooth.continuous().cells()):
        return []

    def form(density: Density, moving: Continuous, standardise: bool) -> Hamiltonian:
        def build(standardise: bool, follow_bounds: bool) -> Hamiltonian:
            found = find_coordinates(
                posterior, density, moving, marginal.hidden, setting.layout, standardise, follow_bounds
            )
            return hamiltonian(found, setting, _reason(found.standardised.shape[1], moving, marginal))

        try:
            return build(standardise and "standardise" not in without, "standardise" not in without)
        except Cycle:  # a node's location depends on itself, through a term that a sum determines
            return build(False, False)

    paths = [form(marginal.density, smooth.continuous(), True)]
    if marginal.density.graph.size > LARGEST_WITH_RIVALS:
        return paths
    if paths[0].standardised.size:
        paths.append(form(marginal.density, smooth.continuous(), False))
    ranges = setting.supports.ranges
    counts = rest.counts[(ranges.upper - ranges.lower)[rest.counts] >= MAX_SUMMED_VALUES]
    if len(counts) and "counts" not in without and not marginal.relaxation and not len(marginal.switches):
        density = _through_rounding(marginal.density)
        fit = ~rough(density, posterior.dag.size, indices=True)
        if fit[counts].any():
            scalars = np.append(smooth.scalars, rest.scalars[fit[rest.scalars]])
            paths.append(form(density, replace(smooth.continuous(), scalars=scalars, counts=counts[fit[counts]]), True))
    return paths


def rough(density: Density, size: int, indices: bool = False) -> Mask:
    """The cells that are rounded, or that enter something with no derivative. A threshold or two does no harm."""
    graph = density.graph
    blocks = ops.table(lambda op: op.code > LINEAR and op.partials is None and op.range != (0, 1), bool)[graph.op]
    blocks[graph.arg(graph.having(PICK))] |= indices
    found = np.zeros(size, bool)
    found[graph.value[graph.ancestors(blocks) & (graph.op == LEAF)].astype(int)] = True
    return found


def _through_rounding(density: Density) -> Density:
    """The same density, with gradients that pass through `round`."""
    graph = density.graph
    op = np.where(graph.op == primitives.floor.code, np.int16(primitives.sloping_floor.code), graph.op)
    return replace(density, graph=graph._replace(op=op))


def _reason(standardised: int, moving: Continuous, marginal: Marginal) -> str:
    reason = "the density is smooth in these nodes, so they move together along its gradient"
    if standardised:
        reason += f"; {standardised:,} are partly non-centred"
    if len(moving.counts):
        reason += f"; {len(moving.counts):,} are counts, which move as real numbers where they are large enough"
    if len(marginal.hidden):
        reason += f"; {len(marginal.hidden):,} other nodes are summed or integrated out"
    return reason

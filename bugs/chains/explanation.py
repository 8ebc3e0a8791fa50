"""Which update each node got, and what a user should know of how the run went."""

from dataclasses import dataclass

import numpy as np

from bugs.algebra.builder import flat
from bugs.chains.chain import Chain
from bugs.graph.dag import Dag
from bugs.graph.lanes import block_name
from bugs.graph.posterior import Posterior
from bugs.planner.plan import GIBBS, HAMILTONIAN, LEAPS, Plan
from bugs.samplers.leapfrog import DIVERGENCES, PATHS
from bugs.tape.layout import Cells

PERSISTENT = 0.05  # the share of paths that diverge, above which it is reported


@dataclass(frozen=True)
class Updater:
    sampler: str
    nodes: list[str]
    reason: str
    in_use: bool


def node_names(dag: Dag, cells: Cells) -> list[str]:
    """Compact names, such as `b[1:21]`, or `z[1:9,2:5] (17 cells)` for some cells of a block."""
    names, wanted = [], np.zeros(dag.size + 1, bool)
    wanted[cells] = True
    for name, named in dag.variables.items():
        if named.cells is not None and len(offsets := np.flatnonzero(wanted[named.cells])):
            spanned = np.prod([np.ptp(axis) + 1 for axis in np.unravel_index(offsets, named.shape or (1,))])
            names.append(
                block_name(name, named.shape, offsets) + f" ({len(offsets)} cells)" * int(spanned > len(offsets))
            )
    return names


def updaters(posterior: Posterior, plan: Plan, chains: list[Chain]) -> list[Updater]:
    chosen = [bool(chain.memory[plan.choice]) or not plan.has_gibbs for chain in chains]
    mostly_paths = all(chain.memory[plan.choice] in (HAMILTONIAN, LEAPS) for chain in chains)
    groups: dict[tuple[str, str, bool], list[Cells]] = {}
    for path in dict.fromkeys(filter(None, (plan.chosen(chain.memory)[1] for chain in chains))):
        update, tried = path.update, any(chain.memory[path.tuning[PATHS]] for chain in chains)
        verdict = "" if any(chosen) else "; in trials the Gibbs sweep did better" if tried else "; it needs adaptation"
        groups[update.sampler, update.reason + verdict, any(chosen)] = [update.cells]
    jumping = [plan.jumps.update] if plan.jumps and any(chain.memory[plan.jumps.count] for chain in chains) else []
    leaps = (plan.leaps[path] for choice, path in (plan.chosen(c.memory) for c in chains) if path and choice == LEAPS)
    for update in (*dict.fromkeys(leap.update for leap in leaps), *jumping, *plan.summed, *plan.others, *plan.smooth):
        occasional = "; run now and then, beside the Hamiltonian update" * (mostly_paths and update in plan.smooth)
        groups.setdefault((update.sampler, update.reason + occasional, True), []).append(update.cells)
    for sampler, reason, cells in (
        ("substitution", "a sum determines them", posterior.constraints.determined),
        ("integrated out", "they are censored and have no children", flat(s.cells for s in posterior.integrated)),
        ("forward draw", "nothing observed depends on them", flat(s.cells for s in posterior.forward)),
    ):
        if (cells >= 0).any():
            groups[sampler, reason, True] = [cells[cells >= 0]]
    return [Updater(key[0], node_names(posterior.dag, flat(cells)), key[1], key[2]) for key, cells in groups.items()]


def notes(posterior: Posterior, plan: Plan, chains: list[Chain]) -> list[str]:
    found = []
    for number, chain in enumerate(chains, 1):
        memory = chain.memory
        if len(broken := np.flatnonzero(posterior.free & ~np.isfinite(memory[: posterior.dag.size]))):
            names = ", ".join(node_names(posterior.dag, broken))
            found.append(f"chain {number}: {names} is no longer a finite number; the posterior may be improper")
        if failures := memory[plan.setting.failures]:
            (name,) = node_names(posterior.dag, memory[[plan.setting.failures + 1]].astype(np.int32))
            found.append(f"chain {number}: {failures:.0f} updates could not move, the last of them of {name}")
        choice, path = plan.chosen(memory)
        if path and choice != GIBBS:
            paths, divergences = memory[path.tuning[[PATHS, DIVERGENCES]]]
            if divergences > PERSISTENT * paths + 10:
                cover = "Gibbs sweeps cover those regions, but check" if plan.has_gibbs else "check"
                found.append(
                    f"chain {number}: {divergences / paths:.0%} of Hamiltonian paths diverged; {cover} R-hat and ESS"
                )
    return found

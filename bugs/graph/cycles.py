"""Cycles among a model's nodes.

An observed node is a number in the graph, so a cycle that runs through one has to be looked for in the relations.
"""

from functools import partial

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.graph import BUNDLE, Nodes
from bugs.algebra.simplify import Cycle
from bugs.errors import BugsError
from bugs.graph.lanes import by_shape, cell_name
from bugs.graph.names import distribution_of
from bugs.graph.statements import variables_in
from bugs.graph.variables import Piece, Variables
from bugs.language.syntax import Deterministic, Expression, Relation

SHOWN = 7


def cycle_error(variables: Variables, placeholders: dict[str, Nodes], cycle: Cycle, hint: str) -> BugsError:
    steps = {}
    for name, nodes in placeholders.items():
        for step in np.flatnonzero(np.isin(cycle.nodes, nodes))[: SHOWN + 1]:
            steps[step] = (variables.arrays[name], int(cycle.nodes[step] - nodes[0]))
    cells = [steps[step] for step in sorted(steps)]
    names = [cell_name(array.name, array.shape, offset) for array, offset in cells]
    array, offset = cells[0]
    piece = next(piece for piece in array.pieces if offset in piece.offsets)
    path = " needs ".join([*names[:SHOWN], *["..."] * (len(names) > SHOWN), names[0]])
    return BugsError(f"{names[0]} depends on itself: {path}", piece.relation.target.position, hint=hint)


def check_observed_cycles(variables: Variables) -> None:
    """Such a model defines no joint distribution. WinBUGS multiplies the densities all the same."""
    running = {name: [s for s in own if not variables.is_empty(s)] for name, own in variables.statements.items()}
    reads = {
        name: {v.name for own in statements for v in variables_in(_parents(own.relation, variables), values_only=True)}
        for name, statements in running.items()
    }
    circling = _on_cycles(reads)
    if not any(variables.is_observed(name) for name in circling):
        return
    builder = Builder()
    cells = {name: builder.placeholders(len(variables.arrays[name].values)) for name in circling}
    for name in circling:
        for piece in variables.arrays[name].pieces:
            bundles = _bundles(builder, variables, piece, cells)
            builder.redirect(cells[name][piece.offsets.reshape(len(bundles), piece.offsets[0].size)], bundles[:, None])
    try:
        builder.finish(*cells.values(), flatten=False)
    except Cycle as cycle:
        hint = (
            "check the indices; compute a summary of observed nodes in a data block; "
            "or, for a pseudo-likelihood, use --dialect winbugs"
        )
        raise cycle_error(variables, cells, cycle, hint) from None


def _bundles(builder: Builder, variables: Variables, piece: Piece, cells: dict[str, Nodes]) -> Nodes:
    """For each lane, a node whose arguments are those of `cells` that it reads."""
    owners, parents = [], []
    for variable in variables_in(_parents(piece.relation, variables), values_only=True):
        if variable.name in cells and variable.name not in piece.lanes.counters:
            for chosen, offsets in by_shape(piece.lanes, partial(variables.cells_read, variable)):
                owners.append(np.repeat(chosen, offsets.shape[1]))
                parents.append(cells[variable.name][np.broadcast_to(offsets, (len(chosen), offsets.shape[1]))])
    owner = flat(owners)
    arity, order = np.bincount(owner, minlength=piece.lanes.count), np.argsort(owner, kind="stable")
    return builder.add_ragged(BUNDLE, arity, flat(parents)[order], 0.0, 1.0)


def _parents(relation: Relation, variables: Variables) -> list[Expression | None]:
    """Without bounds, or the total of a multinomial, which is often written as the sum of its own counts."""
    if isinstance(relation, Deterministic):
        return [relation.value]
    has_total = distribution_of(relation.distribution, variables.dialect).space == "fixed_total"
    return list(relation.distribution.arguments[: -1 if has_total else None])


def _on_cycles(reads: dict[str, set[str]]) -> list[str]:
    """What is left when names without parents, and then names without children, are taken away again and again."""
    for _ in range(2):
        readers: dict[str, set[str]] = {name: set() for name in reads}
        for name, parents in reads.items():
            parents &= readers.keys()
            for parent in parents:
                readers[parent].add(name)
        waiting = [name for name, parents in reads.items() if not parents]
        while waiting:
            gone = waiting.pop()
            for name in readers.pop(gone):
                reads[name].remove(gone)
                waiting += [name] * (not reads[name])
        reads = readers
    return list(reads)

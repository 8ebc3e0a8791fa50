"""Densities that are finite only where a continuous node takes one exact value. A chain would start there and stay."""

import numpy as np

from bugs.algebra import ops, primitives
from bugs.algebra.builder import flat
from bugs.algebra.graph import CONSTANT, IFELSE, LATENT, LEAF, MULTIPLY, PICK, Graph, Mask, Nodes, where
from bugs.errors import BugsError
from bugs.graph.dag import Dag
from bugs.graph.lanes import are_nodes

CHOOSING = (PICK, IFELSE, primitives.maximum.code, primitives.minimum.code)


def check_counts(dag: Dag, whole: Mask) -> None:
    """Refuse a parameter that must be a whole number and varies continuously, as JAGS does."""
    graph = dag.graph
    for nodes in dag.stochastics:
        entry = nodes.distribution
        for name, domain, part in zip(entry.parameters, entry.domains.values(), nodes.parameters):
            if primitives.require_whole in domain.conditions.values() and are_nodes(part):
                behind = graph.ancestors(graph.mask(flat([part])), through=~_has_steps(graph) & (graph.op != LATENT))
                cells = graph.cells(where(behind & (graph.op == LATENT)))
                if len(cells := cells[~whole[cells]]):
                    source = next(other.name for other in dag.stochastics if cells[0] in other.cells)
                    raise BugsError(
                        f"{name} of {entry.name} must be a whole number, but varies with {source}, which is continuous",
                        nodes.relation.distribution.position,
                        hint=f"use round(), or check the order: {entry.name}({', '.join(entry.parameters)})",
                    )


def has_infinite_slope(graph: Graph, terms: Nodes, whole: Mask) -> bool:
    """Whether a term is infinity times something that is almost never 0: (a - 1) log(y), for a beta observed at 0."""
    products = terms[graph.op[terms] == MULTIPLY]
    first = graph.arg(products)
    products = products[(graph.op[first] == CONSTANT) & np.isinf(graph.value[first])]
    if not len(products):
        return False
    stepped, leaves = _has_steps(graph), graph.having(LEAF)
    stepped[leaves] = whole[graph.cells(leaves)]
    return not graph.descendants(stepped)[products].all()


def _has_steps(graph: Graph) -> Mask:
    return ops.table(lambda op: op.jumps or op.whole or op.code in CHOOSING, bool)[graph.op]

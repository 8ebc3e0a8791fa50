"""Check that random indices stay on defined cells of their arrays.

Outside them an element reads as NaN, which makes a state impossible. That must not truncate a posterior unnoticed.
Interval arithmetic clears most indices. The rest are tried at the ends and at random points of their parents' supports.
"""

import warnings

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.graph import CONSTANT, LATENT, Mask, Values
from bugs.algebra.ranges import Ranges, ranges
from bugs.errors import BugsError, BugsWarning
from bugs.graph.dag import Dag
from bugs.graph.expressions import RandomSubset
from bugs.graph.lanes import are_nodes, cell_name
from bugs.tape.evaluate import Evaluator

MOST_TRIALS, TRIAL_CELLS = 200, 5_000_000
MOST_PARENTS = 10  # with more, extreme values are so rare that the model is run, as it is in JAGS
FAR = 1e6  # stands for an unbounded end


def check_indices(dag: Dag, cells: Ranges, enumerable: Mask) -> None:
    """Refuse an index that goes wrong if its parents are few and `enumerable`. Of others, warn."""
    if not dag.random_subsets:
        return
    found = ranges(dag.graph, cells)
    suspects = [subset for subset in dag.random_subsets if not _is_safe(subset, found)]
    if not suspects:
        return
    random = [index for subset in suspects for index in subset.indices if are_nodes(index)]
    evaluator = Evaluator(*Builder(dag.graph.cut()).finish(*random, flatten=False), dag.size)
    size = dag.size + sum(np.prod([subset.lanes.count, *(i.shape[1] for i in subset.indices)]) for subset in suspects)
    generator, reported = np.random.default_rng(0), set()
    for trial in range(np.clip(TRIAL_CELLS // size, 6, MOST_TRIALS)):
        values = iter(evaluator(_somewhere(cells, trial, generator)))
        for subset in suspects:
            indices = [next(values) if are_nodes(index) else index for index in subset.indices]
            if subset.variable not in reported and (fault := _fault(dag, subset, indices)):
                reported.add(subset.variable)
                _report(dag, subset, enumerable, *fault)


def _is_safe(subset: RandomSubset, found: Ranges) -> bool:
    return subset.all_defined and all(
        (found.whole[index] & (found.lower[index] >= 1) & (found.upper[index] <= extent)).all()
        for index, extent in zip(subset.indices, subset.shape)
        if are_nodes(index)
    )


def _somewhere(cells: Ranges, trial: int, generator: np.random.Generator) -> Values:
    """A value in each cell's support: all low, then all high, then at random and ever further out."""
    reach = FAR if trial == 5 else 1.0 + trial
    lower = np.where(np.isfinite(cells.lower), cells.lower, np.minimum(cells.upper, 0) - reach)
    upper = np.where(np.isfinite(cells.upper), cells.upper, np.maximum(cells.lower, 0) + reach)
    share = (1e-6, 1 - 1e-6)[trial] if trial < 2 else generator.random(len(lower))
    with np.errstate(all="ignore"):
        return np.where(cells.whole, np.floor(lower + share * (upper + 1 - lower)), lower + share * (upper - lower))


def _fault(dag: Dag, subset: RandomSubset, indices: list[Values]) -> tuple[int, str, str, bool] | None:
    """The lane, what is wrong in it, a hint, and whether no prior could make it right."""
    name, count = subset.variable.name, subset.lanes.count
    offsets = np.zeros((1, 1), np.int64)
    for index, extent in zip(indices, subset.shape):
        index = np.where(np.isnan(index), 1, np.clip(index, -1e15, 1e15))  # NaN comes from another index's fault
        if (wrong := abs(index - np.rint(index)) > 1e-9).any():
            message = f"an index of {name} can be {index[wrong][0]:.8g}, which is not a whole number"
            return int(wrong.any(axis=1).argmax()), message, "use a discrete node, or round() or trunc()", True
        if (wrong := (index < 0.5) | (index > extent + 0.5)).any():
            message = f"an index of {name} can be {index[wrong][0]:g}, but must be from 1 to {extent}"
            hint = "indices count from 1: add 1 to a node that can be 0" if index[wrong][0] == 0 else ""
            return int(wrong.any(axis=1).argmax()), message, hint or f"check the size of {name}", False
        offsets = offsets[:, :, None] * extent + np.rint(index).astype(np.int64)[:, None] - 1
        offsets = offsets.reshape(len(offsets), -1)
    if (wrong := ~dag.variables[name].defined[offsets]).any():
        message = f"a random index can choose {cell_name(name, subset.shape, offsets[wrong][0])}, which has no value"
        return int(wrong.any(axis=1).argmax()) % count, message, "define every cell that the index can reach", False
    return None


def _report(dag: Dag, subset: RandomSubset, enumerable: Mask, lane: int, message: str, hint: str, sure: bool) -> None:
    graph, position, label = dag.graph, subset.variable.position, subset.lanes.label(lane)
    own = flat(index[min(lane, len(index) - 1)] for index in subset.indices if are_nodes(index))
    behind = graph.ancestors(graph.mask(own[graph.op[own] != CONSTANT]), through=graph.op != LATENT)
    parents = graph.value[behind & (graph.op == LATENT)].astype(int)
    if sure or (len(parents) <= MOST_PARENTS and enumerable[parents].all()):
        raise BugsError(message, position, label=label, hint=hint)
    hint = "such values count as impossible, which truncates the prior; if they are likely, bound the index with T(,)"
    message = message.replace(" can ", " may ", 1)
    warnings.warn(str(BugsError(message, position, label=label, hint=hint)), BugsWarning, stacklevel=1)

"""Saying why a state is impossible, in terms of the model as it was written."""

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr
from bugs.algebra.graph import CONSTANT, LATENT, Values
from bugs.algebra.rewrite import rewrite
from bugs.errors import BugsError
from bugs.graph.lanes import are_nodes, cell_name
from bugs.graph.posterior import Posterior
from bugs.graph.stochastics import Stochastics, expression
from bugs.tape.evaluate import Evaluator, evaluate

NUDGE = 1e-6
MOST_REPORTED = 10


def check_given(posterior: Posterior, given: Values) -> Values:
    """Initial values that are in their supports. One that sits on 0 or 1 is moved just inside."""
    lower, upper, whole = posterior.supports.ranges
    for edge, inside in ((0, NUDGE * np.clip(upper, -1, 1) + NUDGE * (upper < 0) * -1), (1, 1 - NUDGE)):
        given = np.where(
            (given == edge) & ~whole & (np.minimum(abs(lower - edge), abs(upper - edge)) < 1e-15), inside, given
        )
    wrong = ((given < lower) | (given > upper) | np.isinf(given) | (whole & (given > np.floor(given)))) & posterior.free
    for nodes in posterior.latents():
        cells, position, entry = nodes.cells, nodes.relation.target.position, nodes.distribution
        if (bad := wrong[cells] & (cells >= 0)).any():
            cell, lane = cells[bad][0], np.argwhere(bad)[0][0]
            name = cell_name(nodes.name, nodes.array_shape, nodes.offsets[bad][0])
            raise BugsError(
                f"the initial value {name} = {given[cell]:g} is impossible under {entry.name}",
                position,
                label=nodes.lanes.label(lane),
                hint=f"it must be {'a whole number ' * int(whole[cell])}from {round(lower[cell], 300) + 0:g} to "
                f"{round(upper[cell], 300) + 0:g}; or give none, and one will be found",
            )
        if entry.space in ("simplex", "positive_definite") and not nodes.observed:
            values = np.where(cells >= 0, given[cells], 0).reshape(nodes.count, -1)
            absent, totals = np.isnan(values).sum(axis=1), values.sum(axis=1)
            partly = (absent > 0) & (absent < (cells >= 0).reshape(nodes.count, -1).sum(axis=1))
            if (bad := partly | ((entry.space == "simplex") & (abs(totals - 1) > 0.01))).any():
                lane = int(bad.argmax())
                fault = "are only partly given" if partly[lane] else f"add up to {totals[lane]:g}, not 1"
                hint = "give all of them, or none"
                raise BugsError(f"the initial values of {nodes.node_name(lane)} {fault}", position, hint=hint)
            if entry.space == "simplex":
                given[cells[cells >= 0]] = (values / totals[:, None])[cells >= 0]
    return given


def impossible(posterior: Posterior, state: Values, given: Values) -> BugsError:
    """The error for a state of zero density. It names an observation if it can."""
    builder = posterior.builder()
    factors = posterior.log_factors(builder)
    graph, roots = rewrite(*builder.finish(*(term.nodes(builder) for _, term in factors)), posterior.supports)
    terms = Evaluator(graph, roots, len(state))
    if all(np.isfinite(values).all() for values in terms(state)):  # the state may sit on a spike
        state = np.where(posterior.supports.ranges.whole, state, state * 0.99 + 1e-4)
    suspects = [
        (graph.op[root[lane]] == CONSTANT, nodes.observed, -k, lane)
        for k, ((nodes, _), root, values) in enumerate(zip(factors, roots, terms(state)))
        if (bad := ~np.isfinite(values)).any()
        for lane in [int((bad + 1 * (bad & (graph.op[root] == CONSTANT))).argmax())]
    ]
    if not suspects:
        return BugsError("the log density is not finite at the initial values", hint="give more moderate ones")
    worst, *rest = sorted(suspects, reverse=True)
    errors = [
        _explain(posterior, factors[-k][0], lane, state, given, hopeless)
        for hopeless, _, k, lane in [worst, *(suspect for suspect in rest if suspect[0])][:MOST_REPORTED]
    ]
    errors[0].others = errors[1:]
    return errors[0]


def _explain(
    posterior: Posterior, nodes: Stochastics, lane: int, state: Values, given: Values, hopeless: bool
) -> BugsError:
    parents = _parents(posterior, nodes, lane)
    started = [name for name, cell in parents if not np.isnan(given[cell])]
    if not hopeless and not posterior.possible and nodes.observed:
        hint = "no initial value can help; look for data on the edge of the support, such as an exact 0 or 1"
    elif hopeless or not parents:
        hint = "no initial value can help; check the data against the distribution"
        if nodes.distribution.name == "dinterval":
            hint += ": dinterval counts the cuts below t, and a censored t must be NA"
    elif started:
        hint = f"it depends on the initial values of {', '.join(started[:4])}; correct them, or leave them out"
    else:
        names = ", ".join(name for name, _ in parents[:4])
        hint = f"no values of {names} were found that allow it; check the data, or give initial values"
    error = describe(posterior.builder(), nodes, lane, state, hint)
    if nodes.observed or not (found := _constraint_on(posterior, nodes.value[lane])):
        return error
    observation, lane = found
    message = f"{observation.node_name(lane)} = {_show(observation.value[lane])} cannot be met: {error.message}"
    return BugsError(message, observation.relation.target.position, label=observation.lanes.label(lane), hint=hint)


def _constraint_on(posterior: Posterior, latent: np.ndarray) -> tuple[Stochastics, int] | None:
    """An observed dsum, dinterval or the like that has one of these nodes as an argument or a term, and its lane."""
    graph = posterior.dag.graph
    reading = graph.mask(latent)
    reading[np.repeat(np.arange(graph.size), np.diff(graph.start))[reading[graph.args]]] = True
    for nodes in posterior.dag.stochastics:
        for part in filter(are_nodes, nodes.parameters if nodes.distribution.observable else ()):
            if reading[part].any():
                return nodes, int(np.argwhere(reading[part])[0][0])
    return None


def describe(
    builder: Builder, nodes: Stochastics, lane: int, state: Values, hint: str, drawn: bool = True
) -> BugsError:
    """`y[7] = 12 is impossible under dbin(p = 0.5, n = 10)`, or which condition its parameters break."""
    (one,) = nodes.take(np.arange(nodes.count) == lane)
    found = evaluate(builder, *(expression(part, builder).nodes(builder) for part in one.operands()), memory=state)
    numbers = iter(found)
    one = one.map(lambda _: next(numbers))
    entry, name = one.distribution, one.node_name(0)
    call = f"{entry.name}({', '.join(f'{p} = {_show(v)}' for p, v in zip(entry.parameters, one.parameters))})"
    for kind, limits in (("T", one.truncation), ("C", one.censoring)):
        if any(limit is not None for limit in limits):
            call += f" {kind}({', '.join('' if limit is None else _show(limit) for limit in limits)})"
    broken = [text for text, term in entry.conditions(*map(Expr, one.parameters)) if not np.isfinite(term.array).all()]
    if broken:
        verb = "requires that" if " is " in broken[0] else "needs"
        message = f"{name} has invalid parameters: {call} {verb} {broken[0]}"
    elif not drawn or np.isnan(one.value).any():
        message = f"{name} has no possible value under {call}"
    else:
        infinite = one.log_density(Builder()).array[0] == np.inf
        message = f"{name} = {_show(one.value)} {'has infinite density' if infinite else 'is impossible'} under {call}"
    return BugsError(message, one.relation.target.position, label=one.lanes.label(0), hint=hint)


def _show(values: Values) -> str:
    shown = ", ".join(f"{value:.10g}" if value == np.rint(value) else f"{value:g}" for value in values.ravel()[:6])
    return shown if values.size == 1 else f"({shown}{', ...' * (values.size > 6)})"


def _parents(posterior: Posterior, nodes: Stochastics, lane: int) -> list[tuple[str, int]]:
    """The unobserved nodes that a factor reads, with their cells."""
    graph = posterior.dag.graph
    read = [part[min(lane, len(part) - 1)].ravel() for part in nodes.operands() if are_nodes(part)]
    behind = graph.ancestors(graph.mask(np.concatenate([[], *read])), through=graph.op != LATENT)
    cells = graph.value[behind & (graph.op == LATENT)]
    return [
        (cell_name(name, named.shape, offset), named.cells[offset])
        for name, named in posterior.dag.variables.items()
        if named.cells is not None
        for offset in np.flatnonzero(np.isin(named.cells, cells))[:4]
    ]

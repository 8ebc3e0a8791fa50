"""The right side of a `~` relation: its distribution and parameters, checked."""

from bugs import library
from bugs.algebra.expr import Expr
from bugs.errors import BugsError
from bugs.graph.expressions import Expressions
from bugs.graph.lanes import Lanes, shape_text
from bugs.graph.names import distribution_of
from bugs.language.syntax import Stochastic

RANKS = ("a single number", "a vector", "a matrix")


def parameters_of(relation: Stochastic, lanes: Lanes, expressions: Expressions) -> tuple[list[Expr], tuple[int, ...]]:
    """The parameters, with the ranks that the distribution declares, and the shape of its value."""
    call, distribution = relation.distribution, distribution_of(relation.distribution, expressions.names.dialect)
    values = [expressions.value(argument, lanes) for argument in call.arguments]
    if distribution.observable and not distribution.interval:
        return values, expressions.value(call, lanes).shape[1:]
    if len(values) != len(distribution.parameters):
        raise BugsError(
            f"{call.name} takes {len(distribution.parameters)} parameters, not {len(values)}",
            call.position,
            hint=f"write {call.name}({', '.join(distribution.parameters)})",
        )
    for k, (name, rank) in enumerate(zip(distribution.parameters, distribution.ranks)):
        if values[k].ndim == 1:
            values[k] = values[k].reshape(-1, *[1] * rank)
        if values[k].ndim != rank + 1 or not values[k].array.size:
            raise BugsError(
                f"{name} of {call.name} must be {RANKS[rank]}, but has {shape_text(values[k].shape[1:])}",
                call.arguments[k].position,
                label=lanes.label(0),
                hint="distributions do not vectorise: index the parameter inside a loop" if rank == 0 else "",
            )
    try:
        shape = tuple(distribution.shape(*(value.shape[1:] for value in values)))
        distribution.check(*values)
        return values, shape
    except library.ShapeError as error:
        raise BugsError(f"{call.name}: {error}", call.position, label=lanes.label(0)) from None

"""Names for the axes of a model's arrays, from the counters of the loops that run over them."""

from collections.abc import Mapping

from bugs.graph.statements import statements
from bugs.language.syntax import Program, Variable


def axis_names(program: Program, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, list[str]]:
    """`theta[j]` has the axis j. A counter that runs over arrays of several lengths gives j, j_2, ..."""
    counters: dict[tuple[str, int], str] = {}
    for statement in statements(program.model):
        own = {loop.counter for loop in statement.loops}
        for variable in (statement.relation.target, *statement.mentions()):
            if len(variable.indices or ()) == len(shapes.get(variable.name, ())):
                for axis, index in enumerate(variable.indices or ()):
                    if isinstance(index, Variable) and index.name in own:
                        counters.setdefault((variable.name, axis), index.name)
    extents: dict[str, int | None] = dict.fromkeys(["chain", "draw", *shapes])  # None: the name is taken
    names: dict[str, list[str]] = {}
    for array, shape in shapes.items():
        names[array] = []
        for axis, extent in enumerate(shape):
            name = stem = counters.get((array, axis), f"{array}_dim_{axis}")
            number = 1
            while extents.setdefault(name, extent) != extent or name in names[array]:
                number += 1
                name = f"{stem}_{number}"
            names[array].append(name)
    return names

"""A function of the language: a formula, its names, and the shapes that it takes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from bugs.algebra.expr import Expr
from bugs.algebra.ops import Op
from bugs.errors import BugsError
from bugs.library.parameters import Domain, ShapeError, describe, signature_of

Formula = TypeVar("Formula", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Function:
    """One whose parameters are all scalars maps over arrays of one shape, and recycles scalars."""

    name: str
    formula: Callable[..., Expr]
    domains: Mapping[str, Domain]
    arity: tuple[int, int | None]
    doc: str = ""
    aliases: tuple[str, ...] = ()

    def __call__(self, *arguments: Expr) -> Expr:
        if all(domain.rank == 0 for domain in self.domains.values()):
            return self.formula(*self._recycled(arguments))
        names = list(self.domains)
        names += names[-1:] * (len(arguments) - len(names))
        shapes = [self.domains[n].fit(a.shape[1:], n) for n, a in zip(names, arguments)]
        return self.formula(*(a.reshape(a.shape[0], *shape) for a, shape in zip(arguments, shapes)))

    def _recycled(self, arguments: tuple[Expr, ...]) -> list[Expr]:
        shapes = list(dict.fromkeys(a.shape[1:] for a in arguments if a.ndim > 1))
        if len(shapes) > 1:
            raise ShapeError(f"cannot combine {describe(shapes[0])} with {describe(shapes[1])}")
        ones = (1,) * len(shapes[0]) if shapes else ()
        return [a.reshape(a.shape[0], *ones) if ones and a.ndim == 1 else a for a in arguments]


FUNCTIONS: dict[str, Function] = {}
WINBUGS_FUNCTIONS: dict[str, Function] = {}  # names that mean something else there


def function(
    name: str, *aliases: str, doc: str = "", least: int | None = None, table: dict[str, Function] = FUNCTIONS
) -> Callable[[Formula], Formula]:
    """Let models call a formula, or an `elementwise` operation, by these names.

    Annotate a parameter that is not a scalar: `Vector`, `Matrix`, or `Array` for any shape.
    """
    check_names("function", name, *aliases)

    def register(formula: Formula) -> Formula:
        written = formula.scalar.py_func if isinstance(formula, Op) else formula
        domains, variadic = signature_of(written)
        arity = least or len(domains), None if variadic else len(domains)
        entry = Function(name, formula, domains, arity, doc or summary(written), aliases)
        table.update(dict.fromkeys((name, *aliases), entry))
        return formula

    return register


def check_names(decorator: str, *names: object) -> None:
    if not all(isinstance(name, str) for name in names):
        raise BugsError(
            f"@bugs.{decorator} needs the name that models will use", hint=f'write @bugs.{decorator}("name")'
        )


def summary(thing: Any) -> str:
    """The first paragraph of a docstring, on one line."""
    return " ".join(inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0].split())

"""Mistakes that show in names alone: a variable, function or distribution that does not exist."""

from collections.abc import Iterable

from bugs import library
from bugs.errors import BugsError, suggestion
from bugs.language.syntax import Call, Dialect, Variable

SPECIAL_FORMS = (":", "length", "dim")  # they look at shapes, so the library has no entry for them

FROM_R = {
    "nrow": "write D <- dim(x) in a data block, and use D[1]",
    "ncol": "write D <- dim(x) in a data block, and use D[2]",
    "floor": "trunc(x) rounds toward 0, and round(x) to the nearest",
    "ceiling": "trunc(x) rounds toward 0, and round(x) to the nearest",
    "lgamma": "write loggam(x)",
    "gamma": "write exp(loggam(x))",
    "lfactorial": "write logfact(x)",
    "factorial": "write exp(logfact(x))",
    "choose": "write exp(logfact(n) - logfact(k) - logfact(n - k))",
    "solve": "write inverse(x)",
    "cumsum": "write s[i] <- sum(x[1:i]) in a loop",
    "log10": "write log(x) / log(10)",
    "ln": "write log(x)",
    "expit": "write ilogit(x)",
    "pmax": "use max in a loop",
    "pmin": "use min in a loop",
    "seq": "write a:b",
    "pi": "write pi <- 3.141592653589793",
    "Inf": "leave a bound blank, or use a large number",
    "NA": "missing values belong in the data",
    "TRUE": "write 1",
    "FALSE": "write 0",
}


def unknown_variable(variable: Variable, known: Iterable[str], counters: Iterable[str]) -> BugsError:
    name = variable.name
    known = list(known)
    # A very short name is close to too many others, so only a change of case is suggested for it.
    near = suggestion(name, [other for other in known if len(name) > 2 or other.lower() == name.lower()])
    supply = f"supply it with the data (or --set {name}=VALUE), or define it with ~ or <-"
    hint = FROM_R.get(name) or near or supply
    if f"{name}1" in known and f"{name}2" in known:
        hint = f"{name}1 and {name}2 are separate variables; columns headed {name}[,1], {name}[,2] form a matrix"
    if name in counters:
        hint = f"{name} counts a loop, but this is outside that loop: check the braces"
    return BugsError(f"{name} is neither in the data nor defined in the model", variable.position, hint=hint)


def function_of(call: Call, dialect: Dialect) -> library.Function:
    function = library.find_function(call.name, dialect)
    is_distribution = library.find_distribution(call.name, dialect) is not None
    hint = f"{call.name} is a distribution: write ~ in place of <-" * is_distribution
    if function is None:
        raise _unknown(call, "function", hint or FROM_R.get(call.name) or suggestion(call.name, library.FUNCTIONS))
    check_arity(call, *function.arity, hint=hint or function.doc)
    return function


def distribution_of(call: Call, dialect: Dialect) -> library.Distribution:
    distribution = library.find_distribution(call.name, dialect)
    if distribution is None:
        hint = f"{call.name} is a function: write <- in place of ~" * (call.name in library.FUNCTIONS)
        raise _unknown(
            call, "distribution", "; ".join(filter(None, [suggestion(call.name, library.DISTRIBUTIONS), hint]))
        )
    return distribution


def check_arity(call: Call, least: int, most: int | None, hint: str = "") -> None:
    count = len(call.arguments)
    if not least <= count <= (most or count):
        wanted = least if least == most else f"at least {least}" if most is None else f"{least} to {most}"
        raise BugsError(
            f"{call.name} takes {wanted} argument{'s' * (wanted != 1)}, not {count}", call.position, hint=hint
        )


def _unknown(call: Call, kind: str, hint: str) -> BugsError:
    if call.name in library.REFUSED:
        return BugsError(f"{call.name} is not supported", call.position, hint=library.REFUSED[call.name])
    return BugsError(
        f"there is no {kind} {call.name}", call.position, hint=hint or f"docs/language.md lists the {kind}s"
    )

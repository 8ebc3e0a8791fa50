"""The tables of docs/language.md. `python -m bugs.library.reference docs/language.md` brings them up to date."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from bugs.library import DISTRIBUTIONS, FUNCTIONS, REFUSED, WINBUGS_DISTRIBUTIONS, WINBUGS_FUNCTIONS
from bugs.library.distribution_entry import Distribution
from bugs.library.function_entry import Function

INDICES = {1: "[]", 2: "[,]"}
SPACES = {
    "real": "real",
    "integer": "whole",
    "simplex": "proportions",
    "positive_definite": "positive definite",
    "sum_to_zero": "sums to 0",
    "fixed_total": "counts",
}


def _table(header: Sequence[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *sorted(rows)]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def _usage(entry: Distribution | Function) -> str:
    names = [name.rstrip("_") + INDICES.get(domain.rank or 0, "") for name, domain in entry.domains.items()]
    if not entry.name[0].isalpha():
        return f"`{f' {entry.name} '.join(names)}`" if len(names) > 1 else f"`{entry.name}{names[0]}`"
    call = f"`{entry.name}({', '.join(names + ['...'] * (entry.arity[1] is None))})`"
    return ", ".join([call, *(f"`{alias}`" for alias in entry.aliases)])


def _prose(text: str) -> str:
    """Keep Markdown from reading a formula's stars as emphasis."""
    return text.replace("*", r"\*")


def _distribution_row(entry: Distribution) -> list[str]:
    named = zip(entry.parameters, entry.domains.values())
    conditions = ", ".join(text.format(name) for name, domain in named for text in domain.conditions)
    value = SPACES[entry.space] + INDICES.get(entry.rank, "") * (entry.space == "real")
    forms = [form.name[0] for form in entry.functions() if not form.name.startswith("logdensity")]
    return [_usage(entry), _prose(entry.doc), conditions, value, " ".join(forms + ["T"] * entry.truncatable)]


def tables() -> dict[str, str]:
    distributions = [entry for entry in dict.fromkeys(DISTRIBUTIONS.values()) if not entry.observable]
    functions = [entry for entry in dict.fromkeys(FUNCTIONS.values()) if entry.doc]  # d, p and q forms have no text
    observable = [entry for entry in functions if entry.name in DISTRIBUTIONS]
    winbugs: list[Distribution | Function] = [*WINBUGS_FUNCTIONS.values(), *WINBUGS_DISTRIBUTIONS.values()]
    scalar = [entry for entry in functions if all(domain.rank == 0 for domain in entry.domains.values())]
    described: dict[str, Sequence[Distribution | Function]] = {
        "operators": [entry for entry in functions if not entry.name[0].isalpha()],
        "scalar functions": [entry for entry in scalar if entry.name[0].isalpha()],
        "array functions": [entry for entry in functions if entry.name[0].isalpha() and entry not in scalar],
        "observable functions": observable,
        "winbugs": winbugs,
    }
    header = ["Distribution", "Definition", "Parameters", "Value", "Forms"]
    return {
        **{
            title: _table(["Written", "Meaning"], ([_usage(entry), _prose(entry.doc)] for entry in entries))
            for title, entries in described.items()
        },
        "scalar distributions": _table(header, (_distribution_row(e) for e in distributions if not e.rank)),
        "array distributions": _table(header[:4], (_distribution_row(e)[:4] for e in distributions if e.rank)),
        "refused": _table(["Name", "What to do"], ([f"`{name}`", hint] for name, hint in REFUSED.items())),
    }


def refreshed(page: str) -> str:
    """The page with a current table after each `<!-- table: title -->`."""
    current = tables()
    return re.sub(r"(<!-- table: (.+) -->\n)(\|.*\n)*", lambda found: found[1] + current[found[2]], page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text("utf-8")), "utf-8")

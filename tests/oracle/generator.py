"""Random valid models with proper, moderately informative priors.

A model grows from its observations upwards. Each parameter of a distribution is a random expression of the right kind
("real", "positive", "probability", "binary" or "count"), whose nodes are new or shared with what exists already.
Sharing and the forms of expression put most models a small edit away from conjugacy, on either side.
"""

import random
import re
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies

from tests.oracle.case import Case
from tests.oracle.grammar import CONSTANTS, DISTRIBUTIONS, FORMS, LINKS
from tests.oracle.motifs import MOTIFS

DEPTH = 3  # of the hierarchy
HOLE = re.compile(r"<(=?)(\w+)>")


@dataclass(frozen=True)
class Scope:
    """Where an expression stands: inside loops over i and j with these extents, and how far above the data."""

    extents: tuple = ()
    depth: int = 0

    @property
    def index(self):
        return f"[{','.join('ij'[: len(self.extents)])}]" if self.extents else ""

    def above(self, *extents):
        return Scope(extents, self.depth + 1)


class Writer:
    """Collects the statements of a model. `budget` is how many more random arrays it may add freely."""

    def __init__(self, chance):
        self.chance = chance
        self.budget = chance.randint(2, 7)
        self.statements, self.constants, self.observed = [], {}, {}
        self.pool = []  # (kind, name, extents) of what may be shared
        self.named = 0

    def name(self, stem):
        self.named += 1
        return f"{stem}{self.named}"

    def often(self, share):
        return self.chance.random() > 1 - share

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def length(self, least):
        """Mostly short; but some loops fill whole SIMD registers and have individuals with the same data."""
        return self.chance.randint(9, 20) if self.often(0.06) else self.chance.randint(least, 6)

    def add(self, statement, scope=None):
        for counter, extent in reversed(list(zip("ij", scope.extents if scope else ()))):
            statement = f"for ({counter} in 1:{extent}) {{ {statement} }}"
        self.statements.append(statement)

    def data(self, stem, values):
        name = self.name(stem)
        self.constants[name] = np.array(values, float)
        return name

    def numbers(self, kind, *shape):
        values = [self.chance.choice(CONSTANTS[kind]) for _ in range(int(np.prod(shape)))]
        return self.data("c", np.reshape(values, shape))

    def observe(self, name, *extents):
        """Mark an array as data, now and then with missing cells."""
        gaps = 0.3 if extents and self.often(0.3) else 0
        self.observed[name] = np.reshape([not self.often(gaps) for _ in range(int(np.prod(extents)))], extents)

    def fill(self, template, scope):
        """Replace <kind> by an expression, <=kind> by a constant and <Kind> by a node."""

        def replacement(hole):
            fixed, kind = hole.groups()
            if fixed:
                return self.constant(kind, scope)
            return self.node(kind.lower(), scope) if kind.istitle() else self.expression(kind, scope)

        return HOLE.sub(replacement, template)

    def constant(self, kind, scope):
        if scope.extents and self.often(0.5):
            return self.numbers(kind, *scope.extents) + scope.index
        value = self.chance.choice(CONSTANTS[kind])
        return f"({value})" if value < 0 else str(value)

    def expression(self, kind, scope):
        if scope.depth >= DEPTH or self.often([0.1, 0.6, 0.85][scope.depth]):
            return self.constant(kind, scope)
        if kind in LINKS and self.often(0.25):
            name = self.name("m")
            link, form = self.chance.choice(LINKS[kind])
            self.add(f"{link}({name}{scope.index}) <- {self.fill(form, scope)}", scope)
            return name + scope.index
        text = self.fill(self.pick(FORMS[kind]), scope)
        if self.often(0.3):
            name = self.name("m")
            self.add(f"{name}{scope.index} <- {text}", scope)
            self.pool.append((kind, name, scope.extents))
            return name + scope.index
        return f"({text})" if " " in text else text

    def node(self, kind, scope):
        """A reference to a node of this kind, old or new."""
        known = [entry for entry in self.pool if entry[0] == kind and (len(entry[2]) < 2 or entry[2] == scope.extents)]
        if known and (self.budget <= 0 or self.often(0.25)):
            _, name, extents = self.chance.choice(known)
        elif self.budget <= 0:
            return self.constant(kind, scope)
        else:
            extents = self.pick(
                {(): 5, scope.extents[:1]: 2, (self.chance.randint(2, 4),): 2 if scope.extents else 0.3}
            )
            name = self.array(kind, scope.above(*extents))
        return self.reference(kind, name, extents, scope)

    def array(self, kind, scope):
        """The name of a new random array that fills the scope."""
        self.budget -= 1
        makers = MOTIFS.get(kind) if len(scope.extents) == 1 and self.often(0.3) else None
        name = self.chance.choice(makers)(self, scope) if makers else self.draw(kind, scope)
        self.pool.append((kind, name, scope.extents))
        return name

    def draw(self, kind, scope):
        name = self.name(kind[:2])
        self.add(f"{name}{scope.index} ~ {self.fill(self.pick(DISTRIBUTIONS[kind]), scope)}", scope)
        return name

    def reference(self, kind, name, extents, scope):
        """One number from an array: by a counter, by an index from the data, by a random index, or over a range."""
        if not extents:
            return name
        if extents == scope.extents and (len(extents) > 1 or self.often(0.85)):
            return name + scope.index
        (size,) = extents
        if not scope.extents:
            return f"{name}[{self.chance.randint(1, size)}]"
        counter, lanes = self.chance.choice(list(zip("ij", scope.extents)))
        way = self.pick({"group": 6, "random": 2 * (self.budget > 0), "range": 1, "first": 0.5})
        if way == "group":
            return f"{name}[{self.data('g', [self.chance.randint(1, size) for _ in range(lanes)])}[{counter}]]"
        if way == "random":
            shared = self.often(0.2)
            label = self.chance.choice(MOTIFS["label"])(self, scope.above(*(() if shared else (lanes,))), size)
            return f"{name}[{label}]" if shared else f"{name}[{label}[{counter}]]"
        if way == "range":
            ends = np.sort([[self.chance.randint(1, size) for _ in range(2)] for _ in range(lanes)])
            first, last = self.data("from", ends[:, 0]), self.data("to", ends[:, 1])
            reduction = "max" if kind in ("binary", "count") else "mean"
            return f"{reduction}({name}[{first}[{counter}]:{last}[{counter}]])"
        return f"{name}[1]"

    def response(self):
        """Plain observations, in a vector or a table."""
        size = self.length(2)
        extents = self.pick({(size,): 7, (min(size, 4), self.chance.randint(2, 3)): 2, (): 0.5})
        kind = self.pick({"real": 4, "count": 3, "binary": 1.5, "positive": 2, "probability": 0.5})
        name = self.draw(kind, Scope(extents))
        self.pool.append((kind, name, extents))
        if self.often(0.95):
            self.observe(name, *extents)


def generate(chance):
    """A case from a seed, or from a random.Random."""
    writer = Writer(random.Random(chance) if isinstance(chance, int) else chance)
    for _ in range(writer.pick({1: 3, 2: 2})):
        if writer.often(0.55):
            writer.chance.choice(MOTIFS["response"])(writer, Scope((writer.length(3),)))
        else:
            writer.response()
    # The nodes that may be shared have children already, so this one is drawn forward.
    writer.budget = 1
    if writer.often(0.2) or all(name in writer.observed for _, name, _ in writer.pool):
        writer.draw("real", Scope())
    writer.chance.shuffle(writer.statements)
    text = "model {\n" + "".join(f"  {statement}\n" for statement in writer.statements) + "}\n"
    return Case(text, writer.observed, writer.constants)


cases = strategies.randoms(use_true_random=False).map(generate)

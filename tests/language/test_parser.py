import pickle

import pytest

from bugs.errors import BugsError, Source
from bugs.language import parse, parse_variable
from bugs.language.syntax import Call, Loop, Number, Variable


def program(text, dialect="jags"):
    return parse(Source("m.bug", text), dialect)


def spelled(node):
    if node is None:
        return "_"
    if isinstance(node, Number):
        return f"{node.value:g}"
    if isinstance(node, Variable):
        return node.name + ("" if node.indices is None else f"[{' '.join(map(spelled, node.indices))}]")
    return f"({' '.join([node.name, *map(spelled, node.arguments)])})"


def expression(text, dialect="jags"):
    return program(f"model {{ result <- {text} }}", dialect).model[0].value


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("-2^2", "(- (^ 2 2))"),
        ("2**-1", "(^ 2 (- 1))"),
        ("a^b^c", "(^ a (^ b c))"),
        ("a - b - c", "(- (- a b) c)"),
        ("a / b * c", "(* (/ a b) c)"),
        ("u * A %*% v", "(* u (%*% A v))"),
        ("A %*% 1:2", "(%*% A (: 1 2))"),
        ("-1:n + 1", "(+ (: (- 1) n) 1)"),
        ("a || !b == c + 1 && d", "(|| a (&& (! (== b (+ c 1))) d))"),
        ("a < -1", "(< a (- 1))"),
        ("1.E-1 + .5 + 3.", "(+ (+ 0.1 0.5) 3)"),
        ("x[] + x[, k[i], ]", "(+ x[_] x[_ k[i] _])"),
        ("T + I * for - if + model.1", "(+ (- (+ T (* I for)) if) model.1)"),
        ("a /* # */ * sqrt (4) # /* no end of line follows\n", "(* a (sqrt 4))"),
    ],
)
def test_expressions(text, tree):
    assert spelled(expression(text)) == spelled(pickle.loads(pickle.dumps(expression(text)))) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("x[1 : j - 1]", "x[(: 1 (- j 1))]"),
        ("x[2 * k + 1 : n / 2, i + 1]", "x[(: (+ (* 2 k) 1) (/ n 2)) (+ i 1)]"),
        ("x[(1:n) + 1]", "x[(+ (: 1 n) 1)]"),
    ],
)
def test_the_colon_binds_loosest_in_winbugs(text, tree):
    assert spelled(expression(text, "winbugs")) == tree


def test_blocks_and_relations():
    parsed = program(
        """var a, b[n, 2]
        data { n = 3; }
        model {
          for (i in 1:n) { y[i] ~ dnorm(0, 1) T(, b[i, 1]) logit(p[i]) <- a };
          a ~ dflat()
        } # no line end"""
    )
    assert [spelled(variable) for variable in parsed.declarations] == ["a", "b[n 2]"]
    assert spelled(parsed.data[0].value) == "3"
    loop, flat = parsed.model
    assert isinstance(loop, Loop) and (loop.counter, spelled(loop.values)) == ("i", "(: 1 n)")
    truncated, linked = loop.body
    assert (truncated.bounds.kind, truncated.bounds.lower, spelled(truncated.bounds.upper)) == ("T", None, "b[i 1]")
    assert (spelled(linked.target), spelled(linked.value)) == ("p[i]", "(ilogit a)")
    assert (spelled(flat.distribution), flat.bounds) == ("(dflat)", None)


def test_positions_count_lines_inside_comments():
    target = program("model {\r\n/* a\r\nb */\r\n  y[i, 2] <- 1\r\n}").model[0].target
    assert (target.position.line, target.position.column, target.position.length) == (4, 3, 7)


def test_a_long_sum_parses_and_pickles():
    node, terms = pickle.loads(pickle.dumps(expression(" + ".join(["x"] * 5000), None))), 1
    while isinstance(node, Call):
        node, terms = node.arguments[0], terms + 1
    assert terms == 5000


@pytest.mark.parametrize(("opening", "closing"), [("f(", ")"), ("x[", "]"), ("-", ""), ("2^", ""), ("1+(", ")")])
def test_nesting_is_limited(opening, closing):
    pickle.dumps(expression(opening * 100 + "1" + closing * 100))
    with pytest.raises(BugsError, match="more than 100 levels"):
        expression(opening * 3000 + "1" + closing * 3000)


def test_nested_loops_are_limited():
    with pytest.raises(BugsError, match="more than 100 levels"):
        program("model {" + "for (i in 1:2) {" * 2000 + "}" * 2001)


def test_requests():
    assert spelled(parse_variable("b[1:2, 3]")) == "b[(: 1 2) 3]"
    with pytest.raises(BugsError, match="not the name of a variable"):
        parse_variable("b[1")

from itertools import combinations

from bugs.errors import Source
from bugs.language import parse
from bugs.plots import plot_dag
from bugs.plots.diagram import build_diagram
from bugs.plots.layout import lay_out

GROWTH = """model {
  for (i in 1:N) {
    for (t in 1:(K + 1)) { y[i, t] ~ dnorm(a[i] + level[t] * x[t], tau) }
  }
  for (j in 1:N) { a[j] ~ dnorm(mu, 1) T(floor, ) }
  level[1] <- 0
  for (t in 2:(K + 1)) { level[t] ~ dnorm(level[t - 1], tau) }
  mu ~ dnorm(0, 1)
  tau <- 1 / pow(sigma, 2)
  sigma ~ dunif(0, 10)
}
"""
PROGRAM = parse(Source("growth.bug", GROWTH))


def test_diagram():
    diagram = build_diagram(PROGRAM, {"y"}, constants=True)
    assert {name: (node.kind, node.plate) for name, node in diagram.nodes.items()} == {
        "y": ("observed", ("1:N", "1:(K+1)")),
        "a": ("unobserved", ("1:N",)),
        "level": ("unobserved", ("2:(K+1)",)),
        "mu": ("unobserved", ()),
        "sigma": ("unobserved", ()),
        "tau": ("deterministic", ()),
        "x": ("constant", ("1:(K+1)",)),
        "floor": ("constant", ()),
    }
    edges = "a>y level>y x>y tau>y mu>a floor>a level>level tau>level sigma>tau"
    assert {f"{parent}>{child}" for parent, child in diagram.edges} == set(edges.split())
    assert "x" not in build_diagram(PROGRAM, {"y"}, constants=False).nodes


def overlap(a, b):
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


def test_plates_hold_their_members_and_nothing_else():
    diagram = build_diagram(PROGRAM, {"y"}, constants=True)
    boxes = lay_out(diagram)
    for plate in diagram.plates:
        for name, node in diagram.nodes.items():
            assert overlap(boxes[plate], boxes[name]) == (node.plate[: len(plate)] == plate)
    assert not any(overlap(boxes[a], boxes[b]) for a, b in combinations(diagram.nodes, 2))
    assert all(boxes[parent].bottom < boxes[child].top for parent, child in diagram.edges if parent != child)


def test_figure():
    (axes,) = plot_dag(PROGRAM, ["y"]).axes
    assert {"y", "dnorm", "i in 1:N", "t in 2:(K+1)"} <= {text.get_text() for text in axes.texts}


def test_one_node_and_variables_that_depend_on_each_other():
    assert plot_dag(parse(Source("m", "model { x ~ dnorm(0, 1) }"))).axes[0].texts[0].get_text() == "x"
    text = "model { for (t in 2:9) { m[t] <- x[t - 1]\n x[t] ~ dnorm(m[t], 1) } }"
    assert len(plot_dag(parse(Source("m", text))).axes[0].patches) == 5  # a plate, two nodes, two arrows

"""The model's graph, with its plates."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs.errors import BugsError
from bugs.language.syntax import Program
from bugs.plots.canvas import INK, new_figure
from bugs.plots.diagram import Diagram, Node, build_diagram
from bugs.plots.layout import Box, Item, lay_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_NODES = 150
MARGIN = 0.25
BENDS = (0, 0.12, -0.12, 0.2, -0.2, 0.3, -0.3, 0.45, -0.45, 0.6, -0.6)
STYLES: dict[str, dict[str, Any]] = {
    "observed": {"facecolor": "#b9d3ea", "edgecolor": INK, "linewidth": 1.3},
    "unobserved": {"facecolor": "white", "edgecolor": INK, "linewidth": 1.3},
    "deterministic": {"facecolor": "white", "edgecolor": "0.35", "linestyle": "--"},
    "constant": {"facecolor": "0.92", "edgecolor": "0.6"},
}


def plot_dag(program: Program, observed: Collection[str] = (), *, constants: bool = True) -> "Figure":
    """A node for each variable and a plate for each loop.

    Random variables are ellipses, shaded if `observed`; deterministic ones are dashed; `constants` are grey boxes.
    """
    diagram = build_diagram(program, {observed} if isinstance(observed, str) else observed, constants)
    if not 0 < len(diagram.nodes) <= MAX_NODES:
        raise BugsError(f"the graph can show from 1 to {MAX_NODES} variables, and this model has {len(diagram.nodes)}")
    boxes = lay_out(diagram)
    bends = {edge: _clearest_bend(edge, diagram, boxes) for edge in diagram.edges}
    arcs = [_arc(boxes[parent], boxes[child], bend) for (parent, child), bend in bends.items()]
    points = np.vstack([*arcs, *([(box.left, box.top), (box.right, box.bottom)] for box in boxes.values())])
    (left, top), (right, bottom) = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
    figure = new_figure(right - left, bottom - top, layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for plate, caption in diagram.plates.items():
        _draw_plate(axes, boxes[plate], caption)
    outlines = {name: _draw_node(axes, boxes[name], node) for name, node in diagram.nodes.items()}
    for (parent, child), bend in bends.items():
        if parent == child:
            _draw_recursion(axes, boxes[child])
        else:
            _draw_arrow(axes, (boxes[parent].centre, boxes[child].centre), bend, outlines[parent], outlines[child])
    return figure


def _draw_plate(axes: "Axes", box: Box, caption: str) -> None:
    from matplotlib.patches import Rectangle

    axes.add_patch(Rectangle((box.left, box.top), *box.size, facecolor=(0, 0, 0, 0.025), edgecolor="0.55", zorder=0))
    axes.text(box.right - 0.06, box.bottom - 0.05, caption, ha="right", va="bottom", fontsize=8, color="0.25")


def _draw_node(axes: "Axes", box: Box, node: Node) -> Any:
    from matplotlib.patches import Ellipse, Rectangle

    (x, y), (width, height) = box.centre, box.size
    if node.kind == "constant":
        outline: Any = Rectangle((box.left, y - 0.3 * height), width, 0.6 * height)
    else:
        outline = Ellipse((x, y), width, height)
    outline.set(zorder=2, **STYLES[node.kind])
    axes.add_patch(outline)
    axes.text(x, y - 0.06 * bool(node.distribution), node.name, ha="center", va="center", fontsize=10)
    axes.text(x, y + 0.11, node.distribution, ha="center", va="center", fontsize=7, color="0.3")
    return outline


def _draw_recursion(axes: "Axes", box: Box) -> None:
    """A loop, for a variable whose cells depend on its other cells."""
    (x, y), (width, height) = box.centre, box.size
    ends = (x + 0.47 * width, y - 0.17 * height), (x + 0.2 * width, y - 0.46 * height)  # both on the ellipse
    _draw_arrow(axes, ends, 1.6, None, None)


def _draw_arrow(axes: "Axes", ends: tuple[Any, Any], bend: float, tail: Any, head: Any) -> None:
    from matplotlib.patches import FancyArrowPatch

    arrow = FancyArrowPatch(*ends, patchA=tail, patchB=head, shrinkA=0, shrinkB=1, connectionstyle=f"arc3,rad={bend}")
    arrow.set(arrowstyle="-|>", mutation_scale=11, color="0.25", linewidth=0.9, zorder=1)
    axes.add_patch(arrow)


def _clearest_bend(edge: tuple[str, str], diagram: Diagram, boxes: dict[Item, Box]) -> float:
    """The slightest bend whose arc passes behind other nodes least. Opposite edges bend apart."""
    obstacles = [boxes[name] for name in diagram.nodes if name not in edge]
    centres = np.reshape([box.centre for box in obstacles], (-1, 1, 2))
    radii = np.reshape([box.size for box in obstacles], (-1, 1, 2)) / 2 + 0.06

    def hidden(bend: float) -> int:
        curve = _arc(boxes[edge[0]], boxes[edge[1]], bend)
        return int(((((curve - centres) / radii) ** 2).sum(axis=2) < 1).sum())

    return min(BENDS[3::2] if edge[::-1] in diagram.edges else BENDS, key=hidden)


def _arc(tail: Box, head: Box, bend: float) -> np.ndarray:
    """Points along the quadratic Bézier curve that matplotlib draws."""
    start, end = np.array([tail.centre, head.centre])
    control = (start + end) / 2 + bend * (end - start)[::-1] * (-1, 1)
    t = np.linspace(0, 1, 60)[:, None]
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end

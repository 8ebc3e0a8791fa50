"""The complete-data log likelihood and its score, replayed over stored draws of the latent nodes."""

import numpy as np

from bugs.algebra.builder import Builder
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.gradient import gradient
from bugs.algebra.graph import LEAF, Graph, Mask, Nodes, Values
from bugs.algebra.primitives import maximum, minimum
from bugs.algebra.rewrite import rewrite
from bugs.em.parameters import Parameters
from bugs.errors import BugsError
from bugs.graph.posterior import Posterior, as_density
from bugs.library.special import absolute
from bugs.tape.evaluate import Evaluator
from bugs.tape.layout import Cells

NARROW, WIDE, WIDEST = 1e-4, 0.05, 1.0  # steps for differences, in complete-data standard errors
PANELS, REACH = 48, 3  # of the search for jumps, which goes that many spreads to each side


class CompleteData:
    """The log density of `posterior`'s factors as a function of a point. A draw is the values of the cells `reads`."""

    def __init__(self, posterior: Posterior, parameters: Parameters) -> None:
        builder, position = posterior.builder(), parameters.coordinates.position
        total = concatenate([Expr([0.0]), *(term for _, term in posterior.log_factors(builder))]).sum()
        graph, (total_node,) = rewrite(*builder.finish(total.nodes(builder)), posterior.supports)
        density = as_density(graph, total_node)
        moved = density.graph.descendants(density.graph.reading(parameters.cells))
        self.step = _difference_step(density.graph, moved, parameters.cells)

        builder, leaves = Builder(density.graph), density.graph.leaves_of(parameters.cells)
        first = builder.include(parameters.coordinates.graph)
        builder.redirect(leaves[leaves >= 0], first + parameters.value_nodes[leaves >= 0])
        terms = moved[density.terms]
        graph, (root,) = builder.finish(builder.sums(1, 0, density.terms[terms], density.weights[terms]))
        self.reads, self.size = np.setdiff1d(graph.cells(graph.having(LEAF)), position), graph.size

        self._parameters, builder = parameters, Builder(graph)
        self._value = _Replay(graph, root, self.reads, parameters)
        slopes, (score,) = builder.finish(gradient(graph, builder, root, graph.leaves_of(position)))
        self._score = _Replay(slopes, score, self.reads, parameters)
        self._steps: Values | None = None  # if the score has to come from differences

    def value(self, point: Values, draws: Values) -> Values:
        """Of each draw, up to terms free of the parameters."""
        return self._value.over(point, draws)[..., 0]

    def score(self, point: Values, draws: Values) -> Values:
        """(..., draw, coordinate)"""
        return self._score.over(point, draws) if self._steps is None else self._differences(point, draws, self._steps)

    def information(self, point: Values, draws: Values, scale: Values) -> Values:
        """Minus the Hessian, (..., coordinate, coordinate), averaged over the draws."""
        draws = np.ascontiguousarray(draws)
        steps = scale * (self.step if self._steps is None else max(self.step, WIDE))
        slopes = [(self.score(point - h, draws) - self.score(point + h, draws)).mean(axis=-2) for h in np.diag(steps)]
        matrix = np.stack(slopes, axis=-1) / (2 * steps)
        return (matrix + matrix.swapaxes(-1, -2)) / 2

    def verify(self, point: Values, draws: Values, spread: Values) -> None:
        """Turn to differences if some operation lacks a derivative, and refuse a likelihood that jumps."""
        exact, numerical = self._score.over(point, draws), self._differences(point, draws, NARROW * spread)
        if not (np.median(abs(exact - numerical), axis=0) <= 1e-4 * (abs(numerical).mean(axis=0) + 1 / spread)).all():
            self._steps = NARROW * spread
        for k, step in enumerate(np.diag(REACH * np.where(self._parameters.bounded, np.minimum(spread, 2), spread))):
            ends = np.linspace(point - step, point + step, PANELS + 1)
            slopes = np.array([self.score(middle, draws)[:, k] for middle in (ends[1:] + ends[:-1]) / 2])
            rises = slopes * (2 * step[k] / PANELS)
            gaps = abs(np.diff([self.value(end, draws) for end in ends], axis=0) - rises).sum(axis=0)
            if np.mean(np.isfinite(gaps) & (gaps > 0.05 + 0.05 * abs(rises).sum(axis=0))) > 0.5:
                name = self._parameters.names[abs(self._parameters.jacobian(point, spread)[:, k]).argmax()]
                raise BugsError(
                    f"the likelihood jumps as {name} changes, so its score does not lead to the maximum",
                    hint="replace step, round or a comparison by a smooth function, or sample the posterior instead",
                )

    def _differences(self, point: Values, draws: Values, steps: Values) -> Values:
        rises = [self.value(point + step, draws) - self.value(point - step, draws) for step in np.diag(steps)]
        return np.stack(rises, axis=-1) / (2 * steps)


def _difference_step(graph: Graph, moved: Mask, cells: Cells) -> float:
    """At a kink all the curvature lies in one point. Draws spread it out; where there are none, the step has to."""
    random = graph.descendants((graph.op == LEAF) & ~graph.reading(cells))
    if (graph.op[moved & ~random] == absolute.code).any():
        return WIDEST
    return WIDE if np.isin(graph.op[moved], [absolute.code, maximum.code, minimum.code]).any() else NARROW


class _Replay:
    """Some nodes as a function of a point and of draws of the cells `reads`."""

    def __init__(self, graph: Graph, roots: Nodes, reads: Cells, parameters: Parameters) -> None:
        self.evaluator = Evaluator(graph, [roots], parameters.memory_size)
        self.position, self.reads = parameters.coordinates.position, reads

    def over(self, point: Values, draws: Values) -> Values:
        """(..., cell) to (..., root)"""
        self.evaluator.set(self.position, point)
        return self.evaluator.for_each(self.reads, draws)

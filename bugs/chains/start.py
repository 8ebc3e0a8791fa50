"""Finding a state of positive density: keep what the user gave, guess the rest from the priors, and repair."""

import functools

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr
from bugs.algebra.graph import Values
from bugs.algebra.primitives import equal, ifelse, inverse_sqrt, maximum, minimum
from bugs.chains.chain import Chain
from bugs.chains.diagnosis import check_given, impossible
from bugs.chains.repair import Repairer
from bugs.graph.posterior import Posterior
from bugs.graph.stochastics import Stochastics
from bugs.library import draws
from bugs.library.family import is_infinite
from bugs.native.rows import CAP, SPREAD
from bugs.tape.evaluate import Evaluator


class Starter:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.size = posterior, posterior.dag.size
        builder, cells, values = Builder(posterior.dag.graph.cut()), [], []
        for nodes in posterior.latents():
            latent = nodes.cells >= 0
            given = Expr(builder.leaves(nodes.cells[latent]), builder)
            guess = _guess(nodes, builder).broadcast_to(latent.shape)[latent]
            builder.redirect(nodes.value[latent], ifelse(equal(given, given), given, guess).array)
            cells.append(nodes.cells[latent])
            values.append(nodes.value[latent])
        self._cells = flat(cells)
        self._guess = Evaluator(*builder.finish(flat(values)), self.size)
        self._terms = Evaluator(posterior.density.graph, [posterior.density.terms], self.size)

    @functools.cached_property
    def _repairer(self) -> Repairer:
        return Repairer(self.posterior)

    def start(self, chain: Chain) -> None:
        """Fill in the chain's cells that are NaN."""
        posterior = self.posterior
        given = check_given(posterior, chain.memory[: self.size].copy())
        movable = np.isnan(given) & posterior.free
        central = max(((self._try(given, chain, 0, cap), cap) for cap in (np.inf, 1)), key=lambda tried: tried[0][1])
        (state, (valid, height)), cap = central
        for spread in (1, 0.1, 0.01):  # as scattered as is safe, so that chains start apart
            scattered, (also_valid, also_height) = self._try(given, chain, spread, cap)
            if also_valid >= valid * 1.5 and also_height > min(height, 0) * 3 - 100:
                state = scattered
                break
        for attempt in range(6):
            if posterior.possible and not self._is_valid(state) and movable.any():
                self._repairer.repair(state, movable, chain.generator)
            if posterior.possible and self._is_valid(state):
                chain.memory[self._cells] = state[self._cells]
                return
            error = impossible(posterior, state, given)
            if not (posterior.possible and movable.any()):
                break
            state = self._try(given, chain, 1, (1, np.inf, 10)[attempt % 3])[0]
        raise error

    def _is_valid(self, state: Values) -> bool:
        return bool(np.isfinite(self._terms(state)[0]).all() and np.isfinite(state[self._cells]).all())

    def _try(self, given: Values, chain: Chain, spread: float, cap: float) -> tuple[Values, tuple[int, float]]:
        """A guess, with minus its number of impossible terms and the sum of the others."""
        state, (lower, upper, whole) = given.copy(), self.posterior.supports.ranges
        state[SPREAD], state[CAP] = spread, cap
        state[self._cells] = self._guess(state, chain.generator)[0]
        state = np.nan_to_num(state, nan=1.0, posinf=1.0, neginf=-1.0)
        inset = np.random.Generator(chain.generator).uniform(0.01, 0.2, self.size) * ~whole
        with np.errstate(all="ignore"):
            inset *= np.minimum(upper - lower, 1)  # nodes that all sat on one bound could pin each other there
            state = np.where(state < lower, lower + inset, np.where(state > upper, upper - inset, state))
            terms = self._terms(state)[0] * self.posterior.density.weights
            return state, (-int(np.sum(~np.isfinite(terms))), terms[np.isfinite(terms)].sum())


def _guess(nodes: Stochastics, builder: Builder) -> Expr:
    """Near the centre of the prior. A draw would not do, since most BUGS priors are vague."""
    entry, arguments = nodes.distribution, nodes.arguments(builder)
    spread, cap = (Expr(leaf, builder) for leaf in builder.leaves([SPREAD, CAP]))
    centre, (lower, upper) = entry.centre(*arguments), nodes.support(builder)
    if entry.space in ("integer", "fixed_total"):
        drawn = nodes.draw(builder) if entry.proper else centre
        return minimum(maximum(ifelse(equal(drawn, drawn), drawn, centre), lower), upper)
    shape = nodes.cells.shape if entry.space != "positive_definite" else (nodes.count, 1, 1)
    jitter = draws.uniform(-spread.broadcast_to(shape), spread)
    if entry.space in ("simplex", "positive_definite"):
        scaled = centre * (1 + 0.5 * jitter)
        return scaled / scaled.sum()[:, None] if entry.space == "simplex" else scaled
    scale = Expr(1.0)
    if entry.location_precision and not entry.rank and all(map(is_infinite, entry.bounds(*arguments))):
        scale = minimum(inverse_sqrt(entry.location_precision(centre, *arguments)[1]), 1.0)
    if _unbounded(lower) and _unbounded(upper):
        return centre + scale * jitter
    margin = minimum(scale, 0.5 * (upper - lower))
    centre = ifelse(centre <= lower, lower + margin, ifelse(centre >= upper, upper - margin, centre))
    centre = ifelse(lower >= 0, minimum(centre, lower + cap), centre)
    return centre + minimum(scale, 0.5 * minimum(centre - lower, upper - centre)) * jitter


def _unbounded(end: Expr) -> bool:
    return not end.builder and bool(np.isinf(end.array).all())

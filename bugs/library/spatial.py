"""Markov random fields: a random walk, and the conditional autoregressions of GeoBUGS."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bugs.algebra.expr import Expr, as_expr
from bugs.algebra.primitives import log, require_nonnegative, require_positive, sqrt, square
from bugs.library import draws
from bugs.library.distribution_entry import distribution
from bugs.library.family import Bounds, Family
from bugs.library.function_entry import function
from bugs.library.ordering import running_total
from bugs.library.parameters import Positive, Real, Shape, ShapeError, Vector, fixed
from bugs.library.special import LOG_2, LOG_ROOT_2PI, absolute
from bugs.native.blas import one_blas_thread

MOST_PROPER_AREAS = 5000  # car.proper needs the eigenvalues of a dense matrix


@distribution("drw1")
class RandomWalk(Family):
    """A first-order random walk that sums to zero. Its steps have precision tau, and `times` must be 1 apart."""

    rank = 1
    space = "sum_to_zero"
    tau: Positive
    times: Vector

    def conditions(self) -> dict[str, Expr]:
        steps = self.times[:, 1:] - self.times[:, :-1]
        return {"times[] are 1 apart": require_nonnegative(1e-8 - absolute(steps - 1)).sum()}

    def log_density(self, x: Expr) -> Expr:
        steps = x.shape[-1] - 1
        return steps * (0.5 * log(self.tau) - LOG_ROOT_2PI) - 0.5 * (self.tau * square(x[:, 1:] - x[:, :-1]).sum())

    def draw(self) -> Expr:
        walk = running_total(draws.normal(0.0 * self.times, 1 / sqrt(self.tau[:, None])))
        return walk - walk.sum(1 / walk.shape[-1])[:, None]


class Links(NamedTuple):
    """Each area's neighbours, end to end and counted from 0."""

    areas: int
    area: NDArray[np.int64]
    neighbour: NDArray[np.int64]
    weight: NDArray[np.float64]

    @classmethod
    def read(cls, adj: Expr, weights: Expr, num: Expr) -> "Links":
        neighbour, weight, counts = fixed(adj, "adj"), fixed(weights, "the weights"), fixed(num, "num")
        if (counts < 0).any() or (counts % 1).any() or not counts.sum() == len(neighbour) == len(weight):
            raise ShapeError(
                f"num must count each area's neighbours: it adds up to {counts.sum():g}, "
                f"but there are {len(neighbour)} in adj and {len(weight)} weights"
            )
        area = np.repeat(np.arange(len(counts)), counts.astype(int))
        if (
            wrong := (neighbour % 1 != 0) | (neighbour < 1) | (neighbour > len(counts)) | (neighbour == area + 1)
        ).any():
            k = wrong.argmax()
            raise ShapeError(f"adj[{k + 1}] is {neighbour[k]:g}, which cannot be a neighbour of area {area[k] + 1}")
        return cls(len(counts), area, neighbour.astype(int) - 1, weight)

    def symmetric(self, what: str) -> "Links":
        """Refuse a link whose reverse is missing or has another weight."""
        forth, back = self.area * self.areas + self.neighbour, self.neighbour * self.areas + self.area
        order = np.argsort(forth)
        reverse = order[np.minimum(np.searchsorted(forth[order], back), len(order) - 1)]
        if (wrong := (forth[reverse] != back) | ~np.isclose(self.weight[reverse], self.weight, 1e-3, 0)).any():
            a, b = self.area[wrong][0] + 1, self.neighbour[wrong][0] + 1
            raise ShapeError(f"area {b} is a neighbour of area {a}, so {a} must be one of {b}, with the same {what}")
        return self

    def pieces(self) -> int:
        """How many connected parts the map has."""
        from scipy.sparse import coo_array, csgraph

        matrix = coo_array((self.weight, (self.area, self.neighbour)), (self.areas, self.areas))
        return csgraph.connected_components(matrix != 0, return_labels=False)

    def eigenvalues(self) -> NDArray[np.floating]:
        return _eigenvalues(self.areas, self.area.tobytes(), self.neighbour.tobytes(), self.weight.tobytes())

    def dense(self) -> NDArray[np.float64]:
        matrix = np.zeros((self.areas, self.areas))
        np.add.at(matrix, (self.area, self.neighbour), self.weight)
        return 0.5 * (matrix + matrix.T)


@lru_cache(maxsize=4)
@one_blas_thread()
def _eigenvalues(areas: int, area: bytes, neighbour: bytes, weight: bytes) -> NDArray[np.floating]:
    """Remembered, since every formula of a node asks for them and a large map takes seconds."""
    links = Links(areas, np.frombuffer(area, np.int64), np.frombuffer(neighbour, np.int64), np.frombuffer(weight))
    return np.linalg.eigvalsh(links.dense())


class Intrinsic(Family):
    """An improper field of differences between neighbours, which sums to zero. An area with no neighbour is 0."""

    rank = 1
    space = "sum_to_zero"
    adj: Vector
    weights: Vector
    num: Vector
    tau: Positive

    @classmethod
    def shape(cls, shapes: Mapping[str, Shape]) -> Shape:
        return shapes["num"]

    @cached_property
    def links(self) -> Links:
        return Links.read(self.adj, self.weights, self.num).symmetric("weight")

    def check(self) -> Links:
        return self.links

    def support(self) -> Bounds:
        reach = np.where(np.bincount(self.links.area, minlength=self.links.areas), inf, 0.0)[None]
        return (-inf, inf) if reach.all() else (as_expr(-reach), as_expr(reach))

    def centre(self) -> float:
        return 0.0

    def differences(self, x: Expr) -> tuple[Expr, NDArray[np.float64], int]:
        """Across each link once; their weights; and how many of them are free."""
        links = self.links
        once = links.area < links.neighbour
        return x[:, links.area[once]] - x[:, links.neighbour[once]], links.weight[once], links.areas - links.pieces()


@distribution("car.normal")
class IntrinsicNormal(Intrinsic):
    """Intrinsic autoregression that sums to zero. `adj` and `weights` list each area's `num` neighbours (WinBUGS)."""

    def log_density(self, x: Expr) -> Expr:
        differences, weights, free = self.differences(x)
        return free * (0.5 * log(self.tau) - LOG_ROOT_2PI) - 0.5 * (self.tau * square(differences).sum(weights))


@distribution("car.l1")
class IntrinsicLaplace(Intrinsic):
    """As car.normal, with absolute differences in place of squared ones (WinBUGS)."""

    def log_density(self, x: Expr) -> Expr:
        differences, weights, free = self.differences(x)
        return free * (log(self.tau) - LOG_2) - self.tau * absolute(differences).sum(weights)


def _standardised(C: Expr, adj: Expr, num: Expr, M: Expr) -> tuple[Links, NDArray[np.float64]]:
    """The symmetric matrix M^-1/2 C M^1/2, and M^1/2."""
    links, variances = Links.read(adj, C, num), fixed(M, "M")
    if links.areas > MOST_PROPER_AREAS:
        raise ShapeError(f"there are {links.areas:,} areas and the limit is {MOST_PROPER_AREAS:,}; use car.normal")
    if len(variances) != links.areas or (variances <= 0).any():
        raise ShapeError(f"M must hold a positive number for each of the {links.areas} areas")
    scale = np.sqrt(variances)
    return links._replace(weight=links.weight * scale[links.neighbour] / scale[links.area]).symmetric("C / M"), scale


@function("min.bound")
def least_dependence(C: Vector, adj: Vector, num: Vector, M: Vector) -> Expr:
    """The lower limit on gamma in car.proper (WinBUGS)."""
    return 1 / as_expr(_standardised(C, adj, num, M)[0].eigenvalues()[:1])


@function("max.bound")
def most_dependence(C: Vector, adj: Vector, num: Vector, M: Vector) -> Expr:
    """The upper limit on gamma in car.proper (WinBUGS)."""
    return 1 / as_expr(_standardised(C, adj, num, M)[0].eigenvalues()[-1:])


@distribution("car.proper")
class ProperAutoregression(Family):
    """Normal with mean mu and covariance inverse(I - gamma C) diag(M) / tau; C is listed like `adj` (WinBUGS)."""

    rank = 1
    mu: Vector
    C: Vector
    adj: Vector
    num: Vector
    M: Vector
    tau: Positive
    gamma: Real

    @classmethod
    def shape(cls, shapes: Mapping[str, Shape]) -> Shape:
        return super().shape({name: shapes[name] for name in ("mu", "num", "M")})

    @cached_property
    def field(self) -> tuple[Links, NDArray[np.float64]]:
        return _standardised(self.C, self.adj, self.num, self.M)

    def check(self) -> object:
        return self.field

    @cached_property
    def spectrum(self) -> Expr:
        """The eigenvalues of I - gamma C."""
        return 1 - self.gamma[:, None] * self.field[0].eigenvalues()

    def conditions(self) -> dict[str, Expr]:
        return {"min.bound < gamma < max.bound": require_positive(self.spectrum[:, [0, -1]]).sum()}

    def log_density(self, x: Expr) -> Expr:
        links, scale = self.field
        z = (x - self.mu) * (1 / scale)
        spread = square(z).sum() - self.gamma * (z[:, links.area] * z[:, links.neighbour]).sum(links.weight)
        constant = np.log(scale).sum() + links.areas * LOG_ROOT_2PI
        return 0.5 * (links.areas * log(self.tau) + log(self.spectrum).sum() - self.tau * spread) - constant

    def draw(self) -> Expr:
        links, scale = self.field
        noise = draws.normal(0.0, 1 / sqrt(self.tau[:, None] * self.spectrum))
        with one_blas_thread():
            return self.mu + noise[:, None, :].sum(scale[:, None] * np.linalg.eigh(links.dense())[1])

    def centre(self) -> Expr:
        return self.mu

"""What MCEM returns."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bugs.coda import Samples
from bugs.coda.names import group_by_variable
from bugs.coda.table import Table
from bugs.plots.canvas import INK, MAX_PANELS, new_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Status = Literal["converged", "boundary", "unidentified", "not converged"]


@dataclass(frozen=True, eq=False, repr=False)
class McemFit:
    """`estimate`, `se` and `mc_error` map a variable to a number, or to an array with NaN in cells not estimated."""

    table: Table  # a row for each scalar
    covariance: np.ndarray  # in the order of those rows
    mc_covariance: np.ndarray
    status: Status
    problems: list[str]
    missing_information: float  # the largest fraction in any direction: the rate at which plain EM would converge
    path: np.ndarray  # (iteration, scalar)
    sample_sizes: np.ndarray  # (iteration,)
    latents: Samples | None  # draws at the estimate
    prior: bool
    shapes: dict[str, tuple[int, ...]]

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def estimate(self) -> dict[str, Any]:
        return self._by_variable(0)

    @property
    def se(self) -> dict[str, Any]:
        return self._by_variable(1)

    @property
    def mc_error(self) -> dict[str, Any]:
        return self._by_variable(2)

    def _by_variable(self, column: int) -> dict[str, Any]:
        values, variables = self.table.values[None, None, :, column], group_by_variable(self.table.rows, self.shapes)
        arrays = {name: cells.gather(values)[0, 0] for name, cells in variables.items()}
        return {name: array if array.ndim else float(array) for name, array in arrays.items()}

    def describe(self) -> str:
        """The table and how it was reached, without the problems."""
        effort = f"{len(self.path)} iterations"
        if self.sample_sizes.any():
            effort += f", the last of {self.sample_sizes[-1]:,} draws"
            effort += f"\nUp to {self.missing_information:.0%} of the information is missing."
        else:
            effort += "\nNo latent node meets the parameters, so there is no Monte Carlo error."
        aim = "Posterior mode" if self.prior else "Maximum likelihood"
        return f"{aim} by MCEM: {self.status} after {effort}\n\n{self.table}"

    def __repr__(self) -> str:
        return "\n\n".join([self.describe(), *(textwrap.fill(problem, 100) for problem in self.problems)])

    def plot(self) -> "Figure":
        """The path of each scalar (the first 39), within one standard error of the estimate, and the sample sizes."""
        names = self.table.rows[: MAX_PANELS - 1]
        columns = min(3, len(names) + 1)
        figure, grid = new_panels(-(-(len(names) + 1) // columns), columns, 3.4, 2.4)
        panels, iterations = list(grid.flat), np.arange(1, len(self.path) + 1)
        for axes, name, path, (estimate, se, _) in zip(panels, names, self.path.T, self.table.values):
            if np.isfinite(se):
                axes.axhspan(estimate - se, estimate + se, color=INK, alpha=0.1, linewidth=0)
            axes.axhline(estimate, color="grey", linewidth=1)
            axes.plot(iterations, path, ".-", color=INK)
            axes.set(title=name)
        panels[len(names)].semilogy(iterations, np.maximum(self.sample_sizes, 1), ".-", color="grey")
        panels[len(names)].set(title="Draws")
        for axes in panels:
            axes.set(xlabel="Iteration", visible=bool(axes.lines))
            axes.xaxis.get_major_locator().set_params(integer=True)
        figure.suptitle(f"MCEM: {self.status}")
        return figure

"""coda's summary of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bugs.coda.printing import format_numbers, print_vector
from bugs.coda.quantiles import sorted_quantiles
from bugs.coda.spectrum import centre, inner, spectrum_at_zero
from bugs.coda.table import DIGITS, Table
from bugs.coda.trace import Trace, iterations, map_scalars
from bugs.errors import BugsError

QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
STATISTICS = ("Mean", "SD", "Naive SE", "Time-series SE")


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Prints as in R. The figures of all chains pooled are in two tables, with a row for each scalar."""

    statistics: Table
    quantiles: Table
    iterations: range
    n_chains: int

    @property
    def names(self) -> Sequence[str]:
        return self.statistics.rows

    @property
    def mean(self) -> np.ndarray:
        return self.statistics["Mean"]

    @property
    def sd(self) -> np.ndarray:
        return self.statistics["SD"]

    @property
    def naive_se(self) -> np.ndarray:
        return self.statistics["Naive SE"]

    @property
    def time_series_se(self) -> np.ndarray:
        return self.statistics["Time-series SE"]

    @property
    def table(self) -> Table:
        """The statistics and quantiles side by side."""
        columns = (*self.statistics.columns, *self.quantiles.columns)
        return Table(self.names, columns, np.hstack([self.statistics.values, self.quantiles.values]))

    def __repr__(self) -> str:
        kept = self.iterations
        first, last, thin, size = (format_numbers([n], 15)[0] for n in (kept[0], kept[-1], kept.step, len(kept)))
        return (
            f"\nIterations = {first}:{last}\n"
            f"Thinning interval = {thin} \n"
            f"Number of chains = {self.n_chains} \n"
            f"Sample size per chain = {size} \n\n"
            "1. Empirical mean and standard deviation for each variable,\n"
            f"   plus standard error of the mean:\n\n{_print(self.statistics)}\n\n"
            f"2. Quantiles for each variable:\n\n{_print(self.quantiles)}\n"
        )

    def _repr_html_(self) -> str:
        return f"<p>{describe_run(self.n_chains, self.iterations)}</p>{self.table._repr_html_()}"


def summarise(trace: Trace, quantiles: Sequence[float] = QUANTILES) -> Summary:
    quantiles = np.ravel(quantiles).tolist()
    if not quantiles or not all(0 <= probability <= 1 for probability in quantiles):
        raise BugsError(f"quantiles = {quantiles} must be probabilities, from 0 to 1")
    figures = map_scalars(partial(_figures, probabilities=quantiles), trace.draws)
    return Summary(
        Table(trace.names, STATISTICS, figures[:, : len(STATISTICS)]),
        Table(trace.names, [f"{100 * probability:.7g}%" for probability in quantiles], figures[:, len(STATISTICS) :]),
        iterations(trace),
        len(trace.draws),
    )


def describe_run(n_chains: int, kept: range) -> str:
    chains = "1 chain" if n_chains == 1 else f"{n_chains} chains"
    return f"{chains} of {len(kept)} draws (iterations {kept[0]}:{kept[-1]}, thin {kept.step})"


def _figures(block: np.ndarray, probabilities: Sequence[float]) -> np.ndarray:
    pooled = block.reshape(len(block), -1)
    size = pooled.shape[1]
    deviations = centre(pooled)
    sd = np.sqrt(inner(deviations, deviations) / (size - 1))
    time_series_se = np.sqrt(spectrum_at_zero(block).mean(axis=1) / size)
    mean = pooled.mean(axis=1)
    pooled.sort()
    return np.column_stack([mean, sd, sd / np.sqrt(size), time_series_se, sorted_quantiles(pooled, probabilities)])


def _print(table: Table) -> str:
    if len(table.rows) == 1:  # R drops a matrix of one row to a vector
        return print_vector(table.columns, format_numbers(table.values[0].tolist(), DIGITS))
    return str(table)

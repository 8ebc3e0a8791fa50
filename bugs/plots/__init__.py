"""Pictures of draws and models. Each function returns a matplotlib figure, and imports matplotlib only when called."""

from bugs.plots.autocorrelation import plot_autocorr
from bugs.plots.dag import plot_dag
from bugs.plots.intervals import plot_intervals
from bugs.plots.pairs import plot_pairs
from bugs.plots.predictive import plot_predictive
from bugs.plots.trace import plot_trace

__all__ = ["plot_autocorr", "plot_dag", "plot_intervals", "plot_pairs", "plot_predictive", "plot_trace"]

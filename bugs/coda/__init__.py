"""Draws, their summaries and diagnostics, and CODA files: R's coda package in Python's conventions."""

from bugs.coda.convergence import Convergence
from bugs.coda.correlation import autocorr, autocorr_diag, crosscorr, rejection_rate
from bugs.coda.gelman import gelman_diag
from bugs.coda.geweke import geweke_diag
from bugs.coda.heidel import heidel_diag
from bugs.coda.hpd import hpd_interval
from bugs.coda.precision import batch_se, effective_size
from bugs.coda.raftery import raftery_diag
from bugs.coda.reading import read_coda
from bugs.coda.samples import Samples
from bugs.coda.summary import Summary
from bugs.coda.table import Table
from bugs.coda.writing import write_coda

window = Samples.window

__all__ = [
    "Convergence",
    "Samples",
    "Summary",
    "Table",
    "autocorr",
    "autocorr_diag",
    "batch_se",
    "crosscorr",
    "effective_size",
    "gelman_diag",
    "geweke_diag",
    "heidel_diag",
    "hpd_interval",
    "raftery_diag",
    "read_coda",
    "rejection_rate",
    "window",
    "write_coda",
]

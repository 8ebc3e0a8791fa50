"""Draws, their summaries and diagnostics, and CODA files: R's coda package in Python's conventions."""

from bugs.coda.convergence import Convergence
from bugs.coda.reading import read_coda
from bugs.coda.samples import Samples
from bugs.coda.summary import Summary
from bugs.coda.table import Table
from bugs.coda.writing import write_coda

__all__ = ["Convergence", "Samples", "Summary", "Table", "read_coda", "write_coda"]

"""Data and initial values, from files and from Python objects."""

from bugs.formats.atomic import replace_atomically
from bugs.formats.dataset import Dataset
from bugs.formats.dump_writer import write_dump
from bugs.formats.reading import as_dataset, parse_assignment, read_data
from bugs.formats.source import read_source

__all__ = [
    "Dataset",
    "as_dataset",
    "parse_assignment",
    "read_data",
    "read_source",
    "replace_atomically",
    "write_dump",
]

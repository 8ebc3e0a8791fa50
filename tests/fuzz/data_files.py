"""Fuzz the readers of data files: python -m tests.fuzz.data_files dump --minutes 10

Valid files are mutated at random. A finding is an error other than BugsError, a slow input, an array that is not
float64, or a result that changes when runs of numbers are read token by token in place of in bulk.
"""

import sys
import time
import warnings
from functools import partial
from itertools import takewhile
from types import SimpleNamespace
from unittest import mock

import click
import numpy as np

from bugs.errors import BugsError, Source
from bugs.formats.delimited import read_delimited
from bugs.formats.json_data import read_json
from bugs.formats.r_dump import read_dump
from tests.fuzz.mutation import trials

SLOW_SECONDS = 2

DUMPS = [
    'x <-\nc(1.5, NA, -3e-2, Inf, 4L, TRUE, NA_real_, 7, 8, .5)\n"n" <- 5L; `a b` = -1:3 # note\n',
    'M <-\nstructure(1:6, dim = 2:3, dimnames = list(c("a", "b"), NULL))\nv <- c(a = 1, b = 0x1.8p+1)\n',
    'f <- structure(c(2L, 1L, NA), levels = c("a", "b"), class = "factor")\ns <- c("1", NA_character_)\n',
    'd <- structure(list(u = c(1, 2), t = c("p", NA)), class = "data.frame", row.names = c(NA, -2L))\n',
    "m <- matrix(rep(1:2, times = 3), nrow = 2, byrow = TRUE)\na <- array(0, c(2, 1, 2))\ne <- numeric(0)\n",
    '.RNG.name <- "base::Super-Duper"\n.RNG.seed <- 4\n.RNG.state <- as.integer(c(1, 2))\n',
    "g <-\nfunction (x) \n{\n    x\n}\nL <- list(N = 3, w = list(1, 2), k = list(z = 1))\n",
]
WINBUGS = [
    "list(N = 3, y = c(1.0E+00, NA, -2, 4, 5, 6, 7, 8),\n M = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))\n",
    "# data\nData list(a = 1)\nlist(Z = structure(\n.Data = c(1,2,3,4,5,6,7,8,9,10,11,12),\n.Dim = c(2,3,2)), b = 2)",
    "age[] y[,1] y[,2]\n1 2.5 NA # first\n4\t-5 6e2\nEND\n",
    "list(n = 2)\nz[,1,1] z[,2,1] z[, 1, 2]\n1 2\n3\n4 5 6\nEND\nw[]\n1\n2\n",
]
TABLES = [
    'Title\n\nsite,n,y\n"a, b",1,2.5\n서울,"1,200",NA\n,,\nc,3,-1e3\nTotal,4,5\n',
    "sep=;\n;a;b;\n;1,5;1.234,5;\n;2;;\n# note\n",
    "y[,1]\ty[,2]\tok\n1\t2\tTRUE\n3\t4\tFALSE\n",
    '"p" "q"\n"r" 1 3\n"s" 2 4\n',
    'y\n1,5\n""\n\n2\n',
    "1,2,3\n4,,6\n",
]
JSONS = [
    '{"N": 3, "y": [1.5, null, "NA"], "M": [[1, 2], [3, 4]], "d": {"k": true}, ".RNG.seed": 1}',
    '[{"a": 1, "b": "x"}, {"a": 2, "c": [1, 2]}]',
    '{"t": {"columns": ["a", "b"], "data": [[1, 2], [3, 4]]}, "y": {"0": 1, "1": NaN}}',
]
WORDS = [
    *["0", "-1", "1e12", "1e999", "9" * 30, "0.5", "1,5", "NA", "NULL", "TRUE", "c()", "list()", '""', "1:1e12", "END"],
    *["c(0, 1e12)", "c(1e15, 1e15, 0)", "numeric(0)", "list(a = 1)", "rep(", "matrix(", "dim =", ".Dim =", "levels ="],
    *"()[]{},;:=-+.eEL~",
]
TARGETS = {
    "dump": (read_dump, DUMPS),
    "winbugs": (read_dump, WINBUGS),
    "table": (read_delimited, TABLES),
    "json": (read_json, JSONS),
}


def target(name):
    reader, seeds = TARGETS[name]
    return SimpleNamespace(SEEDS=seeds, WORDS=WORDS, read=partial(check, reader))


def check(reader, text):
    source = Source("data.txt", text)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        dataset = reader(source)
    assert all(array.dtype == np.float64 for array in dataset.arrays.values())
    assert all(str(error) for error in dataset.unusable.values())
    if reader is read_dump:
        with mock.patch.object(np, "loadtxt", side_effect=ValueError):
            try:
                np.testing.assert_equal(reader(source).arrays, dataset.arrays)
            except BugsError as error:
                raise AssertionError("accepted only in bulk") from error


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(TARGETS)))
@click.option("--minutes", default=10.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(name, minutes, seed):
    deadline = time.monotonic() + 60 * minutes
    executions = findings = 0
    for text, seconds, fault in takewhile(lambda _: time.monotonic() < deadline, trials(target(name), seed)):
        executions += 1
        if fault or seconds > SLOW_SECONDS:
            findings += 1
            print(f"{fault!r:.200} after {seconds:.1f} s on {text!r}", flush=True)
    print(f"{name}: {executions:,} executions, {findings} findings")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()

"""Writing draws in the CODA format of JAGS."""

import os
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from bugs.coda.lines import chain_lines
from bugs.coda.trace import Trace, iterations
from bugs.errors import BugsError, BugsWarning
from bugs.formats import replace_atomically


def write_coda(stem: str | os.PathLike[str], traces: Trace | Iterable[Trace], *, pooled: bool = False) -> list[Path]:
    """Write STEMindex.txt and STEMchain1.txt, STEMchain2.txt, ..., and return their paths.

    Series that are `pooled` over chains, such as pD, go to STEMindex0.txt and STEMchain0.txt. No file is replaced
    until all have been written.
    """
    given: Iterable = [traces] if hasattr(traces, "draws") else traces
    recorded = [(trace.names, trace.draws, iterations(trace)) for trace in given]
    chain_counts = {len(draws) for _, draws, _ in recorded}
    if not recorded:
        raise BugsError("there are no draws to write")
    if len(chain_counts) > 1 or (pooled and chain_counts != {1}):
        raise BugsError(f"CODA files need the same number of chains for every variable, not {sorted(chain_counts)}")
    if any(kept.start < 0 for _, _, kept in recorded):
        raise BugsError("CODA files cannot hold negative iteration numbers")
    recorded = [(names, draws, kept) for names, draws, kept in recorded if kept]
    index, last = [], 0
    for names, _, kept in recorded:
        for name in names:
            index.append(f"{name} {last + 1} {last + len(kept)}\n")
            last += len(kept)
    numbers = [0] if pooled else range(1, chain_counts.pop() + 1)
    index_path = Path(f"{os.fspath(stem)}index{'0' if pooled else ''}.txt")
    chain_paths = [Path(f"{os.fspath(stem)}chain{number}.txt") for number in numbers]
    with ExitStack() as files:
        files.enter_context(replace_atomically(index_path)).write("".join(index).encode())
        for chain, path in enumerate(chain_paths):
            file = files.enter_context(replace_atomically(path))
            for _, draws, kept in recorded:
                file.writelines(chain_lines(draws[chain], kept))
            file.flush()  # a full disk must show before any file is replaced
    leftover = Path(f"{os.fspath(stem)}chain{len(chain_paths) + 1}.txt")
    if not pooled and leftover.exists():
        message = f"{leftover} is left from a run with more chains; remove that run's files before reading these"
        warnings.warn(message, BugsWarning, stacklevel=2)
    return [index_path, *chain_paths]

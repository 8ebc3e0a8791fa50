"""The files that a script writes about monitors and samplers."""

from collections.abc import Iterable, Iterator

from bugs.coda import write_coda
from bugs.formats import replace_atomically
from bugs.formats.dump_writer import dump_value
from bugs.fronts.monitors import monitor_array
from bugs.model import Model, Monitor


def write_monitors_as_coda(stem: str, monitors: list[Monitor]) -> None:
    """Traces go to index and chain files, means and variances to tables. Those pooled over chains get the number 0."""
    for pooled in (False, True):
        group = [monitor for monitor in monitors if monitor.pooled == pooled]
        if traces := [monitor for monitor in group if monitor.kind == "trace"]:
            write_coda(stem, traces, pooled=pooled)
        tables = [monitor for monitor in group if monitor.kind != "trace"]
        for chain, rows in enumerate(zip(*(monitor.table for monitor in tables))):
            cells = (cell for monitor, row in zip(tables, rows) for cell in zip(monitor.names, row.tolist()))
            _write(f"{stem}table{0 if pooled else chain + 1}.txt", (f"{name} {_spell(x)}\n" for name, x in cells))


def write_monitors_as_dump(path: str, kind: str, monitors: list[Monitor]) -> None:
    """An R list, named after the kind of monitor, of arrays with named dimensions."""

    def pieces() -> Iterator[str]:
        yield f"`{kind}` <-\nlist("
        for count, monitor in enumerate(sorted(monitors, key=lambda monitor: monitor.request)):
            values, axes = monitor_array(monitor)
            extents, names = ",".join(f"{n}L" for n in values.shape), ",".join(f'"{axis}"' for axis in axes)
            yield f'{"," * bool(count)}\n"{monitor.request}" = structure('
            yield from dump_value(values.ravel(order="F"))
            yield f", .Dim = structure(c({extents}), .Names = c({names})))"
        yield ")\n"

    _write(path, pieces())


def write_samplers(path: str, model: Model) -> None:
    """A line for each node: the number of its updater in the sweep, the sampler, and the node."""
    in_use = enumerate((updater for updater in model.updaters() if updater.in_use), start=1)
    _write(path, (f"{order}\t{updater.sampler}\t{node}\n" for order, updater in in_use for node in updater.nodes))


def _spell(value: float) -> str:
    return f"{value:.6g}".replace("nan", "NA").replace("inf", "Inf")


def _write(path: str, pieces: Iterable[str]) -> None:
    with replace_atomically(path) as file:
        file.writelines(piece.encode() for piece in pieces)

"""Writing values in the part of R's dump format that JAGS reads too."""

import json
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from bugs.formats.atomic import replace_atomically
from bugs.formats.source import FilePath

PER_LINE = 8
PER_WRITE = PER_LINE * 8192


def write_dump(path: FilePath, values: Mapping[str, ArrayLike | str]) -> None:
    """Write each value as `name <- value`, exactly, with NaN as NA."""
    with replace_atomically(path) as file:
        for name, value in values.items():
            file.write(f"`{name}` <- \n".encode())
            file.writelines(piece.encode() for piece in dump_value(value))
            file.write(b"\n")


def dump_value(value: ArrayLike | str) -> Iterator[str]:
    """The text of one value, in pieces."""
    if isinstance(value, str):
        yield json.dumps(value, ensure_ascii=False)
        return
    array = np.asarray(value, dtype=np.float64)
    cells = array.ravel(order="F")
    if array.ndim > 1:
        yield "structure("
    if cells.size == 0:
        yield "numeric(0)"
    elif cells.size == 1 and array.ndim < 2:
        yield _spell(cells)
    else:
        for start in range(0, cells.size, PER_WRITE):
            yield (",\n" if start else "c(") + _spell(cells[start : start + PER_WRITE])
        yield ")"
    if array.ndim > 1:
        yield f", .Dim = c({','.join(f'{size}L' for size in array.shape)}))"


def _spell(cells: np.ndarray) -> str:
    # 17 digits, because R can misread the shortest spelling by one bit. JAGS has no word for infinity, but overflows.
    lines, rest = divmod(cells.size, PER_LINE)
    layout = (("%.17g," * PER_LINE + "\n") * lines + "%.17g," * rest).rstrip(",\n")
    return (layout % tuple(cells.tolist())).replace("nan", "NA").replace("inf", "1e+999")

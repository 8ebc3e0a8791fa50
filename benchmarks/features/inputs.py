"""The files, models and draws that features are timed on."""

import io
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

import bugs
from benchmarks.simulators import Study
from bugs.formats import write_dump

Columns = dict[str, np.ndarray]


def columns(rows: int) -> Columns:
    return dict(zip(("a", "b", "c", "d"), np.random.default_rng(1).normal(size=(4, rows)).round(6)))


def write_winbugs(path: Path, data: Columns) -> None:
    entries = (f"{name} = c({', '.join(map(str, values.tolist()))})" for name, values in data.items())
    path.write_text(f"list({', '.join(entries)})\n", encoding="utf-8")


def write_table(path: Path, data: Columns, delimiter: str = ",", heading: str = "{}", footer: str = "") -> None:
    header = delimiter.join(map(heading.format, data))
    np.savetxt(path, np.column_stack(list(data.values())), "%.6f", delimiter, header=header, footer=footer, comments="")


def write_as_r_does(path: Path, data: Columns) -> None:
    """As write.csv: quoted headings, row names and text, and NA for one number in ten."""
    lines = ['"","site","b","c","d"']
    for row, (_, b, c, d) in enumerate(zip(*(values.tolist() for values in data.values())), 1):
        lines.append(f'"{row}","site {row % 50}",{b},{c},{d if row % 10 else "NA"}')
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")


def write_json(path: Path, data: Columns) -> None:
    path.write_text(json.dumps({name: values.tolist() for name, values in data.items()}), encoding="utf-8")


def write_npz(path: Path, data: Columns) -> None:
    np.savez(path, allow_pickle=False, **data)


def write_xlsx(path: Path, data: Columns) -> None:
    from openpyxl import Workbook

    workbook = Workbook()
    for row in (list(data), *zip(*data.values())):
        workbook.active.append(row)
    workbook.save(path)


def write_rds(path: Path, data: Columns) -> None:
    import rdata

    rdata.write_rds(path, data)


def write_rdata(path: Path, data: Columns) -> None:
    import rdata

    rdata.write_rda(path, data)


def autoregressive_draws(scalars: int, length: int = 1000) -> "bugs.Samples":
    """Four chains with autocorrelation 0.5."""
    draws = lfilter([1], [1, -0.5], np.random.default_rng(1).normal(size=(4, length, scalars)), axis=1)
    return bugs.Samples(np.ascontiguousarray(draws), [f"x[{index + 1}]" for index in range(scalars)], 1, 1)


def model_files(folder: Path, study: Study, units: int) -> dict[str, object]:
    """Write model.bug and data.R for R, and return the same data."""
    data, _ = study.simulate(units)
    shutil.copyfile(study.model, folder / "model.bug")
    write_dump(folder / "data.R", data)
    return data


def independent_files(folder: Path, scalars: int) -> dict[str, object]:
    """As `model_files`, for a model so quick to sample that monitoring it is much of the work."""
    (folder / "model.bug").write_text("model { for (i in 1:N) { x[i] ~ dnorm(0, 1) } }\n", encoding="utf-8")
    write_dump(folder / "data.R", {"N": scalars})
    return {"N": scalars}


def write_draws(folder: Path, scalars: int) -> None:
    bugs.write_coda(folder / "CODA", autoregressive_draws(scalars))


def render(figure: Any) -> None:
    """Draw a figure as a PNG and close it."""
    from matplotlib import pyplot

    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)

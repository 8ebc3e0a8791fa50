"""R's .rds and .RData files, through the parser of rdata.

Its converter is not used, because one function or fitted model in a workspace makes it refuse the whole file.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bugs.errors import BugsError
from bugs.extras import import_extra
from bugs.formats.damage import reading
from bugs.formats.dataset import Dataset
from bugs.formats.entries import from_file_value
from bugs.formats.limits import MAX_GENERATED
from bugs.formats.r_constructors import Malformed, with_attributes
from bugs.formats.values import Unusable

WORKSPACE_MAGIC = (b"RDX", b"RDA", b"RDB")
OBJECT_MAGIC = (b"X\n\0\0\0", b"B\n\2\0", b"B\n\3\0", b"A\n2\n19", b"A\n2\n26", b"A\n3\n19", b"A\n3\n26")
ATTRIBUTES_READ = ("class", "dim", "levels", "names")
LATIN1_FLAG = 1 << 2


def is_r_binary(content: bytes) -> bool:
    return content.startswith(OBJECT_MAGIC) or (
        content.startswith(WORKSPACE_MAGIC) and content[3:5] in (b"2\n", b"3\n")
    )


def read_r_binary(name: str, content: bytes) -> Dataset:
    parser = import_extra("rdata", f"reading {name}").parser
    workspace = content.startswith(WORKSPACE_MAGIC)
    expanders = dict(parser.DEFAULT_ALTREP_MAP)
    for kind in b"compact_intseq", b"compact_realseq":
        expanders[kind] = _limited(expanders[kind], name)
    with reading(name, "an R data file"):
        tree = parser.parse_data(content, altrep_constructor_dict=expanders, extension=None if workspace else ".rds")
        if workspace:
            value = {key: _value(node, key, name) for key, node in _pairs(tree.object)}
            value = {key: member for key, member in value.items() if member is not None and key != ".Random.seed"}
        else:
            value = _value(tree.object, Path(name).stem, name)
    return from_file_value(value, name)


def _limited(expand: Callable[[Any], Any], name: str) -> Callable[[Any], Any]:
    """R stores 1:1e12 in three numbers."""

    def expand_if_small(state: Any) -> Any:
        if state.value[0] > MAX_GENERATED:
            raise BugsError(f"{name} holds a range of {state.value[0]:.3g} values; the limit is {MAX_GENERATED:,}")
        return expand(state)

    return expand_if_small


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    while node is not None and node.info.type.name == "LIST":
        yield _text((node.tag.referenced_object or node.tag).value) or "", node.value[0]
        node = node.value[1]


def _text(node: Any) -> str | None:
    if node.value is None:
        return None
    return node.value.decode("latin-1" if node.info.gp & LATIN1_FLAG else "utf-8", errors="replace")


def _value(node: Any, name: str, origin: str) -> Any:
    attributes = {key: _value(item, name, origin) for key, item in _pairs(node.attributes) if key in ATTRIBUTES_READ}
    value: Any
    match node.info.type.name:
        case "NILVALUE":
            return None
        case "LGL" | "INT" | "REAL":
            # Adding 0 quietens R's NA, a signalling NaN that would make NumPy warn at each use.
            with np.errstate(invalid="ignore"):
                value = np.ma.filled(node.value.astype(np.float64), np.nan) + 0
        case "STR":
            value = np.array([_text(item) for item in node.value], dtype=object)
        case "VEC":
            names = np.ravel(attributes.get("names", [name] * len(node.value)))
            value = [_value(item, key, origin) for key, item in zip(names, node.value)]
        case _:
            return Unusable(BugsError(f"{name} in {origin} is an R object that is not an array of real numbers"))
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.reshape(())
    try:
        return with_attributes(value, attributes)
    except Malformed as mistake:
        return Unusable(BugsError(f"{name} in {origin}: {mistake.message}", hint=mistake.hint))

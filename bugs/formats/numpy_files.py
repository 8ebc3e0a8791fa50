"""NumPy's .npz and .npy files. Pickled entries are never loaded."""

import io
from typing import Any

import numpy as np

from bugs.errors import BugsError
from bugs.formats.damage import reading
from bugs.formats.dataset import Dataset
from bugs.formats.entries import from_file_value
from bugs.formats.values import Unusable


def read_numpy(name: str, content: bytes) -> Dataset:
    with reading(name, "a NumPy file"):
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        value = loaded if isinstance(loaded, np.ndarray) else {key: _entry(loaded, key, name) for key in loaded}
    return from_file_value(value, name)


def _entry(archive: Any, key: str, name: str) -> np.ndarray | Unusable:
    try:
        return archive[key]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        message = f"{key} in {name} is an array of Python objects, and data files are never unpickled"
        return Unusable(BugsError(message, hint="save it as floats, with NaN for missing values"))

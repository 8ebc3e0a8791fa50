"""Draws on disk, in a file for each stretch of the run."""

from pathlib import Path
from typing import Any

import numpy as np

from bugs.runs.files import intact, replace_durably

HELD_VALUES = 2**22


def write_chunk(folder: Path, first: int, draws: np.ndarray) -> None:
    """In column-major order, so that a few scalars can be read without the rest."""
    with replace_durably(_path(folder, first)) as file:
        ordered = np.asfortranarray(draws)
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(ordered))
        file.write(ordered.T.data)  # NumPy's own writer would not say that the disk is full


def _path(folder: Path, first: int) -> Path:
    return folder / f"{first:012d}.npy"


class StoredDraws:
    """Stands in for an array (chain, draw, scalar) for those who walk it a few scalars at a time."""

    def __init__(self, folder: Path, shape: tuple[int, int, int]) -> None:
        self.folder, self.shape = folder, shape
        self._columns, self._held = range(0), np.empty(0)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """`draws[chain]`, or `draws[chains, draws, scalars]` where the scalars are a list or a slice."""
        if isinstance(key, int):
            return _Chain(self, key)
        *rows, scalars = key
        if not isinstance(scalars, slice):
            return self._read(scalars, len(scalars))[*rows]
        first, stop, _ = scalars.indices(self.shape[2])
        if first not in self._columns or stop > self._columns.stop:
            ahead = min(first + HELD_VALUES // (self.shape[0] * self.shape[1]), self.shape[2])
            columns, self._columns, self._held = range(first, max(stop, ahead)), range(0), np.empty(0)
            self._columns, self._held = columns, self._read(slice(first, columns.stop), len(columns))
        return self._held[*rows, first - self._columns.start : stop - self._columns.start]

    def _read(self, scalars: slice | list[int], count: int) -> np.ndarray:
        (n_chains, n_draws, n_scalars), first = self.shape, 0
        values = np.empty((n_chains, n_draws, count), order="F")
        while first < n_draws:
            with intact(path := _path(self.folder, first)):
                chunk = np.lib.format.open_memmap(path, "r")
                if chunk.shape[::2] != (n_chains, n_scalars) or not 0 < chunk.shape[1] <= n_draws - first:
                    raise ValueError(f"its shape is {chunk.shape}")
                values[:, first : first + chunk.shape[1]] = chunk[:, :, scalars]
            first += chunk.shape[1]
        return values


class _Chain:
    def __init__(self, draws: StoredDraws, chain: int) -> None:
        self.draws, self.chain, self.shape = draws, chain, draws.shape[1:]

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        return self.draws[self.chain, *key]

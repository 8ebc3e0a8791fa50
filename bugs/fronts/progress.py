"""Progress bars, for terminals and notebooks."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Progress = Callable[[int, int], None]
DELAY = 1  # seconds of work before a bar appears


@contextmanager
def progress_bars(label: str, n_iter: int, n_chains: int, *, wanted: bool = True) -> Iterator[Progress | None]:
    """The `progress` argument of a model's `adapt` and `update`; None if nobody is watching."""
    if not (wanted and _watched()):
        yield None
        return
    bars = _Bars(label, n_iter, n_chains, _in_notebook())
    try:
        yield bars.advance
    finally:
        for bar in reversed(bars.shown):
            bar.close()


@contextmanager
def counter(label: str, total: int | None = None, *, wanted: bool = True) -> Iterator[Callable[[], Any]]:
    """A function to call after each piece of work."""
    if not (wanted and _watched()):
        yield lambda: None
        return
    with _tqdm()(desc=label, total=total, leave=False, delay=DELAY) as bar:
        yield bar.update


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


def _watched() -> bool:
    return _in_notebook() or bool(sys.stderr and sys.stderr.isatty())


def _tqdm() -> Any:
    with warnings.catch_warnings(action="ignore"):  # tqdm warns if a notebook lacks ipywidgets, then uses text
        from tqdm.auto import tqdm
    return tqdm


class _Bars:
    """A bar for each chain. A notebook, which cannot move the cursor up, gets one for the mean of the chains."""

    def __init__(self, label: str, n_iter: int, n_chains: int, in_notebook: bool) -> None:
        self.labels = [label] if in_notebook else [f"{label}, chain {chain + 1}" for chain in range(n_chains)]
        self.n_iter = n_iter
        self.in_notebook = in_notebook
        self.done = [0] * n_chains
        self.shown: list[Any] = []
        self.lock = threading.Lock()

    def advance(self, chain: int, done: int) -> None:
        with self.lock:
            self.done[chain] = done
            if not self.shown and done < self.n_iter:  # a run that ends before its first report needs no bar
                self._open()
            counts = [sum(self.done) // len(self.done)] if self.in_notebook else self.done
            for bar, count in zip(self.shown, counts):
                bar.update(count - bar.n)

    def _open(self) -> None:
        for row, label in enumerate(self.labels):
            self.shown.append(_tqdm()(desc=label, total=self.n_iter, position=row, leave=self.in_notebook, delay=DELAY))

"""Compile a function once per installation, and keep it in Numba's disk cache.

Numba notices edits only in the file that defines a cached function. So each function is cached under a name
that includes a fingerprint of all the code and constants that it can reach.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite.binding
import numba
import numpy as np
import platformdirs
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc

log = logging.getLogger("bugs.compile")

SIGNATURE = types.void(types.CPointer(types.float64), types.CPointer(types.int32))
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
BARE: dict[str, Any] = {**OPTIONS, "_nrt": False}  # no allocation, so no reference counting
NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_lock = threading.RLock()
_symbols: dict[str, Callable[[], int]] = {}


def inline(function: Callable[..., Any]) -> Any:
    """A small piece of a kernel. It is inlined, so that loops around it vectorise."""
    return numba.njit(forceinline=True, **BARE, **NO_WRAPPERS)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """A larger piece of a kernel."""
    return numba.njit(**BARE, **NO_WRAPPERS)(function)


def summing(function: Callable[..., Any]) -> Any:
    """A piece of a kernel whose sums may be reordered, which lets them vectorise."""
    return numba.njit(forceinline=True, **{**BARE, "fastmath": {"contract", "reassoc"}}, **NO_WRAPPERS)(function)


def external(name: str, signature: Any, address: Callable[[], int]) -> Any:
    """A C function of another library. It is linked by name, so that cached code holds no address."""
    _symbols[f"bugs_{name}"] = functools.cache(address)
    return types.ExternalFunction(f"bugs_{name}", signature)


class Kernel:
    """A function `(memory, row)` that the tape calls by address. `bound` supplies further global names."""

    def __init__(self, function: Callable[..., None], label: str = "", **bound: Any) -> None:
        self.function, self.label, self.bound = function, label or function.__name__, bound

    @functools.cached_property
    def compiled(self) -> Any:
        decorator = functools.partial(CFunc, sig=(SIGNATURE.args, SIGNATURE.return_type), locals={}, options=BARE)
        callback = _build(decorator, self.function, self.label, self.bound)
        callback.compile()
        return callback

    @functools.cached_property
    def address(self) -> int:
        with _lock:  # two threads must not each compile a copy and free the other's
            return int(self.compiled.address)


def compiled(function: Callable[..., Any]) -> Any:
    """A pass over NumPy arrays, called from Python. Its caller allocates every array."""

    @functools.cache
    def dispatcher() -> Any:
        decorator = functools.partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **BARE)
        return _build(decorator, function, function.__name__, {})

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return dispatcher()(*arguments)

    return call


def cache_folder() -> str:
    return os.environ.get("BUGS_CACHE_DIR") or platformdirs.user_cache_dir("bugs", appauthor=False)


class _ForgivingCache(FunctionCache):
    """A full disk, or a file cut short by a crash, costs a compilation and never the run."""

    @contextlib.contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        with contextlib.suppress(OSError):
            try:
                yield
            except (EOFError, pickle.UnpicklingError, ImportError):  # the last: a user's module has moved
                self.flush()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first load its whole compiler, a third of our start-up. Code that never allocates needs none."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _build(decorator: Any, template: Any, label: str, bound: dict[str, Any]) -> Any:
    function = FunctionType(template.__code__, {**template.__globals__, **bound}, template.__name__)
    with _lock:
        digest = hashlib.sha256(repr(BARE["fastmath"]).encode())
        _fingerprint(function, digest, set())
        function.__qualname__ = f"{label}_{digest.hexdigest()[:16]}"
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder()  # type: ignore[attr-defined]
        try:
            built = decorator(function)
            with contextlib.suppress(OSError, RuntimeError):  # nowhere to write: every run compiles
                built._cache = _ForgivingCache(function)
            return built
        finally:
            numba.config.CACHE_DIR = previous  # type: ignore[attr-defined]


def _fingerprint(thing: Any, digest: Any, seen: set[int]) -> None:
    """Feed `thing` and all that it refers to into `digest`, linking the external functions that it meets."""
    thing = getattr(thing, "py_func", None) or getattr(thing, "_defn", None) or thing  # jitted, or an intrinsic
    if isinstance(thing, FunctionType):
        if id(thing) in seen or thing.__module__.partition(".")[0] in ("numba", "numpy"):
            return
        seen.add(id(thing))
        names = _read_code(thing.__code__, digest)
        for name in names:
            found = thing.__globals__.get(name)
            if isinstance(found, ModuleType) and found.__name__.startswith("bugs."):
                for attribute in names:
                    _fingerprint(getattr(found, attribute, None), digest, seen)
            else:
                _fingerprint(found, digest, seen)
        for cell in thing.__closure__ or ():
            _fingerprint(cell.cell_contents, digest, seen)
    elif isinstance(thing, types.ExternalFunction):
        llvmlite.binding.add_symbol(thing.symbol, _symbols[thing.symbol]())
        digest.update(f"{thing.symbol}{thing.sig}".encode())
    elif isinstance(thing, np.ndarray):
        digest.update(thing.tobytes())
    elif isinstance(thing, int | float | str | tuple):
        digest.update(repr(thing).encode())


def _read_code(code: CodeType, digest: Any) -> list[str]:
    digest.update(code.co_code + repr(code.co_names).encode())
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _read_code(constant, digest)
        else:
            digest.update(repr(constant).encode())
    return names


class _Announcer(event.Listener):
    """Says once why a run is slow to start."""

    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("bugs."):
            self.said = True
            log.warning(
                "Compiling the kernels that this run is the first to need. Later runs load them from the cache."
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

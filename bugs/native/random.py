"""NumPy's own C generators, for kernels. Each takes the chain's memory, which holds the bit generator."""

import ctypes
from typing import Any

import numpy as np
from numba import types

from bugs.native.jit import external, inline
from bugs.native.pointers import Floats, at, load_address
from bugs.native.rows import GENERATOR


def numpy_generator(name: str, result: Any, *parameters: Any) -> Any:
    """`random_<name>(bitgen, *parameters)` of NumPy's C API for random."""

    def address() -> int:
        library = ctypes.CDLL(np.random._generator.__file__)
        return ctypes.cast(getattr(library, f"random_{name}"), ctypes.c_void_p).value or 0

    return external(f"random_{name}", result(types.int64, *parameters), address)


_uniform = numpy_generator("standard_uniform", types.float64)
_normal = numpy_generator("standard_normal", types.float64)
_exponential = numpy_generator("standard_exponential", types.float64)
_gamma = numpy_generator("standard_gamma", types.float64, types.float64)


@inline
def bit_generator(memory: Floats) -> int:
    return load_address(at(memory, GENERATOR))


@inline
def uniform(memory: Floats) -> float:
    return _uniform(bit_generator(memory))


@inline
def normal(memory: Floats) -> float:
    return _normal(bit_generator(memory))


@inline
def exponential(memory: Floats) -> float:
    return _exponential(bit_generator(memory))


@inline
def gamma(memory: Floats, shape: float) -> float:
    """NumPy's rejection loop never ends on a NaN or infinite shape, so those give NaN."""
    return _gamma(bit_generator(memory), shape) if 0.0 <= shape < np.inf else np.nan

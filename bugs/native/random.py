"""Random numbers for kernels. Each function takes the chain's memory, which points to a NumPy bit generator.

Rare draws call NumPy's own C functions. Normal and gamma draws are written here, as inlined and with no branch on
the sign they take a third of the time, and they are most of a Gibbs sweep's cost.
"""

import ctypes
import math
from typing import Any

import numpy as np
from numba import types

from bugs.native import elementary
from bugs.native.jit import external, inline, subroutine
from bugs.native.pointers import Floats, at, call_with, floats_at, from_bits, load_address
from bugs.native.rows import GENERATOR


def numpy_generator(name: str, result: Any, *parameters: Any) -> Any:
    """`random_<name>(bitgen, *parameters)` of NumPy's C API for random."""

    def address() -> int:
        library = ctypes.CDLL(np.random._generator.__file__)
        return ctypes.cast(getattr(library, f"random_{name}"), ctypes.c_void_p).value or 0

    return external(f"random_{name}", result(types.int64, *parameters), address)


_exponential = numpy_generator("standard_exponential", types.float64)

GOLDEN = 0x9E3779B97F4A7C15 - 2**64

# The ziggurat of Marsaglia and Tsang (2000): 256 layers of equal area, of which the lowest includes the tail.
TAIL, AREA = 3.6541528853610088, 0.004928673233974655


def _layer_widths() -> np.ndarray:
    widths = [AREA / math.exp(-0.5 * TAIL**2), TAIL]
    for _ in range(254):
        widths.append(math.sqrt(-2 * math.log(AREA / widths[-1] + math.exp(-0.5 * widths[-1] ** 2))))
    return np.array([*widths, 0.0])


WIDTHS = _layer_widths()
HEIGHTS = np.exp(-0.5 * WIDTHS**2)


@inline
def bit_generator(memory: Floats) -> int:
    return load_address(at(memory, GENERATOR))


@inline
def _bits(memory: Floats) -> int:
    """A `bitgen_t` begins with its state and its `next_uint64`."""
    generator = floats_at(bit_generator(memory))
    return call_with(load_address(at(generator, 1)), load_address(generator))


@inline
def uniform(memory: Floats) -> float:
    return (_bits(memory) >> 11 & 2**53 - 1) * 2.0**-53


@inline
def exponential(memory: Floats) -> float:
    return _exponential(bit_generator(memory))


@inline
def normal(memory: Floats) -> float:
    while True:
        bits = _bits(memory)
        layer = bits & 255
        x = ((bits >> 11) + 0.5) * 2.0**-52 * WIDTHS[layer]
        if abs(x) < WIDTHS[layer + 1]:
            return x
        x = _beyond_core(memory, x, layer)
        if x == x:
            return x


@subroutine
def _beyond_core(memory: Floats, x: float, layer: int) -> float:
    """NaN to try again."""
    while layer == 0:
        beyond = exponential(memory) / TAIL
        if 2.0 * exponential(memory) > beyond * beyond:
            return TAIL + beyond if x > 0.0 else -TAIL - beyond
    height = HEIGHTS[layer] + uniform(memory) * (HEIGHTS[layer + 1] - HEIGHTS[layer])
    return x if height < math.exp(-0.5 * x * x) else np.nan


@subroutine
def fill_normal(memory: Floats, out: Floats, count: int) -> None:
    """Sixteen at a time, by Box and Muller's method on a SplitMix64 stream that the chain's generator starts."""
    half = count // 16 * 8
    key = _bits(memory) if half else 0
    for k in range(half):
        first, second = _mixed(key + 2 * k * GOLDEN), _mixed(key + (2 * k + 1) * GOLDEN)
        radius = math.sqrt(-2.0 * elementary.log(2.0 - _from_one_to_two(first)))
        sine = elementary.small_sine((_from_one_to_two(second) - 1.5) * (math.pi / 2))
        cosine = math.sqrt(1.0 - sine * sine) * (1.0 if second & 1 else -1.0)
        out[k], out[half + k] = radius * (sine if second & 2 else cosine), radius * (cosine if second & 2 else sine)
    for k in range(2 * half, count):
        out[k] = normal(memory)


@inline
def _mixed(bits: int) -> int:
    """Steele, Lea and Flood (2014), in signed arithmetic."""
    bits = (bits ^ (bits >> 30 & 2**34 - 1)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ (bits >> 27 & 2**37 - 1)) * (0x94D049BB133111EB - 2**64)
    return bits ^ (bits >> 31 & 2**33 - 1)


@inline
def _from_one_to_two(bits: int) -> float:
    """Uses all but the lowest twelve bits."""
    return from_bits(bits >> 12 & 2**52 - 1 | 1023 << 52)


@subroutine
def gamma(memory: Floats, shape: float) -> float:
    """Marsaglia and Tsang (2000), A simple method for generating gamma variables. NaN for an illegal shape."""
    if not 0.0 <= shape < np.inf:
        return np.nan
    d = shape + (2 / 3 if shape < 1.0 else -1 / 3)
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        z, u = normal(memory), uniform(memory)
        v = (1.0 + c * z) ** 3
        if v > 0.0 and (u < 1.0 - 0.0331 * z**4 or math.log(u) < 0.5 * z * z + d * (1.0 - v + math.log(v))):
            return d * v * (math.exp(-exponential(memory) / shape) if shape < 1.0 else 1.0)

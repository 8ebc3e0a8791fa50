"""exp and log as polynomials without branches. libm's would stop LLVM from vectorising the loop around them."""

from math import inf, nan

from bugs.native.jit import inline
from bugs.native.pointers import from_bits, to_bits

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
TINY = 2.2250738585072014e-308


@inline
def exp(x: float) -> float:
    x = 710.0 if x > 710.0 else x
    x = -746.0 if x < -746.0 else x
    shifted = x * 1.4426950408889634 + ROUNDER
    k = shifted - ROUNDER
    r = (x - k * LN2_HIGH) - k * LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    power = to_bits(shifted) - to_bits(ROUNDER)
    half = power >> 1  # two factors, so that the result may be subnormal or infinite
    return series * from_bits((half + 1023) << 52) * from_bits((power - half + 1023) << 52)


@inline
def log(x: float) -> float:
    subnormal = x < TINY
    bits = to_bits(x * 2.0**54 if subnormal else x)
    power = (bits - SQRT_HALF_BITS) >> 52
    f = from_bits(bits - (power << 52)) - 1.0
    k = (from_bits(to_bits(ROUNDER) + power) - ROUNDER) - (54.0 if subnormal else 0.0)
    s = f / (2.0 + f)  # log(1 + f) = 2 atanh(s)
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    low = (2 / 3 + z * (2 / 5)) + z2 * (2 / 7 + z * (2 / 9))
    middle = (2 / 11 + z * (2 / 13)) + z2 * (2 / 15 + z * (2 / 17))
    rest = z * (low + z4 * (middle + z4 * (2 / 19 + z * (2 / 21))))
    result = k * LN2_HIGH + (f - (s * (f - rest) - k * LN2_LOW))
    result = result if x < inf else x
    result = -inf if x == 0.0 else result
    return nan if x < 0.0 else result


@inline
def log1p(x: float) -> float:
    u = 1.0 + x
    correction = (x - (u - 1.0)) / u
    return log(u) + (correction if correction == correction else 0.0)


@inline
def expm1(x: float) -> float:
    x2 = x * x
    low = (1 / 2 + x * (1 / 6)) + x2 * (1 / 24 + x * (1 / 120))
    middle = (1 / 720 + x * (1 / 5040)) + x2 * (1 / 40320 + x * (1 / 362880))
    high = (1 / 3628800 + x * (1 / 39916800)) + x2 * (1 / 479001600 + x * (1 / 6227020800))
    series = x + x2 * (low + x2 * x2 * (middle + x2 * x2 * high))
    far = exp(x) - 1.0
    return series if abs(x) < 0.34 else far


@inline
def small_sine(x: float) -> float:
    """For |x| <= pi / 4."""
    z = x * x
    low = (-1 / 6 + z * (1 / 120)) + z * z * (-1 / 5040 + z * (1 / 362880))
    high = (-1 / 39916800 + z * (1 / 6227020800)) + z * z * (-1 / 1307674368000)
    return x + x * z * (low + (z * z) * (z * z) * high)

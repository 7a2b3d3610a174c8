"""Powers and logarithms from `+ - * /` alone, because a library's last bit changes with the processor."""

from collections.abc import Callable
from math import factorial

import numpy as np

from alsobought.contract import Array, Namespace
from alsobought.contract.arithmetic import LN2, log, where

TAYLOR_TERMS = 13  # enough for float64 where |x| <= ln(2) / 2
BEYOND_FLOAT64 = 1100.0  # as a power of two


def exp2(x: Array) -> Array:
    whole, rest = _split(x)
    return np.ldexp(1.0 + rest, whole)


def expm1(x: Array) -> Array:
    """`e^x - 1`, which keeps its precision near 0."""
    whole, rest = _split(x / LN2)
    return where(whole == 0, rest, np.ldexp(1.0 + rest, whole) - 1.0)


def log1p(x: Array) -> Array:
    """`ln(1 + x)`, corrected for the rounding of that sum."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded


def power(x: Array, exponent: float) -> Array:
    """Of floats that are not negative. 0 gives 0, whatever the exponent."""
    if exponent == 1:
        return x
    if exponent == 0.5:
        return np.sqrt(x)
    zero = x == 0
    return exp2(log(x + zero) * (exponent / LN2)) * ~zero


def of_counts(function: Callable[[Array], Array], counts: Array, xp: Namespace) -> Array:
    """`function(counts)` in floats, looked up in a table where that is less work."""
    size = int(counts.max()) + 1 if len(counts) else 0
    if size >= len(counts):
        return function(counts.astype(np.float64))
    return function(xp.arange(size, dtype=np.float64)).take(counts)


def _split(x: Array) -> tuple[Array, Array]:
    """`2^x` as `2^whole (1 + rest)`."""
    x = np.minimum(np.maximum(x, -BEYOND_FLOAT64), BEYOND_FLOAT64)
    whole = np.rint(x)
    small = (x - whole) * LN2
    rest = small * (1 / factorial(TAYLOR_TERMS))
    for n in range(TAYLOR_TERMS - 1, 0, -1):
        rest += 1 / factorial(n)
        rest *= small
    return whole.astype(np.int32), rest

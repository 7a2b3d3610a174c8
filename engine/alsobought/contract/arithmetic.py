"""What a score form may call, besides `+ - * /`, comparisons and `np.sqrt`.

Each of these gives the same bits on every processor. They work on arrays here; a compiled back end
supplies its own scalar `where` and `frexp`, and compiles everything else from this source.
"""

import numpy as np

from alsobought.contract.transfers import Array

LN2 = 0.6931471805599453
SQRT_HALF = 0.7071067811865476


def where(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(condition, then, otherwise)


def frexp(x: Array) -> tuple[Array, Array]:
    """The mantissa in [0.5, 1) and the exponent, as floats, of a positive, normal, finite number."""
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent * 1.0


def at_least(x: Array, floor: Array) -> Array:
    """The larger of the two, and `floor` where x is NaN."""
    return where(x > floor, x, floor)


def at_most(x: Array, ceiling: Array) -> Array:
    return where(x < ceiling, x, ceiling)


def log(x: Array) -> Array:
    """The natural logarithm of a positive, normal, finite number, within a relative 1e-15."""
    mantissa, exponent = frexp(x)
    low = mantissa < SQRT_HALF
    near_one = where(low, mantissa + mantissa, mantissa)
    # ln((1 + v) / (1 - v)) = 2 (v + v^3 / 3 + v^5 / 5 + ...), and |v| < 0.172.
    v = (near_one - 1.0) / (near_one + 1.0)
    w = v * v
    tail = 2 / 11 + w * (2 / 13 + w * (2 / 15 + w * (2 / 17 + w * (2 / 19))))
    series = 2.0 + w * (2 / 3 + w * (2 / 5 + w * (2 / 7 + w * (2 / 9 + w * tail))))
    return where(low, exponent - 1.0, exponent) * LN2 + v * series

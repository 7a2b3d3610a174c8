"""Weights as integers, so that a sum does not depend on its order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse

COARSE_BITS = 15  # 2**31 squares of this many bits still fit an int64
NORM_BITS = 31  # two vectors shorter than 2**31 have a dot product that fits an int64


class Vectors(NamedTuple):
    """Item vectors in integers: an entry of item j is its weight times `2**shifts[j]`, rounded."""

    matrix: Sparse  # customers x items; int32 values, or none
    shifts: Array  # int32[items]
    squares: Array  # float64[items]: the sum of each item's squared integers


def to_fixed_point(weights: Sparse) -> Vectors:
    """Scale each item by the power of two that brings its norm just under 2**31, and round once."""
    xp, values = weights.xp, weights.values
    if values is None:
        return Vectors(weights, xp.zeros(weights.width, np.int32), weights.column_counts.astype(np.float64))

    shifts = _shifts(weights, values)
    integers = xp.empty(len(values), np.int32)
    squares = xp.zeros(weights.width, np.uint64)
    for piece in weights.pieces():
        items = weights.indices[piece]
        rounded = xp.rint(xp.ldexp(values[piece].astype(np.float64), shifts.take(items)))
        integers[piece] = rounded.astype(np.int32)
        xp.add.at(squares, items, xp.square(xp.abs(rounded).astype(np.uint64)))
    return Vectors(replace(weights, values=integers), shifts, squares.astype(np.float64))


def _shifts(weights: Sparse, values: Array) -> Array:
    """The norm is estimated from above, on a coarse grid, because a sum of floats would depend on order."""
    xp = weights.xp
    largest = xp.zeros(weights.width, np.float64)
    for piece in weights.pieces():
        xp.maximum.at(largest, weights.indices[piece], xp.abs(values[piece].astype(np.float64)))
    coarse_shifts = COARSE_BITS - xp.frexp(largest)[1]

    squares = xp.zeros(weights.width, np.uint64)
    for piece in weights.pieces():
        items = weights.indices[piece]
        coarse = xp.ceil(xp.ldexp(xp.abs(values[piece].astype(np.float64)), coarse_shifts.take(items)))
        xp.add.at(squares, items, xp.square(coarse.astype(np.uint64)))
    return coarse_shifts + (2 * NORM_BITS - xp.frexp(squares.astype(np.float64))[1]) // 2

"""Weights as integers, so that a sum does not depend on its order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.planning.entries import integer_sums, largest_weights, weights_of

COARSE_BITS = 15  # 2**31 squares of this many bits still fit an int64
NORM_BITS = 31  # two vectors shorter than 2**31 have a dot product that fits an int64


class Vectors(NamedTuple):
    """Item vectors in integers: a weight of item j is its integer times `units[j]`."""

    matrix: Sparse  # customers x items; int32 values, or none
    units: Array | None  # float64[items]; None where the integers are the weights
    squares: Array  # float64[items]: each item's sum of squared weights, in its own units


def to_fixed_point(weights: Sparse) -> Vectors:
    """Unless the weights are small and whole, scale each item to a norm just under 2**31, and round once."""
    xp = weights.xp
    if weights.values is None:
        return Vectors(weights, None, weights.column_counts.astype(np.float64))

    if (matrix := _if_whole(weights)) is not None:
        units = xp.ones(weights.width)
    else:
        shifts = _norm_shifts(weights)
        matrix, units = _rounded(weights, shifts), _units(weights, shifts)
    integers: Array = matrix.values
    squares = integer_sums(matrix, matrix.indices, matrix.width, lambda piece: _squared(integers[piece]))
    return Vectors(matrix, units, squares)


def against_ones(weights: Sparse) -> tuple[Sparse, Array]:
    """Integers and units for a product with an operand of ones, where each value can have all 31 bits."""
    largest = largest_weights(weights, weights.indices, weights.width)
    shifts = NORM_BITS - weights.xp.frexp(largest * (1 + 2.0**-NORM_BITS))[1]  # leaves room to round up
    return _rounded(weights, shifts), _units(weights, shifts)


def _if_whole(weights: Sparse) -> Sparse | None:
    """Small whole weights, such as ratings, as they are: scaling them is exact, so it changes no score."""
    values: Array = weights.values
    integers = weights.xp.empty(len(values), np.int32)
    for piece in weights.pieces():
        if not -(2**COARSE_BITS) < float(values[piece].min()) <= float(values[piece].max()) < 2**COARSE_BITS:
            return None
        integers[piece] = values[piece].astype(np.int32)
        if bool((integers[piece].astype(values.dtype) != values[piece]).any()):
            return None
    return replace(weights, values=integers)


def _squared(integers: Array) -> Array:
    wide = integers.astype(np.int64)
    wide *= wide
    return wide.view(np.uint64)


def _norm_shifts(weights: Sparse) -> Array:
    """The norm is estimated from above, on a coarse grid, because a sum of floats would depend on order."""
    xp = weights.xp
    coarse_shifts = COARSE_BITS - xp.frexp(largest_weights(weights, weights.indices, weights.width))[1]

    def coarse_squares(piece: slice) -> Array:
        scaled = xp.ldexp(xp.abs(weights_of(weights, piece)), coarse_shifts.take(weights.indices[piece]))
        return xp.square(xp.ceil(scaled))

    squares = integer_sums(weights, weights.indices, weights.width, coarse_squares)
    return coarse_shifts + (2 * NORM_BITS - xp.frexp(squares)[1]) // 2


def _rounded(weights: Sparse, shifts: Array) -> Sparse:
    xp = weights.xp
    integers = xp.empty(len(weights.indices), np.int32)
    for piece in weights.pieces():
        scaled = xp.ldexp(weights_of(weights, piece), shifts.take(weights.indices[piece]))
        integers[piece] = xp.rint(scaled).astype(np.int32)
    return replace(weights, values=integers)


def _units(weights: Sparse, shifts: Array) -> Array:
    return weights.xp.ldexp(weights.xp.ones(weights.width), -shifts)

"""Weights as integers, so that a sum does not depend on its order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.planning.entries import largest_weights, weights_of

COARSE_BITS = 15  # 2**31 squares of this many bits still fit an int64
NORM_BITS = 31  # two vectors shorter than 2**31 have a dot product that fits an int64


class Vectors(NamedTuple):
    """Item vectors in integers: a weight of item j is its integer times `units[j]`."""

    matrix: Sparse  # customers x items; int32 values, or none
    units: Array | None  # float64[items]; None where the integers are the weights
    squares: Array  # float64[items]: each item's sum of squared weights, in its own units


def to_fixed_point(weights: Sparse) -> Vectors:
    """Scale each item by the power of two that brings its norm just under 2**31, and round once."""
    xp = weights.xp
    if weights.values is None:
        return Vectors(weights, None, weights.column_counts.astype(np.float64))

    shifts = _norm_shifts(weights)
    matrix = _rounded(weights, shifts)
    squares = xp.zeros(weights.width, np.uint64)
    for piece in weights.pieces():
        magnitudes = xp.abs(weights_of(matrix, piece)).astype(np.uint64)
        xp.add.at(squares, weights.indices[piece], xp.square(magnitudes))
    return Vectors(matrix, _units(weights, shifts), squares.astype(np.float64))


def against_ones(weights: Sparse) -> tuple[Sparse, Array]:
    """Integers and units for a product with an operand of ones, where each value can have all 31 bits."""
    largest = largest_weights(weights, weights.indices, weights.width)
    shifts = NORM_BITS - weights.xp.frexp(largest * (1 + 2.0**-NORM_BITS))[1]  # leaves room to round up
    return _rounded(weights, shifts), _units(weights, shifts)


def _norm_shifts(weights: Sparse) -> Array:
    """The norm is estimated from above, on a coarse grid, because a sum of floats would depend on order."""
    xp = weights.xp
    coarse_shifts = COARSE_BITS - xp.frexp(largest_weights(weights, weights.indices, weights.width))[1]
    squares = xp.zeros(weights.width, np.uint64)
    for piece in weights.pieces():
        items = weights.indices[piece]
        coarse = xp.ceil(xp.ldexp(xp.abs(weights_of(weights, piece)), coarse_shifts.take(items)))
        xp.add.at(squares, items, xp.square(coarse.astype(np.uint64)))
    return coarse_shifts + (2 * NORM_BITS - xp.frexp(squares.astype(np.float64))[1]) // 2


def _rounded(weights: Sparse, shifts: Array) -> Sparse:
    xp = weights.xp
    integers = xp.empty(len(weights.indices), np.int32)
    for piece in weights.pieces():
        scaled = xp.ldexp(weights_of(weights, piece), shifts.take(weights.indices[piece]))
        integers[piece] = xp.rint(scaled).astype(np.int32)
    return replace(weights, values=integers)


def _units(weights: Sparse, shifts: Array) -> Array:
    return weights.xp.ldexp(weights.xp.ones(weights.width), -shifts)

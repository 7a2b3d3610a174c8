"""Passes over a matrix's entries, on the host or a device, whose results do not depend on any order."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from alsobought.contract import Array, Namespace, Sparse
from alsobought.contract.sparse import pieces

FORMULA_PIECE = 1 << 13  # entries at a time on the host: a long formula's many temporaries stay in the cache


def history_lengths(matrix: Sparse) -> Array:
    """int64[height]: each customer's number of items."""
    return matrix.starts[1:] - matrix.starts[:-1]


def spread(values: Array, starts: Array, xp: Namespace) -> Array:
    """`values[r]` at every place from `starts[r]` up to `starts[r + 1]`."""
    if xp is np:
        return np.repeat(values, np.diff(starts))
    return values.take(xp.searchsorted(starts, xp.arange(int(starts[-1])), side="right") - 1)


def owners(matrix: Sparse) -> Array:
    """int32[entries]: each entry's customer."""
    return spread(matrix.xp.arange(matrix.height, dtype=np.int32), matrix.starts, matrix.xp)


def weights_of(matrix: Sparse, piece: slice) -> Array:
    if matrix.values is None:
        return matrix.xp.ones(len(matrix.indices[piece]), np.float64)
    return matrix.values[piece].astype(np.float64, copy=False)


def reweighed(matrix: Sparse, new_weights: Callable[[Array, slice], Array]) -> Sparse:
    """The matrix with other weights, computed for each piece of entries from the old ones."""
    values = matrix.xp.empty(len(matrix.indices), np.float64)
    for piece in pieces(len(values), matrix.xp, FORMULA_PIECE):
        values[piece] = new_weights(weights_of(matrix, piece), piece)
    return replace(matrix, values=values)


def largest_weights(matrix: Sparse, groups: Array, size: int) -> Array:
    """float64[size]: the largest magnitude in each group of entries.

    Magnitudes are compared by their bits, which are in the same order, since CuPy's `maximum.at` rounds a
    float64 to float32.
    """
    largest = matrix.xp.zeros(size, np.uint64)
    for piece in matrix.pieces():
        matrix.xp.maximum.at(largest, groups[piece], matrix.xp.abs(weights_of(matrix, piece)).view(np.uint64))
    return largest.view(np.float64)


def integer_sums(matrix: Sparse, groups: Array, size: int, terms: Callable[[slice], Array]) -> Array:
    """float64[size]: each group's sum of `terms(piece)`, which are whole and not negative, rounded once."""
    sums = matrix.xp.zeros(size, np.uint64)
    for piece in matrix.pieces():
        matrix.xp.add.at(sums, groups[piece], terms(piece).astype(np.uint64, copy=False))
    return sums.astype(np.float64)


def total_weights(matrix: Sparse, groups: Array, size: int) -> Array:
    """float64[size]: the sum of each item's or customer's weights, none negative, added as integers."""
    xp, values = matrix.xp, matrix.values
    if values is not None and values.dtype == np.int32:
        return integer_sums(matrix, groups, size, lambda piece: values[piece])
    bits = 63 - max(matrix.height, matrix.width).bit_length()
    shifts = bits - xp.frexp(largest_weights(matrix, groups, size))[1]

    def scaled(piece: slice) -> Array:
        return xp.rint(xp.ldexp(weights_of(matrix, piece), shifts.take(groups[piece])))

    return xp.ldexp(integer_sums(matrix, groups, size, scaled), -shifts)


def item_totals(matrix: Sparse) -> Array:
    if matrix.values is None:
        return matrix.column_counts.astype(np.float64)
    return total_weights(matrix, matrix.indices, matrix.width)

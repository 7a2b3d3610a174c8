"""Rows of (customer, item) become a canonical sparse matrix, on the host or on a device.

A pair is one int64, the customer above the item, so that a plain sort puts the pairs in the matrix's order.
"""

from collections.abc import Iterator

import numpy as np

from alsobought.arrays import firsts
from alsobought.contract import Array, Namespace, Sparse
from alsobought.contract.sparse import pieces
from alsobought.purchases import Times

ITEM_BITS = 32
ITEM_MASK = (1 << ITEM_BITS) - 1


def pair_keys(customers: Array, items: Array) -> Array:
    keys = customers.astype(np.int64)
    keys <<= ITEM_BITS
    keys |= items
    return keys


def distinct(keys: Array, xp: Namespace) -> Array:
    """The distinct keys, ascending. They are moved up within `keys`, which is a job's largest array."""
    keys.sort()
    count = 0
    for piece in _pieces(keys, xp):
        first = firsts(piece, xp)
        if count:
            first[:1] = piece[:1] != keys[count - 1 : count]
        new = piece[first]
        keys[count : count + len(new)] = new
        count += len(new)
    return keys[:count]


def summed(keys: Array, weights: Array, xp: Namespace) -> tuple[Array, Array]:
    """The distinct keys, ascending, and the float64 sum of each one's weights.

    A sum of floats depends on its order, so the order is fixed: a key's weights are sorted, then neighbours
    are added, then neighbouring sums, and so on. That takes only element-wise steps, alike on any device.
    """
    keys, weights, first = _in_order(keys, weights.astype(np.float64, copy=False), xp)
    starts, givers = xp.flatnonzero(first), xp.flatnonzero(~first)
    ranks = givers - starts.take(xp.searchsorted(starts, givers) - 1)
    step = 1
    with np.errstate(over="ignore", invalid="ignore"):  # callers look for sums that are not finite
        while len(givers):
            now = (ranks & step) != 0
            weights[givers[now] - step] += weights[givers[now]]
            givers, ranks, step = givers[~now], ranks[~now], 2 * step
    return keys.take(starts), weights.take(starts)


def timed(keys: Array, moments: Array, xp: Namespace) -> Times:
    """The distinct moments of each distinct key."""
    _, moments, first = _in_order(keys, moments, xp)
    new = first | firsts(moments, xp)
    moments = moments[new]
    return Times(xp.concatenate([xp.flatnonzero(first[new]), xp.full(1, len(moments), np.int64)]), moments)


def to_sparse(
    keys: Array, weights: Array | None, shape: tuple[int, int], xp: Namespace, first: int = 0
) -> Sparse:
    """The matrix of distinct, ascending keys, whose row 0 is customer `first`."""
    starts = xp.zeros(shape[0] + 1, np.int64)
    for piece in _pieces(keys, xp):
        customers = piece >> ITEM_BITS
        edges = xp.concatenate([xp.flatnonzero(firsts(customers, xp)), xp.full(1, len(customers), np.int64)])
        starts[customers[edges[:-1]] + (1 - first)] += edges[1:] - edges[:-1]
    starts = xp.cumsum(starts)
    values = None if weights is None or bool((weights == 1).all()) else weights
    return Sparse(starts, keys.astype(np.int32), values, shape[1], xp)  # the cast keeps the low bits


def _pieces(keys: Array, xp: Namespace) -> Iterator[Array]:
    return (keys[piece] for piece in pieces(len(keys), xp))


def _in_order(keys: Array, values: Array, xp: Namespace) -> tuple[Array, Array, Array]:
    """Copies sorted by key and then by value, and where each key starts. Only ties pay for exact sorts."""
    order, new = _rough_order(keys, xp)
    keys, values = keys[order], values[order]
    del order
    tied = ~new
    tied[:-1] |= ~new[1:]
    at = xp.flatnonzero(tied)
    by_value = at[xp.argsort(values[at])]
    exact = by_value[xp.argsort(keys[by_value], kind="stable")]
    keys[at], values[at] = keys[exact], values[exact]
    return keys, values, firsts(keys, xp)


def _rough_order(keys: Array, xp: Namespace) -> tuple[Array, Array]:
    """The order by as many of a key's bits as fit beside its row's number, and where those bits change.

    A plain sort of those numbers is several times as fast as `argsort`.
    """
    packed, row_bits = keys & ITEM_MASK, len(keys).bit_length()
    if len(keys):
        packed += (keys >> ITEM_BITS) * (int(packed.max()) + 1)
        packed >>= max(int(packed.max()).bit_length() + row_bits - 63, 0)
    packed <<= row_bits
    packed |= xp.arange(len(keys), dtype=np.int64)
    packed.sort()
    new = firsts(packed >> row_bits, xp)
    packed &= (1 << row_bits) - 1
    return packed, new

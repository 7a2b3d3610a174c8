"""The terms of the expected overlap, `E = sum over i's buyers u of 1 - (1 - P_j)^m_u`.

With `t = -ln(1 - P_j)`, a buyer adds `1 - exp(-m t)`. That is smooth in `ln(t + knee)`, which, scaled to run
from 0 to 1, is the column's term. So each history length m has a short Chebyshev series in that term, and an
item's series is the sum of its buyers'. Each is within a relative 2e-7, and so is their sum.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Namespace, Sparse, to_host
from alsobought.contract.arithmetic import at_most
from alsobought.errors import InputError
from alsobought.planning.entries import history_lengths, owners, spread
from alsobought.planning.powers import expm1, log1p, of_counts

KNEE = 6.0  # as a value of m t for the longest history; it gives each length of series its greatest reach
REACH = {16: 36.0, 32: 2500.0, 64: 1.2e6}  # the largest m t that this many terms can follow
FINEST = 2.0**44  # the largest m times n_j at which integer coefficients still resolve the smallest E
ALMOST_ALL = 1 - 2.0**-40  # in place of P = 1, whose t is infinite
ENTRIES_PER_PRODUCT = 1 << 18  # on the host: enough to pay for the call, with temporaries that stay small


class Series(NamedTuple):
    coefficients: Array  # float64[items, terms]
    places: Array  # float64[items]: each candidate's popularity, from 0 to 1


def overlap_series(left: Sparse, right: Sparse) -> Series:
    xp, total = left.xp, float(max(len(right.indices), 1))
    lengths, kinds = _other_items(left, right)
    most_buyers = float(right.column_counts.max()) if len(right.indices) else 1.0
    longest = float(lengths.max(initial=1))

    def rate(buyers: Array) -> Array:
        return -log1p(-at_most(buyers / total, ALMOST_ALL))

    reach = longest * float(rate(np.float64(most_buyers)))
    terms = min((terms for terms, limit in REACH.items() if reach <= limit), default=0)
    if not terms or longest * most_buyers > FINEST:
        raise InputError(
            f"The expected overlap cannot be kept exact with a customer of {longest + 1:,.0f} items and an "
            f"item of {most_buyers:,.0f} buyers. Leave such customers out with --max-history."
        )
    knee = KNEE / longest
    span = float(log1p(np.float64(reach / KNEE)))
    places = of_counts(lambda buyers: log1p(rate(buyers) / knee) / span, right.column_counts, xp)

    # Integers add up alike in any order. No sum can exceed every buyer's, or every entry's, having the worst.
    series = _series_by_length(lengths, terms, knee, span)
    sizes = np.abs(series).max(axis=1)
    bound = min(left.height * sizes.max(initial=0), total * (sizes / np.maximum(lengths, 1)).max(initial=0))
    scale = 2.0 ** (62 - int(np.frexp(bound)[1]))
    sums = _sums_by_item(left, kinds, np.rint(series * scale).astype(np.int64))
    return Series(sums * (1.0 / scale), places)


def _other_items(left: Sparse, right: Sparse) -> tuple[Array, Array]:
    """The distinct values of m, on the host, and for each entry of `left` the position of its own."""
    xp, lengths = left.xp, history_lengths(right)
    if left is right:
        distinct, kinds = _distinct(xp.maximum(lengths - 1, 0), xp)
        return distinct, spread(kinds, left.starts, xp)
    # With two kinds of event, the row's item may or may not be among the customer's items of the second.
    wanted, held = (owners(each).astype(np.int64) * each.width + each.indices for each in (left, right))
    among = xp.searchsorted(held, wanted, side="right") - xp.searchsorted(held, wanted, side="left")
    return _distinct(spread(lengths, left.starts, xp) - among, xp)


def _distinct(counts: Array, xp: Namespace) -> tuple[Array, Array]:
    if not len(counts):
        return np.zeros(0, np.int64), counts.astype(np.int32)
    present = xp.bincount(counts) > 0
    distinct = np.flatnonzero(to_host(present))
    return distinct, (xp.cumsum(present) - 1).astype(np.min_scalar_type(len(distinct))).take(counts)


def _series_by_length(lengths: Array, terms: int, knee: float, span: float) -> Array:
    """float64[lengths, terms]: interpolate one buyer's `E / place` at the Chebyshev nodes."""
    nodes = np.zeros(1)
    while len(nodes) < terms:  # halving angles needs no library cosine
        half = np.sqrt((1.0 + nodes) / 2.0)
        nodes = np.concatenate([half, -half])
    polynomials = [np.ones(terms), nodes]
    while len(polynomials) < terms:
        polynomials.append(2.0 * nodes * polynomials[-1] - polynomials[-2])
    weights = np.stack([polynomials[0] / 2.0, *polynomials[1:]], axis=1) * (2.0 / terms)

    places = (nodes + 1.0) / 2.0
    values = -expm1(-np.outer(knee * expm1(span * places), lengths)) / places[:, None]
    series = np.zeros((len(lengths), terms))
    for node in range(terms):  # not a matrix product, whose order of addition is the library's
        series += np.outer(values[node], weights[node])
    return series


def _sums_by_item(matrix: Sparse, kinds: Array, series: Array) -> Array:
    """int64[width, terms]: for each item, the sum of `series[kinds[e]]` over its entries e."""
    xp, terms = matrix.xp, series.shape[1]
    if xp is not np:
        sums = xp.zeros((terms, matrix.width), np.uint64)  # a device adds only unsigned, which wraps alike
        by_term = xp.asarray(np.ascontiguousarray(series.T).view(np.uint64))
        for piece in matrix.pieces():
            for term in range(terms):
                xp.add.at(sums[term], matrix.indices[piece], by_term[term].take(kinds[piece]))
        return xp.ascontiguousarray(sums.view(np.int64).T)

    # SciPy adds a whole row of terms at each visit. Going item by item keeps that item's sums in the cache.
    from scipy.sparse import csr_array

    by_item = matrix.to_scipy(kinds).tocsc()
    cuts = by_item.indptr.searchsorted(np.arange(0, len(kinds), ENTRIES_PER_PRODUCT))
    sums = np.zeros((matrix.width, terms), np.int64)
    for first, end in pairwise(np.unique([*cuts, matrix.width])):
        starts = by_item.indptr[first : end + 1]
        chosen = by_item.data[starts[0] : starts[-1]].astype(starts.dtype)
        counts = np.ones(len(chosen), np.int64), chosen, starts - starts[0]
        sums[first:end] = csr_array(counts, shape=(end - first, len(series))) @ series
    return sums

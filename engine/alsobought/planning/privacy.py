"""Keeping one customer's history out of results that count orders.

Where a matrix has a row for each customer, a minimum support of 2 is the whole rule. Where it has a row for
each basket, one customer's repeated orders reach that support alone, so such pairs are found and excluded.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from alsobought.arrays import firsts
from alsobought.contract import Array, Job, Sparse, Windows, to_host
from alsobought.memory.budget import Budget
from alsobought.planning.entries import history_lengths, spread
from alsobought.reading.pairs import ITEM_BITS, distinct, pair_keys
from alsobought_cpu.reference_windows import windowed_product

UPDATES_AT_ONCE = 1 << 19  # pair updates in one product: more take memory, and fewer take more calls
BYTES_PER_ENTRY, BYTES_PER_UPDATE = 64, 160
ONE_CUSTOMER = 1 << 32  # above any support, so that one sum holds both a count of customers and one of orders


def customers_per_item(matrix: Sparse, basket_customers: Array | None) -> Array:
    """int64[items]: how many different customers bought each item."""
    if basket_customers is None:
        return matrix.column_counts
    pairs = distinct(pair_keys(matrix.indices, spread(basket_customers, matrix.starts, np)), np)
    return np.bincount(pairs >> ITEM_BITS, minlength=matrix.width)


def without_private_pairs(job: Job, basket_customers: Array | None, budget: Budget | None = None) -> Job:
    """The job, with every pair excluded whose baskets all belong to one customer.

    `basket_customers` has a number for each row of the operands. A minimum support of 1 lifts the rule.
    """
    if basket_customers is None or job.min_support < 2:
        return job

    def require(size: int) -> None:
        if budget is not None:
            way_out = "leave out very large orders with --max-history"
            budget.require(size, "for the pairs that only one customer bought", way_out)

    require(BYTES_PER_ENTRY * (len(job.left.indices) + len(job.right.indices)))
    counter, found, pairs = _PairCounter(job, basket_customers), [], 0
    batches = counter.updates.cumsum() // UPDATES_AT_ONCE
    for first, end in pairwise([*np.flatnonzero(firsts(batches)), len(batches)]):
        require(BYTES_PER_UPDATE * int(counter.updates[first:end].sum()) + 16 * pairs)
        found.append(counter.private_pairs(first, end))
        pairs += found[-1].nnz
    if not pairs:
        return job
    excluded = vstack(found, "csr")
    del found
    if job.exclusions is not None:
        excluded += job.exclusions.on(np).to_scipy().astype(bool)
    excluded.sort_indices()
    return replace(job, exclusions=replace(Sparse.from_scipy(excluded), values=None).on(job.left.xp))


class _PairCounter:
    """Counts a job's support on the host, over all baskets and over each customer's own."""

    def __init__(self, job: Job, basket_customers: Array) -> None:
        left, self._right = job.left.on(np), replace(job.right.on(np), values=None)
        self._contents, self._least = self._right.to_scipy(), job.min_support
        self._windows = job.windows and Windows._make([*map(to_host, job.windows[:-1]), job.windows.ordered])

        # Items x baskets, each customer's baskets together. An entry holds its number in `left`, from 1.
        order = np.argsort(basket_customers, kind="stable").astype(np.int32)
        turned = left.to_scipy(np.arange(1, len(left.indices) + 1))[order].T.tocsr()
        entries, baskets = turned.data, order.take(turned.indices)
        self._of_items = csr_array((entries, baskets, turned.indptr), turned.shape)

        # The same entries, with a row for each item and customer who had it in enough baskets.
        new = np.append(firsts(basket_customers.take(baskets)), True)
        new[turned.indptr] = True
        starts = np.flatnonzero(new).astype(turned.indptr.dtype)
        repeated = np.flatnonzero(np.diff(starts) >= job.min_support)
        self._of_repeats = csr_array((entries, baskets, starts), (len(starts) - 1, left.height))[repeated]
        self._repeated_items = turned.indptr.searchsorted(starts[repeated], "right") - 1

        self.updates = history_lengths(self._right) @ replace(left, values=None).to_scipy()
        self.updates *= np.bincount(self._repeated_items, minlength=left.width) > 0

    def private_pairs(self, first: int, end: int) -> csr_array:
        """bool[items from `first` to `end`, items]: pairs that have the minimum support from one customer."""
        repeats = slice(*self._repeated_items.searchsorted([first, end]))
        own = self._support(self._of_repeats[repeats]).tocoo()
        enough = own.data >= self._least
        rows, columns = self._repeated_items[repeats][own.row[enough]], own.col[enough]
        items, places = np.unique(rows, return_inverse=True)
        marked = own.data[enough].astype(np.int64) + ONE_CUSTOMER
        suspects = csr_array((marked, (places, columns)), (len(items), self._right.width))

        # What is left is exactly the mark where one customer's baskets were all that there are.
        rest = (suspects - self._support(self._of_items[items])).tocoo()
        private = rest.data == ONE_CUSTOMER
        pairs = (items[rest.row[private]] - first).astype(np.int32), rest.col[private].astype(np.int32)
        return csr_array((np.ones(len(pairs[0]), bool), pairs), (end - first, self._right.width))

    def _support(self, baskets: csr_array) -> csr_array:
        """For each row of baskets, how many of them count for each item."""
        if self._windows is not None:
            return windowed_product(baskets, self._right, self._windows)[1]
        ones = np.ones(baskets.nnz, np.int32)
        return csr_array((ones, baskets.indices, baskets.indptr), baskets.shape) @ self._contents

"""The reference for time windows, which are no matrix product."""

import numpy as np
from scipy.sparse import csr_array

from alsobought.contract import Array, Sparse, Windows


def windowed_product(buyers: csr_array, right: Sparse, windows: Windows) -> tuple[csr_array, csr_array]:
    """`d` and the support. `buyers` is rows x customers, and holds each left entry's number plus 1."""
    entries = buyers.tocoo()
    entry, right_entry = _members(right.starts, entries.col)
    left_entry = entries.data[entry] - 1

    # One left time of every pair at a time, against all of that pair's right times.
    grades = np.zeros(len(entry), np.int64)
    left_counts = np.diff(windows.left_starts)[left_entry]
    pairs = np.arange(len(entry))
    for nth in range(left_counts.max(initial=0)):
        pairs = pairs[left_counts[pairs] > nth]
        owner, right_time = _members(windows.right_starts, right_entry[pairs])
        pair = pairs[owner]
        gaps = (
            windows.right_times[right_time] - windows.left_times[windows.left_starts[left_entry[pair]] + nth]
        )
        holding = (np.abs(gaps)[:, None] <= windows.spans).sum(axis=1)
        np.maximum.at(grades, pair, holding * (gaps > 0) if windows.ordered else holding)

    def summed(values: Array) -> csr_array:
        places = entries.row[entry], right.indices[right_entry]
        return csr_array((values, places), shape=(buyers.shape[0], right.width))

    return summed(grades), summed(np.sign(grades))


def _members(starts: Array, ranges: Array) -> tuple[Array, Array]:
    """Every index in `starts[r]:starts[r + 1]` for each r of `ranges`, after the position of its r."""
    lengths = starts[ranges + 1] - starts[ranges]
    owner = np.repeat(np.arange(len(ranges)), lengths)
    return owner, np.arange(len(owner)) + (starts[ranges + 1] - np.cumsum(lengths))[owner]

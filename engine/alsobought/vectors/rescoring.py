"""From the integer dot products of proposed pairs to lists with the bits that every back end gives.

A pair's key is its score's bits above the complement of its column, so a larger key comes first in a list.
The key of a pair that may not be listed is 0.
"""

import numpy as np

from alsobought.contract import SMALLEST_SCORE, Array, Block, Job, to_host

LAST_COLUMN = 2**31 - 1


def keys_of(job: Job, rows: Array, columns: Array, dots: Array) -> Array:
    """The int64 key of each pair. The three arrays broadcast.

    If the job excludes more than the items themselves, they are on the host, with a row for each of `rows`.
    """
    row_terms = [terms.take(rows) for terms in job.row_terms.T]
    with np.errstate(all="ignore"):
        exact = job.form.score(dots.astype(np.float64), row_terms, *job.column_terms.take(columns, axis=1))
        bits = exact.astype(np.float32).view(np.int32).astype(np.int64)
    listable = (exact >= SMALLEST_SCORE) & (rows != columns)
    if job.groups is not None:
        listable &= job.groups.of_row.take(rows) != job.groups.of_column.take(columns)
    if job.exclusions is not None and len(job.exclusions.indices) > job.exclusions.height:
        excluded = job.exclusions.on(np)
        for nth, row in enumerate(rows.ravel()):
            listable[nth] &= ~np.isin(columns[nth], excluded.indices[slice(*excluded.starts[row : row + 2])])
    return (bits << 32 | LAST_COLUMN - columns) * listable


def scores_of(keys: Array) -> Array:
    return (keys >> 32).astype(np.int32).view(np.float32)


def block_of(rows: Array, keys: Array, support: Array | None = None) -> Block:
    """`keys` has a descending row for each of `rows`, and so has `support`."""
    keys = to_host(keys)
    listed = keys > 0
    kept = keys[listed]
    neighbours = LAST_COLUMN - kept.astype(np.int32)
    shared: Array = None if support is None else support[listed]
    return Block(rows, listed.sum(axis=1, dtype=np.int32), neighbours, scores_of(kept), shared, 0.0)

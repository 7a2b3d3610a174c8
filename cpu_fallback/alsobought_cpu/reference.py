"""The reference back end: SciPy's integer product, a block of rows at a time. Read this to check a result."""

from collections.abc import Generator, Iterator

import numpy as np
from scipy.sparse import csr_array

from alsobought.contract import SMALLEST_SCORE, Array, Block, Job, Sparse
from alsobought_cpu.reference_windows import windowed_product

UPDATES_PER_BLOCK = 1 << 20  # bounds the memory of a block's product, and the wait for Ctrl-C
ROWS_PER_BLOCK = 1 << 12  # likewise, where rows are short


class Reference:
    xp = np
    description = "SciPy on one thread"

    def __init__(self, threads: int = 1) -> None:
        """SciPy's product has one thread, whatever is asked for."""

    def memory(self, job: Job) -> int:
        """The most bytes that `run` takes, beyond the job itself."""
        per_entry = 16 if job.right.values is None else 32
        operands = 32 * len(job.left.indices) + per_entry * len(job.right.indices) + 16 * job.left.height
        updates = min(UPDATES_PER_BLOCK, len(job.left.indices) * job.right.width)
        return operands + 64 * job.left.width + 160 * (updates + job.right.width)

    def run(self, job: Job) -> Generator[Block, None, None]:
        rows = job.chosen_rows
        # Numbering the entries from 1 lets each be traced back through the transpose.
        left = _in_int64(job.left, np.arange(1, len(job.left.indices) + 1))[:, rows].T.tocsr()
        bought = _in_int64(job.right)
        weighed = bought if job.right.values is None else _in_int64(job.right, job.right.values)
        updates = _with_values(left) @ np.diff(job.right.starts)

        for part, progress in _cuts(updates):
            buyers = left[part]
            if job.windows is not None:
                dots, support = windowed_product(buyers, job.right, job.windows)
            else:
                dots = support = _with_values(buyers) @ bought
                if not job.counts_only:
                    dots = _with_values(buyers, job.left.values) @ weighed
            if dots is not support:  # give both the same entries, in the same order
                dots, support = ((each * (dots > 0)).sorted_indices() for each in (dots, support))

            spans = map(slice, dots.indptr[:-1], dots.indptr[1:])
            lists = [
                _best(job, i, dots.indices[span], dots.data[span], support.data[span])
                for i, span in zip(rows[part], spans, strict=True)
            ]
            lengths = np.array([len(neighbours) for neighbours, _, _ in lists], np.int32)
            neighbours, scores, shared = map(np.concatenate, zip(*lists, strict=True))
            yield Block(rows[part], lengths, neighbours, scores, shared, progress)


@np.errstate(all="ignore")
def _best(job: Job, i: int, j: Array, dots: Array, support: Array) -> tuple[Array, Array, Array]:
    """Row i's list: score its pairs, drop those that may not be listed, and sort the best k."""
    if not len(j):
        return j.astype(np.int32), np.empty(0, np.float32), np.empty(0, np.int32)
    exact = job.form.score(dots.astype(np.float64), job.row_terms[i], *job.column_terms.take(j, axis=1))
    allowed = (support >= job.min_support) & (exact >= SMALLEST_SCORE)
    if job.candidates is not None:
        allowed &= job.candidates[j]
    if job.groups is not None:
        allowed &= job.groups.of_row[i] != job.groups.of_column[j]
    if (excluded := job.exclusions) is not None:
        allowed &= np.isin(j, excluded.indices[excluded.starts[i] : excluded.starts[i + 1]], invert=True)

    scores = np.where(allowed, exact.astype(np.float32), 0)
    if len(scores) > job.k:
        allowed &= scores >= np.partition(scores, -job.k)[-job.k]  # the others need not be sorted
    j, scores, support = j[allowed], scores[allowed], support[allowed]
    best = np.lexsort((j, -scores))[: job.k]
    return j[best].astype(np.int32), scores[best], support[best].astype(np.int32)


def _cuts(updates: Array) -> Iterator[tuple[slice, float]]:
    """Slices of at least one row, each with the share of the work up to its end."""
    totals = np.cumsum(updates + 1)
    start = spent = 0
    while start < len(totals):
        stop = int(totals.searchsorted(spent + UPDATES_PER_BLOCK, side="right"))
        stop = min(max(stop, start + 1), start + ROWS_PER_BLOCK)
        spent = int(totals[stop - 1])
        yield slice(start, stop), spent / int(totals[-1])
        start = stop


def _in_int64(matrix: Sparse, values: Array | None = None) -> csr_array:
    """The matrix with these values, or with ones."""
    values = np.ones(len(matrix.indices), np.int64) if values is None else values.astype(np.int64, copy=False)
    return matrix.to_scipy(values)


def _with_values(numbered: csr_array, values: Array | None = None) -> csr_array:
    """A matrix of entry numbers, with each entry's value, or 1, in its place."""
    data = np.ones_like(numbered.data) if values is None else values[numbered.data - 1].astype(np.int64)
    return csr_array((data, numbered.indices, numbered.indptr), shape=numbered.shape)

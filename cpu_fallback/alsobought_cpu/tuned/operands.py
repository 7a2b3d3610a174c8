"""The two operands, laid out so that a row reaches each buyer's history with one cache miss."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Job, Sparse
from alsobought_cpu.tuned.columns import Columns
from alsobought_cpu.tuned.compiling import kernel
from alsobought_cpu.tuned.lanes import PADDING, prefetch
from alsobought_cpu.tuned.tuning import Tuning

LINE = 16  # words in a cache line
SCATTER_AHEAD = 24  # purchases between asking for a cache line and writing to it

InParallel = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], None]


class Histories(NamedTuple):
    """`right`, as a record for each customer: the corner's bits, the tail's length, and its positions.

    The record at 0 is nobody's, and is empty.
    """

    records: Array  # uint32
    corner_words: int
    sorted_above: int  # a tail longer than this is in ascending order
    payload: Array | None  # beside each position, its weight or, with windows, the number of its entry


class Buyers(NamedTuple):
    """`left`, transposed."""

    starts: Array  # int64[rows + 1]
    records: Array  # uint32 or int64: where each buyer's record begins
    payload: Array | None  # as for histories
    updates: Array  # int64[rows]: the summed lengths of the row's histories


def lay_out(
    job: Job, columns: Columns, tuning: Tuning, threads: int, in_parallel: InParallel
) -> tuple[Histories, Buyers]:
    # Each thread of the transpose needs a cursor for every row, which must not outweigh the purchases.
    worthwhile = len(job.left.indices) // max(tuning.thread_share, job.left.width)
    shares = _equal_shares(job.left.starts, max(1, min(threads, worthwhile)))
    histories, offsets = _histories(job, columns, tuning, shares, in_parallel)
    return histories, _buyers(job, offsets, shares, in_parallel)


def _equal_shares(starts: Array, count: int) -> list[tuple[int, int]]:
    inner = starts.searchsorted(np.arange(1, count) * starts[-1] // count).tolist()
    return list(pairwise([0, *inner, len(starts) - 1]))


def _payload(job: Job, operand: Sparse) -> Array | None:
    if job.counts_only:
        return None
    if job.windows is not None:
        return np.arange(len(operand.indices))
    return np.ones(len(operand.indices), np.int32) if operand.values is None else operand.values


def _frozen(array: Array | None) -> Array | None:
    """Numba compiles anew for a read-only array, so the caller's arrays are all passed as such."""
    if array is not None:
        array = array.view()
        array.flags.writeable = False
    return array


def _histories(
    job: Job, columns: Columns, tuning: Tuning, shares: list[tuple[int, int]], in_parallel: InParallel
) -> tuple[Histories, Array]:
    right, words = job.right, columns.corner_words
    matrix = _frozen(right.starts), _frozen(right.indices)
    if words:
        sizes = np.empty(right.height, np.int64)
        in_parallel(_measure_records, [(*matrix, columns, words, *share, sizes) for share in shares])
        offsets = np.cumsum(np.concatenate([[words + LINE], sizes]))
    else:
        offsets = right.starts + np.arange(1, right.height + 2)

    unaligned = np.zeros(offsets[-1] + PADDING + LINE, np.uint32)
    records = unaligned[-(unaligned.ctypes.data // 4) % LINE :]
    given = _payload(job, right)
    payload = None if given is None else np.empty(len(records), given.dtype)
    arguments = *matrix, _frozen(given), columns, words, offsets, records, payload
    in_parallel(_write_records, [(*arguments, *share) for share in shares])

    # Only counts without a corner or a minimum support can stop early.
    sorted_above = right.width
    if job.counts_only and job.min_support == 1 and job.groups is None and columns.ranked and not words:
        sorted_above = tuning.long_history
        for start in offsets[:-1][np.diff(right.starts) > sorted_above].tolist():
            records[start + 1 : start + 1 + int(records[start])].sort()
    return Histories(records, words, sorted_above, payload), offsets


def _buyers(job: Job, offsets: Array, shares: list[tuple[int, int]], in_parallel: InParallel) -> Buyers:
    left = job.left
    matrix = _frozen(left.starts), _frozen(left.indices)
    tallies = np.zeros((len(shares), left.width, 2), np.int64)
    in_parallel(
        _tally, [(*matrix, _frozen(job.right.starts), *work) for work in zip(shares, tallies, strict=True)]
    )

    starts = np.zeros(left.width + 1, np.int64)
    np.cumsum(left.column_counts, out=starts[1:])
    cursors = [starts[:-1].copy()]
    for tally in tallies[:-1]:
        cursors.append(cursors[-1] + tally[:, 0])

    records = np.zeros(starts[-1] + PADDING, np.uint32 if offsets[-1] < 2**32 else np.int64)
    given = _payload(job, left)
    payload = None if given is None else np.empty(len(records), given.dtype)
    arguments = *matrix, _frozen(given), offsets, records, payload
    in_parallel(_scatter, [(*arguments, *work) for work in zip(shares, cursors, strict=True)])
    return Buyers(starts, records, payload, sum(tally[:, 1] for tally in tallies))


@kernel
def _measure_records(
    starts: Array, indices: Array, columns: Columns, words: int, first: int, last: int, sizes: Array
) -> None:
    """Records that have bits take whole cache lines."""
    for customer in range(first, last):
        length = 0
        for column in indices[starts[customer] : starts[customer + 1]]:
            length += columns.position[np.uint32(column)] < columns.tail
        sizes[customer] = words + (length // LINE + 1) * LINE


@kernel
def _write_records(
    starts: Array,
    indices: Array,
    given: Array | None,
    columns: Columns,
    words: int,
    offsets: Array,
    records: Array,
    payload: Array,
    first: int,
    last: int,
) -> None:
    for customer in range(first, last):
        header = offsets[customer] + words
        length = 0
        for entry in range(starts[customer], starts[customer + 1]):
            position = np.int64(columns.position[np.uint32(indices[np.uintp(entry)])])
            in_tail = position < columns.tail
            # What is not in the tail is written to the header, which spares a branch.
            length += in_tail
            slot = np.uintp(header + length * in_tail)
            records[slot] = position
            if given is not None:
                payload[slot] = given[np.uintp(entry)]
            if words:
                in_corner = (position < columns.end) & (not in_tail)
                bit = (position - columns.tail) * in_corner
                records[np.uintp(offsets[customer] + (bit >> 5))] |= in_corner << (bit & 31)
        records[header] = length


@kernel
def _tally(
    starts: Array, indices: Array, history_starts: Array, share: tuple[int, int], tally: Array
) -> None:
    """Each row's buyers among these customers, and the summed lengths of their histories."""
    for customer in range(*share):
        length = history_starts[customer + 1] - history_starts[customer]
        for row in indices[starts[customer] : starts[customer + 1]]:
            tally[np.uint32(row), 0] += 1
            tally[np.uint32(row), 1] += length


@kernel
def _scatter(
    starts: Array,
    indices: Array,
    given: Array | None,
    offsets: Array,
    records: Array,
    payload: Array,
    share: tuple[int, int],
    cursors: Array,
) -> None:
    for customer in range(*share):
        for entry in range(starts[customer], starts[customer + 1]):
            later = np.uintp(min(entry + SCATTER_AHEAD, len(indices) - 1))
            prefetch(records, cursors[np.uint32(indices[later])])
            row = np.uint32(indices[np.uintp(entry)])
            slot = np.uintp(cursors[row])
            cursors[row] += 1
            records[slot] = offsets[customer]
            if given is not None:
                payload[slot] = given[np.uintp(entry)]

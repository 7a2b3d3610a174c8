"""The two operands, laid out so that a row reaches each buyer's history with one cache miss."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Job
from alsobought_cpu.compiling import kernel, signed, step, unsigned
from alsobought_cpu.lanes import PADDING, per_lines, prefetch
from alsobought_cpu.tuned.columns import STRIPE, Columns, affordable_stripes
from alsobought_cpu.tuned.pages import CACHE_LINE, aligned
from alsobought_cpu.tuned.tuning import Tuning

SCATTER_AHEAD = 24  # purchases between asking for a cache line and writing to it

Share = tuple[int, int]  # the customers, from and to, that one thread lays out
InParallel = Callable[[Callable[..., Any], list[tuple[Any, ...]]], None]


class Histories(NamedTuple):
    """`right`, as a record for each customer: the corner's bits, the tail's length, and its positions.

    The record at 0 is nobody's, and is empty.
    """

    records: Array  # uint16 words where the tail allows it, since a row waits mostly for these; else uint32
    corner_words: int
    sorted_above: int  # a tail longer than this is in the order of its positions or, with windows, its times
    payload: Array  # beside each position, its weight or, with windows, its time; None where all are 1


class Buyers(NamedTuple):
    """`left`, transposed."""

    starts: Array  # int64[rows + 1]
    records: Array  # uint32 or int64: where each buyer's record begins
    payload: Array  # as for histories
    updates: Array  # int64[rows]: the summed lengths of the row's histories


class _Entries(NamedTuple):
    """An operand as the kernels take it."""

    starts: Array
    indices: Array


class _Offsets(NamedTuple):
    """Customer c's record begins at `starts[c] + gap * (c + 1)`, so the operand's own starts can serve."""

    starts: Array
    gap: int


def lay_out(
    job: Job, columns: Columns, tuning: Tuning, threads: int, in_parallel: InParallel
) -> tuple[Histories, Buyers]:
    left, right = (_Entries(_frozen(side.starts), _frozen(side.indices)) for side in (job.left, job.right))
    mine, theirs = map(_frozen, _payloads(job))
    shares = _equal_shares(left.starts, _share_count(job, tuning, threads))

    word = np.dtype(np.uint16 if _fit_16_bits(job, columns, tuning) else np.uint32)
    line = CACHE_LINE // word.itemsize
    offsets = _record_offsets(right, columns, line, shares, in_parallel)
    size = offsets.starts[-1] + offsets.gap * len(offsets.starts)
    sorted_above = _sorted_above(job, columns, tuning)
    long = np.flatnonzero(np.diff(right.starts) > sorted_above)  # before the records fill memory
    words = aligned(np.zeros, size + PADDING, word)
    histories = Histories(words, columns.stripes * line, sorted_above, _beside(words, theirs))
    starts = np.zeros(job.left.width + 1, np.int64)
    np.cumsum(job.left.column_counts, out=starts[1:])
    cursors = _cursors(left, starts, shares, in_parallel)
    records = aligned(np.zeros, starts[-1] + PADDING, np.uint32 if size < 2**32 else np.int64)
    payload = _beside(records, mine)

    whole = left, mine, right, theirs, columns, offsets, histories, records, payload
    in_parallel(_fill, [(*whole, *own) for own in zip(shares, cursors, strict=True)])
    for start in (offsets.starts[long] + offsets.gap * (long + 1)).tolist():
        _sort(histories, slice(start + 1, start + 1 + int(histories.records[start])))
    return histories, Buyers(starts, records, payload, np.add.reduce(cursors[:, :, 1]))


def layout_bytes(job: Job, tuning: Tuning, threads: int) -> int:
    """The most that `lay_out` holds."""
    customers, left, right = job.right.height, len(job.left.indices), len(job.right.indices)
    if job.windows is not None:
        left, right = len(job.windows.left_times), len(job.windows.right_times)
    records = 4 * (right + customers)
    if stripes := affordable_stripes(job, tuning) if job.counts_only else 0:
        records += customers * (CACHE_LINE * (stripes + 1) + 8)
    size = records + left * (4 if records < 4 * 2**32 else 8)
    if job.windows is not None:
        size += 20 * (left + right) + 32 * customers  # the times, and the operands by purchase
    elif not job.counts_only:
        size += 4 * left * (2 if job.left.values is None else 1)
        size += 0 if job.right.values is None else 4 * (right + customers)
    return max(size, 16 * customers) + 16 * _share_count(job, tuning, threads) * job.left.width


def _share_count(job: Job, tuning: Tuning, threads: int) -> int:
    """Each thread of the transpose needs a cursor for every row, which must not outweigh the purchases."""
    return max(1, min(threads, len(job.left.indices) // max(tuning.thread_share, job.left.width)))


def _equal_shares(starts: Array, count: int) -> list[Share]:
    inner = starts.searchsorted(np.arange(1, count) * starts[-1] // count).tolist()
    return list(pairwise([0, *inner, len(starts) - 1]))


def _payloads(job: Job) -> tuple[Array | None, Array | None]:
    """What travels beside the entries of `left` and of `right`."""
    if job.counts_only:
        return None, None
    ones = job.left.values is None
    return np.ones(len(job.left.indices), np.int32) if ones else job.left.values, job.right.values


def _frozen(array: Array | None) -> Array | None:
    """Numba compiles anew for a read-only array, so the caller's arrays are all passed as such."""
    if array is not None:
        array = array.view()
        array.flags.writeable = False
    return array


def _beside(records: Array, given: Array | None) -> Array | None:
    return None if given is None else aligned(np.empty, len(records), given.dtype)


def _fit_16_bits(job: Job, columns: Columns, tuning: Tuning) -> bool:
    """Positions, and lengths. Only with windows can a history be longer than the tail."""
    longest = 0 if job.windows is None else np.diff(job.right.starts).max(initial=0)
    return bool(max(columns.tail, longest) <= tuning.narrow_words)


def _record_offsets(
    right: _Entries, columns: Columns, line: int, shares: list[Share], in_parallel: InParallel
) -> _Offsets:
    """Records that have bits take whole cache lines, of `line` words."""
    if not columns.stripes:
        return _Offsets(right.starts, 1)
    lengths = np.zeros(len(right.starts), np.int64)
    in_parallel(_measure_tails, [(right, columns, share, lengths[1:]) for share in shares])
    return _Offsets(_frozen((columns.stripes + 1 + lengths // line).cumsum() * line), 0)


def _sorted_above(job: Job, columns: Columns, tuning: Tuning) -> int:
    if job.windows is not None:
        return tuning.long_timeline
    plain_counts = job.counts_only and job.min_support == 1 and job.groups is None
    can_stop_early = plain_counts and columns.ranked and not columns.stripes
    return tuning.long_history if can_stop_early else job.right.width


def _sort(histories: Histories, tail: slice) -> None:
    if histories.payload is None:
        histories.records[tail].sort()
    else:
        order = histories.payload[tail].argsort()
        histories.records[tail] = histories.records[tail].take(order)
        histories.payload[tail] = histories.payload[tail].take(order)


def _cursors(left: _Entries, starts: Array, shares: list[Share], in_parallel: InParallel) -> Array:
    """int64[shares, rows, 2]: where a share writes a row's next buyer, and the updates that it has seen."""
    cursors = np.zeros((len(shares), len(starts) - 1, 2), np.int64)
    # A share starts where the one before it ends.
    in_parallel(_tally, [(left, share, cursors[nth + 1]) for nth, share in enumerate(shares[:-1])])
    cursors[0, :, 0] = starts[:-1]
    for earlier, later in pairwise(cursors):
        later += earlier
    return cursors


@kernel
def _measure_tails(right: _Entries, columns: Columns, share: Share, lengths: Array) -> None:
    for customer in range(*share):
        length = 0
        for column in right.indices[right.starts[customer] : right.starts[customer + 1]]:
            length += columns.position[unsigned(column)] < columns.tail
        lengths[customer] = length


@kernel
def _tally(left: _Entries, share: Share, cursors: Array) -> None:
    for row in left.indices[left.starts[share[0]] : left.starts[share[1]]]:
        cursors[unsigned(row), 0] += 1


@kernel
def _fill(
    left: _Entries,
    mine: Array | None,
    right: _Entries,
    theirs: Array | None,
    columns: Columns,
    offsets: _Offsets,
    histories: Histories,
    buyers: Array,
    payload: Array,
    share: Share,
    cursors: Array,
) -> None:
    """Write each customer's record, and enter the customer among the buyers of their rows."""
    for customer in range(*share):
        record = offsets.starts[customer] + offsets.gap * (customer + 1)
        _write_record(right, theirs, customer, columns, histories, record)
        length = right.starts[customer + 1] - right.starts[customer]
        for entry in range(left.starts[customer], left.starts[customer + 1]):
            much_later = left.indices[unsigned(min(entry + 2 * SCATTER_AHEAD, len(left.indices) - 1))]
            prefetch(cursors, 2 * signed(much_later))
            prefetch(columns.position, much_later)
            later = left.indices[unsigned(min(entry + SCATTER_AHEAD, len(left.indices) - 1))]
            prefetch(buyers, cursors[unsigned(later), 0])
            row = unsigned(left.indices[unsigned(entry)])
            slot = unsigned(cursors[row, 0])
            cursors[row, 0] += 1
            cursors[row, 1] += length
            buyers[slot] = record
            if mine is not None:
                payload[slot] = mine[unsigned(entry)]


@step
def _write_record(
    right: _Entries, given: Array | None, customer: int, columns: Columns, histories: Histories, start: int
) -> None:
    records, header, length = histories.records, start + histories.corner_words, 0
    for entry in range(right.starts[customer], right.starts[customer + 1]):
        position = signed(columns.position[unsigned(right.indices[unsigned(entry)])])
        in_tail = position < columns.tail
        # What is not in the tail is written to the header, which spares a branch.
        length += in_tail
        slot = unsigned(header + length * in_tail)
        records[slot] = position
        if given is not None:
            histories.payload[slot] = given[unsigned(entry)]
        if histories.corner_words:
            in_corner = (position < columns.end) & (not in_tail)
            bit, bits = (position - columns.tail) * in_corner, STRIPE // per_lines(records, 1)
            records[unsigned(start + bit // bits)] |= in_corner << bit % bits
    records[header] = length

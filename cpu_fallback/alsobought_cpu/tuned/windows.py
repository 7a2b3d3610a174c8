"""Time windows. Nothing here knows a score.

Every purchase travels with its own time, repeats included. One vector comparison then finds those of a
history that are near a purchase of the row's item, and no others are looked at.
"""

from dataclasses import replace

import numpy as np

from alsobought.contract import Array, Job, Sparse, Windows
from alsobought_cpu.compiling import signed, step, unsigned
from alsobought_cpu.lanes import bit_mask, load, lowest_bit
from alsobought_cpu.tuned.counting import count_below
from alsobought_cpu.tuned.operands import Buyers, Histories

LATEST = 2**61  # no time is further from 0
COMPARED = 32  # times at once


def by_purchase(job: Job, windows: Windows) -> Job:
    """The operands with each entry repeated for each of its times, which become the values."""

    def repeated(matrix: Sparse, starts: Array, times: Array) -> Sparse:
        return Sparse(starts[matrix.starts], matrix.indices.repeat(np.diff(starts)), times, matrix.width)

    left = repeated(job.left, windows.left_starts, windows.left_times)
    if job.left is job.right and windows.left_starts is windows.right_starts:
        return replace(job, left=left, right=replace(left, values=windows.right_times))
    return replace(job, left=left, right=repeated(job.right, windows.right_starts, windows.right_times))


@step
def period_of(buyers: Buyers, buyer: int, first: int, last: int, windows: Windows) -> tuple[int, int]:
    """The times, from and until, that a window holds and that are nearer to no repeat of this purchase."""
    record, time, span = buyers.records[buyer], buyers.payload[buyer], min(windows.spans[-1], 2 * LATEST)
    since, until = time + 1 if windows.ordered else max(time - span, -LATEST), min(time + span, LATEST)
    if buyer > first and buyers.records[buyer - 1] == record:
        since = max(since, (buyers.payload[buyer - 1] + time >> 1) + 1)
    if buyer + 1 < last and buyers.records[buyer + 1] == record:
        repeat = buyers.payload[buyer + 1]
        until = min(until, repeat if windows.ordered else time + repeat >> 1)
    return since, until + 1


@step
def stream_period(
    histories: Histories,
    record: int,
    time: int,
    period: tuple[int, int],
    spans: Array,
    stream: Array,
    parts: Array,
    owners: Array,
    customer: int,
    listed: int,
) -> int:
    """List a history's purchases in the period, each with the number of windows that reach it from `time`.

    The customer's updates begin at `customer`, and hold a position once, with its best part.
    """
    times, (since, until) = histories.payload, period
    start, length = record + 1, signed(histories.records[unsigned(record)])
    stop = start + length
    if length > histories.sorted_above:
        start, stop = (
            start + count_below(times, start, length, since),
            start + count_below(times, start, length, until),
        )
    for run in range(start, stop, COMPARED):
        # Unsigned, the distances of earlier times wrap around to the top.
        outside = bit_mask(load(times, run, COMPARED) - since >= until - since)
        near = ~outside & (1 << min(stop - run, COMPARED)) - 1
        while near:
            entry, near = unsigned(run + lowest_bit(near)), near & near - 1
            position = histories.records[entry]
            stream[unsigned(listed)], parts[unsigned(listed)] = position, 0
            owner = signed(owners[position])
            known = (customer <= owner) & (owner < listed) & (stream[unsigned(owner)] == position)
            owners[position] = owner = owner if known else listed
            parts[unsigned(owner)] = max(parts[unsigned(owner)], _holding(abs(times[entry] - time), spans))
            listed += not known
    return listed


@step
def _holding(gap: int, spans: Array) -> int:
    """The number of windows that hold a gap which the widest does."""
    holding = nth = 1
    while nth < len(spans):  # not a range, which would be vectorised for lengths that never come
        holding += gap <= spans[unsigned(nth - 1)]
        nth += 1
    return holding

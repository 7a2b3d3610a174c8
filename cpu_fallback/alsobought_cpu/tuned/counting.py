"""Adding up a row's histories: counts, products of weights, or time windows. Nothing here knows a score."""

import numpy as np

from alsobought.contract import Array, Windows
from alsobought_cpu.tuned.compiling import step
from alsobought_cpu.tuned.lanes import load, pair, prefetch, store
from alsobought_cpu.tuned.operands import LINE, Buyers, Histories

AHEAD = 12  # buyers between asking for a history and reading it
COPIED = 32  # positions copied at a time: most histories then take one step, and no branch is mispredicted


@step
def count_tail(
    histories: Histories,
    buyers: Array,
    first: int,
    last: int,
    reach: int,
    stream: Array,
    light: int,
    counters: Array,
) -> int:
    """Add 1 to a position's counter for each buyer that has it. From `reach` on, counts may be too low.

    Returns the number of updates. If there are at most `light`, they are all listed in `stream`.
    """
    records = histories.records
    updates = waiting = 0
    for buyer in range(first, last):
        coming = buyers[buyer + AHEAD] + histories.corner_words
        for line in range(3):
            prefetch(records, coming + line * LINE)
        header = buyers[buyer] + histories.corner_words
        length = np.int64(records[np.uintp(header)])
        if length > histories.sorted_above and records[header + length] >= reach:
            length = _count_below(records, header + 1, length, reach)
        for copied in range(0, length, COPIED):
            store(stream, waiting + copied, load(records, header + 1 + copied, COPIED))
        waiting += length
        if waiting > light or buyer == last - 1:
            for update in range(waiting):
                counters[stream[update]] += 1
            updates += waiting
            waiting = 0
    return updates


@step
def _count_below(ascending: Array, start: int, length: int, limit: int) -> int:
    below = 0
    while length > 1:
        half = length >> 1
        below += half * (ascending[np.uintp(start + below + half - 1)] < limit)
        length -= half
    return below + int(ascending[start + below] < limit)


@step
def sum_products(
    histories: Histories,
    buyers: Buyers,
    row: int,
    windows: Windows | None,
    cells: Array,
    touched: Array,
    light: bool,
) -> int:
    """Add each buyer's part of `d` and of the support to `cells[position]`.

    For a light row, returns the number of distinct positions, which are listed in `touched`.
    """
    records, listed = histories.records, 0
    for buyer in range(buyers.starts[row], buyers.starts[row + 1]):
        for line in range(3):
            prefetch(records, buyers.records[buyer + AHEAD] + line * LINE)
            prefetch(histories.payload, buyers.records[buyer + AHEAD] + line * LINE)
        start = buyers.records[buyer] + 1
        stop = start + records[start - 1]
        positions, theirs, mine = records[start:stop], histories.payload[start:stop], buyers.payload[buyer]
        for entry in range(len(positions)):
            position = positions[entry]
            part, supports = _contribution(mine, theirs[entry], windows)
            if light:
                touched[np.uintp(listed)] = position
                listed += supports & (cells[position, 1] == 0)
            store(cells, 2 * position, load(cells, 2 * position, 2) + pair(part, np.int64(supports)))
    return listed


@step
def _contribution(mine: int, theirs: int, windows: Windows | None) -> tuple[int, bool]:
    if windows is None:
        return np.int64(mine) * theirs, True
    gap = _least_gap(mine, theirs, windows)
    holding = 0
    for span in windows.spans:
        holding += gap <= span
    return holding, holding > 0


@step
def _least_gap(left_entry: int, right_entry: int, windows: Windows) -> int:
    """Walk both ascending lists of times as in a merge: the closest two meet on the way."""
    left, left_end = windows.left_starts[left_entry], windows.left_starts[left_entry + 1]
    right, right_end = windows.right_starts[right_entry], windows.right_starts[right_entry + 1]
    least = np.iinfo(np.int64).max
    while left < left_end and right < right_end:
        gap = windows.right_times[right] - windows.left_times[left]
        least = min(least, abs(gap)) if gap > 0 or not windows.ordered else least
        left += gap > 0
        right += gap <= 0
    return least

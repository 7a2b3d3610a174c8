"""Adding up a row's histories: counts, products of weights, or time windows. Nothing here knows a score.

Histories are first copied end to end into a stream. That takes a few vector moves each, and leaves one long
loop of updates in place of many short ones whose ends the processor cannot predict.
"""

import numpy as np

from alsobought.contract import Array, Windows
from alsobought_cpu.tuned.compiling import step
from alsobought_cpu.tuned.lanes import load, pair, prefetch, signed_product, store
from alsobought_cpu.tuned.operands import LINE, Buyers, Histories

FAR, NEAR = 14, 4  # so many buyers ahead, the start of a history is asked for, and then the rest
FIRST_WORDS, MOST_WORDS = 3 * LINE, 24 * LINE  # that start, and how much before the processor takes over
COPIED = 32  # positions copied at a time: enough for most histories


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
    """Add 1 to a position's counter for each buyer that has it. From `reach` on, if not 0, it may skip some.

    Returns the number of updates. If there are at most `light`, they are all listed in `stream`.
    """
    records = histories.records
    updates = waiting = 0
    for buyer in range(first, last):
        _fetch_ahead(records, histories, buyers, buyer)
        header = buyers[buyer] + histories.corner_words
        length = np.int64(records[np.uintp(header)])
        if reach and length > histories.sorted_above:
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
def _fetch_ahead(array: Array, histories: Histories, buyers: Array, buyer: int) -> None:
    """`array` is the records, or the payload beside them."""
    header = buyers[np.uintp(buyer + FAR)] + histories.corner_words
    for word in range(0, FIRST_WORDS, LINE):
        prefetch(array, header + word)
    header = buyers[np.uintp(buyer + NEAR)] + histories.corner_words
    if histories.records[np.uintp(header)] >= FIRST_WORDS - LINE:
        for word in range(FIRST_WORDS, MOST_WORDS, LINE):
            prefetch(array, header + min(word, histories.records[np.uintp(header)] + LINE))


@step
def _count_below(ascending: Array, start: int, length: int, limit: int) -> int:
    below = 0
    while length > 1:
        half = length >> 1
        below += half * (ascending[np.uintp(start + below + half - 1)] < limit)
        length -= half
    return below + int(ascending[start + below] < limit)


@step
def add_to_cells(
    histories: Histories, buyers: Buyers, row: int, windows: Windows | None, cells: Array
) -> None:
    """Sum a heavy row. Its histories are long, so they are read in place and fetched a line at a time."""
    records, payload = histories.records, histories.payload
    coming = word = stop = 0
    for buyer in range(buyers.starts[row], buyers.starts[row + 1]):
        prefetch(records, buyers.records[buyer + 2 * FAR])
        start, mine = buyers.records[buyer] + 1, buyers.payload[buyer]
        end = start + records[start - 1]
        for line in range(start, end, LINE):
            if word >= stop:
                coming = min(max(coming + 1, buyer + 2), buyer + FAR)
                word = buyers.records[coming]
                stop = word + records[word] + LINE
            prefetch(records, word)
            prefetch(payload, word)
            word += LINE
            if line + LINE <= end:  # a loop of fixed length is unrolled
                for entry in range(LINE):
                    _add(histories, line + entry, mine, windows, cells)
            else:
                for entry in range(line, end):
                    _add(histories, entry, mine, windows, cells)


@step
def _add(histories: Histories, entry: int, mine: int, windows: Windows | None, cells: Array) -> None:
    """A cell holds `d` beside the support, so that one vector adds to both."""
    cell, part = (
        2 * histories.records[np.uintp(entry)],
        _part(mine, histories.payload[np.uintp(entry)], windows),
    )
    store(cells, cell, load(cells, cell, 2) + pair(part, np.int64(windows is None or part > 0)))


@step
def _part(mine: int, theirs: int, windows: Windows | None) -> int:
    if windows is None:
        return np.int64(mine) * theirs
    gap, holding = _least_gap(mine, theirs, windows), 0
    for span in windows.spans:
        holding += gap <= span
    return holding


@step
def stream_parts(
    histories: Histories, buyers: Buyers, row: int, windows: Windows | None, stream: Array, parts: Array
) -> int:
    """List a light row's updates, as positions and what each adds to `d`. Returns their number."""
    records, payload, listed = histories.records, histories.payload, 0
    for buyer in range(buyers.starts[row], buyers.starts[row + 1]):
        _fetch_ahead(records, histories, buyers.records, buyer)
        _fetch_ahead(payload, histories, buyers.records, buyer)
        start, mine = buyers.records[buyer] + 1, buyers.payload[buyer]
        length = records[start - 1]
        if windows is None:
            for copied in range(0, length, COPIED):
                store(stream, listed + copied, load(records, start + copied, COPIED))
                store(parts, listed + copied, signed_product(load(payload, start + copied, COPIED), mine))
            listed += length
        else:
            for entry in range(start, start + length):
                stream[listed], parts[listed] = records[entry], _part(mine, payload[entry], windows)
                listed += parts[listed] > 0
    return listed


@step
def merge_repeats(
    stream: Array, parts: Array, count: int, owners: Array, dots: Array, support: Array
) -> None:
    """Give the sums of each position to its last update, which `owners` then names, and 0 to the others.

    A light row so touches a quarter of the memory that cells would take, and leaves nothing to clear.
    """
    for update in range(count):
        owners[stream[update]] = update
    for update in range(count):
        dots[update] = support[update] = 0
    for update in range(count):
        owner = owners[stream[update]]
        dots[owner] += parts[update]
        support[owner] += 1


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

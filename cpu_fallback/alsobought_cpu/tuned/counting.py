"""Counting the positions in a row's histories. Nothing here knows a score.

Histories are first copied end to end into a stream. That takes a few vector moves each, and leaves one long
loop of updates in place of many short ones whose ends the processor cannot predict.
"""

from alsobought.contract import Array
from alsobought_cpu.compiling import signed, step, unsigned
from alsobought_cpu.lanes import PADDING, load, per_lines, prefetch, store, zeros
from alsobought_cpu.tuned.operands import Histories

AHEAD = 14  # buyers between asking for the start of a history and reading it
BATCH = 512  # updates that a heavy row makes at a time; they share the fastest cache with the counters
COPIED = 2  # cache lines that are copied at a time: enough for most histories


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

    Returns the number of updates. If there are at most `light`, they are only listed in `stream`.
    """
    records = histories.records
    at_once = per_lines(records, COPIED)
    updates = waiting = 0
    for buyer in range(first, last):
        fetch_start(records, buyers[buyer + AHEAD] + histories.corner_words)
        header = buyers[buyer] + histories.corner_words
        length = signed(records[unsigned(header)])
        if reach and length > histories.sorted_above:
            length = count_below(records, header + 1, length, reach)
        for copied in range(0, length, at_once):
            store(stream, waiting + copied, load(records, header + 1 + copied, at_once))
        waiting += length
        updates += length
        if updates > light and (waiting > BATCH or buyer == last - 1):
            for update in range(waiting):
                counters[stream[update]] += 1
            waiting = 0
    return updates


@step
def count_stream(stream: Array, updates: int, counters: Array, running: Array) -> None:
    """Make a light row's updates, and note beside each the count that it left."""
    for update in range(updates):
        position = stream[update]
        running[update] = counters[position] = counters[position] + 1
    store(running, updates, zeros(16, PADDING))


@step
def fetch_start(array: Array, header: int) -> None:
    """Three cache lines hold most histories, and set the processor fetching the rest of a long one."""
    for line in range(3):
        prefetch(array, header + line * per_lines(array, 1))


@step
def count_below(ascending: Array, start: int, length: int, limit: int) -> int:
    below = 0
    while length > 1:
        half = length >> 1
        below += half * (ascending[unsigned(start + below + half - 1)] < limit)
        length -= half
    return below + int(ascending[start + below] < limit)

"""Adding up a row's histories: counts, products of weights, or time windows. Nothing here knows a score.

Histories are first copied end to end into a stream. That takes a few vector moves each, and leaves one long
loop of updates in place of many short ones whose ends the processor cannot predict.
"""

from alsobought.contract import Array, Windows
from alsobought_cpu.tuned.compiling import signed, step, unsigned
from alsobought_cpu.tuned.lanes import PADDING, load, pair, prefetch, signed_product, store, zeros
from alsobought_cpu.tuned.operands import LINE, Buyers, Histories
from alsobought_cpu.tuned.windows import windows_holding

AHEAD = 14  # buyers between asking for the start of a history and reading it
BATCH = 512  # updates that a heavy row makes at a time; they share the fastest cache with the counters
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

    Returns the number of updates. If there are at most `light`, they are only listed in `stream`.
    """
    records = histories.records
    updates = waiting = 0
    for buyer in range(first, last):
        _fetch_start(records, buyers[buyer + AHEAD] + histories.corner_words)
        header = buyers[buyer] + histories.corner_words
        length = signed(records[unsigned(header)])
        if reach and length > histories.sorted_above:
            length = _count_below(records, header + 1, length, reach)
        for copied in range(0, length, COPIED):
            store(stream, waiting + copied, load(records, header + 1 + copied, COPIED))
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
def _fetch_start(array: Array, header: int) -> None:
    """Three cache lines hold most histories, and set the processor fetching the rest of a long one."""
    for line in range(3):
        prefetch(array, header + line * LINE)


@step
def _count_below(ascending: Array, start: int, length: int, limit: int) -> int:
    below = 0
    while length > 1:
        half = length >> 1
        below += half * (ascending[unsigned(start + below + half - 1)] < limit)
        length -= half
    return below + int(ascending[start + below] < limit)


@step
def add_to_cells(
    histories: Histories, buyers: Buyers, first: int, last: int, windows: Windows | None, cells: Array
) -> None:
    """Sum a heavy row. Its histories are long, so they are read in place and fetched a line at a time."""
    records, payload = histories.records, histories.payload
    coming = word = stop = 0
    for buyer in range(first, last):
        prefetch(records, buyers.records[buyer + 2 * AHEAD])
        start, mine = buyers.records[buyer] + 1, buyers.payload[buyer]
        end = start + records[start - 1]
        for line in range(start, end, LINE):
            if word >= stop:
                coming = min(max(coming + 1, buyer + 2), buyer + AHEAD)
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
        2 * histories.records[unsigned(entry)],
        _part(mine, histories.payload[unsigned(entry)], windows),
    )
    store(cells, cell, load(cells, cell, 2) + pair(part, signed(windows is None or part > 0)))


@step
def _part(mine: int, theirs: int, windows: Windows | None) -> int:
    if windows is None:
        return signed(mine) * theirs
    return windows_holding(mine, theirs, windows)


@step
def stream_parts(
    histories: Histories,
    buyers: Buyers,
    first: int,
    last: int,
    windows: Windows | None,
    stream: Array,
    parts: Array,
) -> int:
    """List a light row's updates, as positions and what each adds to `d`. Returns their number."""
    records, payload, listed = histories.records, histories.payload, 0
    for buyer in range(first, last):
        _fetch_start(records, buyers.records[buyer + AHEAD])
        _fetch_start(payload, buyers.records[buyer + AHEAD])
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

"""Summing products of weights, or time windows, over a row's histories. Nothing here knows a score.

Numba compiles these once for each mix of arguments that are None, and drops the branches that it rules out.
"""

from typing import Any

from alsobought.contract import Array, Windows
from alsobought_cpu.compiling import signed, step, unsigned
from alsobought_cpu.lanes import LINE, load, pair, prefetch, signed_product, store, zeros
from alsobought_cpu.tuned.counting import AHEAD, COPIED, fetch_start
from alsobought_cpu.tuned.operands import Buyers
from alsobought_cpu.tuned.windows import windows_holding


@step
def add_to_cells(
    records: Array,
    payload: Array | None,
    windows: Windows | None,
    buyers: Buyers,
    first: int,
    last: int,
    cells: Array,
) -> None:
    """Sum a heavy row. Its histories are long, so they are read in place, and fetched a line for a line."""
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
            if payload is not None:
                prefetch(payload, word)
            word += LINE
            if line + LINE <= end:  # a loop of fixed length is unrolled
                for entry in range(LINE):
                    _add(records, payload, windows, line + entry, mine, cells)
            else:
                for entry in range(line, end):
                    _add(records, payload, windows, entry, mine, cells)


@step
def _add(
    records: Array, payload: Array | None, windows: Windows | None, entry: int, mine: int, cells: Array
) -> None:
    """A cell holds `d` beside the support, so that one vector adds to both."""
    cell, part = 2 * records[unsigned(entry)], _part(payload, windows, entry, mine)
    store(cells, cell, load(cells, cell, 2) + pair(part, signed(windows is None or part > 0)))


@step
def _part(payload: Array | None, windows: Windows | None, entry: int, mine: int) -> int:
    theirs = 1 if payload is None else payload[unsigned(entry)]
    return signed(mine) * theirs if windows is None else windows_holding(mine, theirs, windows)


@step
def _products(payload: Array | None, start: int, mine: int) -> Any:
    if payload is None:
        return zeros(64, COPIED) + signed(mine)
    return signed_product(load(payload, start, COPIED), mine)


@step
def stream_parts(
    records: Array,
    payload: Array | None,
    windows: Windows | None,
    buyers: Buyers,
    first: int,
    last: int,
    stream: Array,
    parts: Array,
) -> int:
    """List a light row's updates, as positions and what each adds to `d`. Returns their number."""
    listed = 0
    for buyer in range(first, last):
        fetch_start(records, buyers.records[buyer + AHEAD])
        if payload is not None:
            fetch_start(payload, buyers.records[buyer + AHEAD])
        start, mine = buyers.records[buyer] + 1, buyers.payload[buyer]
        length = records[start - 1]
        if windows is None:
            for copied in range(0, length, COPIED):
                store(stream, listed + copied, load(records, start + copied, COPIED))
                store(parts, listed + copied, _products(payload, start + copied, mine))
            listed += length
        else:
            for entry in range(start, start + length):
                stream[listed], parts[listed] = records[entry], _part(payload, windows, entry, mine)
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

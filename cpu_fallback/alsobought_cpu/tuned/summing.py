"""Summing products of weights over a row's histories. Nothing here knows a score.

A payload of None stands for weights of 1. Numba compiles that case apart, and drops the other branch.
"""

from typing import Any

from alsobought.contract import Array
from alsobought_cpu.compiling import signed, step, unsigned
from alsobought_cpu.lanes import LINE, load, pair, prefetch, signed_product, store, zeros
from alsobought_cpu.tuned.counting import AHEAD, fetch_start
from alsobought_cpu.tuned.operands import Buyers

COPIED = 32  # updates that are listed at a time: enough for most histories


@step
def add_to_cells(
    records: Array, payload: Array | None, buyers: Buyers, first: int, last: int, cells: Array
) -> None:
    """Sum a heavy row. Its histories are long, so they are read in place, and fetched at the same pace."""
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
                    _add(cells, records[unsigned(line + entry)], _product(payload, line + entry, mine))
            else:
                for entry in range(line, end):
                    _add(cells, records[unsigned(entry)], _product(payload, entry, mine))


@step
def stream_to_cells(stream: Array, parts: Array, count: int, cells: Array) -> None:
    for update in range(count):
        _add(cells, stream[update], parts[update])


@step
def _add(cells: Array, position: int, part: int) -> None:
    """A cell holds `d` beside the support, so that one vector adds to both."""
    store(cells, 2 * position, load(cells, 2 * position, 2) + pair(part, signed(1)))


@step
def _product(payload: Array | None, entry: int, mine: int) -> int:
    return signed(mine) * (1 if payload is None else payload[unsigned(entry)])


@step
def _products(payload: Array | None, start: int, mine: int) -> Any:
    if payload is None:
        return zeros(64, COPIED) + signed(mine)
    return signed_product(load(payload, start, COPIED), mine)


@step
def stream_parts(
    records: Array, payload: Array | None, buyers: Buyers, first: int, last: int, stream: Array, parts: Array
) -> int:
    """List a light row's updates, as positions and what each adds to `d`. Returns their number."""
    listed = 0
    for buyer in range(first, last):
        fetch_start(records, buyers.records[buyer + AHEAD])
        if payload is not None:
            fetch_start(payload, buyers.records[buyer + AHEAD])
        start, mine = buyers.records[buyer] + 1, buyers.payload[buyer]
        length = records[start - 1]
        for copied in range(0, length, COPIED):
            store(stream, listed + copied, load(records, start + copied, COPIED))
            store(parts, listed + copied, _products(payload, start + copied, mine))
        listed += length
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

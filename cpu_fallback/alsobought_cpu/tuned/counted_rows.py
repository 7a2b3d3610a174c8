"""The lists of a job without weights: the corner, then the tail, then the best k of both."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought_cpu.tuned.bounds import (
    falls_short,
    look_ahead,
    loses_ties,
    outranks_later_singles,
    tail_matters,
)
from alsobought_cpu.tuned.columns import RUN, Columns
from alsobought_cpu.tuned.compiling import kernel, step
from alsobought_cpu.tuned.corner import count_corner
from alsobought_cpu.tuned.counting import count_tail
from alsobought_cpu.tuned.lanes import PADDING, store, zeros
from alsobought_cpu.tuned.layout import Layout, excluded_from, finish_row, row_of
from alsobought_cpu.tuned.scoring import Pairs, Row, admit_dense, admit_listed
from alsobought_cpu.tuned.selecting import LOWEST_KEY, Lists, Shortlist, pick, threshold, trim

REPEATED = 2**31 - 1  # the merit of a pair with several shared buyers; one with a single buyer has less


class Counters(NamedTuple):
    """One thread's scratch. The counters and the planes are zero between rows."""

    narrow: Array  # uint8[tail], for rows with under 256 buyers
    wide: Array  # uint16 or uint32[tail]
    planes: Array  # uint32[32, corner words]
    stream: Array  # uint32: the positions that a light row updated, repeats included
    counts: Array  # int32, beside the stream
    merits: Array  # int32, beside the stream

    @classmethod
    def for_layout(cls, layout: Layout) -> "Counters":
        size = layout.columns.tail + PADDING
        largest = layout.bands.most_buyers.max(initial=0)
        streamed = _light_limit.py_func(layout, size * 4) + size
        return cls(
            np.zeros(size, np.uint8),
            np.zeros(size, np.uint16 if largest < 2**16 else np.uint32),
            np.zeros((32, layout.histories.corner_words), np.uint32),
            np.empty(streamed, np.uint32),
            np.empty(streamed, np.int32),
            np.empty(streamed, np.int32),
        )


@kernel
def counted_rows(
    layout: Layout, rows: Array, counters: Counters, pairs: Pairs, shortlist: Shortlist, lists: Lists
) -> int:
    written = 0
    for nth, number in enumerate(rows):
        row, excluded = row_of(layout, number), excluded_from(layout, number)
        first, last = layout.buyers.starts[number], layout.buyers.starts[number + 1]
        held, floor = 0, LOWEST_KEY
        if last - first >= row.min_support:
            if layout.histories.corner_words:
                held, floor = _corner(layout, row, first, last, excluded, counters, pairs, shortlist)
            if floor == LOWEST_KEY or tail_matters(row, last - first, layout.bands, floor):
                work = layout, row, first, last, excluded, counters, pairs, shortlist, held, floor
                held = _tail(counters.narrow, *work) if last - first < 2**8 else _tail(counters.wide, *work)
        written += finish_row(layout, shortlist, held, lists, nth, written)
    return written


@step
def _corner(
    layout: Layout,
    row: Row,
    first: int,
    last: int,
    excluded: tuple[int, int],
    scratch: Counters,
    pairs: Pairs,
    shortlist: Shortlist,
) -> tuple[int, int]:
    columns = layout.columns
    count_corner(layout.histories.records, layout.buyers.records, first, last, scratch.planes, pairs.support)
    for column in layout.exclusions[excluded[0] : excluded[1]]:
        if columns.position[column] >= columns.tail:
            pairs.support[columns.position[column] - columns.tail] = 0
    return admit_dense(row, columns, pairs, pairs.support, shortlist)


@step
def _tail(
    counters: Array,
    layout: Layout,
    row: Row,
    first: int,
    last: int,
    excluded: tuple[int, int],
    scratch: Counters,
    pairs: Pairs,
    shortlist: Shortlist,
    held: int,
    floor: int,
) -> int:
    columns, histories, buyers = layout.columns, layout.histories, layout.buyers.records
    reach = 0
    if last - first <= layout.tuning.few_buyers and histories.sorted_above < columns.tail:
        wanted = row.k + excluded[1] - excluded[0]
        floor, reach = look_ahead(row, histories, buyers[first:last], wanted, columns, layout.bands)

    light = _light_limit(layout, columns.tail * counters.itemsize)
    updates = count_tail(histories, buyers, first, last, reach, scratch.stream, light, counters)
    for column in layout.exclusions[excluded[0] : excluded[1]]:
        counters[min(columns.position[column], columns.tail)] = 0
    if updates <= light:
        count = _revisit(row, columns, counters, scratch, updates, pairs)
        return admit_listed(row, columns, pairs, pairs.support, count, shortlist, held, floor)
    return _scan(layout, row, counters, last - first, pairs, shortlist, held, floor)


@step
def _light_limit(layout: Layout, counter_bytes: int) -> int:
    """Up to this many updates, going back to each is cheaper than scanning all the counters."""
    return int(counter_bytes * layout.tuning.scan_cost + len(layout.bands.edges) * layout.tuning.band_cost)


@step
def _revisit(
    row: Row, columns: Columns, counters: Array, scratch: Counters, updates: int, pairs: Pairs
) -> int:
    """Take a light row's counts into `pairs`: all with several buyers, and about the first k with one."""
    stream, counts, merits = scratch.stream, scratch.counts, scratch.merits
    for update in range(updates):
        position = stream[update]
        counts[update], counters[position] = counters[position], 0

    repeated = 0
    for update in range(updates):
        count = counts[update]
        merit = REPEATED if count > 1 else REPEATED - 1 - stream[update]
        merits[update] = merit if count >= row.min_support else 0
        repeated += count > 1
    lowest = 0
    if updates > 2 * row.k + repeated and row.min_support == 1 and columns.ranked and not len(columns.groups):
        lowest = threshold(merits, updates, repeated + row.k)
    if not lowest or not outranks_later_singles(row, columns, REPEATED - 1 - lowest):
        lowest = 1

    store(merits, updates, zeros(32, RUN))
    count = pick(merits, 0, updates, lowest, pairs.masks, pairs.positions)
    for pair in range(count):
        update = pairs.positions[pair]
        pairs.positions[pair], pairs.support[pair] = stream[update], counts[update]
    return count


@step
def _scan(
    layout: Layout,
    row: Row,
    counters: Array,
    buyers: int,
    pairs: Pairs,
    shortlist: Shortlist,
    held: int,
    floor: int,
) -> int:
    """Go through a heavy row's counters band by band, scoring only counts that can reach the rising floor."""
    columns, bands = layout.columns, layout.bands
    needed, crowded = row.min_support, row.k
    for band in range(len(bands.most_buyers)):
        start, stop = bands.edges[band], bands.edges[band + 1]
        most = min(buyers, bands.most_buyers[band])
        while needed <= most and falls_short(row, needed, bands, band, floor):
            needed += 1
        lowest = needed + loses_ties(row, needed, columns, start, stop, floor)
        if lowest <= most:
            count = pick(counters, start, stop, lowest, pairs.masks, pairs.positions)
            for pair in range(count):
                pairs.support[pair] = counters[pairs.positions[pair]]
            held = admit_listed(row, columns, pairs, pairs.support, count, shortlist, held, floor)
            if held > crowded:
                held, floor = trim(shortlist, held, row.k)
                crowded = 2 * row.k + 16
        for run in range(start, stop, RUN):
            store(counters, run, zeros(8, RUN))
    return held

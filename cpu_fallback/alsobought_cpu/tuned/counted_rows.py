"""The lists of a job without weights: the corner, then the tail, then the best k of both."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought_cpu.compiling import kernel, step
from alsobought_cpu.lanes import PADDING
from alsobought_cpu.tuned.bounds import look_ahead, tail_matters
from alsobought_cpu.tuned.columns import RUN
from alsobought_cpu.tuned.corner import count_corner
from alsobought_cpu.tuned.counting import BATCH, count_stream, count_tail
from alsobought_cpu.tuned.harvesting import Stream, harvest_counters, harvest_stream
from alsobought_cpu.tuned.layout import Layout, finish_row, start_row
from alsobought_cpu.tuned.scoring import Pairs, Row, admit_dense
from alsobought_cpu.tuned.selecting import LOWEST_KEY, Lists, Shortlist


class Counters(NamedTuple):
    """One thread's scratch. The counters and the planes are zero between rows."""

    narrow: Array  # uint8[tail], for rows with under 256 buyers
    wide: Array  # uint16 or uint32[tail]
    planes: Array  # words of a record: [32, corner words]
    stream: Stream

    @classmethod
    def for_layout(cls, layout: Layout) -> "Counters":
        size, word = layout.columns.tail + PADDING, layout.histories.records.dtype
        largest = layout.bands.most_buyers.max(initial=0)
        updates = int(layout.light_updates.max()) + BATCH + size
        return cls(
            np.zeros(size, np.uint8),
            np.zeros(size, np.uint16 if largest < 2**16 else np.uint32),
            np.zeros((32, layout.histories.corner_words), word),
            Stream(np.empty(updates, word), np.empty(updates, np.uint16), np.empty(updates // RUN, np.int64)),
        )


@kernel
def counted_rows(
    layout: Layout, rows: Array, counters: Counters, pairs: Pairs, shortlist: Shortlist, lists: Lists
) -> None:
    written = 0
    for nth, number in enumerate(rows):
        row = start_row(layout, number, pairs, shortlist)
        buyers, held, floor = row.last - row.first, 0, LOWEST_KEY
        if buyers >= row.min_support:
            if layout.histories.corner_words:
                held, floor = _corner(layout, row, counters.planes)
            if floor == LOWEST_KEY or tail_matters(row, layout.bands, floor):
                if buyers < 2**8:
                    held = _tail(layout, row, counters.narrow, counters.stream, held, floor)
                else:
                    held = _tail(layout, row, counters.wide, counters.stream, held, floor)
        lists.lengths[nth] = finish_row(layout, row, held, lists, written)
        written += lists.lengths[nth]


@step
def _corner(layout: Layout, row: Row, planes: Array) -> tuple[int, int]:
    columns, counts = row.columns, row.pairs.support
    count_corner(layout.histories.records, layout.buyers.records, row.first, row.last, planes, counts)
    for column in row.excluded:
        if columns.position[column] >= columns.tail:
            counts[columns.position[column] - columns.tail] = 0
    return admit_dense(row, counts)


@step
def _tail(layout: Layout, row: Row, counters: Array, stream: Stream, held: int, floor: int) -> int:
    columns, histories, buyers = row.columns, layout.histories, layout.buyers.records
    reach = 0
    if row.last - row.first <= layout.tuning.few_buyers and histories.sorted_above < columns.tail:
        floor, reach = look_ahead(row, histories, buyers[row.first : row.last], layout.bands)

    light = layout.light_updates[counters.itemsize]
    updates = count_tail(histories, buyers, row.first, row.last, reach, stream.positions, light, counters)
    if updates <= light:
        count_stream(stream.positions, updates, counters, stream.running)
    for column in row.excluded:
        counters[min(columns.position[column], columns.tail)] = 0

    if updates <= light:
        return harvest_stream(row, layout.bands, counters, stream, updates, held, floor)
    return harvest_counters(row, layout.bands, counters, held, floor)

"""The lists of a job with time windows. A row turns heavy only once its stream has grown long."""

from typing import Any

from alsobought.contract import Array
from alsobought_cpu.compiling import kernel, signed, step
from alsobought_cpu.lanes import per_lines, prefetch
from alsobought_cpu.tuned.counting import AHEAD, BATCH, fetch_start
from alsobought_cpu.tuned.layout import Layout, finish_row, start_row
from alsobought_cpu.tuned.scoring import Pairs, Row
from alsobought_cpu.tuned.selecting import Lists, Shortlist
from alsobought_cpu.tuned.summing import stream_to_cells
from alsobought_cpu.tuned.weighted_rows import Sums, admit_cells, admit_stream
from alsobought_cpu.tuned.windows import period_of, stream_period

TIME_LINES = 5  # cache lines that hold the times of most histories


@kernel
def windowed_rows(
    layout: Layout, rows: Array, sums: Sums, pairs: Pairs, shortlist: Shortlist, lists: Lists
) -> None:
    written = 0
    for nth, number in enumerate(rows):
        row = start_row(layout, number, pairs, shortlist)
        held = _admit_near(layout, row, sums) if row.last - row.first >= row.min_support else 0
        lists.lengths[nth] = finish_row(layout, row, held, lists, written)
        written += lists.lengths[nth]


@step
def _admit_near(layout: Layout, row: Row, sums: Sums) -> int:
    histories, buyers = layout.histories, layout.buyers
    windows: Any = layout.windows
    longest, heavy = int(row.columns.end * layout.tuning.light_share), False
    listed = customer = 0
    for buyer in range(row.first, row.last):
        coming, record = buyers.records[buyer + AHEAD], signed(buyers.records[buyer])
        fetch_start(histories.records, coming)
        for line in range(TIME_LINES):
            prefetch(histories.payload, coming + line * per_lines(histories.payload, 1))
        if buyer == row.first or record != buyers.records[buyer - 1]:
            if listed > longest:
                stream_to_cells(sums.stream, sums.parts, listed, sums.cells)
                listed, longest, heavy = 0, min(longest, BATCH), True
            customer = listed
        period = period_of(buyers, buyer, row.first, row.last, windows)
        listed = stream_period(
            histories,
            record,
            buyers.payload[buyer],
            period,
            windows.spans,
            sums.stream,
            sums.parts,
            sums.owners,
            customer,
            listed,
        )
    if not heavy and listed <= longest:
        return admit_stream(row, sums, listed)
    stream_to_cells(sums.stream, sums.parts, listed, sums.cells)
    return admit_cells(row, sums)

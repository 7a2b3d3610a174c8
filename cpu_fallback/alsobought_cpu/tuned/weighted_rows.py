"""The lists of a job with weights, where `d` is not the support, and the choosing of pairs from such sums."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import SLACK, Array
from alsobought_cpu.compiling import kernel, step, unsigned
from alsobought_cpu.lanes import PADDING, store, zeros
from alsobought_cpu.tuned.columns import RUN
from alsobought_cpu.tuned.layout import Layout, finish_row, start_row
from alsobought_cpu.tuned.scoring import Pairs, Row, admit_dense, admit_listed, reached_by_k, score_many
from alsobought_cpu.tuned.selecting import LOWEST_KEY, Lists, Shortlist, pick, trim
from alsobought_cpu.tuned.summing import add_to_cells, merge_repeats, stream_parts


class Sums(NamedTuple):
    """One thread's scratch."""

    cells: Array  # int64: d, then the support, for each position; zero between rows
    owners: Array  # for each position, an update in the stream
    stream: Array  # words of a record: the position of each update
    parts: Array  # int64, beside the stream; once merged, it takes the dots of the pairs being scored
    dots: Array  # int64, beside the stream
    support: Array  # int32, beside the stream
    ceilings: Array  # int32, beside the stream: score bits that the pair cannot exceed

    @classmethod
    def for_layout(cls, layout: Layout) -> "Sums":
        size, word = layout.columns.end + PADDING, layout.histories.records.dtype
        # With windows, one customer can add a whole row to a stream that is just still light.
        beside_stream = (
            np.zeros(2 * size, dtype) for dtype in (word, np.int64, np.int64, np.int32, np.int32)
        )
        return cls(
            np.zeros(2 * size, np.int64),
            np.zeros(size, word if layout.windows is None else np.uint32),
            *beside_stream,
        )


@kernel
def weighted_rows(
    layout: Layout, rows: Array, sums: Sums, pairs: Pairs, shortlist: Shortlist, lists: Lists
) -> None:
    records, payload, buyers = layout.histories.records, layout.histories.payload, layout.buyers
    written = 0
    for nth, number in enumerate(rows):
        row = start_row(layout, number, pairs, shortlist)
        if row.last - row.first < row.min_support:
            held = 0
        elif buyers.updates[number] < layout.columns.end * layout.tuning.light_share:
            count = stream_parts(records, payload, buyers, row.first, row.last, sums.stream, sums.parts)
            held = admit_stream(row, sums, count)
        else:
            add_to_cells(records, payload, buyers, row.first, row.last, sums.cells)
            held = admit_cells(row, sums)
        lists.lengths[nth] = finish_row(layout, row, held, lists, written)
        written += lists.lengths[nth]


@step
def admit_cells(row: Row, sums: Sums) -> int:
    """Score every column of a heavy row."""
    columns, pairs, cells = row.columns, row.pairs, sums.cells
    for column in row.excluded:
        cells[2 * columns.position[column]] = 0
    for position in range(columns.end):
        sums.dots[position], pairs.support[position] = cells[2 * position], cells[2 * position + 1]
        cells[2 * position] = cells[2 * position + 1] = 0
    return admit_dense(row, sums.dots)[0]


@step
def admit_stream(row: Row, sums: Sums, count: int) -> int:
    """Score the k pairs with the highest ceilings, and then only those whose ceiling reaches that floor."""
    columns, pairs, stream = row.columns, row.pairs, sums.stream
    merge_repeats(stream, sums.parts, count, sums.owners, sums.dots, sums.support)
    for column in row.excluded:
        owner = sums.owners[columns.position[column]]
        if stream[owner] == columns.position[column]:
            sums.dots[owner] = 0
    if row.min_support > 1:
        count = _keep_supported(row, sums, count)

    terms = columns.stretch_terms
    for update in range(count):
        stretch = unsigned(stream[update] >> columns.stretch_bits)
        pairs.a[update], pairs.b[update] = terms[stretch, 0], terms[stretch, 1]
    score_many(row, count, sums.dots, SLACK, sums.support, pairs.a, pairs.b, sums.ceilings)
    store(sums.ceilings, count, zeros(32, RUN))

    held, floor, lowest = 0, LOWEST_KEY, reached_by_k(sums.ceilings, count, row.k, pairs.maxima)
    while True:
        picked = pick(sums.ceilings, 0, count, lowest, pairs.masks, pairs.positions)
        for pair in range(picked):
            update = pairs.positions[pair]
            pairs.positions[pair], pairs.support[pair] = stream[update], sums.support[update]
            sums.parts[pair], sums.ceilings[update] = sums.dots[update], 0
        held = admit_listed(row, sums.parts, picked, held, floor)
        if lowest <= floor >> 32:
            return held
        held, floor = trim(row.shortlist, held, row.k)
        lowest = floor >> 32


@step
def _keep_supported(row: Row, sums: Sums, count: int) -> int:
    """Most pairs have one buyer, and dropping them costs less than finding their ceilings."""
    kept = 0
    for update in range(count):
        support = sums.support[update]
        sums.stream[unsigned(kept)], sums.dots[unsigned(kept)] = sums.stream[update], sums.dots[update]
        sums.support[unsigned(kept)] = support
        kept += support >= row.min_support
    return kept

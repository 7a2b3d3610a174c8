"""The lists of a job with weights or time windows, where `d` is not the support."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought_cpu.tuned.compiling import kernel, step
from alsobought_cpu.tuned.counting import sum_products
from alsobought_cpu.tuned.lanes import PADDING
from alsobought_cpu.tuned.layout import Layout, excluded_from, finish_row, row_of
from alsobought_cpu.tuned.scoring import Pairs, admit_dense, admit_listed
from alsobought_cpu.tuned.selecting import LOWEST_KEY, Lists, Shortlist


class Sums(NamedTuple):
    """One thread's scratch."""

    cells: Array  # int64[positions, 2]: d beside the support, so one vector adds to both; zero between rows
    dots: Array  # int64, beside the pairs that are being scored

    @classmethod
    def for_layout(cls, layout: Layout) -> "Sums":
        size = layout.columns.end + PADDING
        return cls(np.zeros((size, 2), np.int64), np.zeros(size, np.int64))


@kernel
def weighted_rows(
    layout: Layout, rows: Array, sums: Sums, pairs: Pairs, shortlist: Shortlist, lists: Lists
) -> int:
    columns, buyers = layout.columns, layout.buyers
    written = 0
    for nth, number in enumerate(rows):
        row, held = row_of(layout, number), 0
        if buyers.starts[number + 1] - buyers.starts[number] >= row.min_support:
            light = buyers.updates[number] * 6 < columns.end
            count = sum_products(
                layout.histories, buyers, number, layout.windows, sums.cells, pairs.positions, light
            )
            first, last = excluded_from(layout, number)
            for column in layout.exclusions[first:last]:
                sums.cells[columns.position[column], 0] = 0
            if light:
                for pair in range(count):
                    _take(sums, pairs.positions[pair], pairs, pair)
                held = admit_listed(row, columns, pairs, sums.dots, count, shortlist, 0, LOWEST_KEY)
            else:
                for position in range(columns.end):
                    _take(sums, position, pairs, position)
                held, _ = admit_dense(row, columns, pairs, sums.dots, shortlist)
        written += finish_row(layout, shortlist, held, lists, nth, written)
    return written


@step
def _take(sums: Sums, position: int, pairs: Pairs, pair: int) -> None:
    sums.dots[pair], pairs.support[pair] = sums.cells[position, 0], sums.cells[position, 1]
    sums.cells[position, 0] = sums.cells[position, 1] = 0

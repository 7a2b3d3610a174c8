"""Cutting rows into the blocks that threads take. Costs are counter updates, as if nothing were skipped."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from alsobought.contract import Array
from alsobought_cpu.compiling import kernel
from alsobought_cpu.tuned.layout import Layout
from alsobought_cpu.tuned.tuning import Tuning

FINEST_CUT = 24  # the smallest block is this fraction of a thread's work


class Cut(NamedTuple):
    rows: Array
    room: int  # the most entries that their lists can have
    progress: float


def cuts(layout: Layout, rows: Array, threads: int) -> Iterator[Cut]:
    """Blocks shrink toward the end, so that the threads finish together."""
    tuning = layout.tuning
    prices = layout.buyers.starts, layout.buyers.updates, layout.k, tuning
    _, _, total = _first_rows(*prices, rows, inf, inf)
    smallest, spent = max(total / (threads * FINEST_CUT), tuning.least_block_cost), 0
    while len(rows):
        budget = min(max((total - spent) / (2 * threads), smallest), tuning.block_cost)
        count, room, cost = _first_rows(*prices, rows, budget, float(tuning.block_entries))
        spent += cost
        yield Cut(rows[:count], room, spent / total)
        rows = rows[count:]


@kernel
def _first_rows(
    starts: Array, updates: Array, k: int, tuning: Tuning, rows: Array, most_cost: float, most_room: float
) -> tuple[int, int, int]:
    """The number, room and cost of the rows up to the first that reaches a limit."""
    count = room = cost = 0
    while count < len(rows) and cost < most_cost and room < most_room:
        row = rows[count]
        listed, visits = min(updates[row], k), starts[row + 1] - starts[row]
        cost += 1 + updates[row] + int(listed * tuning.entry_cost + visits * tuning.visit_cost)
        room += listed
        count += 1
    return count, room, cost

"""Running the kernels on threads, a block of rows at a time."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from alsobought.contract import Array, Block, Job
from alsobought_cpu.blocks import chosen_rows, cut_by_cost
from alsobought_cpu.tuned.columns import STRIPE
from alsobought_cpu.tuned.counted_rows import Counters, counted_rows
from alsobought_cpu.tuned.lanes import PADDING
from alsobought_cpu.tuned.layout import Layout
from alsobought_cpu.tuned.scoring import Pairs
from alsobought_cpu.tuned.selecting import Lists, Shortlist
from alsobought_cpu.tuned.tuning import Tuning
from alsobought_cpu.tuned.weighted_rows import Sums, weighted_rows

FINEST_CUT = 24  # the smallest block is this fraction of a thread's work
QUEUED_PER_THREAD = 3  # at most, so that a slow reader does not make the table pile up


class Tuned:
    xp = np

    def __init__(self, threads: int, tuning: Tuning | None = None) -> None:
        self.threads, self.tuning = threads, tuning or Tuning()
        self.description = f"Numba on {threads} thread{'s' * (threads > 1)}"

    def run(self, job: Job) -> Generator[Block, None, None]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            layout = Layout.of(job, self.tuning, self.threads, partial(_in_parallel, pool))
            rows, maker = chosen_rows(job), _BlockMaker(layout, job.counts_only)
            maker.make(rows[:0], 0)  # any compiling happens on this thread, where Ctrl-C reaches it

            costs = _row_costs(layout)[rows]
            smallest = costs.sum() / (self.threads * FINEST_CUT)

            def budget(remaining: float) -> float:
                """Blocks shrink toward the end, so that the threads finish together."""
                return min(max(remaining / (2 * self.threads), smallest), self.tuning.block_cost)

            queued: deque[Future[Block]] = deque()
            for part, progress in cut_by_cost(costs, budget):
                queued.append(pool.submit(maker.make, rows[part], progress))
                if len(queued) >= self.threads * QUEUED_PER_THREAD:
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _in_parallel(
    pool: ThreadPoolExecutor, function: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> None:
    futures = [pool.submit(function, *arguments) for arguments in calls[1:]]
    for arguments in calls[:1]:
        function(*arguments)
    for future in futures:
        future.result()


def _row_costs(layout: Layout) -> Array:
    """In counter updates, as if there were no corner and no bounds."""
    buyers, tuning = layout.buyers, layout.tuning
    listed = np.minimum(buyers.updates, layout.k)
    return buyers.updates + np.diff(buyers.starts) * tuning.visit_cost + listed * tuning.entry_cost


class _BlockMaker(threading.local):
    """The kernel for a job, with scratch of its own on each thread."""

    def __init__(self, layout: Layout, counts_only: bool) -> None:
        self.layout = layout
        self.kernel: Callable[..., None] = counted_rows if counts_only else weighted_rows
        self.sums = (Counters if counts_only else Sums).for_layout(layout)

        def scratch(*dtypes: type) -> list[Array]:
            return [np.empty(layout.columns.end + STRIPE + PADDING, dtype) for dtype in dtypes]

        self.pairs = Pairs(*scratch(np.uint32, np.int32, float, float, np.int32, np.int32, np.int64))
        self.shortlist = Shortlist(*scratch(np.int64, np.int32, np.int64, np.int64))

    def make(self, rows: Array, progress: float) -> Block:
        layout = self.layout
        room = np.minimum(layout.buyers.updates[rows], layout.k).sum()
        entries = np.empty((3, room + layout.tuning.sort_leaf), np.int32)
        lists = Lists(np.empty(len(rows), np.int32), *entries)
        self.kernel(layout, rows, self.sums, self.pairs, self.shortlist, lists)
        written = lists.lengths.sum()
        neighbours, bits, support = (
            entries[:, :written].copy() if 2 * written < room else entries[:, :written]
        )
        return Block(rows, lists.lengths, neighbours, bits.view(np.float32), support, progress)

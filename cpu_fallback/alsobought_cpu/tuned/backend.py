"""Running the kernels on threads, a block of rows at a time."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from alsobought.contract import Array, Block, Job
from alsobought_cpu.lanes import PADDING
from alsobought_cpu.tuned.columns import RUN, STRIPE
from alsobought_cpu.tuned.counted_rows import Counters, counted_rows
from alsobought_cpu.tuned.cutting import cuts
from alsobought_cpu.tuned.layout import Layout
from alsobought_cpu.tuned.operands import layout_bytes
from alsobought_cpu.tuned.pages import aligned
from alsobought_cpu.tuned.scoring import Pairs
from alsobought_cpu.tuned.selecting import Lists, Shortlist
from alsobought_cpu.tuned.tuning import Tuning
from alsobought_cpu.tuned.weighted_rows import Sums, weighted_rows
from alsobought_cpu.tuned.windowed_rows import windowed_rows

QUEUED_PER_THREAD = 3  # at most, so that a slow reader does not make the table pile up
KEPT_PAGES = 3  # a table keeps its blocks, and smaller ones would waste much of their last huge page

ROW_BYTES, COLUMN_BYTES = 48, 24  # beside the operands
SCRATCH_BYTES, SUM_BYTES = 80, 64  # of each thread, for each column; and further, with weights
# Without weights, rows touch every counter, but little more than a huge page of each other array.
COUNTER_BYTES, SCRATCH_PAGES = 16, 32 * 10**6
KERNEL_BYTES = 40 * 10**6  # compiled code, and what large arrays leave of their last huge page


class Tuned:
    xp = np

    def __init__(self, threads: int, tuning: Tuning | None = None) -> None:
        self.threads, self.tuning = threads, tuning or Tuning()
        self.description = f"Numba on {threads} thread{'s' * (threads > 1)}"

    def run(self, job: Job) -> Generator[Block, None, None]:
        yield from self.laid_out(job)(job.chosen_rows)

    def laid_out(self, job: Job) -> Callable[[Array], Generator[Block, None, None]]:
        """A function that does as `run` for any of the job's rows. Its threads end when it is dropped."""
        pool = ThreadPoolExecutor(self.threads)
        layout = Layout.of(job, self.tuning, self.threads, partial(_in_parallel, pool))
        maker = _BlockMaker(layout, job.counts_only)
        maker.make(np.empty(0, np.int32), 0, 0)  # any compiling is on this thread, where Ctrl-C reaches it
        return partial(self._blocks, pool, maker)

    def memory(self, job: Job) -> int:
        """The most bytes that `run` takes, beyond the job itself."""
        waiting = (self.threads * QUEUED_PER_THREAD + 2) * (self.tuning.block_entries + job.k)
        columns = job.right.width
        scratch = min(SCRATCH_BYTES * columns, SCRATCH_PAGES + COUNTER_BYTES * columns)
        if not job.counts_only:
            scratch = (SCRATCH_BYTES + SUM_BYTES) * columns
        return (
            layout_bytes(job, self.tuning, self.threads)
            + ROW_BYTES * job.left.width
            + COLUMN_BYTES * columns
            + self.threads * scratch
            + 12 * min(waiting, job.left.width * job.k)
            + KERNEL_BYTES
        )

    def _blocks(
        self, pool: ThreadPoolExecutor, maker: "_BlockMaker", rows: Array
    ) -> Generator[Block, None, None]:
        queued: deque[Future[Block]] = deque()
        try:
            for cut in cuts(maker.layout, rows, self.threads):
                queued.append(pool.submit(maker.make, *cut))
                if len(queued) >= self.threads * QUEUED_PER_THREAD:
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        finally:
            for future in queued:
                future.cancel()


def _in_parallel(
    pool: ThreadPoolExecutor, function: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> None:
    futures = [pool.submit(function, *arguments) for arguments in calls[1:]]
    for arguments in calls[:1]:
        function(*arguments)
    for future in futures:
        future.result()


class _BlockMaker(threading.local):
    """The kernel for a job, with scratch of its own on each thread."""

    def __init__(self, layout: Layout, counts_only: bool) -> None:
        self.layout = layout
        summed_rows = weighted_rows if layout.windows is None else windowed_rows
        self.kernel: Callable[..., None] = counted_rows if counts_only else summed_rows
        self.sums = (Counters if counts_only else Sums).for_layout(layout)

        def scratch(*dtypes: type) -> list[Array]:
            return [np.empty(layout.columns.end + STRIPE + PADDING, dtype) for dtype in dtypes]

        masks = np.empty((max(layout.columns.end, layout.light_updates.max()) // RUN + 2, 2), np.int64)
        self.pairs = Pairs(masks, *scratch(np.uint32, np.int32, float, float, np.int32, np.int32))
        self.shortlist = Shortlist(*scratch(np.int64, np.int32, np.int64, np.int64))

    def make(self, rows: Array, room: int, progress: float) -> Block:
        layout = self.layout
        entries = aligned(np.empty, 3 * (room + layout.tuning.sort_leaf), np.int32, KEPT_PAGES).reshape(3, -1)
        lists = Lists(np.empty(len(rows), np.int32), *entries)
        self.kernel(layout, rows, self.sums, self.pairs, self.shortlist, lists)
        written = lists.lengths.sum()
        neighbours, bits, support = (
            entries[:, :written].copy() if 2 * written < room else entries[:, :written]
        )
        return Block(rows, lists.lengths, neighbours, bits.view(np.float32), support, progress)

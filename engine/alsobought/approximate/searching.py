"""Tune on one sample of the searched rows, measure on another, and then search them all."""

import logging
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import numpy as np

from alsobought.approximate.index import GPU_LIMIT, Effort, Index
from alsobought.approximate.recall import assured, recalls
from alsobought.approximate.spaces import OutOfReach, Space
from alsobought.blocks import in_row_order, joined, split
from alsobought.contract import Array, Block, Namespace

SAMPLE = 1000  # rows in each: the standard error of a recall near 0.9 is then about 0.005
SAMPLE_SEED = 7  # not the one that orders the points: recall is higher on those that the index trains on
FEWEST_ROWS = 16  # with a list, in each sample
BATCH_PAIRS, BATCH_ROWS = 1 << 22, 1 << 15  # the most that FAISS proposes, and is asked about, at a time
SUMMARY = (
    "FAISS searches {searched:.1%} of the lists, at a recall of {recall:.3f} as measured on {sampled:,} of "
    "them ({target:g} was asked for). Any other list is exact, and so is every score."
)
SLOWER = "--method exact would have been quicker: about {:,.2f} s, against {:,.2f} s."

log = logging.getLogger("alsobought")


class Search:
    """Making one does the tuning and the measuring, and raises `OutOfReach` if no effort will do."""

    def __init__(
        self,
        space: Space,
        k: int,
        target: float,
        finish: Callable[[Block], Block],
        xp: Namespace,
        threads: int,
    ) -> None:
        """`finish` shortens lists as the table will, so that recall is the table's."""
        started, self._space, self._finish = perf_counter(), space, finish
        if k >= GPU_LIMIT:
            raise OutOfReach(f"it finds at most {GPU_LIMIT - 1:,} neighbours")
        if min(len(space.searched), len(space.columns)) < 2 * FEWEST_ROWS:
            raise OutOfReach("there are too few items to tune it on")
        self._index = Index(space.points(), space.cells, xp, threads)
        drawn = np.random.default_rng(SAMPLE_SEED).permutation(space.searched)[: 2 * SAMPLE]
        self._effort = self._tuned(self._truth(np.sort(drawn[::2])), target)

        before = perf_counter()
        truth = self._truth(np.sort(drawn[1::2]))
        self._exact_seconds = self._scaled_to_all(truth.rows, perf_counter() - before)
        sample = self._recalls(truth, self._effort)
        self.record: dict[str, Any] = {
            "method": "faiss",
            "target": target,
            "recall": float(sample.mean()),
            "sampled": len(sample),
            "searched": len(space.searched) / len(space.rows),
            "index": self._index.kind,
            "on_gpu": self._index.on_gpu,
            **self._effort._asdict(),
        }
        log.info(SUMMARY.format_map(self.record))
        self._seconds = perf_counter() - started

    def lists(self) -> Iterator[Block]:
        resumed = perf_counter()
        for block in self._all_rows():
            self._seconds += perf_counter() - resumed
            yield block
            resumed = perf_counter()
        if self._exact_seconds < self._seconds:
            log.info(SLOWER.format(self._exact_seconds, self._seconds))

    def _all_rows(self) -> Iterator[Block]:
        """The searched ones, each block with the exact lists that belong among its own."""
        rows, searched = self._space.rows, self._space.searched
        others = np.setdiff1d(rows, searched, assume_unique=True)
        waiting = joined(self._space.exact(others)) if len(others) else None
        done = 0
        for block in self._found(searched, self._effort):
            done += len(block.rows)
            if waiting is not None:
                last = block.rows[-1] if done < len(searched) else rows[-1]
                due, waiting = split(waiting, int(waiting.rows.searchsorted(last, "right")))
                block = in_row_order(joined([block, due]))
            yield block._replace(progress=done / len(searched))

    def _scaled_to_all(self, sample: Array, seconds: float) -> float:
        """The exact method's time for a sample, less its time for no rows, grows with the work."""
        started, work = perf_counter(), self._space.work
        list(self._space.exact(sample[:0]))
        fixed = min(perf_counter() - started, seconds)
        return float(fixed + (seconds - fixed) * work[self._space.rows].sum() / work[sample].sum())

    def _truth(self, rows: Array) -> Block:
        truth = self._finish(joined(self._space.exact(rows)))
        if np.count_nonzero(truth.lengths) < FEWEST_ROWS:
            raise OutOfReach("too few items have neighbours to tune it on")
        return truth

    def _tuned(self, truth: Block, target: float) -> Effort:
        reached = 0.0
        for effort in self._space.efforts():
            if (reached := assured(self._recalls(truth, effort))) >= target:
                return effort
        raise OutOfReach(f"the most that is affordable assures a recall of {reached:.3f}, not {target:g}")

    def _recalls(self, truth: Block, effort: Effort) -> Array:
        return recalls(self._finish(joined(self._found(truth.rows, effort))), truth)

    def _found(self, rows: Array, effort: Effort) -> Iterator[Block]:
        step = min(BATCH_PAIRS // effort.candidates, BATCH_ROWS)
        for batch in np.split(rows, range(step, len(rows), step)):
            places = self._index.search(self._space.queries(batch), effort)
            proposed = np.where(places >= 0, self._space.columns.take(places), batch[:, None])
            yield from self._space.rescored(batch, proposed)

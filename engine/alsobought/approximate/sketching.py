"""Purchases for a search: the costly items are sketched, and the cheap ones left to the exact back end.

A sketch gives each customer one of `WIDTH` places and a sign, so the inner product of two sketches is an
unbiased estimate of d. It takes one pass over the purchases, and serves sparse ones better than an SVD.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from alsobought.approximate.index import GPU_LIMIT, Effort
from alsobought.approximate.spaces import OutOfReach, rising
from alsobought.contract import Array, Backend, Block, Groups, Job, Sparse, to_host
from alsobought.vectors.rescoring import block_of, keys_of
from alsobought.vectors.threads import in_parts
from alsobought_cpu.pair_sums import Buyers, fill_sets, fill_sketches, shared_buyers, weighted_dots

WIDTH = 1024  # wider sketches propose better, and take longer to search
SEARCHED_WORK = 0.6  # of the exact work, at least; the lighter the item, the worse its sketch serves it
PRODUCTS_PER_UPDATE = 32  # terms of a dense product that cost as much as one counter update
SPARE_PRODUCTS = 2e12  # affordable whatever the exact work: some seconds on a laptop
MOST_SKETCHES = 1 << 19  # they take 2 GiB, and as much again in the index
CANDIDATE_GROWTH = 1.6
PAIRS_PER_PART = 1 << 15


class Sketches:
    """A cosine job without time windows. Sketching and rescoring are done on the host."""

    cells = 1

    def __init__(self, job: Job, backend: Backend, threads: int) -> None:
        self._job, self._backend, self._threads = job, backend, threads
        self._on_host = replace(
            job,
            row_terms=to_host(job.row_terms),
            column_terms=to_host(job.column_terms),
            groups=job.groups and Groups(*map(to_host, job.groups)),
        )
        self._left = _by_item(job.left)
        self._right = self._left if job.right is job.left else _by_item(job.right)
        buyers = np.diff(self._right.starts)
        listable = buyers >= job.min_support
        if job.candidates is not None:
            listable &= to_host(job.candidates)
        self.columns = np.flatnonzero(listable).astype(np.int32)

        histories = np.diff(to_host(job.right.starts)).astype(np.float64)
        self.work = histories @ replace(job.left.on(np), values=None).to_scipy()
        self.rows = rows = to_host(job.chosen_rows)
        self.searched = _costly(rows, self.work[rows], len(self.columns) * WIDTH / PRODUCTS_PER_UPDATE)

        random = np.random.default_rng(0)
        self._places = random.integers(WIDTH, size=job.left.height, dtype=np.uint16)
        self._signs = random.choice(np.array([-1, 1], np.float32), job.left.height)
        if job.counts_only:
            words = job.right.height // 64 + 1
            popular = np.flatnonzero(listable & (2 * buyers >= words))  # at most 16 bytes a purchase
            self._sets, self._set_of = np.zeros((len(popular), words), np.int64), np.full(len(buyers), -1)
            self._set_of[popular] = np.arange(len(popular))
            fill_sets(self._right, popular, self._sets)

    def efforts(self) -> Iterator[Effort]:
        most = min(GPU_LIMIT, len(self.columns))
        return map(Effort, rising(2 * self._job.k, most, CANDIDATE_GROWTH))

    def points(self) -> Array:
        """Each is scaled by what a d of 1 scores in a typical row."""
        products = len(self.searched) * len(self.columns) * WIDTH
        affordable = SPARE_PRODUCTS + PRODUCTS_PER_UPDATE * self.work[self.searched].sum()
        if products > affordable or len(self.columns) > MOST_SKETCHES:
            raise OutOfReach(f"a search among {len(self.columns):,} items would cost far more than counting")
        job = self._on_host
        typical = self.searched[self.work[self.searched].argsort()[len(self.searched) // 2]]
        scales = job.form.score(1.0, job.row_terms[typical], *job.column_terms[:, self.columns])
        sketches = self._sketches(self._right, self.columns)
        sketches *= (scales / scales.max()).astype(np.float32)[:, None]
        return sketches

    def queries(self, rows: Array) -> Array:
        return self._sketches(self._left, rows)

    def rescored(self, rows: Array, proposed: Array) -> Iterator[Block]:
        job = self._on_host

        def lists(part: slice) -> Block:
            dots, support = self._sums(rows[part], proposed[part])
            keys = keys_of(job, rows[part, None], proposed[part], dots) * (support >= job.min_support)
            best = keys.argsort(axis=1)[:, ::-1][:, : job.k]
            return block_of(rows[part], *(np.take_along_axis(each, best, 1) for each in (keys, support)))

        return in_parts(lists, len(rows), PAIRS_PER_PART // proposed.shape[1], self._threads)

    def exact(self, rows: Array) -> Iterator[Block]:
        return self._backend.run(replace(self._job, rows=self._backend.xp.asarray(rows)))

    def _sketches(self, buyers: Buyers, items: Array) -> Array:
        sketches = np.zeros((len(items), WIDTH), np.float32)
        fill_sketches(buyers, items, self._places, self._signs, sketches)
        return sketches

    def _sums(self, rows: Array, proposed: Array) -> tuple[Array, Array]:
        """d and the support of each proposed pair."""
        support = np.empty(proposed.shape, np.int32)
        if self._job.counts_only:
            own = np.zeros(self._sets.shape[1], np.int64)
            shared_buyers(self._left, self._right, self._sets, self._set_of, rows, proposed, own, support)
            return support, support
        spread, dots = np.zeros((self._job.left.height, 2), np.int32), np.empty(proposed.shape, np.int64)
        weighted_dots(self._left, self._right, rows, proposed, spread, dots, support)
        return dots, support


def _costly(rows: Array, work: Array, search_cost: float) -> Array:
    """The rows that make up most of the work, and any other that costs more than a search."""
    order = np.argsort(-work, kind="stable")
    before = work[order].cumsum() - work[order]
    return np.sort(rows[order[(before < SEARCHED_WORK * work.sum()) | (work[order] > search_cost)]])


def _by_item(operand: Sparse) -> Buyers:
    turned = operand.on(np).to_scipy().tocsc()
    return Buyers(turned.indptr.astype(np.int64), turned.indices.astype(np.int32, copy=False), turned.data)

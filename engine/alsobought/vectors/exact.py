"""The exact lists of dense vectors. A float32 product only proposes pairs, and integers decide."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Block, Job, Namespace, to_host
from alsobought.vectors.rescoring import block_of, keys_of, scores_of
from alsobought.vectors.threads import in_parts


class Tile(NamedTuple):
    """The part of the product that exists at one time."""

    rows: int
    columns: int

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def piece(self) -> int:
        """Numbers at a time for work with several temporaries, which then take about a tile's memory."""
        return self.size // 8


HOST_TILE = Tile(512, 1024)  # stays near the core
DEVICE_TILE = Tile(4096, 8192)  # hides the launches, and fits a small card even if every pair is proposed


def is_dense(job: Job) -> bool:
    """False for vectors that `--same` has split by group."""
    return len(job.right.indices) == job.right.height * job.right.width


class Dense:
    """The cosine job of `ItemVectors`. Rows are given, and blocks come back, on the host."""

    def __init__(self, job: Job, threads: int, compiled: bool) -> None:
        """`compiled` lets Numba do the integer sums."""
        assert job.right.values is not None
        self.job, self.xp, self._compiled = job, job.right.xp, compiled
        self._threads, self._tile = (threads, HOST_TILE) if self.xp is np else (1, DEVICE_TILE)
        self._integers = self.xp.ascontiguousarray(job.right.values.reshape(job.right.height, -1).T)
        self.rows, self.lengths = to_host(job.chosen_rows), job.column_terms[0]
        listable = self.lengths > 0 if job.candidates is None else (self.lengths > 0) & job.candidates
        columns = self.xp.flatnonzero(listable).astype(np.int32)
        # In a random order, few pairs beat the k-th best so far, however the items were sorted.
        self.columns = columns.take(self.xp.asarray(np.random.default_rng(0).permutation(len(columns))))
        # Each rounding is at most 2**-24 of a sum of magnitudes that is at most 1: one for each term of a
        # product, three for each of the two unit vectors, and one for the score. This is twice that.
        self._error = (job.right.height + 7) * 2.0**-23

    def units(self, items: Array) -> Array:
        """float32[items, dimensions]: their vectors at length 1, or 0."""
        units = self.xp.empty((len(items), self._integers.shape[1]), np.float32)
        lengths = self.xp.maximum(self.lengths.take(items), 1.0).astype(np.float32)[:, None]
        for piece in self._pieces(len(items)):
            units[piece] = self._integers.take(items[piece], axis=0).astype(np.float32) / lengths[piece]
        return units

    @cached_property
    def points(self) -> Array:
        return self.units(self.columns)

    def exact(self, rows: Array) -> Generator[Block, None, None]:
        def lists(part: slice) -> Block:
            block = block_of(rows[part], self._best_keys(self.xp.asarray(rows[part]), points))
            return block._replace(progress=min(part.stop / len(rows), 1.0))

        points = self.points
        most = min(self._tile.rows, self._tile.size // self.job.k)
        with _without_tf32(self.xp):
            yield from in_parts(lists, len(rows), most, self._threads)

    def rescored(self, rows: Array, proposed: Array) -> Iterator[Block]:
        """The best k of each row's distinct `proposed` columns, which may be padded with the row itself."""

        def lists(part: slice) -> Block:
            owners, columns = self.xp.asarray(rows[part])[:, None], self.xp.asarray(proposed[part])
            dots = self._dots(self.xp.broadcast_to(owners, columns.shape).ravel(), columns.ravel())
            keys = keys_of(self.job, owners, columns, dots.reshape(columns.shape))
            return block_of(rows[part], self.xp.sort(keys, axis=1)[:, ::-1][:, : self.job.k])

        return in_parts(lists, len(rows), self._tile.piece // proposed.shape[1], self._threads)

    def _best_keys(self, rows: Array, points: Array) -> Array:
        """int64[rows, k], descending. A pair is proposed if it may beat its row's k-th best so far."""
        xp, k, queries = self.xp, self.job.k, self.units(rows)
        best = xp.zeros((len(rows), k), np.int64)
        lowered = xp.where(self.lengths.take(rows) > 0, self._error, -np.inf).astype(np.float32)[:, None]
        seen = 0
        while seen < len(points):
            # Each time that the columns seen double, a row meets about k new pairs, and its floor is raised.
            floors, end = scores_of(best[:, -1:]) - lowered, min(max(2 * seen, k + 1), len(points))
            owners: list[Array] = []
            places: list[Array] = []
            while seen < end and sum(map(len, owners)) < self._tile.size:
                tile = points[seen : min(seen + self._tile.columns, end)]
                reached = xp.flatnonzero(xp.matmul(queries, tile.T) >= floors)
                owners.append(reached // len(tile))
                places.append(reached - owners[-1] * len(tile) + seen)
                seen += len(tile)
            best = self._admit(best, rows, xp.concatenate(owners), self.columns.take(xp.concatenate(places)))
        return best

    def _admit(self, best: Array, rows: Array, owners: Array, columns: Array) -> Array:
        """Score the pairs of `rows[owners]` and `columns`, and keep the best k of them and of `best`."""
        xp, k = self.xp, self.job.k
        items = rows.take(owners)
        keys = keys_of(self.job, items, columns, self._dots(items, columns))
        if not len(better := xp.flatnonzero(keys > best[owners, -1])):
            return best
        order = better.take(xp.argsort(owners.take(better).astype(np.int16), kind="stable"))  # a radix sort
        owners = owners.take(order)
        slots = xp.arange(len(owners)) - xp.searchsorted(owners, xp.arange(len(rows))).take(owners)
        joined = xp.zeros((len(rows), k + int(slots.max()) + 1), np.int64)
        joined[:, :k], joined[owners, k + slots] = best, keys.take(order)
        return xp.sort(joined, axis=1)[:, ::-1][:, :k]

    def _dots(self, rows: Array, columns: Array) -> Array:
        dots, integers = self.xp.empty(len(rows), np.int64), self._integers
        if self._compiled:
            from alsobought_cpu.pair_sums import dense_dots

            dense_dots(integers, rows, columns, dots)
            return dots
        for piece in self._pieces(len(rows)):
            first, second = (integers.take(each[piece], axis=0).astype(np.int64) for each in (rows, columns))
            dots[piece] = (first * second).sum(axis=1)
        return dots

    def _pieces(self, vectors: int) -> Iterator[slice]:
        step = self._tile.piece // self._integers.shape[1] + 1
        return (slice(start, start + step) for start in range(0, vectors, step))


@contextmanager
def _without_tf32(xp: Namespace) -> Iterator[None]:
    """`CUPY_TF32=1` makes CuPy multiply with ten-bit mantissas, whose errors are beyond the bound."""
    if xp is np:
        yield
        return
    products = xp._core._routines_linalg
    before = products.get_compute_type(np.float32)
    products.set_compute_type(np.float32, products.COMPUTE_TYPE_DEFAULT)
    try:
        yield
    finally:
        products.set_compute_type(np.float32, before)

"""What a search needs of a job, and how dense vectors give it."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from alsobought.approximate.index import GPU_LIMIT, POINTS_PER_CELL, Effort
from alsobought.contract import Array, Block, to_host
from alsobought.vectors.exact import Dense

PROBE_GROWTH = 1.2  # finer steps overshoot the target less, and tune for longer


class OutOfReach(Exception):
    """Why a job is computed exactly after all."""


class Space(Protocol):
    """Every array is on the host."""

    rows: Array  # int32, ascending: the job's
    searched: Array  # those of them that FAISS is to serve
    work: Array  # [items]: what each row costs to compute exactly, in any unit
    columns: Array  # int32: the item of each of the points
    cells: int  # to sort the points into, or 1

    def efforts(self) -> Iterator[Effort]:
        """Those that are affordable, least first."""

    def points(self) -> Array:
        """float32[columns, dimensions]. Inner products with a query rank about as its scores do."""

    def queries(self, rows: Array) -> Array: ...

    def rescored(self, rows: Array, proposed: Array) -> Iterator[Block]:
        """The best k of each row's distinct `proposed` columns, which may be padded with the row itself."""

    def exact(self, rows: Array) -> Iterator[Block]: ...


def rising(first: int, last: int, growth: float) -> Iterator[int]:
    while first < last:
        yield first
        first = max(first + 1, round(first * growth))
    yield last


class Cells:
    """Unit vectors, of which a query meets only those in the cells nearest to it."""

    def __init__(self, dense: Dense) -> None:
        self._dense, self.rescored, self.exact = dense, dense.rescored, dense.exact
        self.rows, self.searched = dense.rows, dense.rows[to_host(dense.lengths)[dense.rows] > 0]
        self.work = np.ones(len(dense.lengths))
        self.columns = to_host(dense.columns)
        points = len(self.columns)
        self.cells = max(min(round(2 * math.sqrt(points)), points // POINTS_PER_CELL), 1)

    def efforts(self) -> Iterator[Effort]:
        """Past half of the cells, the exact product is much the quicker."""
        job = self._dense.job
        wanted = job.k + 2 + job.k // 32  # the item itself, and some whose order 16-bit floats have changed
        for probes in rising(1, min(-(-self.cells // 2), GPU_LIMIT), PROBE_GROWTH):
            candidates = wanted if job.groups is None else 2 * wanted * probes  # its own group comes first
            yield Effort(min(candidates, GPU_LIMIT), probes)

    def points(self) -> Array:
        return to_host(self._dense.points)

    def queries(self, rows: Array) -> Array:
        return to_host(self._dense.units(self._dense.xp.asarray(rows)))

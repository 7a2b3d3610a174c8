"""A FAISS index for inner products. Arrays go in and come out on the host, wherever it runs."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Namespace
from alsobought.errors import import_extra

GPU_LIMIT = 2048  # of neighbours and of probes. The CPU keeps to it too, so that both tune alike.
BY_QUERY = 3  # the `parallel_mode` in which `search_preassigned` shares the queries among threads
POINTS_PER_CELL = 39  # the fewest that FAISS will train on without a complaint

log = logging.getLogger("alsobought")


class Effort(NamedTuple):
    candidates: int  # proposed for each row
    probes: int = 1  # cells looked into


def import_faiss(xp: Namespace) -> ModuleType:
    return import_extra("faiss", "faiss" if xp is np else "faiss-gpu")


class Index:
    def __init__(self, points: Array, cells: int, xp: Namespace, threads: int) -> None:
        """With several `cells`, `points` must be in a random order. With CuPy as `xp`, its device is used."""
        self._faiss, self._threads = import_faiss(xp), threads
        self.kind = f"IVF{cells},SQfp16" if cells > 1 else "Flat"
        self._index = self._faiss.index_factory(points.shape[1], self.kind, self._faiss.METRIC_INNER_PRODUCT)
        self.on_gpu = xp is not np and hasattr(self._faiss, "StandardGpuResources")
        if self.on_gpu:
            xp.get_default_memory_pool().free_all_blocks()
            self._resources = self._faiss.StandardGpuResources()
            self._index = self._faiss.index_cpu_to_gpu(self._resources, xp.cuda.Device().id, self._index)
        elif xp is not np:
            log.warning("FAISS searches on the CPU. For the GPU, replace faiss-cpu with faiss-gpu.")
        self._with_threads(self._index.train, points[: POINTS_PER_CELL * cells])
        self._with_threads(self._index.add, points)

    def search(self, queries: Array, effort: Effort) -> Array:
        """int64[queries, candidates]: positions among the points, or -1 where there are too few."""
        return self._with_threads(self._search, queries, effort)

    def _search(self, queries: Array, effort: Effort) -> Array:
        if self.kind != "Flat":
            self._index.nprobe = effort.probes
        if self.kind == "Flat" or self.on_gpu:
            return self._index.search(queries, effort.candidates)[1]
        # Queries of one cell, in a row, find its neighbourhood in the cache.
        nearness, cells = self._index.quantizer.search(queries, effort.probes)
        found, order = np.empty((len(queries), effort.candidates), np.int64), cells[:, 0].argsort()
        self._index.parallel_mode = BY_QUERY
        ordered = queries[order], effort.candidates, cells[order], nearness[order]
        found[order] = self._index.search_preassigned(*ordered)[1]
        return found

    def _with_threads(self, work: Callable[..., Array], *arguments: object) -> Array:
        """Call FAISS within our limit of threads, and on the CPU from a new thread.

        GNU OpenMP keeps a team for each calling thread. A forked child inherits the team without its threads,
        and would wait for them for ever.
        """

        def limited() -> Array:
            before = self._faiss.omp_get_max_threads()
            self._faiss.omp_set_num_threads(self._threads)
            try:
                return work(*arguments)
            finally:
                self._faiss.omp_set_num_threads(before)

        if self.on_gpu:  # the choice of device belongs to this thread
            return limited()
        with ThreadPoolExecutor(1) as new_thread:
            return new_thread.submit(limited).result()

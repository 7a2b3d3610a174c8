"""How long a job would take on the CPU, by which `auto` knows whether a GPU is worth starting."""

from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Job, Sparse
from alsobought.options.settings import Settings
from alsobought.planning.entries import history_lengths
from alsobought.purchases import Purchases
from alsobought.reading import input_files
from alsobought.reading.matrices import is_matrix

# Rough seconds of the Numba back end, from the results of `python -m benchmarks.peers`.
SERIAL_PURCHASE = 8e-9  # checking, weighing and the like, on one thread
PURCHASE, UPDATE, ENTRY = 60e-9, 0.5e-9, 10e-9  # on a core; an entry is one neighbour in the table
WEIGHTED = 3.0  # how much more all of it takes with weights or windows
DENSE_UPDATE = 2e-11  # of vectors, which are multiplied by BLAS

PARQUET_BYTES = 16  # for each purchase: more than most logs have, so that the estimate is low


class Workload(NamedTuple):
    """The size of a job."""

    purchases: int = 0
    updates: float = 0  # the sum over customers of their number of pairs
    entries: float = 0
    weighted: bool = False
    dense: bool = False

    @classmethod
    def at_least(cls, source: Any, settings: Settings) -> "Workload":
        """What can be told of a job without reading its source."""
        if settings.text is not None:  # the work is in the words
            return cls()
        if isinstance(source, Purchases):
            purchases, customers = len(source.matrix.indices), source.matrix.height
        elif is_matrix(source):
            purchases, customers = source.nnz, source.shape[0]
        else:
            files = (file for path in input_files(source) for file in (path, *path.rglob("*")))
            size = sum(file.stat().st_size for file in files if file.suffix == ".parquet" and file.is_file())
            return cls(size // PARQUET_BYTES)
        return cls(purchases, purchases**2 / max(customers, 1))._under(settings)

    @classmethod
    def of_purchases(cls, purchases: Purchases, settings: Settings, dense: bool) -> "Workload":
        left, right = purchases.from_matrix or purchases.matrix, purchases.matrix
        weighs = bool(settings.weighting) or settings.needs_times or settings.measure == "rp3beta"
        whole = cls._of(left, right, settings.k, not dense and (weighs or right.values is not None), dense)
        return whole._under(settings)

    @classmethod
    def of_job(cls, job: Job) -> "Workload":
        return cls._of(job.left, job.right, job.k, not job.counts_only, False)

    @classmethod
    def _of(cls, left: Sparse, right: Sparse, k: int, weighted: bool, dense: bool) -> "Workload":
        updates = float(np.einsum("i,i", history_lengths(left), history_lengths(right), dtype=np.float64))
        return cls(len(right.indices), updates, min(left.width * k, updates), weighted, dense)

    def _under(self, settings: Settings) -> "Workload":
        """The least that is left of the work, since `--only-items` may choose a single row."""
        return self if settings.only_items is None else self._replace(updates=0, entries=0)

    def cpu_seconds(self, threads: int) -> float:
        """Roughly the time that the job takes on so many threads, once the kernels are compiled."""
        updating = self.updates * (DENSE_UPDATE if self.dense else UPDATE)
        shared = self.purchases * PURCHASE + updating + self.entries * ENTRY
        return (self.purchases * SERIAL_PURCHASE + shared / threads) * (WEIGHTED if self.weighted else 1)

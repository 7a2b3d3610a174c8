"""The most memory that each step after reading takes on the host, in bytes, and the least on a GPU."""

from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from alsobought.contract import Backend, Job, Namespace, Sparse
from alsobought.contract.device_memory import free_device_memory
from alsobought.errors import UnavailableError
from alsobought.ids import Positions
from alsobought.memory.budget import in_units
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases
from alsobought.table import rows

ENTRY = 12  # of a block: the neighbour, the score and the support
DEVICE_ENTRIES = 1 << 25  # on their way from a GPU
ROW_COPIES = 4  # a row group is held as Arrow's columns, as the writer's pages, and while the next is made
TILE_BYTES = 64 * 10**6  # a thread's part of a dense product, if every pair in it is proposed
WAITING_ENTRIES = 1 << 22  # of a thread's finished lists of vectors, until its round ends


@runtime_checkable
class OnHost(Protocol):
    """A back end that counts in the host's memory."""

    def memory(self, job: Job) -> int:
        """The most bytes that running the job takes, beyond the job itself."""


def to_plan(purchases: Purchases, settings: Settings) -> int:
    matrices = [each for each in (purchases.from_matrix, purchases.matrix) if each is not None]
    pairs = sum(len(matrix.indices) for matrix in matrices)
    moments = sum(len(times.moments) for times in (purchases.from_times, purchases.times) if times)
    weights = any(matrix.values is not None for matrix in matrices) or settings.half_life is not None

    per_pair = 4 * weights
    if settings.weighting:
        per_pair += 16 if weights or len(matrices) == 2 else 4
    if settings.measure == "rp3beta":
        per_pair += 28 if weights or settings.weighting else 12
    if settings.same is not None:
        per_pair += 56
    per_moment = 40 * (settings.half_life is not None) + 32 * (settings.same is not None)
    plain = not per_pair and settings.measure == "cosine"
    per_customer, per_item = (0, 96) if plain else (40, 400)
    height, width = purchases.matrix.height, purchases.matrix.width
    return per_pair * pairs + per_moment * moments + per_customer * height + per_item * width


def to_count(backend: Backend, job: Job) -> int:
    if isinstance(backend, OnHost):
        return backend.memory(job)
    return ENTRY * min(job.left.width * job.k, DEVICE_ENTRIES)


def to_hold_lists(job: Job) -> int:
    """For all of a job's lists as blocks, and joined. No row has more pairs than its buyers' items give."""
    updates = np.diff(job.right.starts) @ replace(job.left, values=None).to_scipy()
    return 2 * ENTRY * int(np.minimum(updates // job.min_support, job.k).sum())


def to_compare_vectors(backend: Backend, job: Job, threads: int) -> int:
    """In place of `to_count`: the vectors as integers and at length 1, and a tile for each thread.

    Where `--same` has split the vectors, the back end counts the small groups, and all lists are held.
    """
    numbers, items = len(job.right.indices), job.right.width
    size = to_count(backend, job)
    if not isinstance(backend, OnHost):
        return size
    dense = 8 * numbers + 96 * items + threads * min(TILE_BYTES, 128 * items**2)
    if numbers < job.right.height * items:
        return max(size, dense + 20 * numbers) + 5 * ENTRY * items * job.k
    return dense + ENTRY * min(items * job.k, threads * WAITING_ENTRIES)


def to_write(job: Job, purchases: Purchases) -> int:
    text = 0 if purchases.labels is None else purchases.labels.nbytes
    if not isinstance(purchases.items, Positions):
        text += purchases.items.values.nbytes
    row = 28 + 2 * int(text) // max(job.left.width, 1)
    return ROW_COPIES * row * min(job.left.width * job.k, rows.ROWS_PER_GROUP + job.k)


def require_device_room(matrix: Sparse, xp: Namespace) -> None:
    """A GPU holds the matrix, its transpose, and at least two numbers for each item."""
    if xp is np:
        return
    pairs = len(matrix.indices)
    needed = 4 * pairs + 16 * matrix.width + (0 if matrix.xp is xp else 4 * pairs + 8 * matrix.height)
    if needed > (free := free_device_memory(xp)):
        total = xp.cuda.Device().mem_info[1]
        raise UnavailableError(
            f"{pairs:,} pairs need at least {in_units(needed)} of its memory, and {in_units(free)} of "
            f"{in_units(total)} are free. Use a larger GPU, or --backend numba."
        )

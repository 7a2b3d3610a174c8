"""Work on NumPy arrays, spread over threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

PARTS_PER_THREAD = 8  # in each round: less waiting for the last thread against more results held


def in_parts(work: Callable[[slice], T], count: int, most: int, threads: int) -> Iterator[T]:
    """The results for slices of `range(count)`, in order. Each slice has one thread, in BLAS too."""
    size = max(min(most, -(-count // threads)), 1)
    parts = [slice(start, start + size) for start in range(0, count, size)]
    per_round = PARTS_PER_THREAD * threads
    with ThreadPoolExecutor(threads) as pool:
        spread = pool.map if threads > 1 else map  # CuPy's current device belongs to the calling thread
        for start in range(0, len(parts), per_round):
            with _blas().limit(limits=1):
                results = list(spread(work, parts[start : start + per_round]))
            yield from results


@cache
def _blas() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and NumPy's is among them from the start."""
    return ThreadpoolController().select(user_api="blas")

"""How far a build is from what the machine needs just to make its counter updates and write its table.

Example: python -m benchmarks.floor --data ../shared/data --sets book_crossing ratings shop
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np

import alsobought
from benchmarks import datasets
from benchmarks.reporting import common_arguments
from benchmarks.timing import best_time

POSITIONS, COUNTERS, ROUNDS = 2048, 16384, 100_000  # positions and counters fit the first-level cache
WRITTEN = 256 << 20  # bytes, by each thread
ROW_BYTES = 12  # a neighbour, a score and a support


@numba.njit(nogil=True)
def _count(positions: np.ndarray, counters: np.ndarray) -> None:
    for _ in range(ROUNDS):
        for position in positions:
            counters[position] += 1


def _updates() -> None:
    positions = np.random.default_rng(0).integers(COUNTERS, size=POSITIONS, dtype=np.uint32)
    _count(positions, np.zeros(COUNTERS, np.uint8))


def _rate(work: Callable[[], object], amount: int, threads: int) -> float:
    with ThreadPoolExecutor(threads) as pool:
        seconds = best_time(
            lambda: [each.result() for each in [pool.submit(work) for _ in range(threads)]], 5
        )
    return amount * threads / seconds


def main() -> None:
    parser = common_arguments(__doc__, ["--data", "--threads", "--runs"])
    parser.add_argument("--sets", nargs="+", choices=[*datasets.REAL, *datasets.GENERATED])
    parser.add_argument("-k", nargs="+", type=int, default=[10, 100])
    arguments = parser.parse_args()

    updates = _rate(_updates, POSITIONS * ROUNDS, arguments.threads)
    written = _rate(partial(np.ones, WRITTEN, np.uint8), WRITTEN, arguments.threads)
    print(f"Each second: {updates:.2g} counter updates, or {written:.2g} bytes written to new memory")
    for name in arguments.sets or datasets.available(arguments.data):
        matrix = datasets.load(name, arguments.data)
        for k in arguments.k:
            build = partial(alsobought.build, matrix, k=k, backend="numba", threads=arguments.threads)
            floor = datasets.pair_updates(matrix) / updates + ROW_BYTES * len(build()) / written
            seconds = best_time(build, arguments.runs)
            case = f"{name:<14} k={k:<4}"
            print(f"{case} floor {floor:.3f} s | ours {seconds:.3f} s | {seconds / floor:.1f} times")


if __name__ == "__main__":
    main()

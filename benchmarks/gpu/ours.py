"""Our own time from a host matrix to a host table: on the card, where it goes there, and on the CPU."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

import alsobought
from alsobought.arrays import to_numpy
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought_cuda import Cuda
from alsobought_cuda.copying import on_host
from alsobought_cuda.lists import Lists
from benchmarks.agreement import OUR_TOLERANCE
from benchmarks.gpu.cases import Case, Setup
from benchmarks.gpu.results import Result
from benchmarks.timing import best_time, timed

T = TypeVar("T")

RUNS = 3
LONG = 10.0  # seconds: a build that takes longer is repeated only once
ON_DEVICE = ("plan", "transpose", "lists")


def on_card(setup: Setup) -> Iterator[dict[str, Any]]:
    with setup.on_card() as backend:
        pool = backend.xp.get_default_memory_pool()
        for case in setup.cases(large=True):
            pool.free_all_blocks()
            record = _measure(case, "cuda", setup.threads)
            peak = pool.total_bytes()  # the pool gives nothing back, so this is its high-water mark
            runs = [_steps(backend, case) for _ in range(RUNS)]
            steps = {step: min(run[step] for run in runs) for step in runs[0]}
            yield record | {
                "card": backend.description,
                "without_copies": sum(steps[step] for step in ON_DEVICE),
                "steps": steps,
                "peak_device_bytes": peak,
            }


def on_cpu(setup: Setup) -> Iterator[dict[str, Any]]:
    """The Numba back end on all cores, whose whole table must be the card's."""
    theirs = {
        (each["data"], each["k"]): each["checksums"] for each in Result.load(setup.folder, "ours").records
    }
    for case in setup.cases(large=True):
        record = _measure(case, "numba", setup.threads)
        record["right"] &= theirs.get((case.data, case.k), record["checksums"]) == record["checksums"]
        yield record


def _measure(case: Case, backend: str, threads: int) -> dict[str, Any]:
    build = partial(alsobought.build, case.matrix, k=case.k, backend=backend, threads=threads)
    first_seconds, table = timed(build)  # with any compiling, and with empty memory pools
    record = case.report(f"alsobought on {backend}", _sampled_lists(table, case), OUR_TOLERANCE)
    checksums = _checksums(table)
    del table
    seconds = best_time(build, RUNS if first_seconds < LONG else 1, seconds=0.5)
    return record | {"seconds": seconds, "first_seconds": first_seconds, "checksums": checksums}


def _sampled_lists(table: alsobought.Table, case: Case) -> csr_array:
    lists = [table.similar(item) for item in case.items.tolist()]
    rows = [row for each in lists for row in each]
    starts = np.cumsum([0, *map(len, lists)])
    entries = [row.score for row in rows], [row.neighbour for row in rows], starts
    return csr_array(entries, shape=(len(lists), case.matrix.shape[1]))


def _checksums(table: alsobought.Table) -> dict[str, int]:
    sums = dict.fromkeys(["item", "neighbour", "score", "support"], 0)
    for group in table.groups():
        for name in sums:
            for chunk in group[name].chunks:
                sums[name] = zlib.crc32(to_numpy(chunk), sums[name])
    return sums


def _steps(backend: Cuda, case: Case) -> dict[str, float]:
    """Seconds for each step of a build, with none overlapping another as they otherwise do."""
    xp, threads, seconds = backend.xp, backend.threads, {}

    def step(name: str, work: Callable[[], T]) -> T:
        seconds[name], (result, _) = timed(lambda: (work(), xp.cuda.get_current_stream().synchronize()))
        return result

    purchases = step("upload_and_check", lambda: alsobought.read(case.matrix, xp=xp, threads=threads).on(xp))
    job = step("plan", lambda: plan(purchases, Settings(k=case.k), xp))
    lists = step("transpose", lambda: Lists(backend.device, backend.tuning, job))
    blocks = step("lists", lambda: list(lists))
    step("download", lambda: list(on_host(xp, blocks, threads)))
    return seconds

"""Our own time from a host matrix to a host table, and where it goes."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np

import alsobought
from alsobought.errors import UnavailableError
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought_cuda import Cuda
from alsobought_cuda.copying import on_host
from alsobought_cuda.lists import Lists
from benchmarks.agreement import OUR_TOLERANCE, answer_of
from benchmarks.gpu.cases import Case, Setup
from benchmarks.timing import best_time, timed

T = TypeVar("T")

RUNS = 3
ON_DEVICE = ("plan", "transpose", "top_k")


def ours(setup: Setup) -> Iterator[dict[str, Any]]:
    backend = setup.backend()
    with patch("alsobought_cuda.Cuda", lambda threads: backend):
        try:
            for case in setup.cases():
                yield _measure(backend, case)
        except UnavailableError as error:
            raise RuntimeError("There is a card, so a refusal is a failure.") from error


def _measure(backend: Cuda, case: Case) -> dict[str, Any]:
    def build() -> Any:
        return alsobought.build(case.matrix, k=case.k, backend="cuda")

    pool = backend.xp.get_default_memory_pool()
    first = answer_of(build(), case.items)  # compiles, and runs the self-check
    pool.free_all_blocks()
    second = answer_of(build(), case.items)
    peak = pool.total_bytes()  # the pool gives nothing back, so this is its high-water mark

    report = case.report("alsobought", first.sampled, OUR_TOLERANCE)
    report["right"] &= np.array_equal(first.totals, second.totals)  # a race would move some item's scores
    runs = [_steps(backend, case) for _ in range(RUNS)]
    steps = {step: min(run[step] for run in runs) for step in runs[0]}
    return report | {
        "card": backend.description,
        "seconds": best_time(build, RUNS),
        "without_copies": sum(steps[step] for step in ON_DEVICE),
        "steps": steps,
        "peak_device_bytes": peak,
    }


def _steps(backend: Cuda, case: Case) -> dict[str, float]:
    """Seconds for each step of a build, with none overlapping another as they otherwise do."""
    device, tuning, xp = backend.device, backend.tuning, backend.xp
    seconds = {}

    def step(name: str, work: Callable[[], T]) -> T:
        seconds[name], (result, _) = timed(lambda: (work(), xp.cuda.get_current_stream().synchronize()))  # type: ignore[func-returns-value]
        return result

    purchases = step("read_and_upload", lambda: _on_device(case, xp))
    job = step("plan", lambda: plan(purchases, Settings(k=case.k), xp))
    lists = step("transpose", lambda: Lists(device, tuning, job))
    blocks = step("top_k", lambda: list(lists))
    step("download", lambda: list(on_host(xp, blocks, backend.threads)))
    return seconds


def _on_device(case: Case, xp: Any) -> alsobought.Purchases:
    return alsobought.read(case.matrix, xp=xp).on(xp)

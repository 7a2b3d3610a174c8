"""Opening back ends, and how `auto` chooses. Each is imported only when it is chosen."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Backend, Block, Groups, Job, Namespace, Sparse, Windows
from alsobought.errors import UnavailableError
from alsobought.options.running import BACKENDS, Running
from alsobought.workload import Workload

# Both are estimates, which the `command` and `ours` stages of the GPU check can correct.
GPU_START_SECONDS = 1.5  # importing CuPy, making a context, loading kernels and the self-check
GPU_JOB_SECONDS = 0.005  # the launches and waits of even the smallest job

log = logging.getLogger("alsobought")


class Choice(NamedTuple):
    name: str
    backend: Backend
    reason: str

    def __str__(self) -> str:
        return f"{self.name} ({self.backend.description}), {self.reason}"


def open_backend(name: str, threads: int) -> Backend:
    module, kind = BACKENDS[name]
    backend: Backend = getattr(import_module(module), kind)(threads)
    gpu_start.started |= name == "cuda"
    return backend


@dataclass
class GpuStart:
    """Whether starting a GPU pays for this process. It is paid once, and later jobs share the gain."""

    started: bool = False
    cpu_seconds: float = 0.0  # of the jobs so far that a started GPU would have done sooner

    def pays_for(self, seconds: float) -> bool:
        """Whether a job that takes so long on the CPU should go to the GPU."""
        return seconds > GPU_JOB_SECONDS and (self.started or self.cpu_seconds + seconds > GPU_START_SECONDS)

    def pass_over(self, seconds: float) -> str:
        """Note that such a job stays on the CPU, and give the reason."""
        if seconds <= GPU_JOB_SECONDS:
            return "since a job this small is quicker there than on a GPU"
        self.cpu_seconds += seconds
        return f"since the job takes about {seconds:.2g} s there, and starting a GPU takes longer"


gpu_start = GpuStart()


def choose(
    running: Running, workload: Callable[[], Workload] | None = None, gpu_trouble: str | None = None
) -> Choice:
    """The back end that was asked for; for `auto`, the quicker one. Without a `workload`, that is a GPU."""
    name, threads, reason = running.backend, running.thread_count, "since there is a GPU"
    if name in BACKENDS:
        return Choice(name, open_backend(name, threads), "as asked")
    if not _has_cupy():
        gpu_trouble = "CuPy is not installed."
    if gpu_trouble is None and workload is not None:
        seconds = workload().cpu_seconds(threads)
        if not gpu_start.pays_for(seconds):
            return Choice("numba", open_backend("numba", threads), gpu_start.pass_over(seconds))
        reason = _too_long(seconds, "about")
    if gpu_trouble is None:
        try:
            return Choice("cuda", open_backend("cuda", threads), reason)
        except UnavailableError as error:
            gpu_trouble = str(error)
    return Choice("numba", open_backend("numba", threads), f"since no GPU can be used: {gpu_trouble}")


def choose_early(running: Running, least: Callable[[], Workload]) -> Choice | None:
    """As `choose`, for a job of which only the `least` size is known. None if the rest could matter."""
    if running.backend != "auto" or not _has_cupy():
        return choose(running)
    if not gpu_start.pays_for(seconds := least().cpu_seconds(running.thread_count)):
        return None
    choice = choose(running)
    return choice if choice.name != "cuda" else choice._replace(reason=_too_long(seconds, "at least"))


def _too_long(seconds: float, roughly: str) -> str:
    return f"since the job would take the CPU {roughly} {seconds:,.2f} s"


@contextmanager
def run(
    choice: Choice,
    running: Running,
    plan: Callable[[Namespace], Job],
    announce: bool = True,
    start: Callable[[Choice, Job], Generator[Block, None, None]] = lambda taker, job: taker.backend.run(job),
) -> Iterator[tuple[Choice, Iterator[Block]]]:
    """Start the job, and stop it on the way out. If a GPU refuses it, `auto` plans again for the CPU."""
    if announce:
        log.info("Back end: %s", choice)
    with ExitStack() as stack:
        try:
            with refusing(choice.backend.xp):
                job = plan(choice.backend.xp)
            blocks = stack.enter_context(closing(start(choice, job)))
            del job  # its memory goes with the blocks, also if the CPU takes over
            first = list(islice(blocks, 1))
        except (UnavailableError, MemoryError) as error:
            if choice.name != "cuda":
                raise
            trouble = str(error)
            if running.backend != "auto":
                raise UnavailableError(f"The GPU cannot run this job: {trouble}") from error
        else:
            yield choice, chain(first, blocks)
            return
    log.warning("The GPU cannot run this job, so the CPU will: %s", trouble)
    with run(choose(running, gpu_trouble="it refused the job."), running, plan, start=start) as started:
        yield started


def refusing(xp: Namespace) -> AbstractContextManager[None]:
    """Failures of CuPy, cuBLAS and FAISS on a GPU are the GPU's, like those of our own kernels."""
    if xp is np:
        return nullcontext()
    from alsobought_cuda import device

    return device.refusing(xp)


def moved(job: Job, xp: Namespace) -> Job:
    """A job that was planned on the host, in the memory of `xp`."""
    copies: dict[int, Any] = {}  # what was one object stays one
    return replace(job, **{name: _moved(part, xp, copies) for name, part in vars(job).items()})


def _moved(part: Any, xp: Namespace, copies: dict[int, Any]) -> Any:
    """One part of a job. A closure that called itself would be a cycle, and keep the copies alive."""
    if isinstance(part, Groups | Windows):
        return type(part)(*(_moved(each, xp, copies) for each in part))
    if id(part) not in copies and isinstance(part, Sparse | np.ndarray):
        copies[id(part)] = part.on(xp) if isinstance(part, Sparse) else xp.asarray(part)
    return copies.get(id(part), part)


@cache
def _has_cupy() -> bool:
    return find_spec("cupy") is not None

"""The back ends by name, and how `auto` chooses. Each is imported only when it is chosen."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from typing import NamedTuple

from alsobought.contract import Backend, Block, Job, Namespace
from alsobought.errors import SettingsError, UnavailableError
from alsobought.machine import allowed_threads
from alsobought.options.running import Running

BACKENDS = {
    "cuda": ("alsobought_cuda", "Cuda"),
    "numba": ("alsobought_cpu.tuned", "Tuned"),
    "scipy": ("alsobought_cpu.reference", "Reference"),
}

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
    return backend


def choose(running: Running, gpu_trouble: str | None = None) -> Choice:
    """The back end that was asked for; for `auto`, the GPU unless there is trouble with it."""
    name, threads = running.backend, running.threads or allowed_threads()
    if name in BACKENDS:
        return Choice(name, open_backend(name, threads), "as asked")
    if name != "auto":
        raise SettingsError(f"There is no back end {name!r}. Choose from auto, {', '.join(BACKENDS)}.")
    if not _has_cupy():
        gpu_trouble = "CuPy is not installed."
    if gpu_trouble is None:
        try:
            return Choice("cuda", open_backend("cuda", threads), "since there is a GPU")
        except UnavailableError as error:
            gpu_trouble = str(error)
    return Choice("numba", open_backend("numba", threads), f"since no GPU can be used: {gpu_trouble}")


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
            blocks = stack.enter_context(closing(start(choice, plan(choice.backend.xp))))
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
    with run(choose(running, "it refused the job."), running, plan, start=start) as started:
        yield started


@cache
def _has_cupy() -> bool:
    return find_spec("cupy") is not None

"""Opening back ends, and how `auto` chooses. Each is imported only when it is chosen."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Backend, Block, Groups, Job, Namespace, Sparse, Windows
from alsobought.errors import UnavailableError
from alsobought.options.running import BACKENDS, Running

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
    name, threads = running.backend, running.thread_count
    if name in BACKENDS:
        return Choice(name, open_backend(name, threads), "as asked")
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


def moved(job: Job, xp: Namespace) -> Job:
    """A job that was planned on the host, in the memory of `xp`."""

    def move(part: Any) -> Any:
        if isinstance(part, Groups | Windows):
            return type(part)(*map(move, part))
        if id(part) not in copies and isinstance(part, Sparse | np.ndarray):
            copies[id(part)] = part.on(xp) if isinstance(part, Sparse) else xp.asarray(part)
        return copies.get(id(part), part)

    copies: dict[int, Any] = {}  # what was one object stays one
    return replace(job, **{name: move(part) for name, part in vars(job).items()})


@cache
def _has_cupy() -> bool:
    return find_spec("cupy") is not None

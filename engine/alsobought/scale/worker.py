"""What a Dask worker does: take in a run's job once, and then write whichever parts it is given."""

import os
import socket
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from typing import NamedTuple, Protocol, runtime_checkable

from distributed import get_worker

import alsobought
from alsobought import backends
from alsobought.contract import Array, Block, Job, Namespace
from alsobought.counting import refuse_infinity
from alsobought.errors import UnavailableError
from alsobought.memory import needs
from alsobought.memory.budget import Budget
from alsobought.options.running import Running
from alsobought.options.settings import Settings
from alsobought.planning import finish
from alsobought.scale.parts import Parts, Wording
from alsobought.scale.shipping import Shipment

Lists = Callable[[Array], Generator[Block, None, None]]


@runtime_checkable
class LaysOut(Protocol):
    """A back end whose preparation is worth keeping from one part to the next."""

    def laid_out(self, job: Job) -> Lists:
        """A function that does as `run` for any of the job's rows."""


class Order(NamedTuple):
    """What all parts of a run share."""

    job: Job
    parts: Parts
    wording: Wording
    min_score: float | None
    running: Running


class _Station:
    def __init__(self, order: Order) -> None:
        self._order, self._lock = order, Lock()
        self._running = replace(order.running, threads=order.running.threads or get_worker().state.nthreads)
        self._choice = backends.choose(self._running)
        self._job_on = cache(self._move)
        self._lists: Lists | None = None

    def write(self, nth: int) -> str:
        job, parts = self._order.job, self._order.parts
        start = partial(self._start, parts.rows(job, [nth]))
        with backends.run(self._choice, self._running, self._job_on, False, start) as (self._choice, blocks):
            parts.write(nth, self._finished(blocks), self._order.wording)
        return self._choice.name

    def _move(self, xp: Namespace) -> Job:
        needs.require_device_room(self._order.job.right, xp)
        return backends.moved(self._order.job, xp)

    def _start(self, rows: Array, taker: backends.Choice, job: Job) -> Generator[Block, None, None]:
        backend = taker.backend
        if not isinstance(backend, LaysOut):
            return backend.run(replace(job, rows=backend.xp.asarray(rows)))
        with self._lock:
            if self._lists is None:
                purpose = f"on the worker at {socket.gethostname()}"
                Budget().require(needs.to_count(backend, job), purpose, "use larger machines")
                self._lists = backend.laid_out(job)
        return self._lists(rows)

    def _finished(self, blocks: Iterable[Block]) -> Iterator[Block]:
        settings = Settings(min_score=self._order.min_score)
        for block in blocks:
            refuse_infinity(block, self._order.wording.items)
            yield finish(block, settings)


_stations: dict[Shipment, _Station] = {}
_arrival = Lock()


def warm_up(running: Running) -> None:
    """Import the back end while the log is still being read."""
    backends.choose(running)


def write_part(shipment: Shipment, version: str, nth: int) -> str:
    """Gives the name of the back end that counted."""
    here = f"The worker at {socket.gethostname()}"
    if version != alsobought.__version__:
        raise UnavailableError(f"{here} has alsobought {alsobought.__version__}. Install {version} there.")
    with _arrival:
        for ended in [each for each in _stations if not each.folder.exists()]:  # a run that was killed
            del _stations[ended]
        if not os.access(shipment.folder, os.R_OK):
            raise UnavailableError(
                f"{here} cannot see {shipment.folder}. Write to storage that every worker has at that path, "
                "and run the workers as the same user."
            )
        if shipment not in _stations:
            _stations[shipment] = _Station(shipment.unpack())
        station = _stations[shipment]
    return station.write(nth)


def forget(shipment: Shipment) -> None:
    _stations.pop(shipment, None)

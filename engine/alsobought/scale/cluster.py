"""Counting a table's parts on Dask's workers. Dask places them, and repeats those of a lost worker."""

import logging
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

import alsobought
from alsobought import backends
from alsobought.arrays import to_numpy
from alsobought.contract import Block, Job
from alsobought.counting import Prepared, Progress, Request, prepare
from alsobought.errors import AlsoboughtError, SettingsError, UnavailableError, import_extra
from alsobought.ids import Ids
from alsobought.machine import allowed_threads
from alsobought.memory import needs
from alsobought.scale.parts import Parts, Wording
from alsobought.scale.shipping import Shipment
from alsobought.summary import counted
from alsobought.table import load
from alsobought.table.saving import Target
from alsobought.workplace import Workplace

if TYPE_CHECKING:
    from alsobought.scale.worker import Order

LOOPBACK = "127.0.0.1"
IDLE_WORKER = 250 * 10**6  # bytes: Python with Dask, Arrow and a back end
PATIENCE = 60.0  # seconds that a cluster may be without a worker, or its scheduler silent
LOOK_EVERY = 1.0  # seconds between looks at the workers, while no part is finished
LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ": {},  # Dask would set them in this process, too
}

log = logging.getLogger("alsobought")


class Cluster:
    def __init__(self, request: Request, client: Any, scratch: Path, local: backends.Choice | None) -> None:
        """`local` is the back end of workers that run on this machine, within this run's budget."""
        self._request, self._client, self._scratch, self._local = request, client, scratch, local
        self._own_workers = request.scale.workers or 0

    def prepare(self) -> Prepared:
        """This process reads and plans on the host, whatever the workers count with."""
        here = self._request._replace(running=replace(self._request.running, backend="scipy"))
        return prepare(here, self._scratch, IDLE_WORKER * self._own_workers)

    def count_parts(
        self, prepared: Prepared, workplace: Workplace, progress: Progress | None
    ) -> tuple[Parts, str, dict[str, Any]]:
        """As `parts.count_parts`."""
        from alsobought.scale.worker import Order

        job = prepared.plan()
        if self._local is not None:
            each = needs.to_count(self._local.backend, job) + needs.to_write(job, prepared.purchases)
            purpose = (
                f"to count {prepared.purchases.summary.sizes()} on {counted(self._own_workers, 'worker')}"
            )
            prepared.budget.require(each * self._own_workers + _bytes_of(job), purpose, "use fewer --workers")
        parts = Parts.of(job, prepared, workplace)
        order = Order(
            job, parts, Wording.of(prepared, {}), prepared.settings.min_score, self._request.running
        )
        used = self._run(order, progress)
        return parts, ", ".join(sorted(used)) or self._request.running.backend, {}

    def _run(self, order: "Order", progress: Progress | None) -> set[str]:
        """Gives the back ends that were used."""
        from distributed import KilledWorker
        from distributed.comm import CommClosedError
        from distributed.scheduler import NoWorkerError

        from alsobought.scale.worker import forget, write_part

        client, missing = self._client, order.parts.missing()
        shipment = Shipment.of(order, self._scratch / "job")
        lost = KilledWorker, NoWorkerError, CommClosedError
        used: set[str] = set()
        futures: list[Any] = []
        try:
            workers = counted(_running_workers(client), "Dask worker")
            log.info("Back end: %s, on %s", self._local or self._request.running.backend, workers)
            futures += (client.submit(write_part, shipment, alsobought.__version__, nth) for nth in missing)
            for done, future in enumerate(_as_completed(futures, client), 1):
                used.add(future.result())
                future.release()  # or Dask would count the part again, should its worker be lost
                if progress is not None:
                    progress(done / len(missing))
        except AlsoboughtError:
            raise
        except (*lost, CancelledError, ImportError, RuntimeError, TimeoutError) as error:
            raise UnavailableError(
                f"The Dask cluster failed ({error}). Check that its scheduler and workers have alsobought "
                "and enough memory, and run the build again: finished parts are kept."
            ) from error
        finally:
            shutil.rmtree(shipment.folder, ignore_errors=True)  # first, as SIGTERM leaves little time
            if self._local is None and client.status == "running":
                with suppress(OSError):
                    _answer(client, lambda: client.cancel(futures, asynchronous=True))
                    _answer(client, lambda: client.run(forget, shipment, on_error="ignore"))
        return used


def _as_completed(futures: list[Any], client: Any) -> Iterator[Any]:
    """Yield the futures as they finish. Dask itself would wait for ever on a cluster without workers."""
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    left, staffed = len(futures), monotonic()
    while left:
        try:
            yield finished.get(timeout=LOOK_EVERY)
            left, staffed = left - 1, monotonic()
        except Empty:
            if _running_workers(client):
                staffed = monotonic()
            elif monotonic() - staffed > (patience := _patience()):
                raise UnavailableError(
                    f"The Dask cluster has had no running worker for {patience:g} s. Start one with `dask "
                    "worker`, and run the build again: finished parts are kept. If workers take longer to "
                    "start, set Dask's distributed.scheduler.no-workers-timeout."
                ) from None


def _running_workers(client: Any) -> int:
    return len(_answer(client, lambda: client.scheduler.ncores_running()))


def _answer(client: Any, ask: Callable[[], Awaitable[Any]]) -> Any:
    """Make a call on the client's event loop, and raise `TimeoutError` if the scheduler stays silent."""
    try:
        return client.sync(ask, callback_timeout=_patience())
    except TimeoutError:
        raise TimeoutError("its scheduler does not answer") from None


def _patience() -> float:
    import dask
    from dask.utils import parse_timedelta

    return float(
        parse_timedelta(dask.config.get("distributed.scheduler.no-workers-timeout", None) or PATIENCE)
    )


@contextmanager
def connected(request: Request, client: Any, scratch: Path) -> Iterator[Cluster]:
    """The cluster is reached or started before reading, so that a mistake shows early."""
    scale, running = request.scale, request.running
    if [scale.workers, scale.dask_scheduler, client].count(None) < 2:
        raise SettingsError("Give only one of --workers, --dask-scheduler and, in Python, client.")
    if request.method.vectors is not None or request.method.method != "exact":
        raise SettingsError("Workers count exact tables of purchases, not --vectors or --method faiss.")
    distributed, local = import_extra("distributed", "dask"), None
    with ExitStack() as stack:
        if scale.workers is not None:
            running = replace(running, threads=running.threads or max(allowed_threads() // scale.workers, 1))
            local = backends.choose(running)
            environments = _environments(scale.workers, local)
            request = request._replace(running=running, scale=replace(scale, workers=len(environments)))
            client = stack.enter_context(_started(environments, scratch))
            from alsobought.scale.worker import warm_up

            for worker in client.nthreads():
                distributed.fire_and_forget(client.submit(warm_up, running, workers=worker, pure=False))
        elif client is None:
            try:
                client = stack.enter_context(distributed.Client(scale.dask_scheduler, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise UnavailableError(
                    f"No Dask scheduler answers at {scale.dask_scheduler} ({error}). Check the address."
                ) from None
        elif not isinstance(client, distributed.Client):
            raise SettingsError(f"client must be a distributed.Client, not a {type(client).__name__}.")
        yield Cluster(request, client, scratch, local)


@contextmanager
def blocks_from_workers(
    request: Request, client: Any, progress: Progress | None
) -> Iterator[tuple[Prepared, Iterator[Block]]]:
    """For a table in memory, the parts pass through a temporary folder."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        target = Target(Path(folder, "table"))
        with target.claimed() as workplace, connected(request, client, workplace.scratch) as cluster:
            prepared = cluster.prepare()
            with target.reporting():
                parts, *_ = cluster.count_parts(prepared, workplace, progress)
            yield prepared, _blocks_in(parts.whole(), prepared.purchases.items)


def _blocks_in(folder: Path, items: Ids) -> Iterator[Block]:
    rows = load(folder).to_arrow()
    columns = {
        name: rows[name].combine_chunks() for name in ("item", "rank", "neighbour", "score", "support")
    }
    starts = np.flatnonzero(to_numpy(columns["rank"]) == 1)
    yield Block(
        items.locate(columns["item"].take(starts)).astype(np.int32),
        np.diff(starts, append=len(rows)).astype(np.int32),
        items.locate(columns["neighbour"]).astype(np.int32),
        to_numpy(columns["score"]),
        to_numpy(columns["support"]),
        1.0,
    )


def _environments(workers: int, choice: backends.Choice) -> list[dict[str, str]]:
    """One for each worker, which sees one GPU where there are any."""
    if choice.name != "cuda":
        return [{}] * workers
    count = choice.backend.xp.cuda.runtime.getDeviceCount()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
    if count < workers:
        log.warning("Starting %s, one for each GPU.", counted(count, "worker"))
    return [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus[:workers]]


@contextmanager
def _started(environments: list[dict[str, str]], scratch: Path) -> Iterator[Any]:
    """A client of a cluster that only this machine can reach. The budget minds its memory, not Dask."""
    import dask
    from distributed import Client, Nanny, Scheduler, SpecCluster

    private = {"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    worker = private | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    with (
        dask.config.set(LOCAL_CONFIG | {"temporary-directory": str(scratch)}),
        SpecCluster(
            {nth: {"cls": Nanny, "options": worker | {"env": env}} for nth, env in enumerate(environments)},
            {"cls": Scheduler, "options": private | {"port": 0}},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _bytes_of(job: Job) -> int:
    """Of the mapped copy that the workers share."""
    operands = {job.left, job.right, job.exclusions} - {None}
    arrays = [each for operand in operands for each in vars(operand).values()]
    arrays += [*vars(job).values(), *(job.windows or ())]
    return sum({id(each): each.nbytes for each in arrays if isinstance(each, np.ndarray)}.values())

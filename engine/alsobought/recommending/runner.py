"""Running jobs that were planned on the host, on whichever back end was chosen."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from alsobought import backends
from alsobought.blocks import joined
from alsobought.contract import Block, Job, Sparse
from alsobought.options.running import Running
from alsobought.workload import Workload


class Runner:
    """Runs each job where it is quickest, and says where whenever that changes."""

    def __init__(self, running: Running) -> None:
        self._running = running
        self._announced: str | None = None
        self._gpu_trouble: str | None = None
        backends.choose_early(running, Workload)  # a back end that cannot run is refused before any work

    def __getstate__(self) -> dict[str, object]:
        return {"_running": self._running, "_announced": None, "_gpu_trouble": None}

    @cached_property
    def threads(self) -> int:
        return self._running.thread_count

    def blocks(self, job: Job) -> Iterator[Block]:
        choice = backends.choose(self._running, partial(Workload.of_job, job), self._gpu_trouble)
        announce = choice.name != self._announced
        with backends.run(choice, self._running, partial(backends.moved, job), announce) as (taken, blocks):
            self._announced = taken.name
            if taken.name != choice.name:
                self._gpu_trouble = "it refused an earlier job."
            yield from blocks

    def scores(self, job: Job) -> Sparse:
        """Every row's list, as a matrix."""
        block = joined(self.blocks(job))
        starts = np.append(0, block.lengths.cumsum(dtype=np.int64))
        matrix = Sparse(starts, block.neighbours, block.scores, job.right.width).to_scipy()
        matrix.sort_indices()
        return Sparse.from_scipy(matrix)

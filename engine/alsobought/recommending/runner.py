"""Running jobs that were planned on the host, on whichever back end was chosen."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from alsobought import backends
from alsobought.blocks import joined
from alsobought.contract import Block, Job, Sparse
from alsobought.options.running import Running


class Runner:
    """A pickled one chooses its back end anew, when it is first given a job."""

    def __init__(self, running: Running) -> None:
        self._running, self._announced = running, False
        self._choice = backends.choose(running)

    def __getstate__(self) -> dict[str, object]:
        return {"_running": self._running, "_announced": False}

    @cached_property
    def _choice(self) -> backends.Choice:
        return backends.choose(self._running)

    @cached_property
    def threads(self) -> int:
        return self._running.thread_count

    def blocks(self, job: Job) -> Iterator[Block]:
        announce, self._announced = not self._announced, True
        started = backends.run(self._choice, self._running, partial(backends.moved, job), announce)
        with started as (self._choice, blocks):
            yield from blocks

    def scores(self, job: Job) -> Sparse:
        """Every row's list, as a matrix."""
        block = joined(self.blocks(job))
        starts = np.append(0, block.lengths.cumsum(dtype=np.int64))
        matrix = Sparse(starts, block.neighbours, block.scores, job.right.width).to_scipy()
        matrix.sort_indices()
        return Sparse.from_scipy(matrix)

"""What runs a job: the back end itself, the exact product of dense vectors, or a search with FAISS."""

import logging
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any

from alsobought.backends import Choice, refusing
from alsobought.contract import Backend, Block, Job
from alsobought.options.method import USUAL_RECALL, Method

if TYPE_CHECKING:
    from alsobought.approximate.spaces import Space
    from alsobought.vectors.exact import Dense

log = logging.getLogger("alsobought")


class Finder:
    """Finds a job's lists by the method that was asked for."""

    def __init__(self, method: Method, threads: int, finish: Callable[[Block], Block]) -> None:
        self._method, self._threads, self._finish = method, threads, finish
        self.record: dict[str, Any] = {}  # for the table's metadata; whole once there is a first block

    def run(self, choice: Choice, job: Job) -> Generator[Block, None, None]:
        self.record = {}
        with refusing(choice.backend.xp):
            dense: Dense | None = None
            exact: Iterator[Block] = choice.backend.run(job)
            if self._method.vectors is not None:
                self.record["vectors"] = True
                dense, exact = self._of_vectors(choice, job)
            found = self._search(choice, job, dense) if self._method.method == "faiss" else None
            yield from exact if found is None else found

    def _of_vectors(self, choice: Choice, job: Job) -> "tuple[Dense | None, Iterator[Block]]":
        """The job as one dense product, unless `--same` has split it, and its exact lists."""
        from alsobought.vectors.exact import Dense, is_dense
        from alsobought.vectors.groups import by_group

        compiled = choice.name == "numba"
        if not is_dense(job):
            return None, by_group(job, choice.backend, self._threads, compiled)
        dense = Dense(job, self._threads, compiled)
        return dense, dense.exact(dense.rows)

    def _search(self, choice: Choice, job: Job, dense: "Dense | None") -> Iterator[Block] | None:
        from alsobought.approximate.searching import Search
        from alsobought.approximate.spaces import Cells, OutOfReach

        target = float(self._method.recall or USUAL_RECALL)
        self.record |= {"method": "exact", "target": target, "recall": 1.0, "searched": 0.0}
        try:
            if dense is None and self._method.vectors is not None:
                raise OutOfReach("--same splits the vectors into groups, and it has one index")
            space = _sketches(job, choice.backend, self._threads) if dense is None else Cells(dense)
            search = Search(space, job.k, target, self._finish, choice.backend.xp, self._threads)
        except OutOfReach as reason:
            log.warning("FAISS is of no use here: %s. Every list is computed exactly.", reason)
            return None
        self.record |= search.record
        return search.lists()


def _sketches(job: Job, backend: Backend, threads: int) -> "Space":
    from alsobought.approximate.sketching import Sketches  # only these need Numba

    return Sketches(job, backend, threads)

"""The steps that every build takes: check the options, read, plan, and count."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alsobought import backends
from alsobought.contract import Array, Block, Job, Namespace
from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids, Positions
from alsobought.memory import needs
from alsobought.memory.budget import Budget
from alsobought.methods import Finder
from alsobought.options.declaring import sort_keywords
from alsobought.options.method import Method
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.scale import Scale
from alsobought.options.settings import Settings
from alsobought.planning import check_planning, finish, plan, read_for
from alsobought.purchases import Purchases
from alsobought.summary import PRIVATE_PAIRS_LEFT_OUT
from alsobought.workload import Workload

Progress = Callable[[float], object]

log = logging.getLogger("alsobought")


class Request(NamedTuple):
    """A source and its options, checked."""

    source: Any
    reading: dict[str, Any]
    settings: Settings
    method: Method
    running: Running
    scale: Scale

    @classmethod
    def of(cls, source: Any, options: Mapping[str, Any]) -> "Request":
        reading, *shares = sort_keywords(options, Reading, Settings, Method, Running, Scale)
        settings, method = Settings(**shares[0]), Method(**shares[1])
        method.check(settings)
        if (source is None) == (method.vectors is None):
            raise SettingsError("Give one input: either purchases, or item vectors with --vectors.")
        return cls(source, reading, settings, method, Running(**shares[2]), Scale(**shares[3]))


class Prepared(NamedTuple):
    """Everything that a build needs, read and checked."""

    purchases: Purchases
    settings: Settings  # with `min_support` filled in, except for vectors
    method: Method
    running: Running
    choice: backends.Choice
    budget: Budget

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that a table must not replace."""
        lists = self.settings.candidates, self.settings.only_items
        return (*self.purchases.files, *(Path(each).absolute() for each in lists if isinstance(each, str)))

    def plan(self, xp: Namespace = np) -> Job:
        purchases = self.purchases
        if xp is np:
            self.budget.require(needs.to_plan(purchases, self.settings), "to weigh the purchases")
        else:
            needs.require_device_room(purchases.uploaded or purchases.matrix, xp)
            check_planning(purchases, self.settings, xp)
        return plan(purchases.on(xp, self.running.thread_count), self.settings, xp, self.budget)

    def finish(self, block: Block) -> Block:
        """A back end's block as the table holds it."""
        no_support: Array = None
        if self.method.vectors is not None:
            block = block._replace(support=no_support)
        return finish(block, self.settings)


def prepare(request: Request, spill_to: Path | None = None, elsewhere: int = 0) -> Prepared:
    """Read the source and choose the back end, first if that is possible. The rest is as for `Budget`."""
    source, reading, settings, method, running, scale = request
    budget = Budget(scale.limit(), spill_to, elsewhere)
    choice = backends.choose_early(running, partial(Workload.at_least, source, settings))
    xp = choice.backend.xp if choice else np
    if method.method == "faiss":
        from alsobought.approximate.index import import_faiss

        import_faiss(xp)
    budget.require(0, "to start")
    if method.vectors is None:
        purchases = read_for(source, settings, xp, reading, budget, running.threads)
    else:
        from alsobought.vectors.reading import read_vectors

        purchases = read_vectors(method.vectors, Reading(**reading), budget)
    if choice is None:
        workload = partial(Workload.of_purchases, purchases, settings, method.vectors is not None)
        choice = backends.choose(running, workload if purchases.matrix.xp is np else None)
    if log.isEnabledFor(logging.INFO):
        for line in purchases.summary.lines():
            log.info("%s", line)
    if settings.min_support is None and method.vectors is None:
        settings = replace(settings, min_support=purchases.default_min_support)
        if settings.min_support != 1:
            log.info(PRIVATE_PAIRS_LEFT_OUT)
    # A table names no customer, and their ids are the largest map of all.
    purchases = replace(purchases, customers=Positions(len(purchases.customers)))
    return Prepared(purchases, settings, method, running, choice, budget)


@contextmanager
def counting(
    prepared: Prepared, progress: Progress | None, narrow: Callable[[Job], Job] = lambda job: job
) -> Iterator[tuple[str, dict[str, Any], Iterator[Block]]]:
    """The name of the back end that took the job, what the method records, and the table's blocks."""
    purchases, _, method, running, choice, budget = prepared
    finder = Finder(method, running.thread_count, prepared.finish)

    def start(taker: backends.Choice, job: Job) -> Any:
        if method.vectors is None:
            size = needs.to_count(taker.backend, job)
        else:
            size = needs.to_compare_vectors(taker.backend, job, running.thread_count)
        budget.require(size + needs.to_write(job, purchases), f"to count {purchases.summary.sizes()}")
        return finder.run(taker, narrow(job))

    def finished(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            refuse_infinity(block, purchases.items)
            if progress is not None:
                progress(block.progress)
            yield prepared.finish(block)

    with backends.run(choice, running, prepared.plan, start=start) as (taken, blocks):
        yield taken.name, finder.record, finished(blocks)


def refuse_infinity(block: Block, items: Ids) -> None:
    """Lists are sorted, so only their first scores are looked at."""
    ends = block.lengths.cumsum()
    if len(block.scores) and block.scores.take(ends - block.lengths, mode="clip").max() == np.inf:
        entry = block.scores.argmax()
        item, neighbour = int(block.rows[ends.searchsorted(entry, "right")]), int(block.neighbours[entry])
        raise InputError(
            f"The score of {items[neighbour]!r} for item {items[item]!r} is beyond float32 (3.4e38). "
            "Scale the weights down, or use a measure that does not grow with them, such as cosine."
        )

"""From a source to a table: read, plan, run, and keep or write the blocks."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from alsobought import backends
from alsobought.contract import Array, Block
from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids
from alsobought.machine import allowed_threads
from alsobought.methods import Runner
from alsobought.options.declaring import sort_keywords
from alsobought.options.method import Method
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.settings import Settings
from alsobought.planning import finish, plan, read_for
from alsobought.purchases import Purchases
from alsobought.table import Table
from alsobought.table.computed import Computed
from alsobought.table.provenance import Provenance
from alsobought.table.rows import in_groups, schema_for

Progress = Callable[[float], object]

log = logging.getLogger("alsobought")


def build(source: Any = None, *, progress: Progress | None = None, **options: Any) -> Table:
    """The related-items table of a log, a data frame, a sparse customers x items matrix, or `Purchases`.

    The options are the command's flags with underscores, such as `k`, `measure`, `min_support`, `backend`
    and `until`. `progress` is called with the share of the work that is done, from 0 to 1.
    `vectors` takes the place of the source.
    """
    prepared = prepare(source, options)
    with _counting(prepared, progress) as (_, record, blocks):
        return Table(Computed(prepared.purchases, prepared.settings, blocks, record), _inputs(prepared))


@dataclass(frozen=True)
class Outcome:
    """What `build_into` did."""

    output: str
    rows: int
    items_listed: int  # the items that have at least one neighbour
    backend: str
    seconds: float
    summary: dict[str, Any]  # of the reading: the columns used, and the rows left out
    search: dict[str, Any]  # as the table's `provenance.extra`: for FAISS, the recall and the share searched


def build_into(
    output: str | os.PathLike[str], source: Any = None, *, progress: Progress | None = None, **options: Any
) -> Outcome:
    """Like `build(...).save(output)`, but rows are written while later ones are counted, and not kept."""
    from alsobought.table.saving import Target

    started = perf_counter()
    target = Target(output)
    prepared = prepare(source, options)
    purchases = prepared.purchases
    target.keep_apart_from(_inputs(prepared))
    rows = listed = 0

    def tallied(blocks: Iterable[Block]) -> Iterator[Block]:
        nonlocal rows, listed
        for block in blocks:
            rows += len(block.neighbours)
            listed += int(np.count_nonzero(block.lengths))
            yield block

    with _counting(prepared, progress) as (backend, record, blocks):
        target.write(
            in_groups(tallied(blocks), purchases.items, purchases.labels),
            schema_for(purchases.items, purchases.labels),
            Provenance.of(purchases, prepared.settings, record),
        )
    seconds = perf_counter() - started
    return Outcome(os.fspath(output), rows, listed, backend, seconds, purchases.summary.as_dict(), record)


class Prepared(NamedTuple):
    """Everything that a build needs, read and checked."""

    purchases: Purchases
    settings: Settings  # with `min_support` filled in, except for vectors
    method: Method
    running: Running
    choice: backends.Choice

    def finish(self, block: Block) -> Block:
        """A back end's block as the table holds it."""
        no_support: Array = None
        if self.method.vectors is not None:
            block = block._replace(support=no_support)
        return finish(block, self.settings)


def prepare(source: Any, options: Mapping[str, Any]) -> Prepared:
    """Check the options and choose the back end, which are quick; then read, which may not be."""
    of_reading, of_settings, of_method, of_running = sort_keywords(
        options, Reading, Settings, Method, Running
    )
    settings, method, running = Settings(**of_settings), Method(**of_method), Running(**of_running)
    method.check(settings)
    if (source is None) == (method.vectors is None):
        raise SettingsError("Give one input: either purchases, or item vectors with --vectors.")
    choice = backends.choose(running)
    if method.method == "faiss":
        from alsobought.approximate.index import import_faiss

        import_faiss(choice.backend.xp)
    if method.vectors is None:
        purchases = read_for(source, settings, choice.backend.xp, of_reading)
    else:
        from alsobought.vectors.reading import read_vectors

        purchases = read_vectors(method.vectors, Reading(**of_reading))
    if log.isEnabledFor(logging.INFO):
        for line in purchases.summary.lines():
            log.info("%s", line)
    if settings.min_support is None and method.vectors is None:
        settings = replace(settings, min_support=purchases.default_min_support)
        if settings.min_support != 1:
            log.info("Pairs that were bought together only once are left out; --min-support 1 keeps them.")
    return Prepared(purchases, settings, method, running, choice)


@contextmanager
def _counting(
    prepared: Prepared, progress: Progress | None
) -> Iterator[tuple[str, dict[str, Any], Iterator[Block]]]:
    """The name of the back end that took the job, what the method records, and the table's blocks."""
    purchases, settings, method, running, choice = prepared
    runner = Runner(method, running.threads or allowed_threads(), prepared.finish)

    def finished(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            _refuse_infinity(block, purchases.items)
            if progress is not None:
                progress(block.progress)
            yield prepared.finish(block)

    planning = partial(plan, purchases, settings)
    with backends.run(choice, running, planning, start=runner.run) as (taken, blocks):
        yield taken.name, runner.record, finished(blocks)


def _refuse_infinity(block: Block, items: Ids) -> None:
    """Lists are sorted, so only their first scores are looked at."""
    ends = block.lengths.cumsum()
    if len(block.scores) and block.scores.take(ends - block.lengths, mode="clip").max() == np.inf:
        entry = block.scores.argmax()
        item, neighbour = int(block.rows[ends.searchsorted(entry, "right")]), int(block.neighbours[entry])
        raise InputError(
            f"The score of {items[neighbour]!r} for item {items[item]!r} is beyond float32 (3.4e38). "
            "Scale the weights down, or use a measure that does not grow with them, such as cosine."
        )


def _inputs(prepared: Prepared) -> tuple[Path, ...]:
    """The files that a table must not replace."""
    id_lists = prepared.settings.candidates, prepared.settings.only_items
    return (*prepared.purchases.files, *(Path(each).absolute() for each in id_lists if isinstance(each, str)))

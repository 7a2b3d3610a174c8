"""From a source to a table, which is kept in memory or written as it is counted."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from alsobought.contract import Block
from alsobought.counting import Prepared, Progress, Request, counting, prepare
from alsobought.memory.budget import Budget
from alsobought.table import Table
from alsobought.table.computed import Computed
from alsobought.table.provenance import Provenance
from alsobought.table.rows import ROWS_PER_GROUP, in_groups, schema_for

if TYPE_CHECKING:
    from alsobought.scale.cluster import Cluster
    from alsobought.table.saving import Target


def build(
    source: Any = None, *, progress: Progress | None = None, client: Any = None, **options: Any
) -> Table:
    """The related-items table of a log, a data frame, a sparse customers x items matrix, or `Purchases`.

    The options are the command's flags with underscores, such as `k`, `measure`, `min_support`, `backend`
    and `until`. `progress` is called with the share of the work that is done, from 0 to 1.
    `vectors` takes the place of the source. With a Dask `client`, its workers count.
    """
    request = Request.of(source, options)
    record: dict[str, Any] = {}
    with ExitStack() as stack:
        if _is_spread(request, client):
            from alsobought.scale.cluster import blocks_from_workers

            prepared, blocks = stack.enter_context(blocks_from_workers(request, client, progress))
        else:
            prepared = prepare(request)
            _, record, blocks = stack.enter_context(counting(prepared, progress))
        rows = Computed(prepared.purchases, prepared.settings, _within(prepared.budget, blocks), record)
    return Table(rows, tuple(filter(os.path.exists, prepared.inputs)))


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
    output: str | os.PathLike[str],
    source: Any = None,
    *,
    progress: Progress | None = None,
    client: Any = None,
    force: bool = False,
    **options: Any,
) -> Outcome:
    """Like `build(...).save(output)`, but rows are written while later ones are counted, and not kept.

    A build into a folder, or on workers, that is run again after a failure counts only what is missing.
    Without `force`, a table from a much larger log is not replaced: that raises `GuardError`.
    """
    from alsobought.table.saving import Target

    started = perf_counter()
    target, request = Target(output, force), Request.of(source, options)
    with target.claimed() as workplace, _cluster(request, client, workplace.scratch) as cluster:
        prepared = cluster.prepare() if cluster else prepare(request, workplace.scratch)
        target.keep_apart_from(prepared.inputs)
        # Before counting: a refusal then comes early, and there is memory to spare for the fingerprint.
        provenance = Provenance.of(
            prepared.purchases,
            prepared.settings,
            {"vectors": True} if request.method.vectors is not None else {},
        )
        target.guard(provenance)
        if target.suffix and cluster is None:
            rows, listed, backend, record = _stream(prepared, provenance, target, progress)
        else:
            from alsobought.scale.parts import count_parts

            with target.reporting():
                parts, backend, record = (cluster.count_parts if cluster else count_parts)(
                    prepared, workplace, progress
                )
                folder = parts.whole()
                rows, listed = parts.tally()
                target.adopt(folder)
    summary = prepared.purchases.summary.as_dict()
    return Outcome(os.fspath(output), rows, listed, backend, perf_counter() - started, summary, record)


def _stream(
    prepared: Prepared, provenance: Provenance, target: "Target", progress: Progress | None
) -> tuple[int, int, str, dict[str, Any]]:
    """Write one file. Gives its rows and lists, the back end's name, and what the method records."""
    purchases = prepared.purchases
    with counting(prepared, progress) as (backend, record, blocks):
        rows, listed = target.write(
            in_groups(blocks, purchases.items, purchases.labels),
            schema_for(purchases.items, purchases.labels),
            replace(provenance, extra=record),
        )
    return rows, listed, backend, record


def _is_spread(request: Request, client: Any) -> bool:
    return any(each is not None for each in (request.scale.workers, request.scale.dask_scheduler, client))


def _cluster(request: Request, client: Any, scratch: Path) -> "AbstractContextManager[Cluster | None]":
    if not _is_spread(request, client):
        return nullcontext()
    from alsobought.scale.cluster import connected

    return connected(request, client, scratch)


def _within(budget: Budget, blocks: Iterable[Block]) -> Iterator[Block]:
    """How long the lists are shows only as they are counted."""
    unchecked = 0
    for block in blocks:
        if (unchecked := unchecked + len(block.neighbours)) > ROWS_PER_GROUP:
            budget.require(0, "to hold its table", "write the table as it is counted, with build_into")
            unchecked = 0
        yield block

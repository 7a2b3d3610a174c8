"""The exact lists of vectors under `--same`: a large group is a dense job of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from alsobought.blocks import in_row_order, joined
from alsobought.contract import Array, Backend, Block, Groups, Job, Sparse, to_host
from alsobought.vectors.exact import Dense

LARGE_GROUP = 256  # items; a smaller group is quicker on the sparse kernels, along with the others


def by_group(job: Job, backend: Backend, threads: int, compiled: bool) -> Iterator[Block]:
    """Planning has made a customer of each dimension and group, so each dimension holds group after group."""
    blocks, waiting = [], np.zeros(job.right.width, bool)
    waiting[to_host(job.chosen_rows)] = True
    starts = to_host(job.right.starts)
    starts = starts[starts <= job.right.width]
    for group in np.flatnonzero(np.diff(starts) >= LARGE_GROUP):
        span = slice(*starts[group : group + 2].tolist())
        items = to_host(job.right.indices[span])
        if len(rows := np.flatnonzero(waiting[items]).astype(np.int32)):
            lists = joined(Dense(_of_group(job, span), threads, compiled).exact(rows))
            blocks.append(lists._replace(rows=items[rows], neighbours=items[lists.neighbours]))
            waiting[items] = False
    others = backend.run(replace(job, rows=backend.xp.asarray(np.flatnonzero(waiting).astype(np.int32))))
    if not blocks:
        yield from others
    else:
        yield in_row_order(joined([*blocks, *(others if waiting.any() else ())]))


def _of_group(job: Job, span: slice) -> Job:
    """Its items keep their order, so ties fall as they would in the whole job."""
    assert job.right.values is not None
    xp, items = job.right.xp, job.right.indices[span]
    values: Array = job.right.values.reshape(-1, job.right.width)[:, span]
    places = xp.arange(values.size)
    starts, indices = xp.arange(len(values) + 1) * len(items), (places % len(items)).astype(np.int32)
    vectors = Sparse(starts, indices, values.ravel(), len(items), xp)
    return Job(
        left=vectors,
        right=vectors,
        form=job.form,
        row_terms=job.row_terms[items],
        column_terms=job.column_terms.take(items, axis=1),
        k=min(job.k, len(items)),
        candidates=None if job.candidates is None else job.candidates.take(items),
        exclusions=Sparse.identity(len(items), xp),
        groups=job.groups and Groups(*(each.take(items) for each in job.groups)),
    )

"""What may be listed. All but the least score act on the Job, so that lists are filled from what is left."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from alsobought.blocks import keeping
from alsobought.contract import Array, Block, Groups, Job, Sparse, Windows
from alsobought.errors import InputError
from alsobought.ids import Ids
from alsobought.memory.budget import Budget
from alsobought.options.settings import Settings
from alsobought.planning.entries import owners, spread
from alsobought.purchases import Purchases, Times
from alsobought.reading import read_ids

log = logging.getLogger("alsobought")


def filtered(job: Job, purchases: Purchases, settings: Settings, budget: Budget | None = None) -> Job:
    """The job with only the rows and pairs that the settings and the rule for privacy allow."""
    xp = job.left.xp
    if purchases.basket_customers is not None:
        from alsobought.planning.privacy import without_private_pairs  # only this needs SciPy

        job = without_private_pairs(job, purchases.basket_customers, budget)
    if settings.only_items is not None:
        chosen = named_items(purchases, settings.only_items, "--only-items")
        job = replace(job, rows=xp.asarray(np.flatnonzero(chosen).astype(np.int32)))
    if settings.candidates is not None:
        job = replace(job, candidates=xp.asarray(named_items(purchases, settings.candidates, "--candidates")))
    if settings.different is not None:
        groups = xp.asarray(item_groups(purchases, settings.different))
        job = replace(job, groups=Groups(groups, groups))
    if settings.same is not None:
        job = within_groups(job, xp.asarray(item_groups(purchases, settings.same)))
    return job


def finish(block: Block, settings: Settings) -> Block:
    """Apply `--min-score`. It only shortens lists from their ends, so it may follow the cut to k."""
    return keeping(block, block.scores >= np.float32(settings.min_score)) if settings.min_score else block


def named_items(purchases: Purchases, ids: Any, setting: str) -> Array:
    """bool[items]: those that a file or sequence of ids names."""
    numbers = purchases.items.locate(read_ids(ids))
    known = numbers[numbers >= 0]
    if not len(known):
        raise InputError(
            f"{setting} names none of the input's items, so no list could be made. "
            "Give one id a line, spelled as in the input."
        )
    if len(known) < len(numbers):
        log.info(
            "%s: %s of its %s ids are not in the input.", setting, len(numbers) - len(known), len(numbers)
        )
    named = np.zeros(len(purchases.items), bool)
    named[known] = True
    return named


def item_groups(purchases: Purchases, column: str) -> Array:
    """int32[items]: a number for each value of a catalogue column. An item with none gets its own."""
    values, groups = Ids.of(purchases.attribute(column))
    lacking = np.flatnonzero(groups < 0)
    if len(lacking) == len(groups):
        raise InputError(
            f"The catalogue gives no item of the input a {column!r}. Check that both spell their ids alike."
        )
    if len(lacking):
        log.info("%s items have no %r in the catalogue, and share it with no other.", len(lacking), column)
        groups[lacking] = len(values) + np.arange(len(lacking))
    return groups


def within_groups(job: Job, groups: Array) -> Job:
    """Make a separate customer of each one's purchases in each group, so that no other pair is counted."""
    xp = job.left.xp

    def keys(matrix: Sparse) -> Array:
        return owners(matrix).astype(np.int64) * len(groups) + groups.take(matrix.indices)

    operands = [job.left] if job.left is job.right else [job.left, job.right]
    unsorted = [keys(matrix) for matrix in operands]
    orders = [xp.argsort(each, kind="stable") for each in unsorted]
    ascending = [each.take(order) for each, order in zip(unsorted, orders, strict=True)]
    merged = ascending[0] if len(operands) == 1 else xp.sort(xp.concatenate(ascending), kind="stable")
    customers = xp.concatenate([merged[:1], merged[1:][merged[1:] != merged[:-1]], merged[-1:] + 1])
    split = [
        replace(
            matrix,
            starts=xp.searchsorted(each, customers).astype(np.int64),
            indices=matrix.indices.take(order),
            values=None if matrix.values is None else matrix.values.take(order),
        )
        for matrix, each, order in zip(operands, ascending, orders, strict=True)
    ]
    if (windows := job.windows) is not None:
        left = _reordered(Times(windows.left_starts, windows.left_times), orders[0], job.left)
        right = _reordered(Times(windows.right_starts, windows.right_times), orders[-1], job.right)
        windows = Windows(*left, *right, windows.spans, windows.ordered)
    return replace(job, left=split[0], right=split[-1], windows=windows)


def _reordered(times: Times, order: Array, matrix: Sparse) -> Times:
    xp, old_starts = matrix.xp, times.starts.take(order)
    starts = xp.concatenate([xp.zeros(1, np.int64), xp.cumsum(times.starts.take(order + 1) - old_starts)])
    places = spread(old_starts - starts[:-1], starts, xp) + xp.arange(len(times.moments))
    return Times(starts, times.moments.take(places))

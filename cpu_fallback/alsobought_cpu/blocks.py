"""Cutting a job's rows into blocks of bounded cost."""

from collections.abc import Callable, Iterator

import numpy as np

from alsobought.contract import Array, Job


def chosen_rows(job: Job) -> Array:
    return np.arange(job.left.width, dtype=np.int32) if job.rows is None else job.rows


def cut_by_cost(costs: Array, budget: Callable[[float], float]) -> Iterator[tuple[slice, float]]:
    """Slices of at least one row, each with the share of the cost up to its end.

    `budget` gives the most that the next slice may cost, from the cost that remains.
    """
    totals = np.cumsum(costs + 1.0)
    start, spent = 0, 0.0
    while start < len(totals):
        total = float(totals[-1])
        stop = max(start + 1, int(totals.searchsorted(spent + budget(total - spent), side="right")))
        spent = float(totals[stop - 1])
        yield slice(start, stop), spent / total
        start = stop

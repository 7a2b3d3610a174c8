"""Cutting a job's rows into blocks of bounded cost."""

from collections.abc import Iterator

import numpy as np

from alsobought.contract import Array, Job


def chosen_rows(job: Job) -> Array:
    return np.arange(job.left.width, dtype=np.int32) if job.rows is None else job.rows


def cut_by_cost(costs: Array, budget: float) -> Iterator[tuple[slice, float]]:
    """Slices of at least one row that keep to the budget, each with the share of the cost up to its end."""
    totals = np.cumsum(costs + 1.0)
    start, spent = 0, 0.0
    while start < len(totals):
        stop = max(start + 1, int(totals.searchsorted(spent + budget, side="right")))
        spent = float(totals[stop - 1])
        yield slice(start, stop), spent / float(totals[-1])
        start = stop

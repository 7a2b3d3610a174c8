"""Jobs that between them take every path through the kernels, at the emulated back end's tiny sizes."""

from dataclasses import replace

import numpy as np

from alsobought.contract import Groups, Windows
from alsobought.contract.forms import EXCESS_FORMS, Likelihood, Ratio
from tests.contract.jobs import random_times, ratio_job, shop, sparse

COUNTINGS = ["counts", "weights", "windows"]
# Each form, with scalars for it, and its number of row terms.
FORMS = [
    (Ratio(-1.0), 2),
    (Likelihood(500.0), 1),
    *((form(0.5, 0.25, 0.125), terms) for terms, form in EXCESS_FORMS.items()),
]


def job_of(counting, *, customers=90, items=400, rows=12, **fields):
    """From a row that everyone bought to one that nobody did, against histories of all lengths."""
    rng = np.random.default_rng(0)
    bought = shop(rng, customers, items, history=10)
    bought[-1, : items // 3] = True  # crowds one end of the columns
    patterns = np.arange(customers)[:, None] < np.geomspace(1, customers + 1, rows) - 1, bought
    weighted = counting == "weights"
    left, right = (sparse(p, rng.integers(-(2**26), 2**27, p.shape) if weighted else None) for p in patterns)
    if counting == "windows":
        fields["windows"] = Windows(
            *random_times(rng, left), *random_times(rng, right), np.array([3, 9]), False
        )
    return ratio_job(left, right, **fields)


def tour(counting):
    rng = np.random.default_rng(1)
    job = job_of(counting)
    rows, columns = job.left.width, job.right.width
    yield job
    yield replace(job, k=16)  # a trim must keep exactly k, so it draws many pivots
    yield replace(job, k=40, min_support=2)
    yield replace(
        job,
        candidates=rng.random(columns) < 0.7,
        exclusions=sparse(rng.random((rows, columns)) < 0.1),
        groups=Groups(*(rng.integers(0, 3, size, np.int32) for size in (rows, columns))),
        column_terms=job.column_terms * rng.choice([1, 1e60], columns),
    )
    yield job_of(counting, customers=4, items=1500)  # few buyers of long histories: tiles, and trims between
    if counting == "counts":  # one history that outnumbers a hash table's slots
        yield ratio_job(sparse([[1]]), sparse([np.arange(3000) < 300]))
    if counting == "weights":
        yield replace(job, left=replace(job.left, values=None))
        yield replace(job, right=replace(job.right, values=None))
    if counting == "windows":
        yield replace(job, windows=job.windows._replace(ordered=True))

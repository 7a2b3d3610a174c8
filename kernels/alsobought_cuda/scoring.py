"""What the kernels need to score a job's pairs, and to skip those that cannot make a list."""

from typing import Any

import numpy as np

from alsobought.contract import Array, Job, to_host
from alsobought_cuda.tuning import BANDS

SAMPLE = 16 * BANDS  # purchases from which the bands' edges are taken


def scoring_fields(job: Job) -> dict[str, Any]:
    """The fields of the kernels' `Scoring`."""
    xp, exclusions, groups = job.right.xp, job.exclusions, job.groups
    bands, band_terms = _bands(job) if len(job.right.indices) else (None, None)
    return {
        "scalars": xp.asarray(np.array(job.form, np.float64)),
        "row_terms": xp.ascontiguousarray(job.row_terms),
        "column_terms": xp.ascontiguousarray(job.column_terms.T),
        "bands": bands,
        "band_terms": band_terms,
        "candidates": job.candidates,
        "exclusion_starts": exclusions and exclusions.starts,
        "exclusions": exclusions and exclusions.indices,
        "row_groups": groups and groups.of_row,
        "column_groups": groups and groups.of_column,
        "min_support": job.min_support,
    }


def _bands(job: Job) -> tuple[Array, Array]:
    """Each column's band as uint8, and the least terms of each band as float64[BANDS, 2].

    The edges give each band about as many purchases, so that bounds are tight where most pairs are.
    A column is in the last band whose terms are both at most its own.
    """
    xp, terms, entries = job.right.xp, job.column_terms, job.right.indices
    sample = np.sort(to_host(terms.take(entries[:: max(len(entries) // SAMPLE, 1)], axis=1)))
    edges = xp.asarray(sample.take(np.arange(BANDS) * sample.shape[1] // BANDS, axis=1))
    listable = job.right.column_counts >= job.min_support
    for edges_of_term, term in zip(edges, terms, strict=True):
        edges_of_term[0] = xp.where(listable, term, np.inf).min()
    bands = xp.minimum(*(edges[nth, 1:].searchsorted(terms[nth], side="right") for nth in range(2)))
    return bands.astype(np.uint8), xp.ascontiguousarray(edges.T)

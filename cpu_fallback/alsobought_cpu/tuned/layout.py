"""A job as the kernels take it, and the steps with which any row begins and ends."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Form, Job, Windows
from alsobought_cpu.tuned.columns import Bands, Columns, arrange_columns
from alsobought_cpu.tuned.compiling import step
from alsobought_cpu.tuned.operands import Buyers, Histories, InParallel, lay_out
from alsobought_cpu.tuned.scoring import Row
from alsobought_cpu.tuned.selecting import Lists, Shortlist, trim, write_list
from alsobought_cpu.tuned.tuning import Tuning


class Layout(NamedTuple):
    columns: Columns
    bands: Bands
    histories: Histories
    buyers: Buyers
    windows: Windows | None
    form: Form
    row_terms: Array
    row_groups: Array  # int32[rows], or empty
    exclusion_starts: Array  # int64[rows + 1]
    exclusions: Array  # int32
    k: int
    min_support: int
    tuning: Tuning

    @classmethod
    def of(cls, job: Job, tuning: Tuning, threads: int, in_parallel: InParallel) -> "Layout":
        updates = np.einsum("i,i", np.diff(job.left.starts), np.diff(job.right.starts))
        columns, bands = arrange_columns(job, float(updates), tuning)
        histories, buyers = lay_out(job, columns, tuning, threads, in_parallel)
        excluded, nothing = job.exclusions, np.zeros(0, np.int32)
        return cls(
            columns=columns,
            bands=bands,
            histories=histories,
            buyers=buyers,
            windows=job.windows,
            form=job.form,
            row_terms=np.ascontiguousarray(job.row_terms),
            row_groups=nothing if job.groups is None else job.groups.of_row,
            exclusion_starts=np.zeros_like(buyers.starts) if excluded is None else excluded.starts,
            exclusions=nothing if excluded is None else excluded.indices,
            k=job.k,
            min_support=job.min_support,
            tuning=tuning,
        )


@step
def row_of(layout: Layout, number: int) -> Row:
    group = layout.row_groups[number] if len(layout.row_groups) else 0
    return Row(layout.form, layout.row_terms[number], group, layout.k, layout.min_support)


@step
def excluded_from(layout: Layout, number: int) -> tuple[int, int]:
    return layout.exclusion_starts[number], layout.exclusion_starts[number + 1]


@step
def finish_row(layout: Layout, shortlist: Shortlist, held: int, lists: Lists, nth: int, written: int) -> int:
    """Write the list of the block's nth row after the `written` entries before it, and return its length."""
    if held > layout.k + 24 + (layout.k >> 2):
        held, _ = trim(shortlist, held, layout.k)
    length = write_list(shortlist, held, layout.k, layout.tuning.sort_leaf, lists, written)
    lists.lengths[nth] = length
    return length

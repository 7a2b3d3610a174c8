"""A job as the kernels take it, and the steps with which any row begins and ends."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Form, Job, Windows
from alsobought_cpu.compiling import step
from alsobought_cpu.tuned.columns import Bands, Columns, arrange_columns
from alsobought_cpu.tuned.operands import Buyers, Histories, InParallel, lay_out
from alsobought_cpu.tuned.scoring import Pairs, Row
from alsobought_cpu.tuned.selecting import Lists, Shortlist, enough_for, trim, write_list
from alsobought_cpu.tuned.tuning import Tuning
from alsobought_cpu.tuned.windows import by_purchase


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
    light_updates: Array  # int64, by a counter's bytes: the most that a light row has
    tuning: Tuning

    @classmethod
    def of(cls, job: Job, tuning: Tuning, threads: int, in_parallel: InParallel) -> "Layout":
        updates = np.einsum("i,i", np.diff(job.left.starts), np.diff(job.right.starts))
        columns, bands = arrange_columns(job, float(updates), tuning)
        operands = job if job.windows is None else by_purchase(job, job.windows)
        histories, buyers = lay_out(operands, columns, tuning, threads, in_parallel)
        excluded, nothing = job.exclusions, np.zeros(0, np.int32)
        scan_costs = np.arange(5) * columns.tail * tuning.scan_cost + len(bands.edges) * tuning.band_cost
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
            light_updates=np.minimum(scan_costs, 2**15).astype(np.int64),  # running counts have 16 bits
            tuning=tuning,
        )


@step
def start_row(layout: Layout, number: int, pairs: Pairs, shortlist: Shortlist) -> Row:
    return Row(
        layout.buyers.starts[number],
        layout.buyers.starts[number + 1],
        layout.exclusions[layout.exclusion_starts[number] : layout.exclusion_starts[number + 1]],
        layout.form,
        layout.row_terms[number],
        layout.row_groups[number] if len(layout.row_groups) else 0,
        layout.k,
        layout.min_support,
        layout.columns,
        pairs,
        shortlist,
    )


@step
def finish_row(layout: Layout, row: Row, held: int, lists: Lists, written: int) -> int:
    """Write the row's list after the `written` entries before it, and return its length."""
    if held > enough_for(row.k):
        held, _ = trim(row.shortlist, held, row.k)
    return write_list(row.shortlist, held, row.k, layout.tuning.sort_leaf, lists, written)

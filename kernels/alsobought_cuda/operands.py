"""A job's two matrices as the kernels read them: the left by row, and the right by customer."""

from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Job, Namespace
from alsobought_cuda.device import Device


class Buyers(NamedTuple):
    """The left operand by row. Row i has the buyers from `starts[i]` to `starts[i + 1]`, in any order."""

    starts: Array  # int64[rows + 1]
    customers: Array  # int32[entries]
    origins: Array | None  # int64[entries]: the entry of `left` behind each, unless there are only counts
    updates: Array  # int64[rows]: the summed lengths of the buyers' histories


def transpose(device: Device, job: Job) -> Buyers:
    xp, left, entries = device.xp, job.left, len(job.left.indices)
    starts = starts_of(xp, left.column_counts)
    origins = None if left.values is None and job.windows is None else xp.empty(entries, np.int64)
    buyers = Buyers(starts, xp.empty(entries, np.int32), origins, xp.zeros(left.width, np.int64))
    device.loop(
        "transpose",
        entries,
        left_starts=left.starts,
        left_indices=left.indices,
        right_starts=job.right.starts,
        cursors=starts.copy().view(np.uint64),
        updates=buyers.updates.view(np.uint64),
        buyers=buyers.customers,
        origins=origins,
        entries=entries,
        customers=left.height,
    )
    return buyers


def operand_fields(job: Job, buyers: Buyers) -> dict[str, Any]:
    """The fields of the kernels' `Operands`."""
    windows = job.windows
    return {
        "buyer_starts": buyers.starts,
        "buyers": buyers.customers,
        "buyer_values": None if job.left.values is None else job.left.values.take(buyers.origins),
        "origins": windows and buyers.origins,
        "history_starts": job.right.starts,
        "histories": job.right.indices,
        "history_values": job.right.values,
        "columns": job.right.width,
        "left_time_starts": windows and windows.left_starts,
        "left_times": windows and windows.left_times,
        "right_time_starts": windows and windows.right_starts,
        "right_times": windows and windows.right_times,
        "spans": windows and windows.spans,
        "span_count": len(windows.spans) if windows else 0,
        "ordered": bool(windows and windows.ordered),
    }


def starts_of(xp: Namespace, lengths: Array) -> Array:
    """int64[len(lengths) + 1]: where each of these lengths starts when they lie end to end."""
    starts = xp.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=starts[1:])
    return starts

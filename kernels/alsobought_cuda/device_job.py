"""A job on the device, as the kernels that make lists take it."""

from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Job
from alsobought_cuda.device import Device, Kernel
from alsobought_cuda.operands import operand_fields, starts_of, transpose
from alsobought_cuda.scoring import scoring_fields
from alsobought_cuda.sources import Variant
from alsobought_cuda.tuning import Team, Tuning, most_kept, teams


class Work(NamedTuple):
    """Some rows, and how much there is to do for each."""

    rows: Array  # int32
    buyers: Array  # int64
    updates: Array  # int64: the summed lengths of the buyers' histories; 0 where the list must be empty

    def of(self, chosen: slice | Array) -> "Work":
        return Work(*(array[chosen] for array in self))


class Rooms(NamedTuple):
    """Device memory for some lists, each of which has room for the longest that it can be."""

    room_starts: Array  # int64[lists + 1]
    keys: Array  # uint64: a score and a neighbour
    supports: Array  # int32
    lengths: Array  # int32[lists]


class DeviceJob:
    """A job with its left operand transposed, and the arguments that all of its batches share."""

    def __init__(self, device: Device, tuning: Tuning, job: Job) -> None:
        self.device, self.tuning, self.job = device, tuning, job
        self.teams = teams(tuning, job, device.shared_bytes)
        # A list needs room for k, or for twice that where it is its own shortlist.
        self.longest_room = min(job.k if self.teams[0].shortlist_capacity else 2 * job.k, job.right.width)

        buyers, counts, rows = transpose(device, job), job.left.column_counts, job.chosen_rows
        self.operands = operand_fields(job, buyers)
        self._scoring = scoring_fields(job)
        self.work = Work(rows, counts.take(rows), (buyers.updates * (counts >= job.min_support)).take(rows))

    def kernel(self, name: str) -> Kernel:
        """The named kernel, compiled for this job's way of counting and score form."""
        return self.device.kernel(name, Variant.of(self.job))

    def rooms(self, sizes: Array) -> Rooms:
        """Allocate a room of each size, holding an empty list."""
        xp = self.device.xp
        starts = starts_of(xp, sizes)
        total = int(starts[-1])
        keys, supports = xp.empty(total, np.uint64), xp.empty(total, np.int32)
        return Rooms(starts, keys, supports, xp.zeros(len(sizes), np.int32))

    def list_fields(self, team: Team, rooms: Rooms) -> dict[str, Any]:
        """The fields of the kernels' `Lists`."""
        k, capacity = self.job.k, team.shortlist_capacity
        return {**rooms._asdict(), "k": k, "most_kept": most_kept(k), "shortlist_capacity": capacity}

    def listing_fields(self, team: Team, rooms: Rooms) -> dict[str, Any]:
        """The fields of the kernels' `Listing`."""
        return {
            **self._scoring,
            **self.list_fields(team, rooms),
            "tally_words": team.tally_words,
            "most_probes": self.tuning.most_probes,
            "longest_span": self.tuning.longest_span,
        }

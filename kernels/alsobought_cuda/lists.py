"""A job on the device: transposed once, and then turned into lists a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Block, Job, Namespace
from alsobought_cuda.device import Device
from alsobought_cuda.sources import Variant
from alsobought_cuda.tuning import HASH_LOAD, WARP, Tuning, teams

# Device memory for an entry of a batch: its room, its packed form, and one of the batch being copied.
ENTRY_BYTES = 3 * 12
ROW_ENTRIES = 2  # what a row's own arrays take, in such entries


class Buyers(NamedTuple):
    """The left operand by row. Row i has the buyers from `starts[i]` to `starts[i + 1]`, in any order."""

    starts: Array  # int64[rows + 1]
    customers: Array  # int32[entries]
    origins: Array | None  # int64[entries]: the entry of `left` behind each, unless there are only counts
    updates: Array  # int64[rows]: the summed lengths of the buyers' histories


def transpose(device: Device, job: Job) -> Buyers:
    xp, left, entries = device.xp, job.left, len(job.left.indices)
    starts = _starts(xp, left.column_counts)
    origins = None if left.values is None and job.windows is None else xp.empty(entries, np.int64)
    buyers = Buyers(starts, xp.empty(entries, np.int32), origins, xp.zeros(left.width, np.int64))
    device.loop(
        "transpose",
        entries,
        left_starts=left.starts,
        left_indices=left.indices,
        right_starts=job.right.starts,
        cursors=starts.astype(np.uint64),
        updates=buyers.updates.view(np.uint64),
        buyers=buyers.customers,
        origins=origins,
        entries=entries,
        customers=left.height,
    )
    return buyers


class Lists:
    """Iterating gives the job's Blocks, with their arrays finished but still on the device."""

    def __init__(self, device: Device, tuning: Tuning, job: Job) -> None:
        self._device, self._tuning = device, tuning
        self._top_k = device.kernel("top_k", Variant.of(job))
        xp = device.xp

        buyers = transpose(device, job)
        self._fields = _job_fields(xp, job, buyers)
        self._rows = job.chosen_rows
        # A row with too few buyers has an empty list, so it gets no block.
        updates = (buyers.updates * (job.left.column_counts >= job.min_support)).take(self._rows)
        self._wanted_slots = xp.ceil(updates / HASH_LOAD).astype(np.int64)

        slot_words = 2 if job.counts_only else 4
        self._teams = teams(tuning, job.k, slot_words, device.shared_bytes)
        self._team_slots = xp.asarray([0, *(team.tally_words // slot_words for team in self._teams[:-1])])

        # A list needs room for k, or for twice that where it is its own shortlist.
        longest = job.k if self._teams[0].shortlist_capacity else 2 * job.k
        self._rooms = xp.minimum(updates, min(longest, job.right.width))
        self._costs = _starts(xp, self._rooms + ROW_ENTRIES + updates // tuning.updates_per_entry)

    def __iter__(self) -> Iterator[Block]:
        budget = min(self._tuning.batch_entries, self._device.free_bytes() // (2 * ENTRY_BYTES))
        start, total = 0, int(self._costs[-1])
        while start < len(self._rows):
            within = self._costs.searchsorted(self._costs[start : start + 1] + budget, side="right")
            stop = max(start + 1, int(within[0]) - 1)
            try:
                block = self._batch(slice(start, stop), int(self._costs[stop]) / total)
            except MemoryError:
                if stop == start + 1:
                    raise
                budget = int(self._costs[stop] - self._costs[start]) // 2
            else:
                yield block
                start = stop

    def _batch(self, part: slice, progress: float) -> Block:
        device, xp = self._device, self._device.xp
        rows, wanted_slots = self._rows[part], self._wanted_slots[part]
        room_starts = _starts(xp, self._rooms[part])
        room = int(room_starts[-1])
        rooms = {
            "room_starts": room_starts,
            "keys": xp.empty(room, np.uint64),
            "supports": xp.empty(room, np.int32),
        }
        lengths = xp.zeros(len(rows), np.int32)

        # The device starts blocks in order, so with the heaviest first none is left to run alone at the end.
        queue = xp.argsort(-wanted_slots)
        ends = (wanted_slots > self._team_slots[:, None]).sum(axis=1).tolist()
        for team, begin, end in reversed(list(zip(self._teams, [*ends[1:], 0], ends, strict=True))):
            if end > begin:
                self._top_k(
                    end - begin,
                    team.threads,
                    team.shared_bytes,
                    **self._fields,
                    **rooms,
                    queue=queue[begin:end],
                    rows=rows,
                    wanted_slots=wanted_slots,
                    lengths=lengths,
                    tally_words=team.tally_words,
                    shortlist_capacity=team.shortlist_capacity,
                    most_probes=self._tuning.most_probes,
                )

        starts = _starts(xp, lengths)
        entries = int(starts[-1])
        neighbours, scores, support = (xp.empty(entries, kind) for kind in (np.int32, np.float32, np.int32))
        device.loop(
            "pack",
            WARP * len(rows),
            **rooms,
            packed_starts=starts,
            packed_neighbours=neighbours,
            packed_scores=scores,
            packed_supports=support,
            lists=len(rows),
        )
        device.wait()
        return Block(rows, lengths, neighbours, scores, support, progress)


def _job_fields(xp: Namespace, job: Job, buyers: Buyers) -> dict[str, Any]:
    """The fields of `TopK` that are the same for every batch."""
    windows, exclusions, groups = job.windows, job.exclusions, job.groups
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
        "scalars": xp.asarray(np.array(job.form, np.float64)),
        "row_terms": xp.ascontiguousarray(job.row_terms),
        "column_terms": xp.ascontiguousarray(job.column_terms),
        "candidates": job.candidates,
        "exclusion_starts": exclusions and exclusions.starts,
        "exclusions": exclusions and exclusions.indices,
        "row_groups": groups and groups.of_row,
        "column_groups": groups and groups.of_column,
        "min_support": job.min_support,
        "k": job.k,
    }


def _starts(xp: Namespace, lengths: Array) -> Array:
    """int64[len(lengths) + 1]: where each of these lengths starts when they lie end to end."""
    return xp.concatenate([xp.zeros(1, np.int64), lengths.cumsum(dtype=np.int64)])

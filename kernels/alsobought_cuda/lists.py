"""Turning a job into lists on the device, a batch of rows at a time."""

from collections.abc import Iterator

import numpy as np

from alsobought.contract import Array, Block, Job
from alsobought.contract.device_memory import free_device_memory
from alsobought_cuda.device import Device
from alsobought_cuda.device_job import DeviceJob, Rooms, Work
from alsobought_cuda.heavy import HeavyRows
from alsobought_cuda.operands import starts_of
from alsobought_cuda.tuning import WARP, Tuning

# Device memory for an entry of a batch: its room, its packed form, and one of the batch being copied.
ENTRY_BYTES = 3 * 12
ROW_ENTRIES = 2  # what a row's own arrays take, in such entries


class Lists:
    """Iterating gives the job's Blocks, with their arrays still on the device."""

    def __init__(self, device: Device, tuning: Tuning, job: Job) -> None:
        self._device, self._tuning = device, tuning
        self._on_device = on_device = DeviceJob(device, tuning, job)
        xp, updates = device.xp, on_device.work.updates

        self._room_sizes = xp.minimum(updates, on_device.longest_room)
        entries = self._room_sizes + ROW_ENTRIES
        self._costs = starts_of(xp, entries + updates // tuning.updates_per_entry)
        self._total_cost = int(self._costs[-1])
        batches = self._total_cost // tuning.batch_entries + 1
        self._heavy_rows = HeavyRows(on_device, int(updates.sum()) // batches)
        self._heavy = self._heavy_rows.among(on_device.work)
        self._bytes = starts_of(
            xp, entries * ENTRY_BYTES + updates * self._heavy * self._heavy_rows.update_bytes
        )
        # With little shared memory, a larger block may have the smaller table. Then it gets no rows.
        slots = np.maximum.accumulate([0, *(team.hash_slots for team in on_device.teams[:-1])])
        self._team_slots = xp.asarray(slots)

    def __iter__(self) -> Iterator[Block]:
        start, memory = 0, free_device_memory(self._device.xp) // 2
        while start < len(self._heavy):
            stop = self._end_of_batch(start, memory)
            try:
                block = self._batch(slice(start, stop), int(self._costs[stop]) / self._total_cost)
            except MemoryError:
                if stop == start + 1:
                    raise
                memory = int(self._bytes[stop] - self._bytes[start]) // 2
            else:
                yield block
                start = stop

    def _end_of_batch(self, start: int, memory: int) -> int:
        by_cost, by_memory = (
            totals.searchsorted(totals[start : start + 1] + limit, side="right")
            for totals, limit in ((self._costs, self._tuning.batch_entries), (self._bytes, memory))
        )
        return max(start + 1, int(self._device.xp.minimum(by_cost, by_memory)[0]) - 1)

    def _batch(self, part: slice, progress: float) -> Block:
        xp, work, heavy = self._device.xp, self._on_device.work.of(part), self._heavy[part]
        rooms = self._on_device.rooms(self._room_sizes[part])
        if len(queue := xp.flatnonzero(heavy)):
            queue = queue.take(xp.argsort(-work.updates.take(queue)))
            self._heavy_rows.make_lists(work.of(queue), queue, rooms)
        self._make_light_lists(work, self._tuning.wanted_slots(work.updates * ~heavy), rooms)
        return self._packed(work.rows, rooms, progress)

    def _make_light_lists(self, work: Work, wanted_slots: Array, rooms: Rooms) -> None:
        """Give each row that wants any slots a block of its own."""
        on_device = self._on_device
        # The device starts blocks in order, so with the largest first none is left to run alone at the end.
        queue = self._device.xp.argsort(-wanted_slots)
        ends = (wanted_slots > self._team_slots[:, None]).sum(axis=1).tolist()
        for team, begin, end in reversed(list(zip(on_device.teams, [*ends[1:], 0], ends, strict=True))):
            if end > begin:
                on_device.kernel("top_k")(
                    end - begin,
                    team.threads,
                    team.shared_bytes,
                    **on_device.operands,
                    **on_device.listing_fields(team, rooms),
                    queue=queue[begin:end],
                    rows=work.rows,
                    wanted_slots=wanted_slots,
                )

    def _packed(self, rows: Array, rooms: Rooms, progress: float) -> Block:
        xp = self._device.xp
        starts = starts_of(xp, rooms.lengths)
        entries = int(starts[-1])
        neighbours, scores, support = (xp.empty(entries, kind) for kind in (np.int32, np.float32, np.int32))
        self._device.loop(
            "pack",
            WARP * len(rows),
            room_starts=rooms.room_starts,
            keys=rooms.keys,
            supports=rooms.supports,
            packed_starts=starts,
            packed_neighbours=neighbours,
            packed_scores=scores,
            packed_supports=support,
            lists=len(rows),
        )
        return Block(rows, rooms.lengths, neighbours, scores, support, progress)

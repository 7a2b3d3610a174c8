"""Heavy rows, each of which is shared between many blocks. `cuda/heavy.cuh` says how."""

from functools import cached_property
from typing import Any

import numpy as np

from alsobought.contract import Array, to_host
from alsobought_cuda.device_job import DeviceJob, Rooms, Work
from alsobought_cuda.operands import starts_of
from alsobought_cuda.tuning import lineup_bytes

FEWEST_BLOCKS = 128  # a block gets at most an equal share of a batch between so many, or one a multiprocessor


class HeavyRows:
    """Tells which of a job's rows are heavy, and makes their lists."""

    def __init__(self, on_device: DeviceJob, batch_updates: int) -> None:
        """`batch_updates` is the work of an average batch."""
        self._on_device, self._tuning, self._team = on_device, on_device.tuning, on_device.teams[-1]
        self._xp, self._job = on_device.device.xp, on_device.job
        blocks = max(FEWEST_BLOCKS, on_device.device.multiprocessors)
        self._block_updates = max(batch_updates // blocks, self._tuning.least_split_updates)
        self.update_bytes = 4 if self._job.counts_only else 12  # between partitioning and counting

    def among(self, work: Work) -> Array:
        """Whether each row would keep its batch waiting, or spend its time visiting buyers for every tile."""
        tiles = self._tiles(work.updates)
        revisits = (tiles > 1) & (work.updates < work.buyers * tiles * self._tuning.visit_updates)
        return revisits | (work.updates > self._block_updates)

    def make_lists(self, work: Work, queue: Array, rooms: Rooms) -> None:
        """Launch the kernels that put the list of each of these rows in the room that `queue` names."""
        xp, on_device, team, width = self._xp, self._on_device, self._team, self._job.right.width
        buyers, updates = to_host(work.buyers), to_host(work.updates)
        slices, parts = self._slices(buyers, updates), self._parts(updates)
        part_rooms = np.minimum(_divided(width, parts), on_device.longest_room).repeat(parts)
        part_lists = on_device.rooms(xp.asarray(part_rooms))
        heavy = {
            "rows": work.rows,
            "slice_starts": xp.asarray(starts_of(np, slices)),
            "part_starts": xp.asarray(starts_of(np, parts)),
            "piece_starts": xp.asarray(starts_of(np, slices * parts)),
            **self._pieces(int((slices * parts).sum()), int(updates.sum())),
        }

        threads = self._tuning.slice_threads
        on_device.kernel("partition")(
            int(slices.sum()),
            threads,
            lineup_bytes(threads) + 8 + 4 * threads,
            **on_device.operands,
            **heavy,
            owners=self._owners(slices),
            longest_span=self._tuning.longest_span,
            written=xp.zeros(1, np.uint64),
        )
        on_device.kernel("top_k_of_part")(
            len(part_rooms),
            team.threads,
            team.shared_bytes,
            **on_device.listing_fields(team, part_lists),
            **heavy,
            owners=self._owners(parts),
            wanted_slots=xp.asarray(self._tuning.wanted_slots(_divided(updates, parts))),
            columns=width,
        )
        merging = on_device.teams[len(on_device.teams) // 2 - 1]
        on_device.device.kernel("merge")(
            len(queue),
            merging.threads,
            merging.shortlist_bytes,
            **on_device.list_fields(merging, rooms),
            **{f"part_{name}": array for name, array in part_lists._asdict().items()},
            queue=queue,
            part_starts=heavy["part_starts"],
        )

    def _tiles(self, updates: Array) -> Array:
        """The passes that one block would need for a row, with hash tables or with dense counters."""
        hashed = _divided(self._tuning.wanted_slots(updates), self._team.hash_slots)
        return np.minimum(hashed, _divided(self._job.right.width, self._team.dense_width))

    def _parts(self, updates: Array) -> Array:
        """Enough for each to be one tile, and no more than a block's share of the work."""
        wanted = np.maximum(self._tiles(updates), _divided(updates, self._block_updates))
        return np.minimum(wanted, min(self._tuning.slice_threads, self._job.right.width))

    def _slices(self, buyers: Array, updates: Array) -> Array:
        by_work = np.minimum(_divided(updates, self._tuning.least_split_updates), buyers)
        return np.maximum(by_work, _divided(buyers, self._slice_buyers))

    @cached_property
    def _slice_buyers(self) -> int:
        """A slice has a thread for each buyer, and counts their updates in 32 bits."""
        starts = self._job.right.starts
        return min(self._tuning.slice_threads, (2**31 - 1) // int((starts[1:] - starts[:-1]).max()))

    def _pieces(self, count: int, updates: int) -> dict[str, Any]:
        xp, weighted = self._xp, not self._job.counts_only
        return {
            "piece_begins": xp.empty(count, np.int64),
            "piece_lengths": xp.empty(count, np.int32),
            "update_columns": xp.empty(updates, np.int32),
            "update_lefts": xp.empty(updates, np.int32) if weighted else None,
            "update_rights": xp.empty(updates, np.int32) if weighted else None,
        }

    def _owners(self, blocks: Array) -> Array:
        """For each block of a launch in which row h has `blocks[h]` of them, its row."""
        return self._xp.asarray(np.arange(len(blocks), dtype=np.int32).repeat(blocks))


def _divided(total: Array, divisor: Array) -> Array:
    """The quotient, rounded up."""
    return (total + (divisor - 1)) // divisor

"""The sizes that decide how fast a job runs, and never what it gives. None has been tuned on a card yet."""

from dataclasses import dataclass
from typing import NamedTuple

WARP = 32
MOST_THREADS = 1024  # in a block; this leaves each thread 64 registers
HASH_LOAD = 5 / 8  # how full a hash table may get: a fuller one is quicker to scan and slower to fill


@dataclass(frozen=True, kw_only=True)
class Tuning:
    # A row goes to the smallest block whose hash table holds it. The last takes all shared memory.
    block_threads: tuple[int, ...] = (32, 128, 512, MOST_THREADS)
    slots_per_thread: int = 16  # more keeps rows in smaller blocks, but fewer of those fit a multiprocessor
    most_shared_bytes: int = 1 << 20  # the device's own limit holds too
    most_probes: int = 128  # a hash table that needs more is given up for a narrower tile
    largest_shared_k: int = 512  # beyond this, shortlists would crowd out the counters, so they move out
    batch_entries: int = 1 << 23  # larger batches keep the device fuller, and smaller ones are copied sooner
    updates_per_entry: int = 1 << 12  # counts work toward a batch's size, which bounds the wait for Ctrl-C
    copy_entries: int = 1 << 19  # what one thread brings to the host at a time


# Sizes at which a few hundred purchases take every path through the kernels.
TINY = Tuning(
    block_threads=(32, 64),
    slots_per_thread=1,
    most_shared_bytes=2048,
    most_probes=6,
    largest_shared_k=16,
    batch_entries=2048,
    copy_entries=512,
)


class Team(NamedTuple):
    """One shape of block for `top_k`."""

    threads: int
    shortlist_capacity: int
    tally_words: int

    @property
    def shared_bytes(self) -> int:
        lineup = 12 * self.threads + 4 * (self.threads // WARP)
        return lineup + 12 * self.shortlist_capacity + 4 + 4 * self.tally_words


def teams(tuning: Tuning, k: int, slot_words: int, shared_bytes: int) -> list[Team]:
    """From the smallest to the largest. `slot_words` is the size of a slot in a hash table."""
    shared_bytes = min(shared_bytes, tuning.most_shared_bytes)
    shapes = []
    for threads in tuning.block_threads:
        # At least twice k, so that each trim frees half, and a power of two, which suits the sort.
        capacity = max(1 << (2 * k - 1).bit_length(), threads) if k <= tuning.largest_shared_k else 0
        words = (shared_bytes - Team(threads, capacity, 0).shared_bytes) // 4
        if threads < tuning.block_threads[-1]:
            words = min(words, threads * tuning.slots_per_thread * slot_words)
        shapes.append(Team(threads, capacity, words))
    return shapes

"""The sizes that decide how fast a job runs, and never what it gives. None has been tuned on a card yet."""

from dataclasses import dataclass
from typing import NamedTuple

from alsobought.contract import Array, Form, Job

WARP = 32
MOST_THREADS = 1024  # in a block; this leaves each thread 64 registers
FEWER_THREADS = 640  # and this 96, which the longer score forms need
BANDS = WARP  # of columns that share a bound; the smallest block has a thread for each


@dataclass(frozen=True, kw_only=True)
class Tuning:
    # A row goes to the smallest block whose hash table holds it. The last takes all shared memory.
    block_threads: tuple[int, ...] = (32, 128, 512, MOST_THREADS)
    slots_per_thread: int = 16  # more keeps rows in smaller blocks, but fewer of those fit a multiprocessor
    most_shared_bytes: int = 1 << 20  # the device's own limit holds too
    slots_per_8_updates: int = 13  # a smaller hash table is quicker to scan and slower to fill
    most_probes: int = 128  # a hash table that needs more is given up for a narrower tile
    largest_shared_k: int = 512  # beyond this, shortlists would crowd out the counters, so they move out
    longest_span: int = 1 << 20  # what a thread lines up at a time; a block's must add up to under 2**31

    # A heavy row is shared between blocks.
    visit_updates: int = 24  # what visiting a buyer for each tile costs, in updates that are partitioned
    least_split_updates: int = 1 << 17  # a smaller row is no long wait, whatever its share of a batch
    slice_threads: int = 512  # of a block that partitions: the most buyers in a slice, and parts in a row

    batch_entries: int = 1 << 23  # larger batches keep the device fuller, and smaller ones are copied sooner
    updates_per_entry: int = 1 << 12  # counts work toward a batch's size, which bounds the wait for Ctrl-C

    def wanted_slots(self, updates: Array) -> Array:
        """The size of a hash table that holds so many updates, even if no two share a column."""
        return (updates * self.slots_per_8_updates + 7) // 8


# Sizes at which a few hundred purchases take every path through the kernels.
TINY = Tuning(
    block_threads=(32, 64),
    slots_per_thread=1,
    most_shared_bytes=2432,
    most_probes=6,
    largest_shared_k=16,
    longest_span=100,
    visit_updates=3,
    least_split_updates=1000,
    slice_threads=64,
    batch_entries=2048,
)


class Team(NamedTuple):
    """One shape of block for making a list."""

    threads: int
    shortlist_capacity: int
    tally_words: int
    counter_words: int  # the support, and with weights or windows the two halves of the dot product

    @property
    def dense_width(self) -> int:
        """The columns in a tile that has a counter for each."""
        return self.tally_words // self.counter_words

    @property
    def hash_slots(self) -> int:
        return self.tally_words // (self.counter_words + 1)

    @property
    def shortlist_bytes(self) -> int:
        return 12 * self.shortlist_capacity + 8

    @property
    def shared_bytes(self) -> int:
        return lineup_bytes(self.threads) + self.shortlist_bytes + 8 * BANDS + 4 * self.tally_words


def lineup_bytes(threads: int) -> int:
    return 12 * threads + 4 * WARP


def teams(tuning: Tuning, job: Job, shared_bytes: int) -> list[Team]:
    """The shapes of block for a job, from the smallest to the largest."""
    shared_bytes = min(shared_bytes, tuning.most_shared_bytes)
    counter_words = 1 if job.counts_only else 3
    shapes = []
    for wanted in tuning.block_threads:
        threads = min(wanted, most_threads(job.form))
        # At least twice k, so that each trim frees a good part.
        capacity = max(2 * _power_of_two_from(job.k), threads) if job.k <= tuning.largest_shared_k else 0
        words = (shared_bytes - Team(threads, capacity, 0, counter_words).shared_bytes) // 4
        if wanted < tuning.block_threads[-1]:
            words = min(words, threads * tuning.slots_per_thread * (counter_words + 1))
        else:  # what a narrow job leaves of shared memory serves as cache
            words = min(words, (job.right.width + 2) * counter_words)
        shapes.append(Team(threads, capacity, words, counter_words))
    return shapes


def most_threads(form: Form) -> int:
    return MOST_THREADS if form.cost <= 1 else FEWER_THREADS


def most_kept(k: int) -> int:
    """The most keys that trimming a shortlist keeps. Sorting them takes no more rounds than sorting k."""
    return min(_power_of_two_from(k), k + k // 2, 2**31 - 1)


def _power_of_two_from(number: int) -> int:
    return 1 << (number - 1).bit_length()

"""The loops that follow a job: who voted for an item, and what still fits in a list. All are in integers."""

import threading
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought_cpu.compiling import kernel, step
from alsobought_cpu.lanes import LINE, prefetch

FETCH_AHEAD = 2  # purchases between asking for a list and reading it


class Rows(NamedTuple):
    """A `Sparse` with int32 values, as kernels take it."""

    starts: Array
    indices: Array
    values: Array


class Spans(NamedTuple):
    """Row r has the items from `starts[r]` up to `stops[r]`."""

    starts: Array  # int64[rows]
    stops: Array
    items: Array  # int32


class Offer(NamedTuple):
    """Spans of items in order of preference."""

    starts: Array
    stops: Array
    items: Array
    scores: Array  # float32, beside the items
    reasons: Array  # int8
    because: Array  # int32: an item, or -1


class Picks(NamedTuple):
    """Lists that are being filled, a row for each customer."""

    lengths: Array  # int64[rows]
    items: Array  # int32[rows, room]
    scores: Array
    reasons: Array
    because: Array

    @classmethod
    def empty(cls, rows: int, room: int) -> "Picks":
        columns = (np.zeros((rows, room), dtype) for dtype in (np.int32, np.float32, np.int8, np.int32))
        return cls(np.zeros(rows, np.int64), *columns)

    def filled(self) -> Array:
        """bool[rows, room]"""
        return np.arange(self.items.shape[1]) < self.lengths[:, None]

    def as_offer(self) -> Offer:
        starts = np.arange(len(self.lengths)) * self.items.shape[1]
        return Offer(starts, starts + self.lengths, *(column.ravel() for column in self[1:]))


class Votes(NamedTuple):
    """Beside the items of an offer."""

    totals: Array  # int64
    strongest: Array  # int64: the largest single vote
    entries: Array  # int64: the purchase that cast it, or -1
    voters: Array  # int32

    @classmethod
    def none(cls, size: int) -> "Votes":
        return cls(
            np.zeros(size, np.int64), np.zeros(size, np.int64), np.full(size, -1), np.zeros(size, np.int32)
        )


class _Scratch(threading.local):
    """A cell for each item, which every kernel leaves at 0. One customer then costs only what they touch."""

    size = 0

    def for_items(self, size: int) -> "_Scratch":
        if size > self.size:
            self.sums, self.marks, self.counts = (
                np.zeros(size, kind) for kind in (np.int64, np.int32, np.int32)
            )
            self.size = size
        return self


scratch = _Scratch()


@kernel
def sum_votes(
    voters: Rows, customer: int, lists: Rows, only_new: bool, sums: Array, items: Array, totals: Array
) -> int:
    """One row of the job's product: the items that get votes, their totals, and how many they are."""
    count = 0
    for entry in range(voters.starts[customer], voters.starts[customer + 1]):
        bought, weight = voters.indices[entry], np.int64(voters.values[entry])
        for at in range(lists.starts[bought], lists.starts[bought + 1]):
            item = np.uint32(lists.indices[np.uintp(at)])
            items[count] = item
            count += sums[item] == 0
            sums[item] += weight * lists.values[np.uintp(at)]
    if only_new:
        for item in voters.indices[voters.starts[customer] : voters.starts[customer + 1]]:
            sums[item] = 0
    for nth in range(count):
        totals[nth], sums[items[nth]] = sums[items[nth]], 0
    return count


@step
def _fetch_list(lists: Rows, item: int) -> None:
    for at in range(lists.starts[item], lists.starts[item + 1], LINE):
        prefetch(lists.indices, at)
        prefetch(lists.values, at)


@kernel
def trace_votes(
    voters: Rows,
    customers: Array,
    lists: Rows,
    offer: Offer,
    first: int,
    last: int,
    places: Array,
    found: Array,
    votes: Votes,
) -> None:
    """The votes for each offered item. Of equally strong purchases, the smaller id is the strongest."""
    for row in range(first, last):
        start, stop, customer = offer.starts[row], offer.stops[row], customers[row]
        for place in range(start, stop):
            places[offer.items[place]] = place - start + 1
        for entry in range(voters.starts[customer], voters.starts[customer + 1]):
            _fetch_list(lists, voters.indices[min(entry + FETCH_AHEAD, len(voters.indices) - 1)])
            span = slice(lists.starts[voters.indices[entry]], lists.starts[voters.indices[entry] + 1])
            listed, shares, count = lists.indices[span], lists.values[span], 0
            for at in range(len(listed)):  # few of them are on offer, and a branch could not tell which
                found[np.uintp(count)] = at
                count += places[np.uint32(listed[at])] != 0
            for at in found[:count]:
                place, vote = start + places[listed[at]] - 1, np.int64(voters.values[entry]) * shares[at]
                votes.totals[place] += vote
                votes.voters[place] += 1
                votes.entries[place] = entry if vote > votes.strongest[place] else votes.entries[place]
                votes.strongest[place] = max(vote, votes.strongest[place])
        for place in range(start, stop):
            places[offer.items[place]] = 0


@kernel
def extend(
    picks: Picks,
    rows: Array,
    limit: int,
    offer: Offer,
    barred: Spans,
    groups: Array,
    most: int,
    marks: Array,
    counts: Array,
) -> None:
    """Fill each list up to `limit` with offered items that are not in it, barred, or of a full group."""
    for nth, row in enumerate(rows):
        length, out = picks.lengths[row], barred.items[barred.starts[nth] : barred.stops[nth]]
        for item in out:
            marks[item] = 1
        for item in picks.items[row, :length]:
            marks[item] = 1
            counts[groups[item]] += 1
        for at in range(offer.starts[nth], offer.stops[nth]):
            item = offer.items[at]
            if length >= limit:
                break
            if not marks[item] and counts[groups[item]] < most:
                picks.items[row, length], picks.scores[row, length] = item, offer.scores[at]
                picks.reasons[row, length], picks.because[row, length] = offer.reasons[at], offer.because[at]
                counts[groups[item]] += 1
                length += 1
        picks.lengths[row] = length
        for item in out:
            marks[item] = 0
        for item in picks.items[row, :length]:
            marks[item] = counts[groups[item]] = 0

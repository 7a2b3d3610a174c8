"""Recommending's loops around a job: one customer's row of it, who voted for an item, what fits in a list."""

import threading
from typing import NamedTuple

import numpy as np

from alsobought.contract import SMALLEST_SCORE, Array
from alsobought.contract.forms import Ratio
from alsobought_cpu.compiling import kernel, score, step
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

    @property
    def room(self) -> int:
        return int(self.items.shape[1])

    def part(self, rows: slice) -> "Picks":
        return Picks(*(column[rows] for column in self))

    def filled(self) -> Array:
        """bool[rows, room]"""
        return np.arange(self.room) < self.lengths[:, None]

    def as_offer(self) -> Offer:
        starts = np.arange(len(self.lengths)) * self.room
        return Offer(starts, starts + self.lengths, *(column.ravel() for column in self[1:]))


class Votes(NamedTuple):
    """Beside the items of an offer."""

    totals: Array  # int64
    strongest: Array  # int64: the largest single vote
    entries: Array  # int64: the purchase that cast it, or -1
    voters: Array  # int32

    @classmethod
    def none(cls, *shape: int) -> "Votes":
        totals, strongest = np.zeros((2, *shape), np.int64)
        return cls(totals, strongest, np.full(shape, -1), np.zeros(shape, np.int32))


class _Scratch(threading.local):
    """Arrays with a cell for each item, so that one customer costs only what they touch."""

    size = -1

    def for_items(self, size: int) -> "_Scratch":
        if size > self.size:
            self.sums, self.keys = np.zeros((2, size + 1), np.int64)
            self.marks, self.counts, self.found = np.zeros((3, size + 1), np.int32)
            self.size = size
        return self


scratch = _Scratch()  # every kernel leaves `sums`, `marks` and `counts` at 0


@kernel
def score_votes(
    voters: Rows,
    customer: int,
    lists: Rows,
    only_new: bool,
    whole: float,
    divisors: Array,
    candidates: Array,
    sums: Array,
    keys: Array,
) -> int:
    """One row of the job of voting, to the bit. `keys` gets an `order_keys` for each item; returns how many.

    A back end would first lay the whole table out, and this touches only the customer's own lists.
    """
    voted = 0
    for entry in range(voters.starts[customer], voters.starts[customer + 1]):
        _fetch_list(lists, voters, entry + FETCH_AHEAD)
        bought, weight = voters.indices[entry], np.int64(voters.values[entry])
        for at in range(lists.starts[bought], lists.starts[bought + 1]):
            item = np.uint32(lists.indices[np.uintp(at)])
            keys[np.uintp(voted)] = item
            voted += sums[item] == 0
            sums[item] += weight * lists.values[np.uintp(at)]
    if only_new:
        for item in voters.indices[voters.starts[customer] : voters.starts[customer + 1]]:
            sums[item] = 0
    count = 0
    for item in keys[:voted]:
        exact, sums[item] = score(Ratio(0.0), float(sums[item]), (whole, 0.0), divisors[item], 0.0), 0
        keys[np.uintp(count)] = -np.int64(np.float32(exact).view(np.int32)) << 32 | item
        count += (exact >= SMALLEST_SCORE) & candidates[item]
    return count


@step
def _fetch_list(lists: Rows, voters: Rows, entry: int) -> None:
    item = voters.indices[min(entry, len(voters.indices) - 1)]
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
            _fetch_list(lists, voters, entry + FETCH_AHEAD)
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
    offer: Offer,
    barred: Spans,
    groups: Array,
    most: int,
    marks: Array,
    counts: Array,
) -> None:
    """Fill each list with offered items that are not in it, barred, or of a full group."""
    for nth, row in enumerate(rows):
        length, out = picks.lengths[row], barred.items[barred.starts[nth] : barred.stops[nth]]
        for item in out:
            marks[item] = 1
        for item in picks.items[row, :length]:
            marks[item] = 1
            counts[groups[item]] += 1
        for at in range(offer.starts[nth], offer.stops[nth]):
            item = offer.items[at]
            if length == picks.items.shape[1]:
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

"""Choosing and ordering the best k, with almost no branch that depends on the data.

A pair's key is its score's bits above the complement of its column, so a larger key comes first in a list.
"""

from typing import NamedTuple

from alsobought.contract import Array
from alsobought_cpu.compiling import signed, step, unsigned
from alsobought_cpu.lanes import bit_mask, count_bits, greatest, least, load, lowest_bit, store, zeros
from alsobought_cpu.tuned.columns import RUN

LOWEST_KEY = 1 << 32  # below the key of any score above zero
GULP = 8  # bits of a mask that are spelled out without asking whether they are there
PROBED = 16  # values compared at a time in the search for a threshold
RANKED = 32  # keys whose ranks are held in registers


class Shortlist(NamedTuple):
    """The pairs that may yet make one row's list."""

    keys: Array  # int64
    support: Array  # int32
    ranks: Array  # int64, scratch for sorting
    ends: Array  # int64, likewise


class Lists(NamedTuple):
    """The lists of a block, end to end. A row may scribble on `Tuning.sort_leaf` entries after its own."""

    lengths: Array
    neighbours: Array
    score_bits: Array
    support: Array


@step
def key_of(score_bits: int, column: int) -> int:
    return signed(score_bits) << 32 | 0xFFFFFFFF - column


@step
def enough_for(wanted: int) -> int:
    """Up to this many pairs, sorting the spare ones is cheaper than another pass to drop them."""
    return wanted + 12 + (wanted >> 3)


@step
def threshold(values: Array, count: int, wanted: int) -> int:
    """A value that `wanted` of `values[:count]` reach, and few more unless they tie, or else 0.

    A bisection, in which each probe also moves its end of the range on to the nearest value.
    """
    if count < wanted:
        return 0
    store(values, count, zeros(8, PROBED))
    low, high = 0, (1 << 8 * values.itemsize - 1) - 1
    while low < high:
        middle = high - (high - low >> 1)
        reached = 0
        nearest_above = nearest_below = load(values, 0, PROBED) - middle
        for start in range(0, count, PROBED):
            probed = load(values, start, PROBED)
            reached += count_bits(bit_mask(probed >= middle))
            # Unsigned, the differences of the values below wrap around to the top.
            nearest_above = min(nearest_above, probed - middle)
            nearest_below = max(nearest_below, probed - middle)
        if reached < wanted:
            high = middle + greatest(nearest_below)
        else:
            low = middle + least(nearest_above)
            if reached <= (wanted + enough_for(wanted)) // 2:
                break
    return low


@step
def pick(values: Array, start: int, stop: int, lowest: int, masks: Array, picked: Array) -> int:
    """List where `values[start:stop]` reach `lowest`. Zeros must fill the last run."""
    noted = 0
    for run in range(start, stop, RUN):
        noted = note(bit_mask(load(values, run, RUN) >= lowest), run, masks, noted)
    return spell_out(masks, noted, picked)


@step
def note(mask: int, run: int, masks: Array, noted: int) -> int:
    """Keep the mask of a run's chosen values, unless there is none. Returns the number of masks kept."""
    masks[unsigned(noted), 0], masks[unsigned(noted), 1] = mask, run
    return noted + (mask != 0)


@step
def spell_out(masks: Array, noted: int, picked: Array) -> int:
    """Turn the masks into the index of every chosen value, and return their number."""
    count = 0
    for nth in range(noted):
        mask, run = masks[nth, 0], masks[nth, 1]
        place, count = count, count + count_bits(mask)
        while place < count:
            for _ in range(GULP):
                picked[unsigned(place)] = run + lowest_bit(mask)
                mask &= mask - 1
                place += 1
    return count


@step
def trim(shortlist: Shortlist, held: int, k: int) -> tuple[int, int]:
    """Drop most of what is beyond the best k. Returns the number left, and a key that k of them reach."""
    keys, support = shortlist.keys, shortlist.support
    floor = max(threshold(keys, held, k), LOWEST_KEY)
    kept = 0
    for pair in range(held):
        key = keys[pair]
        keys[unsigned(kept)], support[unsigned(kept)] = key, support[pair]
        kept += key >= floor
    return kept, floor


@step
def write_list(shortlist: Shortlist, held: int, k: int, leaf: int, lists: Lists, written: int) -> int:
    """Append the best k in order, and return their number: a quicksort that stops at k."""
    ends = shortlist.ends
    start, depth = 0, 0
    ends[0] = held
    while start < min(held, k):
        if ends[depth] - start > leaf:
            ends[depth + 1] = _partition(shortlist, start, ends[depth])
            depth += 1
        else:
            _write_by_rank(shortlist, start, ends[depth], lists, written)
            start = ends[depth]
            depth -= 1
    return min(held, k)


@step
def _partition(shortlist: Shortlist, start: int, stop: int) -> int:
    """Move the keys above the median of three to the front, and return where they end."""
    keys, support = shortlist.keys, shortlist.support
    third = (stop - start) // 3
    a, b, c = keys[start + (third >> 1)], keys[start + third + (third >> 1)], keys[stop - 1 - (third >> 1)]
    pivot = max(min(a, b), min(max(a, b), c))
    for pair in range(start, stop):
        here, front = unsigned(pair), unsigned(start)
        start += keys[here] > pivot
        keys[here], keys[front] = keys[front], keys[here]
        support[here], support[front] = support[front], support[here]
    return start


@step
def _write_by_rank(shortlist: Shortlist, start: int, stop: int, lists: Lists, written: int) -> None:
    """Keys are distinct, so counting those below a key gives its place."""
    keys, support = shortlist.keys[start:stop], shortlist.support[start:stop]
    for first in range(0, len(keys), RANKED):
        these, reached = load(keys, first, RANKED), zeros(64, RANKED)
        for key in keys:
            reached = reached + (these >= key)
        store(shortlist.ranks, first, reached)
    for pair in range(len(keys)):
        slot = unsigned(written + stop - shortlist.ranks[pair])
        lists.neighbours[slot] = ~keys[pair]
        lists.score_bits[slot] = keys[pair] >> 32
        lists.support[slot] = support[pair]

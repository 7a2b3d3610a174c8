"""From sums to keys on the shortlist, always many pairs at a time so that the form is vectorised."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import SMALLEST_SCORE, Array, Form
from alsobought_cpu.compiling import score, signed, step, unsigned
from alsobought_cpu.lanes import load, store, zeros
from alsobought_cpu.tuned.columns import RUN, Columns
from alsobought_cpu.tuned.selecting import LOWEST_KEY, Shortlist, key_of, pick, threshold


class Pairs(NamedTuple):
    """Scratch for the pairs that are being scored."""

    masks: Array  # int64[runs, 2]: the chosen values of a run, and where it starts
    positions: Array  # uint32
    support: Array  # int32
    a: Array  # float64
    b: Array  # float64
    score_bits: Array  # int32
    maxima: Array  # int32


class Row(NamedTuple):
    """The row whose list is being made, and the scratch in which that happens."""

    first: int  # its buyers are `Buyers.records[first:last]`
    last: int
    excluded: Array  # int32: the columns that it never lists
    form: Form
    terms: Array
    group: int
    k: int
    min_support: int
    columns: Columns
    pairs: Pairs
    shortlist: Shortlist


@step
def score_bits(row: Row, d: float, a: float, b: float) -> int:
    """The bits of the float32 score, which are in the same order as scores are; 0 if it is not listed."""
    exact = score(row.form, np.float64(d), row.terms, a, b)
    return signed(np.float32(exact if exact >= SMALLEST_SCORE else 0.0).view(np.int32))


@step
def score_many(
    row: Row, count: int, dots: Array, slack: float, support: Array, a: Array, b: Array, bits: Array
) -> None:
    """Whole vectors are scored, past `count` if need be, so that no slow loop for the rest runs."""
    for pair in range(count + 15 & -16):
        listable = (dots[pair] > 0) & (support[pair] >= row.min_support)
        bits[pair] = score_bits(row, dots[pair] * slack, a[pair], b[pair]) * listable


@step
def admit_listed(row: Row, dots: Array, count: int, held: int, floor: int) -> int:
    """Score the first `count` pairs, shortlist those that reach the floor, and return the number held."""
    columns, pairs, shortlist, positions = row.columns, row.pairs, row.shortlist, row.pairs.positions
    for pair in range(count):
        position = positions[pair]
        if len(columns.groups) and columns.groups[position] == row.group:
            pairs.support[pair] = 0
        positions[pair], kind = columns.described[position, 0], columns.described[position, 1]
        pairs.a[pair], pairs.b[pair] = columns.terms[kind, 0], columns.terms[kind, 1]
    score_many(row, count, dots, 1.0, pairs.support, pairs.a, pairs.b, pairs.score_bits)
    for pair in range(count):
        key = key_of(pairs.score_bits[pair], positions[pair])
        shortlist.keys[unsigned(held)], shortlist.support[unsigned(held)] = key, pairs.support[pair]
        held += key >= floor
    return held


@step
def admit_dense(row: Row, dots: Array) -> tuple[int, int]:
    """Start the shortlist from the sums of all the columns of `dense_terms`. Returns its length and floor."""
    columns, pairs, shortlist = row.columns, row.pairs, row.shortlist
    count, bits = columns.dense_terms.shape[1] - RUN, pairs.score_bits
    first = columns.end - count
    if len(columns.groups):
        for pair in range(count):
            pairs.support[pair] *= columns.groups[first + pair] != row.group
    score_many(row, count, dots, 1.0, pairs.support, columns.dense_terms[0], columns.dense_terms[1], bits)
    store(bits, count, zeros(32, RUN))

    lowest = reached_by_k(bits, count, row.k, pairs.maxima)
    held = pick(bits, 0, count, lowest, pairs.masks, pairs.positions)
    for nth in range(held):
        pair = pairs.positions[nth]
        shortlist.keys[nth] = key_of(bits[pair], columns.described[unsigned(first + pair), 0])
        shortlist.support[nth] = pairs.support[pair]
    return held, lowest * LOWEST_KEY


@step
def reached_by_k(bits: Array, count: int, k: int, maxima: Array) -> int:
    """Deal the scores into a few times k piles: what k piles' best reach, not many more than k scores do."""
    if count <= k:
        return 1
    piles = min(3 * k, count) + RUN - 1 & -RUN
    for pile in range(0, piles, RUN):
        best = zeros(32, RUN)
        for run in range(pile, count, piles):
            best = max(best, load(bits, run, RUN))
        store(maxima, pile, best)
    return max(threshold(maxima, piles, k), 1)

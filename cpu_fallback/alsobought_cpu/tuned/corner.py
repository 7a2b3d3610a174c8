"""Counting the popular corner, where a history is a bit set and one instruction adds 512 columns.

The sums are kept sliced: plane p holds bit p of every column's count.
"""

from typing import Any

from alsobought.contract import Array
from alsobought_cpu.compiling import step
from alsobought_cpu.lanes import load, load_bits, per_lines, prefetch, store, zeros
from alsobought_cpu.tuned.columns import STRIPE

GANG = 8  # histories that are summed in registers before the planes are touched
AHEAD = 2 * GANG


@step
def count_corner(records: Array, buyers: Array, first: int, last: int, planes: Array, counts: Array) -> None:
    """Set `counts` to the sum of the bit sets of `buyers[first:last]`. `planes` is zero before and after."""
    line, depth = per_lines(planes, 1), 3
    while (last - first) >> depth:
        depth += 1
    for gang in range(first, last, GANG):
        _add_gang(records, buyers, gang, last, planes, depth)
    _unslice(planes, depth, counts)
    for plane in range(depth):
        for word in range(0, planes.shape[1], line):
            store(planes[plane], word, zeros(8, line))


@step
def _add_gang(records: Array, buyers: Array, gang: int, last: int, planes: Array, depth: int) -> None:
    words, line = planes.shape[1], per_lines(planes, 1)
    for word in range(0, words, line):
        for buyer in range(GANG):
            prefetch(records, buyers[gang + AHEAD + buyer] + word)
        ones, twos = load(planes, word, line), load(planes, words + word, line)
        ones, twos, some_fours = _add_four(records, buyers, gang, last, word, ones, twos)
        ones, twos, more_fours = _add_four(records, buyers, gang + 4, last, word, ones, twos)
        fours, carry = _add_three(load(planes, 2 * words + word, line), some_fours, more_fours)
        store(planes, word, ones)
        store(planes, words + word, twos)
        store(planes, 2 * words + word, fours)
        for plane in range(3, depth):
            held = load(planes, plane * words + word, line)
            store(planes, plane * words + word, held ^ carry)
            carry = held & carry


@step
def _add_four(records: Array, buyers: Array, buyer: int, last: int, word: int, ones: Any, twos: Any) -> Any:
    a, b = _bits(records, buyers, buyer, last, word), _bits(records, buyers, buyer + 1, last, word)
    c, d = _bits(records, buyers, buyer + 2, last, word), _bits(records, buyers, buyer + 3, last, word)
    ones, some_twos = _add_three(ones, a, b)
    ones, more_twos = _add_three(ones, c, d)
    twos, fours = _add_three(twos, some_twos, more_twos)
    return ones, twos, fours


@step
def _bits(records: Array, buyers: Array, buyer: int, last: int, word: int) -> Any:
    """The last gang is filled up with the empty record."""
    return load(records, buyers[buyer] * (buyer < last) + word, per_lines(records, 1))


@step
def _add_three(a: Any, b: Any, c: Any) -> Any:
    """A full adder in every bit: the sum and the carry."""
    return a ^ b ^ c, a & b | (a ^ b) & c


@step
def _unslice(planes: Array, depth: int, counts: Array) -> None:
    """Eight planes at a time, because bytes fill a vector with four times as many columns."""
    words, bits = planes.shape[1], STRIPE // per_lines(planes, 1)
    for word in range(0, words, 64 // bits):
        total = zeros(32, 64)
        for lowest in range((depth - 1) & -8, -1, -8):
            byte = zeros(8, 64)
            for plane in range(min(lowest + 8, depth) - 1, lowest - 1, -1):
                byte = byte + byte + load_bits(planes, plane * words + word)
            total = (total << 8) + byte
        store(counts, word * bits, total)

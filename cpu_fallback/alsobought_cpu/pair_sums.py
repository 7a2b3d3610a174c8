"""Integer dot products of chosen pairs of items, for rescoring what a search has proposed."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought_cpu.compiling import kernel, step
from alsobought_cpu.lanes import LINE, count_bits, prefetch

AHEAD = 8  # pairs between asking for a vector and using it


class Buyers(NamedTuple):
    """An operand by item."""

    starts: Array  # int64[items + 1]
    customers: Array  # int32[entries]
    values: Array  # int32[entries]


@kernel
def dense_dots(integers: Array, rows: Array, columns: Array, dots: Array) -> None:
    flat, dimensions = integers.reshape(-1), integers.shape[1]
    for pair in range(len(dots)):
        coming = np.int64(columns[min(pair + AHEAD, len(dots) - 1)]) * dimensions
        for offset in range(0, dimensions, LINE):
            prefetch(flat, coming + offset)
        first, second, dot = integers[rows[pair]], integers[columns[pair]], 0
        for dimension in range(dimensions):
            dot += np.int64(first[dimension]) * second[dimension]
        dots[pair] = dot


@kernel
def weighted_dots(
    left: Buyers, right: Buyers, rows: Array, proposed: Array, spread: Array, dots: Array, support: Array
) -> None:
    """`spread` is int32[customers, 2] of zeros, and holds one row's values and presence at a time."""
    for nth, row in enumerate(rows):
        for entry in range(left.starts[row], left.starts[row + 1]):
            spread[left.customers[entry], 0], spread[left.customers[entry], 1] = left.values[entry], 1
        for place, column in enumerate(proposed[nth]):
            dot = shared = 0
            for entry in range(right.starts[column], right.starts[column + 1]):
                customer = np.uint32(right.customers[np.uintp(entry)])
                dot += np.int64(spread[customer, 0]) * right.values[np.uintp(entry)]
                shared += spread[customer, 1]
            dots[nth, place], support[nth, place] = dot, shared
        for entry in range(left.starts[row], left.starts[row + 1]):
            spread[left.customers[entry], 0] = spread[left.customers[entry], 1] = 0


@kernel
def shared_buyers(
    left: Buyers,
    right: Buyers,
    sets: Array,
    set_of: Array,
    rows: Array,
    proposed: Array,
    own: Array,
    support: Array,
) -> None:
    """A popular column has the bit set `sets[set_of[column]]`, and another -1. `own` is an empty bit set."""
    for nth, row in enumerate(rows):
        _flip(left, row, own)
        for place, column in enumerate(proposed[nth]):
            shared = 0
            if set_of[column] >= 0:
                other = sets[set_of[column]]
                for word in range(len(own)):
                    shared += count_bits(own[word] & other[word])
            else:
                for customer in right.customers[right.starts[column] : right.starts[column + 1]]:
                    shared += own[np.uint32(customer >> 6)] >> (customer & 63) & 1
            support[nth, place] = shared
        _flip(left, row, own)


@kernel
def fill_sets(buyers: Buyers, items: Array, sets: Array) -> None:
    for nth, item in enumerate(items):
        _flip(buyers, item, sets[nth])


@kernel
def fill_sketches(buyers: Buyers, items: Array, places: Array, signs: Array, sketches: Array) -> None:
    """Add each buyer's value, with that customer's sign, at that customer's place."""
    for nth, item in enumerate(items):
        for entry in range(buyers.starts[item], buyers.starts[item + 1]):
            customer = buyers.customers[entry]
            sketches[nth, places[customer]] += signs[customer] * np.float32(buyers.values[entry])


@step
def _flip(buyers: Buyers, item: int, bits: Array) -> None:
    for customer in buyers.customers[buyers.starts[item] : buyers.starts[item + 1]]:
        bits[np.uint32(customer >> 6)] ^= 1 << (customer & 63)

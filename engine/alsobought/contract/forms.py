"""Score forms: each turns a pair's dot product into its score, and is written here alone.

A form is a named tuple of float scalars with a method. `score(d, row, a, b)` takes, in float64, the
dot product, the row's terms (`row[0]`, `row[1]`, ...) and the column's two terms. The reference runs it on
arrays, Numba compiles it, and the CUDA back end traces it into C, so it uses only what `arithmetic` allows.

Every form is monotone, which is what lets a back end skip pairs that cannot make a list: a score never
falls as `d` rises, and never rises as `a` or `b` does. That holds also for values that no real pair
has, and rounding may break it, in float32, by no more than multiplying `d` by `SLACK` makes up for.
No score is NaN.
"""

from typing import NamedTuple, Protocol

import numpy as np

from alsobought.contract.arithmetic import at_least, at_most, log, where
from alsobought.contract.transfers import Array

SLACK = 1 + 2.0**-16
SMALLEST_SCORE = 2.0**-126  # GPUs flush what is below this to zero in float32, so it is zero everywhere
TINY = 2.0**-1022  # stands in for a zero that would make a NaN


class Form(Protocol):
    @property
    def cost(self) -> float:
        """The time that a score takes, in those of a `Ratio`: how far a back end should go to avoid one."""

    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array: ...


class Ratio(NamedTuple):
    """`d / (row[0] a + row[1] b + overlap d)`, with no term below zero."""

    overlap: float = 0.0

    @property
    def cost(self) -> float:
        return 1.0

    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        return d / at_least(row[0] * a + row[1] * b + self.overlap * d, TINY)


class Likelihood(NamedTuple):
    """Dunning's G for items with `row[0]` and `a` buyers, where they share more than chance would have it."""

    customers: float

    @property
    def cost(self) -> float:
        return 12.0

    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        # Counts that no pair can have are moved to the nearest that one can.
        both = at_most(d, row[0])
        first, second = row[0], at_least(a, both)
        not_first, not_second = self.customers - first, self.customers - second
        # Each cell of the 2 x 2 table is this far from what is expected of it. All are times `customers`.
        surplus = both * self.customers - first * second
        deviance = (
            _deviance(first * second, surplus)
            + _deviance(first * not_second, -surplus)
            + _deviance(not_first * second, -surplus)
            + _deviance(not_first * not_second, surplus)
        )
        return where(surplus > 0.0, deviance * (2.0 / self.customers), 0.0)


def _deviance(expected: Array, surplus: Array) -> Array:
    """`k ln(k / E) - (k - E)` for `k = E + surplus`. It is never negative, so the cells do not cancel."""
    ratio = at_least(1.0 + surplus / expected, TINY)
    return expected * (ratio * log(ratio) - (ratio - 1.0))


class Excess(NamedTuple):
    """`(d - E) / (constant + root sqrt(E) + linear E)`, where E is the overlap expected by chance.

    `a` places the column's popularity between 0 and 1, and `E / a` is a Chebyshev series in it, whose
    coefficients are the row's terms. Longer histories take longer series: see `EXCESS_FORMS`.
    """

    constant: float = 0.0
    root: float = 0.0
    linear: float = 0.0

    @property
    def cost(self) -> float:
        return 5.0

    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        return _excess(self, d, expected_overlap(row, a, 16))


class Excess32(Excess):
    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        return _excess(self, d, expected_overlap(row, a, 32))


class Excess64(Excess):
    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        return _excess(self, d, expected_overlap(row, a, 64))


# By their number of row terms. It is part of the type, because only a loop of known length is vectorised.
EXCESS_FORMS = {16: Excess, 32: Excess32, 64: Excess64}


def expected_overlap(row: Array, a: Array, terms: int) -> Array:
    """Sum the series by Clenshaw's recurrence, two steps at a time."""
    place = at_most(at_least(a, 0.0), 1.0)
    x = 2.0 * place - 1.0
    twice = x + x
    even, odd = 0.0 * x, 0.0 * x
    for step in range(terms // 2):
        odd = (row[terms - 1 - 2 * step] - odd) + twice * even
        even = (row[terms - 2 - 2 * step] - even) + twice * odd
    return at_least(place * (even - x * odd), TINY)


def _excess(form: Excess, d: Array, expected: Array) -> Array:
    divisor = form.constant + form.root * np.sqrt(expected) + form.linear * expected
    return at_least(d - expected, 0.0) / divisor

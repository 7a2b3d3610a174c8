"""Score forms: each turns a pair's dot product into its score, and is written here alone.

A form is a named tuple of float scalars with one method. `score(d, row, a, b)` takes, in float64, the
dot product, the row's terms (`row[0]`, `row[1]`, ...) and the column's two terms. The reference runs it on
arrays, Numba compiles it, and the CUDA back end traces it into C, so it uses only what `arithmetic` allows.

Every form is monotone, which is what lets a back end skip pairs that cannot make a list: a score never
falls as `d` rises, and never rises as `a` or `b` does. That holds also for values that no real pair
has, and rounding may break it by no more than multiplying `d` by `SLACK` makes up for.
"""

from typing import NamedTuple, Protocol

from alsobought.contract.arithmetic import where
from alsobought.contract.sparse import Array

SLACK = 1 + 2.0**-16
SMALLEST_SCORE = 2.0**-126  # GPUs flush what is below this to zero in float32, so it is zero everywhere


class Form(Protocol):
    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array: ...


class Ratio(NamedTuple):
    """`d / (row[0] a + row[1] b + overlap d)`, with no term below zero."""

    overlap: float = 0.0

    def score(self, d: Array, row: Array, a: Array, b: Array) -> Array:
        divisor = row[0] * a + row[1] * b + self.overlap * d
        return d / where(divisor > 0.0, divisor, 0.0)

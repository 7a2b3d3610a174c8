"""Who bought what: the result of reading, and the input of planning."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from alsobought.contract import Array, Sparse
from alsobought.ids import Ids
from alsobought.options.reading import Reading


class Times(NamedTuple):
    """When each entry of a matrix was bought: entry e at `moments[starts[e]:starts[e + 1]]`."""

    starts: Array  # int64[entries + 1]
    moments: Array  # int64 microseconds since 1970 in UTC, ascending within an entry


@dataclass(frozen=True, eq=False, kw_only=True)
class Purchases:
    matrix: Sparse  # customers x items; values are finite, real and not 0, or absent where all are 1
    items: Ids
    customers: Ids
    labels: pa.Array | None = None  # large_string, one for each item
    reading: Reading | None = None  # the options, with the columns that were guessed; None for a matrix
    times: Times | None = None  # of `matrix`, if they were asked for
    from_matrix: Sparse | None = None  # with two kinds of event: the first kind, where `matrix` is the second
    from_times: Times | None = None

    @property
    def default_min_support(self) -> int:
        """A pair that one person bought is noise and a piece of their history; a matrix is just numbers."""
        return 1 if self.reading is None else 2

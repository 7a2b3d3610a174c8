"""The one shape of work that every back end does."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from alsobought.contract.forms import Form
from alsobought.contract.sparse import Sparse
from alsobought.contract.transfers import Array, Namespace


class Groups(NamedTuple):
    """A row never lists a column of its own group."""

    of_row: Array  # int32[left.width]
    of_column: Array  # int32[right.width]


class Windows(NamedTuple):
    """Time windows, which take the place of the operands' values.

    Entry e of `left` happened at `left_times[left_starts[e]:left_starts[e + 1]]`, and likewise for `right`.
    The gap of two entries is the least distance between a left time and a right time; if `ordered`, only
    right times that are strictly later count. A customer adds to `d` the number of spans that are at least
    that gap, and is part of the support if there is one.
    """

    left_starts: Array  # int64[entries + 1]
    left_times: Array  # int64 within +-2**61, ascending within an entry, at least one for each
    right_starts: Array
    right_times: Array
    spans: Array  # int64, ascending
    ordered: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """The top k of each chosen row of `left.T @ right`.

    Both operands have a row for each customer, as purchases arrive, and each back end transposes in its own
    way. Values are int32, and no sum of their products leaves int64. `left` may be the same object as
    `right`. Every array is in the back end's namespace.

    For row i and column j, `d` is the dot product and the support is the number of customers with an entry
    in both, even one of value 0. The pair can be listed if `d > 0`, its support is at least `min_support`,
    nothing below excludes it, and its float64 score is at least `SMALLEST_SCORE`. Scores are then rounded
    to float32 (which may give infinity), the highest comes first, and ties go to the smaller j.
    """

    left: Sparse  # customers x rows
    right: Sparse  # customers x columns
    form: Form
    row_terms: Array  # float64[left.width, as many as the form reads]
    column_terms: Array  # float64[2, right.width]: the form's a and b
    k: int  # from 1 to max(right.width, 1)
    min_support: int = 1  # from 1 to 2**31 - 1
    rows: Array | None = None  # int32, strictly ascending: the rows to compute, or None for all
    candidates: Array | None = None  # bool[right.width]: the columns that may be listed, or None for all
    exclusions: Sparse | None = None  # rows x columns: pairs that are never listed
    groups: Groups | None = None
    windows: Windows | None = None

    @property
    def chosen_rows(self) -> Array:
        return self.left.xp.arange(self.left.width, dtype=np.int32) if self.rows is None else self.rows

    @property
    def counts_only(self) -> bool:
        """Whether `d` is the support itself."""
        return self.left.values is None and self.right.values is None and self.windows is None


class Block(NamedTuple):
    """The finished lists of some rows, end to end, on the host. Nothing reuses its arrays."""

    rows: NDArray[np.int32]
    lengths: NDArray[np.int32]  # one for each row, from 0 to k
    neighbours: NDArray[np.int32]
    scores: NDArray[np.float32]
    support: NDArray[np.int32]
    progress: float  # the share of the job's work that is done with this block and those before it


class Backend(Protocol):
    """Made from a thread count. Making one raises `UnavailableError` where it cannot run."""

    xp: Namespace  # where jobs for it are prepared
    description: str  # the hardware in use, for people

    def run(self, job: Job) -> Generator[Block, None, None]:
        """Blocks that cover the chosen rows once, in order. Closing the generator stops the work."""

"""What every format is read as: named columns that come in batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from alsobought.contract import Array, Namespace
from alsobought.errors import InputError

BATCH_ROWS = 1 << 20  # enough to hide the cost of a call, and little beside a log's own size


class UnusableColumn(Exception):
    """A column does not suit its role. `blaming` adds the file and the column to the message."""


@contextmanager
def blaming(file: str, column: str, advice: str = "") -> Iterator[None]:
    """Add the place to a complaint about a column."""
    try:
        yield
    except UnusableColumn as fault:
        raise InputError(f"{file}: the column {column!r} {fault}.{advice}") from None


class Coded(NamedTuple):
    """A column as positions in a list of values."""

    codes: Array  # int32[rows]; -1 for null
    values: pa.Array


class DeviceColumn(Protocol):
    """A column in a GPU's memory. Only its distinct values ever come to the host."""

    def __len__(self) -> int: ...

    def coded(self) -> Coded: ...

    def numbers(self) -> Array | None:
        """float64, NaN for null; or None if these are not numbers."""

    def moments(self) -> Array | None:
        """int64 microseconds, the least int64 for null; or None if these are not timestamps."""


Column: TypeAlias = "pa.Array | DeviceColumn"
Batches: TypeAlias = Iterator[Sequence[Column]]


@dataclass(frozen=True)
class Log:
    name: str  # for messages
    columns: Sequence[str]  # without a header: "1", "2", ...
    batches: Callable[[list[int]], Batches]  # of the columns at these distinct positions; no other is touched
    typed: bool = True  # false for a format that spells numbers and text alike
    first_row: int = 1  # the number under which the user's editor shows the first row of data
    titles: int = 0  # rows of text that were passed over above the header
    xp: Namespace = np


def in_batches(columns: Sequence["pa.Array | pa.ChunkedArray"]) -> Batches:
    """Columns that are in memory already, a slice at a time."""
    table = pa.Table.from_arrays(list(columns), names=[str(number) for number in range(len(columns))])
    for start in range(0, len(table), BATCH_ROWS):
        piece = table.slice(start, BATCH_ROWS)
        if piece.column(0).num_chunks > 64:  # a call for each of many small chunks costs more than a copy
            piece = piece.combine_chunks()
        yield from (batch.columns for batch in piece.to_batches())

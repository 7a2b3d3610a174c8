"""A sparse matrix that lives on the host or on a device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy or CuPy array
Namespace: TypeAlias = Any  # the module that made it

# Entries handled at a time by element-wise work: temporaries stay in the host's cache, or fill a device.
HOST_PIECE = 1 << 17
DEVICE_PIECE = 1 << 25


def to_host(array: Array) -> Array:
    """The array as NumPy's, copied only if it is on a device."""
    return array if isinstance(array, np.ndarray) else array.get()


@dataclass(frozen=True, eq=False)
class Sparse:
    """Compressed rows. The arrays are contiguous and may be the caller's own, so nothing writes to them."""

    starts: Array  # int64[height + 1]
    indices: Array  # int32[entries], strictly ascending within a row
    values: Array | None  # [entries]; None where every entry is 1
    width: int
    xp: Namespace = np

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def column_counts(self) -> Array:
        """int64[width]: the entries in each column."""
        counts = self.xp.zeros(self.width, np.int64)
        for piece in self.pieces():
            counts += self.xp.bincount(self.indices[piece], minlength=self.width)
        return counts

    def pieces(self) -> Iterator[slice]:
        """Slices that cover the entries, each long enough to pay for a pass over the columns."""
        step = max(HOST_PIECE if self.xp is np else DEVICE_PIECE, 2 * self.width)
        return (slice(start, start + step) for start in range(0, len(self.indices), step))

    def on(self, xp: Namespace) -> "Sparse":
        """The same matrix in the memory of `xp`."""
        if xp is self.xp:
            return self
        move = to_host if xp is np else xp.asarray
        values = None if self.values is None else move(self.values)
        return Sparse(move(self.starts), move(self.indices), values, self.width, xp)

    @classmethod
    def identity(cls, size: int, xp: Namespace = np) -> "Sparse":
        return cls(xp.arange(size + 1, dtype=np.int64), xp.arange(size, dtype=np.int32), None, size, xp)

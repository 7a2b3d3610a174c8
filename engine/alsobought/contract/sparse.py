"""A sparse matrix that lives on the host or on a device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from alsobought.contract.transfers import Array, Namespace, transferred

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Entries handled at a time by element-wise work: temporaries stay in the host's cache, or fill a device.
HOST_PIECE = 1 << 17
DEVICE_PIECE = 1 << 25


def pieces(count: int, xp: Namespace, on_host: int | None = None) -> Iterator[slice]:
    """Slices that cover so many elements. `on_host` takes the place of `HOST_PIECE`."""
    step = (on_host or HOST_PIECE) if xp is np else DEVICE_PIECE
    return (slice(start, start + step) for start in range(0, count, step))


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
        counts = self.xp.zeros(self.width, np.uint64)  # CuPy's add.at does not take int64
        for piece in self.pieces():
            self.xp.add.at(counts, self.indices[piece], np.uint64(1))
        return counts.astype(np.int64)

    def pieces(self) -> Iterator[slice]:
        """Slices that cover the entries."""
        return pieces(len(self.indices), self.xp)

    def on(self, xp: Namespace, threads: int = 1) -> "Sparse":
        """The same matrix in the memory of `xp`."""
        if xp is self.xp:
            return self
        arrays = self.starts, self.indices, self.values
        starts, indices, values = transferred(arrays, self.xp if xp is np else xp, threads)
        return Sparse(starts, indices, values, self.width, xp)

    def to_scipy(self, values: Array | None = None) -> "csr_array":
        """A matrix on the host as SciPy's, which shares its arrays. `values` take the place of its own."""
        from scipy.sparse import csr_array

        if values is None:
            values = np.ones(len(self.indices), np.int32) if self.values is None else self.values
        # With 64-bit starts, SciPy would copy the indices to match.
        starts = self.starts.astype(np.int32) if len(values) < 2**31 else self.starts
        return csr_array((values, self.indices, starts), shape=(self.height, self.width))

    @classmethod
    def from_scipy(cls, matrix: "csr_array") -> "Sparse":
        indices = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), indices, matrix.data, matrix.shape[1])

    @classmethod
    def identity(cls, size: int, xp: Namespace = np) -> "Sparse":
        return cls(xp.arange(size + 1, dtype=np.int64), xp.arange(size, dtype=np.int32), None, size, xp)

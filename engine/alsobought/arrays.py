"""Between NumPy and Arrow by their buffers. PyArrow's own conversions import pandas, which is slow."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.contract import Array, Namespace

TEXT = pa.large_string()


def to_arrow(numbers: Array, present: Array | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array, null where they are not `present`. Numbers are not copied."""

    def buffer(array: Array) -> pa.Buffer:
        plain = np.packbits(array, bitorder="little") if array.dtype == bool else np.ascontiguousarray(array)
        return pa.py_buffer(plain)

    buffers = [None if present is None else buffer(present), buffer(numbers)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(numbers: pa.Array, null: float = 0) -> Array:
    """Arrow numbers or booleans as a NumPy array that may be read-only, with `null` for nulls."""
    if numbers.type == pa.bool_():
        return to_numpy(numbers.cast(pa.uint8()), null).view(bool)
    kind = "f" if pa.types.is_floating(numbers.type) else str(numbers.type)[0]  # int or uint
    dtype = np.dtype(f"{kind}{numbers.type.byte_width}")
    if len(numbers) == 0:
        return np.empty(0, dtype)
    plain = np.frombuffer(numbers.buffers()[1], dtype, len(numbers), numbers.offset * dtype.itemsize)
    return np.where(to_numpy(numbers.is_valid()), plain, dtype.type(null)) if numbers.null_count else plain


def texts(strings: Iterable[str | None]) -> pa.Array:
    """Python strings as a large_string array."""
    strings = list(strings)
    encoded = [(string or "").encode(errors="replace") for string in strings]
    present = to_arrow(np.array([string is not None for string in strings], bool)).buffers()[1]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [present, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(strings), buffers)


class Spelling:
    """The bytes of a large_string array, for arithmetic on many strings at once."""

    def __init__(self, strings: pa.Array) -> None:
        _, offsets, data = strings.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
        self.data = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
        self.starts, self.lengths = offsets[:-1] - offsets[0], np.diff(offsets)

    @cached_property
    def _padded(self) -> Array:
        return np.concatenate([self.data, np.zeros(8, np.uint8)])

    def windows(self, starts: Array, dtype: str) -> Array:
        """What lies at each start, as one element. It may reach eight bytes past the end of the data."""
        count = len(self._padded) - np.dtype(dtype).itemsize + 1
        return np.ndarray(count, dtype, self._padded, strides=(1,))[starts]


def pick(values: pa.Array, positions: Array) -> pa.Array:
    """The values at these positions, and null where a position is negative."""
    return values.take(to_arrow(positions, positions >= 0))


def few(values: pa.Array, positions: Array) -> list[Any]:
    """The values at a few positions, in Python."""
    return list(values.take(to_arrow(positions)).to_pylist())


def firsts(ascending: Array, xp: Namespace = np) -> Array:
    """bool: where a run of equal values starts."""
    marks = xp.ones(len(ascending), bool)
    marks[1:] = ascending[1:] != ascending[:-1]
    return marks

"""A column's batches, which wait in memory or, where the budget asks for it, in a file."""

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Namespace
from alsobought.errors import OutputError


class _Written(NamedTuple):
    offset: int
    rows: int


class Spool:
    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self._batches: list[Array | _Written] = []
        self._file: Any = None
        self._folder: Path | None = None

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Array]:
        return (self[nth] for nth in range(len(self)))

    def __getitem__(self, nth: int) -> Array:
        batch = self._batches[nth]
        if not isinstance(batch, _Written):
            return batch
        self.read_into(values := np.empty(batch.rows, self.dtype), nth, 0)
        return values

    def __setitem__(self, nth: int, values: Array) -> None:
        """As many values as were there."""
        batch = self._batches[nth]
        self._batches[nth] = self._write(values, batch.offset) if isinstance(batch, _Written) else values

    @property
    def spilled(self) -> bool:
        return self._file is not None

    def append(self, values: Array) -> None:
        self._batches.append(self._write(values) if self.spilled else values)

    def spill(self, folder: Path | None) -> None:
        """The file has no name, so it is private and goes with the process, however that ends."""
        from tempfile import TemporaryFile

        self._folder = folder
        with self._reporting():
            self._file = TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for nth, batch in enumerate(self._batches):
            self._batches[nth] = self._write(batch)

    def keep(self, chosen: Iterable[int]) -> None:
        self._batches = [self._batches[nth] for nth in chosen]

    def finish(self, xp: Namespace) -> Array:
        """The column as one array; or, if it was spilled, this spool, for `shares` to take apart."""
        if self.spilled:
            return self
        batches, self._batches = self._batches, []
        return xp.concatenate([xp.empty(0, self.dtype), *batches])

    def read_into(self, values: Array, nth: int, start: int) -> None:
        """Fill an array from a spilled batch."""
        with self._reporting():
            self._file.seek(self._batches[nth].offset + start * self.dtype.itemsize)
            unfilled = values.view(np.uint8).data
            while unfilled:
                unfilled = unfilled[self._file.readinto(unfilled) :]

    def _write(self, values: Array, offset: int | None = None) -> _Written:
        with self._reporting():
            offset = self._file.seek(0, os.SEEK_END) if offset is None else self._file.seek(offset)
            unwritten = np.ascontiguousarray(values, self.dtype).view(np.uint8).data
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        return _Written(offset, len(values))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(
                f"The log does not fit the memory budget, and cannot be spilled to "
                f"{self._folder or 'TMPDIR'}: {error.strerror}. Free some space there, or raise --memory."
            ) from error

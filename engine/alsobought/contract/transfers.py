"""Copying arrays between the host and a device.

The bus runs at full speed only to and from pinned memory, which is slow to get and too scarce to hold a
matrix or a table. So a large array crosses in pieces through small pinned buffers, on several threads, each
of which fills or empties its buffer while the others' are on the bus.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy or CuPy array
Namespace: TypeAlias = Any  # the module that made it

PIECE_BYTES = 4 << 20  # larger pieces take fewer calls, and smaller ones stay in the cache
MOST_COPIERS = 8  # one thread moves memory far slower than the bus does; about this many keep up


def to_host(array: Array) -> Array:
    """The array as NumPy's, copied only if it is on a device."""
    return array if isinstance(array, np.ndarray) else array.get()


def transferred(arrays: Iterable[Array | None], cupy: Namespace, threads: int) -> list[Any]:
    """Copy one-dimensional arrays from the host to the current device of `cupy`, or back. None stays None."""
    with Copiers(cupy, threads) as copiers:
        return copiers.start(arrays)()


class Copiers:
    """Threads that copy between the host and the current device while the caller goes on."""

    def __init__(self, cupy: Namespace, threads: int) -> None:
        self._cupy, self._device = cupy, cupy.cuda.Device()
        self._pool = ThreadPoolExecutor(min(threads, MOST_COPIERS), initializer=self._use_own_stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start(self, arrays: Iterable[Array | None]) -> Callable[[], list[Any]]:
        """Begin to copy each array to the other side. Returns a function that waits for the copies."""
        pieces: list[Future[None]] = []
        copies = [None if array is None else self._begin(array, pieces) for array in arrays]

        def wait() -> list[Any]:
            for piece in pieces:
                piece.result()
            return copies

        return wait

    def _begin(self, array: Array, pieces: list[Future[None]]) -> Array:
        upward = isinstance(array, np.ndarray)
        if array.nbytes <= PIECE_BYTES // 4:
            return self._cupy.asarray(array) if upward else array.get()
        copy = (self._cupy if upward else np).empty(len(array), array.dtype)
        # A queued kernel may yet write the array, or use the memory that the copy has been given.
        self._cupy.cuda.get_current_stream().synchronize()
        move, step = self._upload if upward else self._download, PIECE_BYTES // array.itemsize
        for at in range(0, len(array), step):
            pieces.append(self._pool.submit(move, array[at : at + step], copy[at : at + step]))
        return copy

    def _use_own_stream(self) -> None:
        """On a stream of its own, a thread's copies do not wait for later kernels."""
        self._device.use()
        self._cupy.cuda.Stream(non_blocking=True).use()

    def _upload(self, piece: Array, target: Array) -> None:
        buffer = self._pinned_like(piece)
        buffer[:] = piece
        target.set(buffer)
        self._cupy.cuda.get_current_stream().synchronize()

    def _download(self, piece: Array, target: Array) -> None:
        target[:] = piece.get(out=self._pinned_like(piece))

    def _pinned_like(self, piece: Array) -> Array:
        return np.frombuffer(self._cupy.cuda.alloc_pinned_memory(PIECE_BYTES), piece.dtype, len(piece))

"""Large arrays on huge pages, each of which takes one fault and one address translation in place of 512."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from alsobought.contract import Array

HUGE_PAGE = 2 << 20
CACHE_LINE = 64


def aligned(allocate: Callable[..., Array], size: int, dtype: DTypeLike, least_pages: float = 0.5) -> Array:
    """`allocate(size, dtype)`, starting on a cache line or, if it fills `least_pages`, on a huge page."""
    length = int(size) * np.dtype(dtype).itemsize
    unit = HUGE_PAGE if length > least_pages * HUGE_PAGE else CACHE_LINE
    # NumPy asks Linux for huge pages from 4 MiB on. What is never touched takes no memory.
    room = allocate(length + -length % unit + unit, np.uint8)
    start = -room.ctypes.data % unit
    return room[start : start + length].view(dtype)

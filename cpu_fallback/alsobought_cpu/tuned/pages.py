"""Arrays that start on a huge page, which takes one fault and one address translation in place of 512."""

from typing import Any

import numpy as np

from alsobought.contract import Array

HUGE_PAGE = 2 << 20
CACHE_LINE = 64


def aligned(allocate: Any, size: int, dtype: Any) -> Array:
    """`allocate(size, dtype)`, on a cache line or, if it is large, on huge pages where the system has them."""
    length = int(size) * np.dtype(dtype).itemsize
    unit = HUGE_PAGE if length > HUGE_PAGE // 2 else CACHE_LINE
    # NumPy asks Linux for huge pages from 4 MiB on. What is never touched takes no memory.
    room = allocate(length + -length % unit + unit, np.uint8)
    start = -room.ctypes.data % unit
    return room[start : start + length].view(dtype)

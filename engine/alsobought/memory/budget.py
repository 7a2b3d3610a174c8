"""The memory that a run may hold.

Nothing is booked: before a step, what it will take is added to what the process is measured to hold.
"""

import gc
import sys
from copy import copy
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

import pyarrow as pa

from alsobought.errors import BudgetError
from alsobought.machine import allowed_memory, resident_memory

SAFE_SHARE = 0.8  # of what the machine or container allows
LIBRARIES = 128 * 10**6  # what a process holds beyond this before the run is its caller's own data


def in_units(size: float) -> str:
    return f"{size / 1e9:,.2f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


class Cache(Protocol):
    """Holds results that can be computed again."""

    def clear(self) -> None: ...


class Budget:
    def __init__(self, limit: int | None = None, spill_to: Path | None = None, elsewhere: int = 0) -> None:
        """`spill_to` is a folder, or None for the system's. Other processes of the run hold `elsewhere`."""
        before = resident_memory()
        callers = max(before - LIBRARIES, 0)
        self._given = limit is not None
        self._limit = int(SAFE_SHARE * (allowed_memory() - callers)) if limit is None else limit
        self._callers, self._elsewhere = callers, elsewhere
        self.spill_to = spill_to
        self.caches: WeakSet[Cache] = WeakSet()  # emptied before a run is refused

    def __reduce__(self) -> tuple[type["Budget"], tuple[int | None]]:
        """What was measured means nothing in another process, which keeps only the limit."""
        return Budget, (self._limit if self._given else None,)

    def renewed(self) -> "Budget":
        """The same limit for a later call, which does not count what the process holds by then."""
        return copy(self)

    def room(self) -> int:
        """The bytes that are left. The caller's memory may be freed meanwhile, which adds none."""
        resident = resident_memory()
        own = max(resident - self._callers, min(resident, LIBRARIES))
        return self._limit - own - self._elsewhere

    def fits(self, size: int) -> bool:
        if size <= self.room():
            return True
        _give_back_freed_memory()
        return size <= self.room()

    def require(self, size: int, purpose: str, way_out: str = "narrow the log with --since") -> None:
        """Refuse the run unless `size` more bytes fit."""
        if not self.fits(size) and not self._fits_after_clearing(size):
            needed = self._limit - self.room() + size
            default = "" if self._given else f", {SAFE_SHARE:.0%} of what this machine allows"
            raise BudgetError(
                f"This job needs at least {in_units(needed)} of memory {purpose}, and its budget is "
                f"{in_units(self._limit)}{default}. Raise --memory, or {way_out}.",
                needed,
            )

    def _fits_after_clearing(self, size: int) -> bool:
        gc.collect()
        for cache in list(self.caches):
            if self.fits(size):
                break
            cache.clear()
        return self.fits(size)


def _give_back_freed_memory() -> None:
    """Allocators keep it for later, and until then it counts as resident."""
    import ctypes

    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

"""How much a log holds of each day, so that two logs can be compared over the days that both cover."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, to_host
from alsobought.contract.sparse import pieces

DAY = 86_400 * 10**6  # in microseconds
REACH = 100_000  # days before or after 1970; a stray date beyond that counts as the nearest within


class Day(NamedTuple):
    number: int  # since 1970, in UTC
    purchases: int
    items_first_sold: int
    items_last_sold: int


class DayCounter:
    """Counts rows by their day, some rows at a time."""

    def __init__(self, items: int) -> None:
        self._purchases = np.zeros(2 * REACH, np.int64)
        self._first, self._last = np.full(items, 2 * REACH, np.int32), np.full(items, -1, np.int32)

    def add(self, moments: Array, items: Array, kept: Array) -> None:
        """Count the rows at which `kept` is true. The arrays may be on a device."""
        for piece in pieces(len(kept), np):
            when, what, counts = (to_host(each[piece]) for each in (moments, items, kept))
            days = (when[counts] // DAY + REACH).clip(0, 2 * REACH - 1).astype(np.int32)
            np.add.at(self._purchases, days, 1)
            np.minimum.at(self._first, what[counts], days)
            np.maximum.at(self._last, what[counts], days)

    def days(self) -> tuple[Day, ...]:
        """The days with a purchase, in order."""
        sold, days = self._last >= 0, np.flatnonzero(self._purchases)
        first, last = (np.bincount(each[sold], minlength=2 * REACH) for each in (self._first, self._last))
        columns = days - REACH, self._purchases[days], first[days], last[days]
        return tuple(map(Day._make, np.stack(columns, axis=1).tolist()))

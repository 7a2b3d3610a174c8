"""Time windows: how many of them hold the closest two purchases of a pair.

Most entries were bought once, so each travels as a stamp: twice its one time, or, where there are more,
twice the entry's number plus one.
"""

import numpy as np

from alsobought.contract import Array, Windows
from alsobought_cpu.compiling import step, unsigned

NEVER = 2**63 - 1  # a gap that no window holds


def stamps(starts: Array, times: Array) -> Array:
    result = 2 * times[starts[:-1]]
    repeated = np.flatnonzero(np.diff(starts) > 1)
    result[repeated] = 2 * repeated + 1
    return result


@step
def windows_holding(mine: int, theirs: int, windows: Windows) -> int:
    gap = _least_gap(mine, theirs, windows) if (mine | theirs) & 1 else _gap(mine >> 1, theirs >> 1, windows)
    holding = nth = 0
    while nth < len(windows.spans):  # not a range, which would be vectorised for lengths that never come
        holding += gap <= windows.spans[unsigned(nth)]
        nth += 1
    return holding


@step
def _gap(before: int, after: int, windows: Windows) -> int:
    return NEVER if windows.ordered & (after <= before) else abs(after - before)


@step
def _least_gap(mine: int, theirs: int, windows: Windows) -> int:
    """Walk both ascending lists of times as in a merge: the closest two meet on the way."""
    left, left_end = _span_of(mine, windows.left_starts)
    right, right_end = _span_of(theirs, windows.right_starts)
    least = NEVER
    while left < left_end and right < right_end:
        before = windows.left_times[unsigned(left)] if mine & 1 else mine >> 1
        after = windows.right_times[unsigned(right)] if theirs & 1 else theirs >> 1
        least = min(least, _gap(before, after, windows))
        left += after > before
        right += after <= before
    return least


@step
def _span_of(stamp: int, starts: Array) -> tuple[int, int]:
    return (starts[unsigned(stamp >> 1)], starts[unsigned((stamp >> 1) + 1)]) if stamp & 1 else (0, 1)

"""Whether a new table may take an old one's place. It may not if its log has shrunk for no given reason.

Each function gives the objection as a phrase, or None if there is none.
"""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from alsobought.days import DAY, Day
from alsobought.options.reading import Reading
from alsobought.table.provenance import Provenance

BOUNDS = ("since", "until")
FILES = ("catalogue", "exclude_items", "exclude_users", "candidates", "only_items")


class Period(NamedTuple):
    """Days since 1970, with fractions. An open end is infinite."""

    start: float
    stop: float

    @classmethod
    def asked_of(cls, table: Provenance) -> "Period":
        reading = Reading(**{name: (table.reading or {}).get(name) for name in BOUNDS})
        since, until = map(reading.moment, BOUNDS)
        start, stop = since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf
        return cls(start * 10**6 / DAY, stop * 10**6 / DAY)

    def shared_with(self, other: "Period") -> "Period":
        return Period(max(self.start, other.start), min(self.stop, other.stop))

    def holds(self, day: Day) -> bool:
        return self.start <= day.number and day.number + 1 <= self.stop


def by_logs(old: Provenance, new: Provenance) -> str | None:
    """Compare the purchases and items of two tables' logs, on the days that both were asked to cover."""
    if old.counts is None or new.counts is None or _is_decided(old, new):
        return None
    periods = Period.asked_of(old), Period.asked_of(new)
    if periods[0] == periods[1]:
        figures = {name: (old.counts[name], new.counts[name]) for name in ("purchases", "items")}
        days = ""
    else:
        recorded = Period(old.counts.get("days_from", -math.inf), math.inf)
        shared = periods[0].shared_with(periods[1]).shared_with(recorded)
        figures = _over(shared, old.counts["days"], new.counts["days"])
        days = " on the days that both were asked to cover"
    for name, (before, now) in figures.items():
        if _has_shrunk(before, now):
            return f"its log had {before:,} {name}{days}, and the new log has {now:,}"
    return None


def by_lists(old: Provenance | None, new: Provenance, old_lists: Callable[[], int], lists: int) -> str | None:
    """Compare the numbers of lists, where a table does not record what its log held."""
    if old is not None:
        shared = Period.asked_of(old).shared_with(Period.asked_of(new))
        if (old.counts and new.counts) or _is_decided(old, new) or shared.start >= shared.stop:
            return None
    if _has_shrunk(before := old_lists(), lists):
        return f"it has lists for {before:,} items, and the new table has them for {lists:,}"
    return None


def _has_shrunk(before: int, now: int) -> bool:
    """Whether there was over a third more."""
    return 3 * before > 4 * now


def _is_decided(old: Provenance, new: Provenance) -> bool:
    """Whether the user has changed an option. A moved date, another guess or a new default is no change."""
    before, now = _options(old), _options(new)
    chosen = (before.keys() - old.not_chosen()) | (now.keys() - new.not_chosen())
    return any(before.get(name) != now.get(name) for name in chosen)


def _options(table: Provenance) -> dict[str, Any]:
    """A table's options without their dates, which includes the numbers in the names of files."""
    reading = {name: name in BOUNDS or value for name, value in (table.reading or {}).items()}
    method = {"vectors": table.extra.get("vectors")}
    options = table.settings | dict.fromkeys(table.withheld, True) | reading | method
    return options | {name: re.sub(r"\d+", "0", str(options[name])) for name in FILES if name in options}


def _over(period: Period, old: list[list[int]], new: list[list[int]]) -> dict[str, tuple[int, int]]:
    """Both logs' purchases and items on the whole days of a period.

    Only an item's first and last day are known. So where both logs reach past the period, the old one's items
    are counted low and the new one's high.
    """
    before, now = ([Day(*day) for day in days] for days in (old, new))
    within = [day for day in before if period.holds(day)]
    least_items = max(sum(day.items_first_sold for day in within), sum(day.items_last_sold for day in within))
    most_items = min(
        sum(day.items_first_sold for day in now if day.number + 1 <= period.stop),
        sum(day.items_last_sold for day in now if day.number >= period.start),
    )
    purchases = sum(day.purchases for day in within), sum(day.purchases for day in now if period.holds(day))
    return {"purchases": purchases, "items": (least_items, most_items)}

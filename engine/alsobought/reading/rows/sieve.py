"""Which rows count. Every other row is counted under the first reason that leaves it out."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from alsobought.arrays import TEXT
from alsobought.contract import Array, to_host
from alsobought.errors import InputError
from alsobought.ids import Ids
from alsobought.options.reading import NONE
from alsobought.reading.columns.gathering import Rows
from alsobought.reading.columns.moments import NO_TIME, UNREADABLE_TIME, at_time_of_day, microseconds
from alsobought.reading.columns.numbering import Numbered
from alsobought.reading.id_lists import read_id_list
from alsobought.reading.log import BATCH_ROWS
from alsobought.reading.pairs import ITEM_BITS, distinct, pair_keys
from alsobought.reading.roles import VAGUE_EVENT, simplified
from alsobought.reading.rows.shares import in_shares
from alsobought.summary import counted

logger = logging.getLogger("alsobought")

BROWSING = "(?i)(^|[^a-z]|page)(view|click|cart|impression|pv)(s|ed)?$"


def _holds_other_types(column: str, kinds: Ids) -> bool:
    if simplified(column) != VAGUE_EVENT:
        return False
    return not pc.any(pc.match_substring_regex(kinds.values.cast(TEXT), BROWSING)).as_py()


class Sieve:
    """It holds one share of the log at a time: `rows`, `customers`, `items`, `kept` and `moments` are its."""

    def __init__(self, log: Rows, set_aside: Mapping[str, Array] = {}) -> None:
        """`set_aside` has further reasons, which come first, with a boolean array of the rows for each."""
        self.log, self.xp, self.reading = log, log.xp, log.reading
        self.per = log.reading.per or "customer"
        self.left_out: dict[str, int] = {"above the header": log.titles} if log.titles else {}
        self.counted = 0
        self._set_aside = set_aside
        self._missing = self.missing_among(log.buyers.ids)
        lists = {"item": self.reading.exclude_items, "user": self.reading.exclude_users}
        self._excluded = {role: self._listed(role, ids) for role, ids in lists.items() if ids is not None}

        events = log.ids["event"].ids if "event" in log.ids else None
        self._named = [kind for kind in (self.reading.from_event, self.reading.to_event) if kind is not None]
        if events is not None and not self._named and _holds_other_types(log.columns["event"], events):
            events = None
        self._has_events = events is not None
        self._chosen = [events.find(name) for name in self._named] if events is not None else []
        self._event_counts = np.zeros(0 if events is None else len(events), np.int64)
        self.kinds = self._chosen if len(set(self._chosen) - {None}) == 2 else []  # if two kinds are used

    def missing_among(self, ids: Ids) -> list[int]:
        """The numbers of those ids that `--missing` says are nobody."""
        missing = [id for id in (self.reading.missing or NONE).split(",") if id != NONE]
        return [number for id in missing if (number := ids.find(id)) is not None]

    def shares(self) -> Iterator[range]:
        """Sift each share in turn, and give the numbers of its customers."""
        for rows in in_shares(self.log):
            self._sift(rows)
            yield range(len(self.customers.ids)) if rows.customers is None else rows.customers
            self.counted += int(self.xp.count_nonzero(self.kept))
        self._settle_events()

    def _sift(self, rows: Rows) -> None:
        self.rows, self.customers, self.items = rows, rows.buyers, rows.ids["item"]
        self.kept = self.xp.ones(rows.count, bool)
        self.moments: Array | None = None

        for reason, unwanted in self._set_aside.items():
            self.leave_out(reason, unwanted)
        self.leave_out("no item", self.items.numbers < 0)
        self.leave_out(f"no {self.per}", self.customers.numbers < 0)
        if self._missing:
            self.leave_out(f"no {self.per}", self.customers.among(np.array(self._missing), self.xp))
        self._repeated_headers()
        for role, numbers in self._excluded.items():
            self.leave_out(f"--exclude-{role}s", rows.ids[role].among(numbers, self.xp))
        if self._has_events:
            self._events(rows.ids["event"])
        if "quantity" in rows.scalars:
            self._quantities(rows.scalars["quantity"].values)
        if "time" in rows.scalars:
            self._times(rows.scalars["time"].values)
        if "weight" in rows.scalars:
            self._weights(rows.scalars["weight"].values)
        if self.reading.max_history:
            self._histories(self.reading.max_history)

    def leave_out(self, reason: str, rows: Array) -> None:
        if bool(rows.any()) and (count := int(self.xp.count_nonzero(rows & self.kept))):
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.kept &= ~rows

    def keys(self, rows: Array) -> Array:
        """The pairs of the rows at which a boolean array is true."""
        if bool(rows.all()):
            return pair_keys(self.customers.numbers, self.items.numbers)
        return pair_keys(self.customers.numbers[rows], self.items.numbers[rows])

    def refuse(self, rows: Array, role: str, fault: str, advice: str) -> None:
        """Stop at the first of these rows that counts."""
        if len(faulty := self.xp.flatnonzero(rows & self.kept)):
            row = int(faulty[0])
            text = self.rows.scalars[role].unreadable.get(self.rows.origin(row))
            value = "the value" if text is None else repr(text[:60])
            column = self.rows.columns[role]
            raise InputError(f"{self.rows.place(row)}: {value} in the column {column!r} {fault}. {advice}")

    def _repeated_headers(self) -> None:
        """Exports that were pasted together have their header in the middle, too."""
        names = self.rows.columns
        item = self.items.ids.find(names["item"])
        customer = self.customers.ids.find(names["basket" if self.per == "basket" else "user"])
        if item is not None and customer is not None and not names["item"].isdecimal():
            self.leave_out(
                "the header again", (self.items.numbers == item) & (self.customers.numbers == customer)
            )

    def _listed(self, role: str, source: Any) -> Array:
        """The numbers of the ids in a list. The list is hashed, and the log's ids pass it in pieces."""
        listed, ids = read_id_list(source, role, self.log.columns[role]), self.log.ids[role].ids.values
        step = max(len(listed), BATCH_ROWS)
        found = [listed.locate(ids[start : start + step]) >= 0 for start in range(0, len(ids) + 1, step)]
        numbers = np.flatnonzero(np.concatenate(found))
        if unknown := len(listed) - len(numbers):
            logger.warning(
                f"The log lacks {unknown:,} of the {counted(len(listed), 'id')} in --exclude-{role}s."
            )
        return numbers

    def _events(self, events: Numbered) -> None:
        self.leave_out("no kind of event", events.numbers < 0)
        if bool(self.kept.any()):
            self._event_counts += to_host(
                self.xp.bincount(events.numbers[self.kept], minlength=len(events.ids))
            )
        if self._chosen or np.count_nonzero(self._event_counts) > 1:
            # Where the kinds are unclear, nothing counts, and `_settle_events` says why with all the figures.
            chosen = [] if None in self._chosen else self._chosen
            self.leave_out("another kind of event", ~events.among(np.array(chosen, np.int64), self.xp))

    def _settle_events(self) -> None:
        counts = self._event_counts
        commonest = [int(kind) for kind in np.argsort(-counts, kind="stable")[:20] if counts[kind]]
        if not commonest:
            return
        names = [self.log.ids["event"].ids[kind] for kind in commonest]
        listed = ", ".join(
            f"{name!r} ({counted(counts[at], 'row')})" for name, at in zip(names, commonest, strict=True)
        )
        holds = f"the column {self.log.columns['event']!r} holds {listed}"
        if not self._named and len(commonest) > 1:
            raise InputError(
                f"{self.log.name} has several kinds of event: {holds}. Choose with --from-event KIND "
                f"--to-event KIND, or count every row with --event {NONE}."
            )
        if not self._named:
            logger.info(f"Every event is of the kind {names[0]!r}, and counts as a purchase.")
        for name, kind in zip(self._named, self._chosen, strict=True):
            if kind is None:
                raise InputError(f"{self.log.name} has no event {name!r}: {holds}. Choose among those.")

    def _quantities(self, quantities: Array) -> None:
        advice = f"Mend it, or count every row with --quantity {NONE}."
        self.refuse(self.xp.isinf(quantities), "quantity", "is not a number", advice)
        self.leave_out("no quantity above 0", ~(quantities > 0))

    def _times(self, moments: Array) -> None:
        advice = "Mend it, or say how dates are written with --date-format." + self.rows.without_times
        self.refuse(moments == UNREADABLE_TIME, "time", "is not a date in the form of the others", advice)
        if clock := self.rows.scalars.get("clock"):
            advice = f"Mend it, or use the dates alone with --clock {NONE}."
            self.refuse(clock.values == UNREADABLE_TIME, "clock", "is not a time of day", advice)
            moments = at_time_of_day(moments, clock.values, self.xp)
        self.leave_out("no time", moments == NO_TIME)
        if since := self.reading.moment("since"):
            self.leave_out("before --since", moments < microseconds(since))
        if until := self.reading.moment("until"):
            self.leave_out("at or after --until", moments >= microseconds(until))
        self.moments = moments

    def _weights(self, weights: Array) -> None:
        advice = "Mend it, or leave out --weight."
        self.refuse(self.xp.isnan(weights), "weight", "is empty or NaN", advice)
        self.refuse(self.xp.isinf(weights), "weight", "is not a finite number", advice)
        self.leave_out("a weight of 0", weights == 0)

    def _histories(self, most: int) -> None:
        if len(pairs := distinct(self.keys(self.kept), self.xp)):
            pairs >>= ITEM_BITS
            customers = to_host(pairs[most:][pairs[most:] == pairs[:-most]])  # sorted, so these have more
            del pairs
            self.leave_out("--max-history", self.customers.among(customers, self.xp))

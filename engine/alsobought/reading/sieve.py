"""Which rows count. Every other row is counted under the first reason that leaves it out."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from alsobought.arrays import texts
from alsobought.contract import Array
from alsobought.contract.sparse import to_host
from alsobought.errors import InputError
from alsobought.options.reading import NONE
from alsobought.reading.gathering import Rows
from alsobought.reading.id_lists import read_id_list
from alsobought.reading.moments import NO_TIME, UNREADABLE_TIME, at_time_of_day, microseconds
from alsobought.reading.numbering import Numbered
from alsobought.reading.pairs import ITEM_BITS, distinct, pair_keys
from alsobought.summary import counted

logger = logging.getLogger("alsobought")


class Sieve:
    def __init__(self, rows: Rows, set_aside: Mapping[str, Array] = {}) -> None:
        """`set_aside` has further reasons, which come first, with a boolean array of the rows for each."""
        self.rows, self.xp, self.reading = rows, rows.xp, rows.reading
        self.per = rows.reading.per or "customer"
        self.customers, self.items = rows.ids["basket" if self.per == "basket" else "user"], rows.ids["item"]
        self.kept = self.xp.ones(rows.count, bool)
        self.left_out: dict[str, int] = {"above the header": rows.titles} if rows.titles else {}
        self.kinds: list[int] = []  # of event, if two are used: the number of the first and of the second
        self.moments: Array | None = None

        for reason, unwanted in set_aside.items():
            self.leave_out(reason, unwanted)
        self.leave_out("no item", self.items.numbers < 0)
        self.leave_out(f"no {self.per}", self.customers.numbers < 0)
        if missing := [id for id in (self.reading.missing or NONE).split(",") if id != NONE]:
            self.leave_out(
                f"no {self.per}", self.customers.among(self.customers.ids.locate(texts(missing)), self.xp)
            )
        self._repeated_headers()
        self._excluded("item", self.reading.exclude_items)
        self._excluded("user", self.reading.exclude_users)
        if "event" in rows.ids:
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
            text = self.rows.scalars[role].unreadable.get(row)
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

    def _excluded(self, role: str, source: Any) -> None:
        if source is None:
            return
        column, flag = self.rows.ids[role], f"--exclude-{role}s"
        numbers = column.ids.locate(read_id_list(source, role, self.rows.columns[role]))
        if unknown := int(np.count_nonzero(numbers < 0)):
            logger.warning(f"The log lacks {unknown:,} of the {counted(len(numbers), 'id')} in {flag}.")
        self.leave_out(flag, column.among(numbers, self.xp))

    def _events(self, events: Numbered) -> None:
        self.leave_out("no kind of event", events.numbers < 0)
        if not bool(self.kept.any()):
            return
        counts = to_host(self.xp.bincount(events.numbers[self.kept], minlength=len(events.ids)))
        commonest = [int(kind) for kind in np.argsort(-counts, kind="stable")[:20] if counts[kind]]
        names = [events.ids[kind] for kind in commonest]
        listed = ", ".join(
            f"{name!r} ({counted(counts[at], 'row')})" for name, at in zip(names, commonest, strict=True)
        )
        holds = f"the column {self.rows.columns['event']!r} holds {listed}"

        first, second = self.reading.from_event, self.reading.to_event
        chosen = [kind for kind in (first, second) if kind is not None]
        if not chosen and len(commonest) > 1:
            raise InputError(
                f"{self.rows.name} has several kinds of event: {holds}. Choose with --from-event KIND "
                f"--to-event KIND, or count every row with --event {NONE}."
            )
        if not chosen:
            logger.info(f"Every event is of the kind {names[0]!r}, and counts as a purchase.")
            return
        kinds = []
        for name in chosen:
            if (kind := events.ids.find(name)) is None:
                raise InputError(f"{self.rows.name} has no event {name!r}: {holds}. Choose among those.")
            kinds.append(kind)
        self.leave_out("another kind of event", ~events.among(np.array(kinds), self.xp))
        self.kinds = kinds if len(set(kinds)) == 2 else []

    def _quantities(self, quantities: Array) -> None:
        advice = f"Mend it, or count every row with --quantity {NONE}."
        self.refuse(self.xp.isinf(quantities), "quantity", "is not a number", advice)
        self.leave_out("no quantity above 0", ~(quantities > 0))

    def _times(self, moments: Array) -> None:
        advice = "Mend it, or say how dates are written with --date-format."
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
            lengths = to_host(self.xp.bincount(pairs >> ITEM_BITS))
            self.leave_out("--max-history", self.customers.among(np.flatnonzero(lengths > most), self.xp))

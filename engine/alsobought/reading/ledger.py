"""A log that is read once and then taken in parts, such as before and after a date, with its single rows."""

from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from alsobought.arrays import firsts
from alsobought.contract import Array
from alsobought.errors import InputError, SettingsError
from alsobought.memory.budget import Budget
from alsobought.options.reading import Reading
from alsobought.purchases import Purchases
from alsobought.reading import completed, read
from alsobought.reading.catalogues import add_unsold
from alsobought.reading.columns.gathering import gather
from alsobought.reading.formats import open_logs
from alsobought.reading.log import Log
from alsobought.reading.matrices import is_matrix, is_saved_matrix
from alsobought.reading.pairs import pair_keys
from alsobought.reading.roles import candidates, find_column
from alsobought.reading.rows.rules import to_purchases
from alsobought.reading.rows.sieve import Sieve
from alsobought.reading.sources import find_files, is_path
from alsobought.summary import counted


class Lines(NamedTuple):
    """The rows that count, in the numbering of their purchases. Those include a catalogue's unsold items."""

    purchases: Purchases
    customers: Array = None  # None where the rows say no more than the purchases do
    items: Array = None
    moments: Array | None = None
    orders: Array | None = None  # -1 where a row has none


class Ledger:
    """Unlike `read`, it also keeps the times and the orders of a log that has them."""

    def __init__(
        self,
        source: Any,
        options: dict[str, Any],
        split: str | None = None,
        threads: int | None = None,
        budget: Budget | None = None,
    ) -> None:
        self._source, self._reading, self._split = source, Reading(**options), split
        self._budget = budget or Budget()
        self._budget.require(0, "to start")
        files = find_files(source) if is_path(source) else []
        self._whole: Purchases | None = None
        if isinstance(source, Purchases) or is_matrix(source) or is_saved_matrix(files, self._reading):
            self._whole = read(source, **options)
            return

        logs = open_logs(files or source, self._reading)
        first = next(logs)
        self._timed = bool(candidates(first, self._reading, "time"))
        rows = gather(
            chain([first], logs),
            self._reading,
            self._timed,
            budget=self._budget,
            may_spill=False,
            threads=threads,
            extras=self._extras,
        )
        self._rows = replace(rows, unkept=())

    @property
    def is_log(self) -> bool:
        return self._whole is None

    def lines(self, *, long_histories: bool = False, **selection: str | None) -> Lines:
        """All rows; or those `since` or `until` a date, or with the value `part` in the `split` column.

        With `long_histories`, `--max-history` leaves nobody out.
        """
        if self._whole is not None:
            if any(selection.values()):
                raise SettingsError(
                    "--cutoff and --split need the log itself. Give that, or use --holdout 0.2."
                )
            return _lines_of(_with_unsold(self._whole))
        sieve = self._sieve(long_histories, self._timed, **selection)
        purchases = _with_unsold(completed(to_purchases(sieve, self._timed), self._source, self._reading))
        orders = self._orders
        return Lines(
            purchases,
            purchases.customers.locate(sieve.customers.ids).take(sieve.customers.numbers[sieve.kept]),
            purchases.items.locate(sieve.items.ids).take(sieve.items.numbers[sieve.kept]),
            None if sieve.moments is None else sieve.moments[sieve.kept],
            None if orders is None else orders[sieve.kept],
        )

    def as_read(self, timed: bool, **selection: str | None) -> Purchases:
        """The purchases that `read` gives for these rows, where a job is `timed` or not, less their times."""
        if self._whole is not None:
            return self._whole
        return completed(to_purchases(self._sieve(False, timed, **selection), False), None, self._reading)

    def refuse_repeated_rows(self) -> None:
        """Refuse a split in which a test row is also a train row, since a model would have seen its test."""
        train, test = (self._sieve(True, self._timed, part=part) for part in ("train", "test"))
        for sieve in train, test:
            list(sieve.shares())
        keys = pair_keys(train.customers.numbers, train.items.numbers)
        suspects = test.kept & np.isin(keys, keys[train.kept], kind="sort")
        if not suspects.any():
            return
        rows = np.flatnonzero(suspects | train.kept & np.isin(keys, keys[suspects], kind="sort"))
        columns = [each[rows] for each in (keys, train.moments, self._orders) if each is not None]
        order = np.lexsort(columns)
        kinds = np.logical_or.reduce([firsts(each[order]) for each in columns]).cumsum()
        rows = rows[order]
        repeated = rows[test.kept[rows] & np.isin(kinds, kinds[train.kept[rows]])]
        if len(repeated):
            way_out = "" if columns[1:] else " If it was bought again, give --time COLUMN or --basket COLUMN."
            raise InputError(
                f"{self._rows.place(int(repeated.min()))} is marked 'test' and repeats a row marked 'train' "
                f"({counted(len(repeated), 'such row')} in all), so the scores would be too good. "
                f"Keep each purchase on one side of --split.{way_out}"
            )

    @property
    def _orders(self) -> Array | None:
        orders = self._rows.ids.get("order")
        return orders.numbers if orders and len(orders.numbers) == self._rows.count else None

    def _sieve(
        self,
        long_histories: bool,
        timed: bool,
        since: str | None = None,
        until: str | None = None,
        part: str | None = None,
    ) -> Sieve:
        rows, reading = self._rows, self._rows.reading
        if (since or until) and not self._timed:
            raise InputError(
                f"{rows.name} has no column that is known to hold dates, so it has no cutoff. "
                "Give --time COLUMN, or use --holdout 0.2."
            )
        self._budget.require(rows.count * rows.work_per_row, "to sort the purchases", "give a shorter log")
        reading = replace(
            reading,
            since=since or reading.since,
            until=until or reading.until,
            max_history=None if long_histories else reading.max_history,
        )
        if not (timed or reading.since or reading.until):  # then a row without a time counts
            rows = replace(
                rows, scalars={role: each for role, each in rows.scalars.items() if role != "time"}
            )
        return Sieve(replace(rows, reading=reading), {} if part is None else self._other_parts(part))

    def _other_parts(self, part: str) -> dict[str, Array]:
        marks = self._rows.ids["split"]
        numbers = [
            at for form in (part, part.title(), part.upper()) if (at := marks.ids.find(form)) is not None
        ]
        if not numbers:
            some = ", ".join(repr(marks.ids[at]) for at in range(min(len(marks.ids), 5)))
            raise InputError(
                f"{self._rows.name}: the column {self._split!r} never says {part!r}. "
                f"It holds {some or 'nothing'}. Mark each row as 'train' or 'test'."
            )
        return {f"not marked {part!r}": ~marks.among(np.array(numbers), np)}

    def _extras(self, log: Log) -> dict[str, int]:
        orders = candidates(log, self._reading, "basket")
        extras = {"order": orders[0]} if len(orders) == 1 else {}
        return extras if self._split is None else extras | {"split": find_column(log, self._split, "--split")}


def _with_unsold(purchases: Purchases) -> Purchases:
    return add_unsold(purchases) if purchases.catalogue else purchases


def _lines_of(purchases: Purchases) -> Lines:
    matrix, times = purchases.matrix.on(np), purchases.times and purchases.times.on(np)
    purchases = replace(purchases, matrix=matrix, times=times)
    if times is None:
        return Lines(purchases)
    customers = np.arange(matrix.height).repeat(np.diff(times.starts[matrix.starts]))
    return Lines(purchases, customers, matrix.indices.repeat(np.diff(times.starts)), times.moments)

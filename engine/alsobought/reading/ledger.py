"""A log that is read once and then taken in parts, such as before and after a date, with its single rows."""

from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought.errors import InputError, SettingsError
from alsobought.options.reading import Reading
from alsobought.purchases import Purchases
from alsobought.reading import completed, read
from alsobought.reading.catalogues import add_unsold
from alsobought.reading.columns.gathering import gather
from alsobought.reading.formats import open_logs
from alsobought.reading.log import Log
from alsobought.reading.matrices import is_matrix, is_saved_matrix
from alsobought.reading.roles import candidates, find_column
from alsobought.reading.rows.rules import to_purchases
from alsobought.reading.rows.sieve import Sieve
from alsobought.reading.sources import find_files, is_path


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
        self, source: Any, options: dict[str, Any], split: str | None = None, threads: int | None = None
    ) -> None:
        self._source, self._reading, self._split = source, Reading(**options), split
        files = find_files(source) if is_path(source) else []
        self._whole: Purchases | None = None
        if isinstance(source, Purchases) or is_matrix(source) or is_saved_matrix(files, self._reading):
            self._whole = read(source, keep_unsold=True, **options)
            return

        logs = open_logs(files or source, self._reading)
        first = next(logs)
        self._timed = bool(candidates(first, self._reading, "time"))
        rows = gather(chain([first], logs), self._reading, self._timed, threads=threads, extras=self._extras)
        self._rows = replace(rows, unkept=())

    @property
    def is_log(self) -> bool:
        return self._whole is None

    def lines(self, *, since: str | None = None, until: str | None = None, part: str | None = None) -> Lines:
        """All rows; or those of a period, or with a value in the `split` column."""
        if self._whole is not None:
            if since or until or part:
                raise SettingsError(
                    "--cutoff and --split need the log itself. Give that, or use --holdout 0.2."
                )
            return _lines_of(self._whole)
        if (since or until) and not self._timed:
            raise InputError(
                f"{self._rows.name} has no column that is known to hold dates, so it has no cutoff. "
                "Give --time COLUMN, or use --holdout 0.2."
            )
        reading = self._rows.reading
        period = replace(reading, since=since or reading.since, until=until or reading.until)
        sieve = Sieve(replace(self._rows, reading=period), {} if part is None else self._other_parts(part))
        purchases = completed(to_purchases(sieve, self._timed), self._source, self._reading)
        if purchases.catalogue:
            purchases = add_unsold(purchases)
        orders = self._rows.ids.get("order")
        return Lines(
            purchases,
            purchases.customers.locate(sieve.customers.ids).take(sieve.customers.numbers[sieve.kept]),
            purchases.items.locate(sieve.items.ids).take(sieve.items.numbers[sieve.kept]),
            None if sieve.moments is None else sieve.moments[sieve.kept],
            orders.numbers[sieve.kept] if orders and len(orders.numbers) == self._rows.count else None,
        )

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


def _lines_of(purchases: Purchases) -> Lines:
    matrix, times = purchases.matrix.on(np), purchases.times and purchases.times.on(np)
    purchases = replace(purchases, matrix=matrix, times=times)
    if times is None:
        return Lines(purchases)
    customers = np.arange(matrix.height).repeat(np.diff(times.starts[matrix.starts]))
    return Lines(purchases, customers, matrix.indices.repeat(np.diff(times.starts)), times.moments)

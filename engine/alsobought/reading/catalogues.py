"""A catalogue: a table with a row for each item, sold or not."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import pick
from alsobought.contract import Array
from alsobought.errors import InputError
from alsobought.ids import Ids
from alsobought.options.reading import NONE, Reading
from alsobought.purchases import Purchases
from alsobought.reading.columns.numbering import IdColumn, Numbered
from alsobought.reading.formats import open_logs
from alsobought.reading.id_lists import key_column, read_id_list
from alsobought.reading.log import Log, blaming
from alsobought.reading.roles import find_column, guess, has_column


@dataclass(frozen=True)
class CatalogueTable:
    """Columns are kept as they came and made text on demand, so one that no job uses fails none."""

    parts: list[Log]
    numbers: Array  # int32[rows]: each row's position in `items`, or -1
    items: Ids
    label: str | None

    def column(self, name: str) -> pa.Array:
        values = _numbered(self.parts, name, IdColumn(words=True))
        rows = np.flatnonzero((self.numbers >= 0) & (values.numbers >= 0))
        chosen = np.full(len(self.items), len(values.ids))
        np.minimum.at(chosen, self.numbers[rows], values.numbers[rows])
        differing = rows[chosen[self.numbers[rows]] != values.numbers[rows]]
        if len(differing) and name != self.label:
            item = self.items[self.numbers[differing[0]]]
            raise InputError(
                f"{self.parts[0].name} lists the item {item!r} more than once, with different values of "
                f"{name!r}. Keep one row for each item."
            )
        return pick(values.ids.values, np.where(chosen < len(values.ids), chosen, -1))


def add_catalogue(purchases: Purchases, reading: Reading) -> Purchases:
    name_in_log = purchases.summary.columns.get("item")
    options = Reading(label=name_in_log, encoding=reading.encoding)  # a name that is given marks the header
    parts = [_held(log) for log in open_logs(reading.catalogue, options)]
    first = parts[0]
    key = key_column(first, "item", name_in_log)
    numbers, items = _numbered(parts, first.columns[key], IdColumn())
    if len(purchases.items) and (items.locate(purchases.items) < 0).all():
        raise InputError(
            f"The column {first.columns[key]!r} of {first.name} holds none of the log's items, such as "
            f"{purchases.items[0]!r}. Name the column of item ids 'item'."
        )
    if reading.exclude_items is not None:
        kept = read_id_list(reading.exclude_items, "item", name_in_log).locate(items) < 0
        numbers = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).take(numbers)
        items = items.where(kept)

    catalogue = CatalogueTable(parts, numbers, items, _label_column(first, key, purchases, reading))
    settled = replace(purchases.reading or reading.storable(), label=reading.label)
    return _labelled(replace(purchases, catalogue=catalogue, reading=settled))


def add_unsold(purchases: Purchases) -> Purchases:
    assert purchases.catalogue is not None
    return _labelled(purchases.over(purchases.items.union(purchases.catalogue.items)))


def _label_column(log: Log, key: int, purchases: Purchases, reading: Reading) -> str | None:
    if reading.label == NONE or (
        reading.label and purchases.labels is not None and not has_column(log, reading.label)
    ):
        return None
    if reading.label:
        return log.columns[find_column(log, reading.label, "--label")]
    if has_column(log, "name") and not has_column(log, "label"):
        return log.columns[find_column(log, "name", "--label")]
    return next((log.columns[at] for at in guess(log.columns, "label", [key])), None)


def _labelled(purchases: Purchases) -> Purchases:
    """The catalogue's names, and the log's for the items that it lacks."""
    if purchases.catalogue is None or purchases.catalogue.label is None:
        return purchases
    labels = purchases.attribute(purchases.catalogue.label)
    return replace(
        purchases, labels=labels if purchases.labels is None else pc.coalesce(labels, purchases.labels)
    )


def _held(log: Log) -> Log:
    """The log in memory, so that it can be read again."""
    batches = list(log.batches(list(range(len(log.columns)))))
    return replace(log, batches=lambda wanted: ([batch[at] for at in wanted] for batch in batches))


def _numbered(parts: list[Log], name: str, gatherer: IdColumn) -> Numbered:
    with blaming(parts[0].name, name):
        for log in parts:
            for (column,) in log.batches([find_column(log, name, "the catalogue")]):
                gatherer.add(column, log.typed)
        return gatherer.finish()

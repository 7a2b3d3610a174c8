"""What a table says about its items, where there is no log."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from alsobought.arrays import TEXT, pick, to_arrow, to_numpy
from alsobought.contract import Array, Sparse
from alsobought.errors import InputError
from alsobought.ids import Ids, Positions
from alsobought.memory.budget import Budget
from alsobought.options.reading import Reading
from alsobought.purchases import Purchases
from alsobought.reading import completed
from alsobought.reading.catalogues import add_unsold
from alsobought.summary import Summary
from alsobought.table import Table
from alsobought.table.rows import list_starts

BYTES_PER_ROW = 64  # to number a table's ids and weigh its scores, beyond the columns themselves


class Stock(NamedTuple):
    purchases: Purchases  # the items, with names and a catalogue but no customers
    scores: Sparse  # the table, in their numbering
    popularity: Array  # each item's support, summed over the table


def stock_of(table: Table, reading: Reading, budget: Budget) -> Stock:
    if not len(table):
        raise InputError("The table is empty, so nothing can be recommended from it. Try --min-support 1.")
    first = next(iter(table.groups()))
    row = BYTES_PER_ROW + first.nbytes // len(first) + first["neighbour"].nbytes // len(first)
    budget.require(row * len(table), "to hold the table", "build it with a lower -k")
    items, rows = Ids(table.items), table.to_arrow()
    starts = list_starts(rows)
    owners = items.locate(rows["item"].take(to_arrow(starts)).combine_chunks())
    neighbours = items.locate(rows["neighbour"].combine_chunks())
    labels = None
    if "item_label" in rows.column_names:
        places = np.full(len(items), -1)
        places[neighbours], places[owners] = np.arange(len(rows)) + len(rows), starts
        spelled = pa.chunked_array(rows["item_label"].chunks + rows["neighbour_label"].chunks, TEXT)
        labels = pick(spelled, places).combine_chunks()

    purchases = Purchases(
        matrix=replace(Sparse.identity(0), width=len(items)),
        items=items,
        customers=Positions(0),
        labels=labels,
        summary=Summary(rows_read=0, rows_counted=0, customers=0, items=len(items), pairs=0),
    )
    purchases = completed(purchases, None, reading)
    purchases = replace(purchases, files=(*purchases.files, *table.files))
    if purchases.catalogue:
        purchases = add_unsold(purchases)
    numbers, size = purchases.items.locate(items).astype(np.int32), len(purchases.items)
    pairs = numbers.take(owners).repeat(np.diff(starts, append=len(rows))), numbers.take(neighbours)
    scores, support = csr_array((_column(rows, "score"), pairs), (size, size)), _column(rows, "support") * 1.0
    return Stock(
        purchases, Sparse.from_scipy(scores), sum(np.bincount(side, support, size) for side in pairs)
    )


def _column(rows: pa.Table, name: str) -> Array:
    """In a table of vectors, each row's null support counts as 1."""
    return to_numpy(rows[name].combine_chunks(), 1)

"""What a table says about its items, where there is no log."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, pick, to_numpy
from alsobought.contract import Array, Sparse
from alsobought.errors import InputError
from alsobought.ids import Ids, Positions
from alsobought.options.reading import Reading
from alsobought.purchases import Purchases
from alsobought.reading import completed
from alsobought.reading.catalogues import add_unsold
from alsobought.summary import Summary
from alsobought.table import Table


def stock_of(table: Table, reading: Reading) -> tuple[Purchases, Array]:
    """The items, with names and a catalogue but no customers; and each one's summed support."""
    if not len(table):
        raise InputError("The table is empty, so nothing can be recommended from it. Try --min-support 1.")
    items, rows = Ids(table.items), table.to_arrow()
    owners, neighbours = (items.locate(rows[name].combine_chunks()) for name in ("item", "neighbour"))
    labels = None
    if "item_label" in rows.column_names:
        places = np.full(len(items), -1)
        places[np.concatenate([owners, neighbours])] = np.arange(2 * len(rows))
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
    numbers, support = purchases.items.locate(items), to_numpy(rows["support"].combine_chunks(), 1)
    return purchases, sum(
        np.bincount(numbers[side], support, len(purchases.items)) for side in (owners, neighbours)
    )

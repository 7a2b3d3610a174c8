"""A table's rows in Arrow, and the two places where they can live."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, to_arrow, to_numpy
from alsobought.blocks import part_of
from alsobought.contract import Array, Block
from alsobought.ids import Ids
from alsobought.table.provenance import Provenance

# Larger groups compress better; a look-up in a saved table reads a whole group.
ROWS_PER_GROUP = 1 << 18


class Neighbour(NamedTuple):
    """One row of a table."""

    item: int | str
    rank: int
    neighbour: int | str
    score: float
    support: int | None
    item_label: str | None = None
    neighbour_label: str | None = None


def as_neighbours(*columns: Iterable[Any]) -> list[Neighbour]:
    """A row from each place in the seven columns. Calling `Neighbour` would run Python for every row."""
    return list(map(tuple.__new__, repeat(Neighbour), zip(*columns, strict=False)))


class Numbered(NamedTuple):
    """The lists as compressed rows, in the numbering of the table's items."""

    lengths: Array  # [items]
    neighbours: Array  # int32[rows]
    scores: Array  # float32[rows]


class Rows(Protocol):
    """Rows that were just computed, or rows in a file."""

    @property
    def provenance(self) -> Provenance: ...

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def items(self) -> Ids: ...

    def __len__(self) -> int: ...

    def groups(self) -> Iterator[pa.Table]:
        """Every row, in table order, as groups of whole lists. No group is empty."""

    def whole(self) -> pa.Table: ...

    def of_item(self, item: str, n: int) -> list[Neighbour]:
        """The first `n` rows of one item's list, which may be empty."""

    def numbered(self) -> Numbered: ...


def table_schema(ids: pa.DataType, labelled: bool) -> pa.Schema:
    columns = {
        "item": ids,
        "rank": pa.int32(),
        "neighbour": ids,
        "score": pa.float32(),
        "support": pa.int32(),
    }
    labels = dict.fromkeys(["item_label", "neighbour_label"] if labelled else [], TEXT)
    return pa.schema(columns | labels)


def schema_for(items: Ids, labels: pa.Array | None) -> pa.Schema:
    return table_schema(items.values.type, labels is not None)


def spell_out(block: Block, items: Ids, labels: pa.Array | None) -> pa.Table:
    """A block's rows, with ids and labels in the place of numbers."""
    starts = np.cumsum(block.lengths, dtype=np.int32) - block.lengths
    ranks = np.arange(1, len(block.neighbours) + 1, dtype=np.int32) - starts.repeat(block.lengths)
    owners, neighbours = to_arrow(block.rows.repeat(block.lengths)), to_arrow(block.neighbours)
    support = pa.nulls(len(ranks), pa.int32()) if block.support is None else to_arrow(block.support)
    ids = items.values
    columns = [ids.take(owners), to_arrow(ranks), ids.take(neighbours), to_arrow(block.scores), support]
    if labels is not None:
        columns += [labels.take(owners), labels.take(neighbours)]
    return pa.Table.from_arrays(columns, schema=schema_for(items, labels))


def list_starts(rows: pa.Table) -> Array:
    """The first row of each list."""
    firsts = (to_numpy(ranks) == 1 for ranks in rows["rank"].chunks)
    return np.flatnonzero(np.concatenate([np.empty(0, bool), *firsts]))


def no_rows(schema: pa.Schema) -> pa.Table:
    """As `schema.empty_table()`, which would import pandas."""
    return pa.Table.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def in_groups(blocks: Iterable[Block], items: Ids, labels: pa.Array | None) -> Iterator[pa.Table]:
    """The blocks' rows in groups of whole lists, cut at the same places whichever back end made them."""
    waiting: list[pa.Table] = []
    room = ROWS_PER_GROUP
    for block in blocks:
        ends = np.cumsum(block.lengths, dtype=np.int64)
        first, spent = 0, 0
        while spent < len(block.neighbours):
            last = min(int(ends.searchsorted(spent + room)), len(ends) - 1)
            end = int(ends[last])
            waiting.append(
                spell_out(part_of(block, slice(first, last + 1), slice(spent, end)), items, labels)
            )
            first, spent, room = last + 1, end, room - (end - spent)
            if room <= 0:
                yield pa.concat_tables(waiting)
                waiting, room = [], ROWS_PER_GROUP
    if waiting:
        yield pa.concat_tables(waiting)

"""Rows in memory, kept as the back end's blocks: nothing is joined or looked up until it is asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.arrays import few
from alsobought.contract import Array, Block
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases
from alsobought.table.provenance import Provenance
from alsobought.table.rows import (
    Neighbour,
    Numbered,
    as_neighbours,
    in_groups,
    no_rows,
    schema_for,
    spell_out,
)


class Computed:
    def __init__(
        self,
        purchases: Purchases,
        settings: Settings,
        blocks: Iterable[Block],
        extra: dict[str, Any] | None = None,
    ) -> None:
        self.items, self._labels = purchases.items, purchases.labels
        self._made_from = replace(purchases, uploaded=None), settings, extra  # holds no memory of a GPU
        self._blocks = [block for block in blocks if len(block.neighbours)]

    @cached_property
    def provenance(self) -> Provenance:
        provenance = Provenance.of(*self._made_from)
        del self._made_from
        return provenance

    @property
    def schema(self) -> pa.Schema:
        return schema_for(self.items, self._labels)

    def __len__(self) -> int:
        return sum(len(block.neighbours) for block in self._blocks)

    def __getstate__(self) -> dict[str, Any]:
        """Asking for the provenance lets go of the purchases, which a pickled table must not carry."""
        return {"provenance": self.provenance, **vars(self)}

    def groups(self) -> Iterator[pa.Table]:
        return in_groups(self._blocks, self.items, self._labels)

    def whole(self) -> pa.Table:
        blocks = (spell_out(block, self.items, self._labels) for block in self._blocks)
        return pa.concat_tables(list(blocks) or [no_rows(self.schema)])

    def of_item(self, item: str, n: int) -> list[Neighbour]:
        if (number := self.items.find(item)) is None:
            return []
        nth, start, length = self._places[number].tolist()
        if not length:
            return []
        block, entries = self._blocks[nth], slice(start, start + min(length, n))
        neighbours, labels = block.neighbours[entries], self._labels
        return as_neighbours(
            repeat(self.items[number]),
            count(1),
            self.items.at(neighbours),
            block.scores[entries].tolist(),
            repeat(None) if block.support is None else block.support[entries].tolist(),
            repeat(None if labels is None else labels[number].as_py()),
            repeat(None) if labels is None else few(labels, neighbours),
        )

    @cached_property
    def _places(self) -> Array:
        """int32[items, 3]: the block of each item's list, its start there, and its length."""
        places = np.zeros((3, len(self.items)), np.int32)
        for nth, block in enumerate(self._blocks):
            places[0, block.rows], places[2, block.rows] = nth, block.lengths
            places[1, block.rows] = block.lengths.cumsum() - block.lengths
        return places.T

    def numbered(self) -> Numbered:
        return Numbered(
            self._places[:, 2],
            np.concatenate([np.empty(0, np.int32), *(block.neighbours for block in self._blocks)]),
            np.concatenate([np.empty(0, np.float32), *(block.scores for block in self._blocks)]),
        )

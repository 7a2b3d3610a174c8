"""Rows in memory, kept as the back end's blocks: nothing is joined or looked up until it is asked for."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.contract import Block
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases
from alsobought.table.provenance import Provenance
from alsobought.table.rows import Numbered, in_groups, no_rows, part_of, schema_for, spell_out


class Computed:
    def __init__(
        self,
        purchases: Purchases,
        settings: Settings,
        blocks: Iterable[Block],
        extra: dict[str, Any] | None = None,
    ) -> None:
        self.items, self._labels = purchases.items, purchases.labels
        self._made_from = purchases, settings, extra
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

    def of_item(self, item: str) -> pa.Table:
        number = self.items.find(item)
        if number is not None:
            nth = bisect_left(self._blocks, number, key=lambda block: int(block.rows[-1]))
            for block in self._blocks[nth : nth + 1]:
                lists = slice(*block.rows.searchsorted([number, number + 1]))
                entries = slice(block.lengths[: lists.start].sum(), block.lengths[: lists.stop].sum())
                return spell_out(part_of(block, lists, entries), self.items, self._labels)
        return no_rows(self.schema)

    def numbered(self) -> Numbered:
        lengths = np.zeros(len(self.items), np.int32)
        for block in self._blocks:
            lengths[block.rows] = block.lengths
        return Numbered(
            lengths,
            np.concatenate([np.empty(0, np.int32), *(block.neighbours for block in self._blocks)]),
            np.concatenate([np.empty(0, np.float32), *(block.scores for block in self._blocks)]),
        )

"""What `verify` expects of an approximate table: true scores in true order, and about its stated recall."""

from collections.abc import Iterable, Iterator
from math import sqrt

import numpy as np

from alsobought.approximate.recall import recalls
from alsobought.blocks import keeping
from alsobought.contract import Array, Block
from alsobought.ids import Ids
from alsobought.table import Table


class Listed:
    """Cuts the reference's uncut lists down to the neighbours that the table has."""

    def __init__(self, table: Table, items: Ids, k: int) -> None:
        self._table, self._items, self._k = table, items, k
        self._recalls: list[float] = []

    def among(self, uncut: Iterable[Block]) -> Iterator[Block]:
        for block in uncut:
            lists = np.split(block.neighbours, block.lengths.cumsum()[:-1])
            listed = map(np.isin, lists, map(self._neighbours, block.rows))
            found = keeping(block, np.concatenate(list(listed)))
            truth = keeping(block, np.concatenate([np.arange(len(each)) < self._k for each in lists]))
            self._recalls += recalls(found, truth).tolist()
            yield found

    @property
    def recall(self) -> float:
        return float(np.mean(self._recalls or 1.0))

    def bears_out(self, claimed: float) -> bool:
        """By Hoeffding's bound, a random sample falls this far short by chance once in 3,000 times."""
        return self.recall >= claimed - 2 / sqrt(len(self._recalls) or 1)

    def _neighbours(self, row: Array) -> list[int]:
        numbers = (self._items.find(each.neighbour) for each in self._table.similar(self._items[int(row)]))
        return [number for number in numbers if number is not None]

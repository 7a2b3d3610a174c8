"""What the page shows of a table."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, to_arrow, to_numpy
from alsobought.contract import Array
from alsobought.table.rows import ROWS_PER_GROUP

NEIGHBOURS_SHOWN = 20
UNMERGED_IDS = 16 * ROWS_PER_GROUP


class Survey:
    """Takes a table in one or more groups, and keeps its figures and its `most` best-supported lists."""

    def __init__(self, most: int) -> None:
        self._most, self._rows, self._lists = most, 0, 0
        self._octaves: dict[str, Counter[int]] = {name: Counter() for name in ("length", "score", "support")}
        self._neighbours: list[pa.Array] = []
        self._kept: list[pa.Table] = []
        self._support_to_beat = -1

    def add(self, group: pa.Table) -> None:
        shown, lengths, support = _lists_of(group)
        self._rows, self._lists = self._rows + len(group), self._lists + len(lengths)
        self._octaves["length"] += _octaves(lengths)
        for name in ("score", "support"):
            self._octaves[name] += _octaves(_numbers(group, name))
        self._neighbours.append(group["neighbour"].unique())
        if sum(map(len, self._neighbours[1:])) > UNMERGED_IDS:
            self._neighbours = [pa.chunked_array(self._neighbours).unique()]
        self._kept.append(group.filter(to_arrow(shown & (support > self._support_to_beat).repeat(lengths))))
        if sum(map(len, self._kept)) > 2 * self._most * NEIGHBOURS_SHOWN:
            self._kept = [self._best()]
            self._support_to_beat = _lists_of(self._kept[0])[2].min()

    def facts(self) -> dict[str, Any]:
        """Rows name their items by number. Ids are text, since JavaScript would round a large integer."""
        rows = self._best()
        lengths = _lists_of(rows)[1]
        heads = rows.take(to_arrow(lengths.cumsum() - lengths))

        def of_both_sides(ending: str) -> pa.Array:
            return pa.concat_arrays(
                [heads["item" + ending].combine_chunks(), rows["neighbour" + ending].combine_chunks()]
            )

        ids = of_both_sides("").dictionary_encode()  # so the lists' own items are 0, 1, 2...
        numbers = to_numpy(ids.indices)
        firsts = to_arrow(np.unique(numbers, return_index=True)[1])
        return {
            "rows": self._rows,
            "items_with_list": self._lists,
            "items_listed": len(pa.chunked_array(self._neighbours).unique()),
            "octaves": {name: sorted(counts.items()) for name, counts in self._octaves.items()},
            "neighbours_shown": NEIGHBOURS_SHOWN,
            "ids": ids.dictionary.cast(TEXT).to_pylist(),
            "labels": of_both_sides("_label").take(firsts).to_pylist()
            if "item_label" in rows.column_names
            else [],
            "lengths": lengths.tolist(),
            "neighbours": numbers[len(heads) :].tolist(),
            "scores": _four_digits(_numbers(rows, "score")).tolist(),
            "support": _numbers(rows, "support").tolist(),
        }

    def _best(self) -> pa.Table:
        """Of the lists that were kept, the best first. Of equals, the earlier goes first."""
        rows = pa.concat_tables(self._kept)
        _, lengths, support = _lists_of(rows)
        order = np.argsort(-support, kind="stable")[: self._most]
        moves = lengths.cumsum()[order] - lengths[order].cumsum()
        return rows.take(to_arrow(moves.repeat(lengths[order]) + np.arange(lengths[order].sum())))


def _lists_of(rows: pa.Table) -> tuple[Array, Array, Array]:
    """Whether each row can be shown; each list's length; and the support of its rows that can."""
    ranks = _numbers(rows, "rank")
    shown, starts = ranks <= NEIGHBOURS_SHOWN, np.flatnonzero(ranks == 1)
    support = np.add.reduceat(_numbers(rows, "support") * shown, starts, dtype=np.int64)
    return shown, np.diff(starts, append=len(rows)), support


def _numbers(rows: pa.Table, name: str) -> Array:
    return to_numpy(rows[name].combine_chunks())


def _octaves(values: Array) -> Counter[int]:
    """For each power of two, how many of the positive values are from it to below the next."""
    exponents = np.frexp(values[values > 0])[1] - 1
    lowest = int(exponents.min(initial=0))
    return Counter(dict(enumerate(np.bincount(exponents - lowest).tolist(), lowest)))


def _four_digits(scores: Array) -> Array:
    scales = 10.0 ** (3 - np.floor(np.log10(scores, dtype=np.float64)))
    return np.rint(scores * scales) / scales

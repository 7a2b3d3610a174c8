"""A column of numbers or times, whose text may be read in several ways until the whole column settles one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alsobought.arrays import to_arrow, to_numpy
from alsobought.contract import Array, Namespace, to_host
from alsobought.reading.columns.cells import as_text, split, trimmed
from alsobought.reading.columns.spool import Spool
from alsobought.reading.log import Column, UnusableColumn

SAMPLE_ROWS = 256
EXAMPLES = 1000  # unreadable texts that are kept for messages


class Scalars(NamedTuple):
    values: Array  # [rows], with marks of their kind for an empty and for an unreadable cell
    unreadable: dict[int, str]  # the text in the first such rows


class ScalarColumn(ABC):
    """An unreadable cell is only marked, because it does no harm in a row that is left out anyway."""

    flag: str  # names one of the ways
    empty: np.generic
    unreadable: np.generic

    def __init__(self, ways: Sequence[str], xp: Namespace) -> None:
        self._ways, self._xp = list(ways), xp
        self.spool = Spool(self.empty.dtype)
        self._batches: list[dict[str, int]] = []  # where each way's values are in the spool
        self._rows = 0
        self._examples: dict[str, dict[int, str]] = {way: {} for way in ways}
        self._open_question: dict[frozenset[str], str] = {}  # for two ways, a text on which they differ

    @abstractmethod
    def plain(self, column: Column) -> Array | None:
        """The values, if the column's type or form leaves no doubt about them."""

    @abstractmethod
    def parse(self, cells: pa.Array, way: str) -> pa.Array:
        """Trimmed text read in one way, with null where that fails."""

    def add(self, column: Column, typed: bool = True) -> None:
        values = self.plain(column)
        is_long = isinstance(column, pa.Array) and len(column) > 8 * SAMPLE_ROWS
        if values is None and is_long and len(self._ways) > 1:
            # A sample spares trying every way on every row.
            sample = to_arrow(np.arange(SAMPLE_ROWS) * len(column) // SAMPLE_ROWS)
            self._parse_in_best_ways(trimmed(as_text(column).take(sample)))
            values = self.plain(column)
        readings = self._read_text(column) if values is None else {self._ways[0]: values}
        places = {way: len(self.spool) + nth for nth, way in enumerate(readings)}
        self._batches.append(dict.fromkeys(self._ways, len(self.spool)) | places)
        for each in readings.values():
            self.spool.append(each)
        self._rows += len(column)

    def finish(self) -> Scalars:
        for ways, text in self._open_question.items():
            if ways <= set(self._ways):
                flags = " or ".join(f"{self.flag} {way}" for way in sorted(ways))
                raise UnusableColumn(f"can be read in two ways, as {text!r} shows. Give {flags}")
        way = self._ways[0]
        self.spool.keep(batch[way] for batch in self._batches)
        return Scalars(self.spool.finish(self._xp), self._examples[way])

    def _parse_in_best_ways(self, cells: pa.Array) -> dict[str, pa.Array]:
        """Of the ways that are left, keep those that fail least."""
        parsed = {way: self.parse(cells, way) for way in self._ways}
        fewest = min(values.null_count for values in parsed.values())
        self._ways = [way for way in self._ways if parsed[way].null_count == fewest]
        return parsed

    def _read_text(self, column: Column) -> dict[str, Array]:
        """The values in each way, for which each distinct text is read once."""
        codes, values = split(column)
        if codes is None:
            coded = as_text(values).dictionary_encode()
            codes, values = to_numpy(coded.indices, -1), coded.dictionary
        cells = trimmed(as_text(values))
        parsed = self._parse_in_best_ways(cells)

        filled, tables = to_numpy(cells.is_valid()), {}
        batch: dict[str, Array] = {}
        for way in self._ways:
            tables[way] = np.where(filled, to_numpy(parsed[way], self.unreadable.item()), self.empty)
            for other in batch:
                if len(differing := np.flatnonzero(filled & (tables[way] != tables[other]))):
                    self._open_question.setdefault(frozenset((way, other)), cells[differing[0]].as_py())
            batch[way] = self._xp.asarray(np.append(tables[way], self.empty))[codes]
            if parsed[way].null_count > cells.null_count and len(examples := self._examples[way]) < EXAMPLES:
                rows = self._xp.flatnonzero(batch[way] == self.unreadable)[:EXAMPLES]
                for row, code in zip(to_host(rows), to_host(codes.take(rows)), strict=True):
                    examples[self._rows + int(row)] = cells[code].as_py()
        return batch

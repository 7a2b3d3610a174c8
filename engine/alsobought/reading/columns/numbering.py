"""A column of ids becomes a number a row. Ids are tidied once each, not once for each row."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import TEXT, texts, to_arrow, to_numpy
from alsobought.contract import Array, Namespace
from alsobought.ids import MOST_IDS, Ids
from alsobought.memory.budget import Budget
from alsobought.reading.columns import cells
from alsobought.reading.columns.spool import Spool
from alsobought.reading.columns.vocabulary import Vocabulary
from alsobought.reading.log import Column

SLOTS_PER_ROW = 4  # small whole numbers index a table directly while it is no longer than this
ROWS_PER_PADDED_ID = 4  # with this many rows for each, the unused numbers cost less than renumbering
SLOT_BYTES = 5
ID_BYTES = 80  # the most that a distinct number takes at any step of reading


class Numbered(NamedTuple):
    numbers: Array  # int32[rows]: positions in `ids`, or -1 where a row has none
    ids: Ids

    def among(self, chosen: Array, xp: Namespace) -> Array:
        """bool[rows]: the rows with one of the `chosen` numbers, of which any may be -1 for none."""
        marks = np.zeros(len(self.ids) + 1, bool)
        marks[chosen] = True
        marks[-1] = False
        return xp.asarray(marks)[self.numbers]


class IdColumn:
    """Takes a column batch by batch, and keeps four bytes a row and the distinct values."""

    def __init__(
        self,
        xp: Namespace = np,
        *,
        absent: Collection[str] = (),
        words: bool = False,
        padded: bool = False,
        budget: Budget | None = None,
    ) -> None:
        """`absent` words, in lower case, stand for no id. `words` are not ids but text, such as names.

        `padded` ids may include whole numbers that no row has, which saves renumbering every row.
        """
        self._xp, self._absent, self._words, self._budget = xp, absent, words, budget
        self._padded, self._stays_text = padded, words
        self.spool = Spool(np.int32)
        self._vocabulary: Vocabulary | None = None  # None while the codes are the ids themselves
        self._rows, self._largest = 0, -1

    def add(self, column: Column, typed: bool = True) -> None:
        codes, values = cells.split(column)
        self._stays_text |= typed and cells.is_text(values.type) and values.null_count < len(values)
        values = cells.as_text(values) if self._words else cells.as_ids(values)
        new = _small_numbers(values) if self._vocabulary is None and self._xp is np else None
        if new is None:
            new = self._encode(values, self._vocabulary or self._start_vocabulary())
        else:
            self._largest = max(self._largest, int(new.max(initial=-1)))
        self.spool.append(new if codes is None else self._table(new)[codes])
        self._rows += len(column)

    def memory(self) -> int:
        """The most bytes that the ids will take beyond the codes, if no more rows come."""
        if self._vocabulary is not None:
            return self._vocabulary.memory()
        slots = min(self._largest, SLOTS_PER_ROW * self._rows)
        return SLOT_BYTES * slots + ID_BYTES * min(self._largest, self._rows)

    def finish(self) -> Numbered:
        small = self._vocabulary is None and self._largest < SLOTS_PER_ROW * self._rows
        dense = ROWS_PER_PADDED_ID * self._largest < self._rows
        if small and dense and self._padded and not self.spool.spilled:
            ids = Ids(to_arrow(np.arange(self._largest + 1, dtype=np.int64)))
        elif small and (self._budget is None or self._budget.fits(SLOT_BYTES * self._largest)):
            ids = self._code_small_numbers()
        else:
            values = (self._vocabulary or self._start_vocabulary()).values()
            self._vocabulary = None
            ids, numbers = Ids.of_few_repeats(self._tidy(values))
            self._recode(self._table(numbers))
        return Numbered(self.spool.finish(self._xp), Ids(ids.values.cast(TEXT)) if self._stays_text else ids)

    def _require(self, size: int) -> None:
        if self._budget is not None:
            self._budget.require(size, "for its ids")

    def _encode(self, values: pa.Array, vocabulary: Vocabulary) -> Array:
        codes = vocabulary.encode(values)
        self._require(vocabulary.memory())
        return codes

    def _table(self, codes: Array) -> Array:
        """For looking up codes, of which -1 stays -1."""
        return self._xp.asarray(np.concatenate([codes, [-1]], dtype=np.int32))

    def _recode(self, table: Array) -> None:
        for at, codes in enumerate(self.spool):
            self.spool[at] = table[codes]

    def _start_vocabulary(self) -> Vocabulary:
        self._vocabulary = Vocabulary()
        for at, numbers in enumerate(self.spool):
            self.spool[at] = self._encode(to_arrow(numbers.astype(np.int64), numbers >= 0), self._vocabulary)
        return self._vocabulary

    def _code_small_numbers(self) -> Ids:
        """Turn codes that are the ids themselves into positions in the ascending ids, and return those."""
        seen = np.zeros(self._largest + 2, bool)
        for codes in self.spool:
            seen[codes] = True
        seen[-1] = False
        count = int(np.count_nonzero(seen))
        self._require(4 * len(seen) + 12 * count)
        ids = np.flatnonzero(seen).astype(np.int64, copy=False)
        if count <= self._largest:
            table = np.full(len(seen), -1, np.int32)
            table[ids] = np.arange(count, dtype=np.int32)
            self._recode(table)
        return Ids(to_arrow(ids))

    def _tidy(self, ids: pa.Array) -> pa.Array:
        """Without spaces around them, null for those that mean none, and whole numbers as such."""
        if ids.type != TEXT:
            return ids
        ids = cells.trimmed(ids)
        if self._absent:
            ids = cells.only(ids, pc.invert(pc.is_in(pc.ascii_lower(ids), value_set=texts(self._absent))))
        # Three zeros may be thousands, and 1,000 is not 1.
        if self._words or not cells.all_match(ids, r"^(0|-?[1-9]\d*)([.,](00?|0000+))?$"):
            return ids
        ids = pc.replace_substring_regex(ids, r"[.,]0+$", "")
        return cells.cast_or_none(ids, pa.int64()) or ids  # some may be too long for 64 bits


def _small_numbers(ids: pa.Array) -> Array | None:
    """The ids, with -1 for null, if each is a number that fits a code."""
    if ids.type == TEXT or to_numpy(ids).view(np.uint64).max(initial=0) > MOST_IDS:
        return None
    return to_numpy(ids, -1).astype(np.int32)

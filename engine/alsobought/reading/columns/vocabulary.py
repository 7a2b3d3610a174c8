"""Gives each distinct value a code, batch after batch.

This is where reading text ids spends its time. Arrow's `dictionary_encode` forgets its table between calls
and waits for memory once a row. Here a table lasts, and whole arrays of rows probe it at once, so that the
waits overlap. A value is held as a few 64-bit words, and values are told apart by those, never by a hash.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, Spelling, to_arrow, to_numpy
from alsobought.contract import Array
from alsobought.ids import MOST_IDS
from alsobought.reading.log import UnusableColumn

PIECE_ROWS = 1 << 16  # the temporaries of this many rows stay in the cache
SLOTS_PER_VALUE = 3  # fewer slots mean more probes, and more mean more cache misses
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_KEEP_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)], np.uint64)


class Vocabulary:
    def __init__(self) -> None:
        self._tables: dict[tuple[pa.DataType, int], _Table] = {}  # by type, and words to a value
        self._values: list[pa.Array] = []
        self._count = 0
        self._bytes = 0  # of the values

    def memory(self) -> int:
        """The most bytes that it takes to grow the tables, or to put the values in order."""
        return 48 * self._count + 4 * self._bytes

    def encode(self, values: pa.Array) -> Array:
        """int32 codes for int64 or large_string values, with -1 for null."""
        codes = np.full(len(values), -1, np.int32)
        for start in range(0, len(values), PIECE_ROWS):
            piece = values.slice(start, PIECE_ROWS)
            for rows, words in _as_words(piece):
                table = self._tables.setdefault((piece.type, words.shape[1]), _Table(words.shape[1]))
                found, new = table.encode(words, self._count)
                codes[start + rows] = found
                self._values.append(piece.take(to_arrow(rows.take(new))))
                self._count += len(new)
                self._bytes += self._values[-1].nbytes
                if self._count > MOST_IDS:
                    raise UnusableColumn(f"holds over {MOST_IDS:,} distinct values. Split the log")
        return codes

    def values(self) -> pa.Array:
        """The value of each code. Numbers are text if any value is, so 7 and "7" may both be there as "7"."""
        type = TEXT if any(type == TEXT for type, _ in self._tables) else pa.int64()
        return pa.concat_arrays([pa.nulls(0, type), *(values.cast(type) for values in self._values)])


def _as_words(values: pa.Array) -> Iterator[tuple[Array, Array]]:
    """For each number of words: the rows that take so many, and their uint64[rows, words]."""
    present = np.flatnonzero(to_numpy(values.is_valid())) if values.null_count else np.arange(len(values))
    if values.type != TEXT:
        yield present, to_numpy(values).take(present).view(np.uint64)[:, None]
        return
    text = Spelling(values)
    widths = text.lengths.take(present) // 8 + 1
    for width in np.flatnonzero(np.bincount(widths)):
        rows = present[widths == width]
        words = text.windows(text.starts.take(rows), f"V{8 * width}").view("<u8").reshape(-1, width)
        in_last = text.lengths.take(rows) & 7  # its other bytes are cleared, and the top one says how many
        words[:, -1] = words[:, -1] & _KEEP_BYTES.take(in_last) | in_last.astype(np.uint64) << np.uint64(56)
        yield rows, words


class _Table:
    """Open addressing with linear probing, for values of one number of words."""

    def __init__(self, width: int) -> None:
        self._entries = np.empty((0, width + 1), np.uint64)  # a value's words, and then its code
        self._size = 0
        self._slots = np.empty(0, np.int32)  # positions in `_entries`; -1 where free

    def encode(self, words: Array, next_code: int) -> tuple[Array, Array]:
        """Each row's code, and the rows that brought the new codes, which count up from `next_code`."""
        self._reserve(self._size + len(words))
        codes, new = np.empty(len(words), np.int32), [np.empty(0, np.int64)]
        rows, slots = np.arange(len(words)), self._first_slots(words)
        while len(rows):
            positions: Array = self._slots.take(slots)
            if len(free := np.flatnonzero(positions < 0)):
                winners = free[self._claim(slots.take(free))]
                added = np.arange(len(winners))
                self._slots[slots.take(winners)] = self._size + added
                entries = self._entries[self._size : self._size + len(winners)]
                entries[:, :-1], entries[:, -1] = words.take(winners, axis=0), next_code + added
                self._size, next_code = self._size + len(winners), next_code + len(winners)
                new.append(rows.take(winners))
                positions[free] = self._slots.take(slots.take(free))

            held: Array = self._entries.take(positions, axis=0)
            codes[rows] = held[:, -1]
            differs = np.zeros(len(rows), bool)
            for word, wanted in zip(held.T, words.T, strict=False):
                differs |= word != wanted
            others = np.flatnonzero(differs)
            rows, words, slots = rows.take(others), words.take(others, axis=0), self._next(slots.take(others))
        return codes, np.concatenate(new)

    def _first_slots(self, words: Array) -> Array:
        hashes = np.zeros(len(words), np.uint64)
        for word in words.T:
            hashes ^= word
            hashes *= _MIXER
            hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
        return (hashes >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)

    def _next(self, slots: Array) -> Array:
        return (slots + 1) & (len(self._slots) - 1)

    def _claim(self, slots: Array) -> Array:
        """bool: of the rows that want a free slot, one for each slot. The caller then fills those slots."""
        tickets = np.arange(len(slots), dtype=np.int32)
        self._slots[slots] = tickets
        return self._slots.take(slots) == tickets

    def _reserve(self, size: int) -> None:
        if size <= len(self._entries):
            return
        slot_count = 1 << (2 * SLOTS_PER_VALUE * size).bit_length() - 1
        held = self._entries[: self._size]
        self._entries = np.empty((slot_count // SLOTS_PER_VALUE, held.shape[1]), np.uint64)
        self._entries[: self._size] = held
        self._slots = np.full(slot_count, -1, np.int32)
        positions, slots = np.arange(self._size, dtype=np.int32), self._first_slots(held[:, :-1])
        while len(positions):
            free = self._slots.take(slots) < 0
            self._slots[slots[free]] = positions[free]
            others = np.flatnonzero(self._slots.take(slots) != positions)
            positions, slots = positions.take(others), self._next(slots.take(others))

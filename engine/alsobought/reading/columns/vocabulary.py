"""Gives each distinct value a code, batch after batch. This is where reading text ids spends its time.

Arrow's `dictionary_encode` is quickest while the values fit the cache. Beyond that it waits for memory once a
row, and its table does not last from call to call. So many values move to tables of our own, which whole
arrays of rows probe at once, so that the waits overlap.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, Spelling, to_arrow, to_numpy
from alsobought.contract import Array
from alsobought.ids import MOST_IDS
from alsobought.reading.log import UnusableColumn

ARROW_ROWS = 1 << 18  # at a time, so that Arrow is left soon after the values outgrow the cache
ROWS_PER_VALUE = 4  # Arrow hashes the known values again in each call, so they must be this few
PIECE_BYTES = 1 << 21  # at a time: more falls out of the cache, and less means more calls
SLOTS_PER_VALUE = 3  # fewer slots mean more probes, and more mean more cache misses
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_KEEP_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)], np.uint64)


class Vocabulary:
    def __init__(self) -> None:
        self._values = [pa.nulls(0, pa.int64())]  # in the order of their codes
        self._count = self._bytes = 0
        self._tables: dict[int, _Table] = {}  # by words to a value; empty while Arrow does the work

    def values(self) -> pa.Array:
        """The value of each code. Numbers are text if any value is."""
        return pa.concat_arrays(self._values)

    def memory(self) -> int:
        """The most bytes that it takes to grow the tables, or to put the values in order."""
        return 48 * self._count + 4 * self._bytes

    def encode(self, values: pa.Array) -> Array:
        """int32 codes for int64 or large_string values, with -1 for null."""
        if values.type == TEXT != self._values[0].type:
            self._values, self._tables = [self.values().cast(TEXT)], {}
        values = values.cast(self._values[0].type)
        codes = np.empty(len(values), np.int32)
        for start in range(0, len(values), ARROW_ROWS):
            piece, room = values[start : start + ARROW_ROWS], codes[start : start + ARROW_ROWS]
            if self._tables or ROWS_PER_VALUE * self._count > min(len(values), ARROW_ROWS):
                self._by_tables(piece, room)
            else:
                self._by_arrow(piece, room)
        if self._count > MOST_IDS:
            raise UnusableColumn(f"holds over {MOST_IDS:,} distinct values. Split the log")
        return codes

    def _by_arrow(self, values: pa.Array, codes: Array) -> None:
        coded = pa.chunked_array([self.values(), values]).dictionary_encode().chunks[-1]
        codes[:] = to_numpy(coded.indices, -1)
        self._values, self._count, self._bytes = [], 0, 0
        self._add(coded.dictionary)

    def _by_tables(self, values: pa.Array, codes: Array) -> None:
        if not self._tables:
            for rows, words in _as_words(self.values()):
                self._table(words).add(words, rows)
        codes[:] = -1
        for rows, words in _as_words(values):
            codes[rows], new = self._table(words).encode(words, self._count)
            self._add(values.take(to_arrow(rows.take(new))))

    def _table(self, words: Array) -> "_Table":
        if (width := words.shape[1]) not in self._tables:
            self._tables[width] = _Table(width)
        return self._tables[width]

    def _add(self, new: pa.Array) -> None:
        self._values.append(new)
        self._count += len(new)
        self._bytes += new.nbytes


def _as_words(values: pa.Array) -> Iterator[tuple[Array, Array]]:
    """Groups of rows whose values take as many 64-bit words, and those uint64[rows, words]."""
    step = max(PIECE_BYTES * len(values) // (values.nbytes + 8 * len(values) + 1), 1)
    for start in range(0, len(values), step):
        piece = values[start : start + step]
        rows = np.arange(start, start + len(piece))
        if piece.null_count:
            piece, rows = piece.drop_null(), rows[to_numpy(piece.is_valid())]
        if not len(piece):
            continue
        if piece.type != TEXT:
            yield rows, to_numpy(piece).view(np.uint64)[:, None]
            continue
        text = Spelling(piece)
        widths = (text.lengths >> 3) + 1
        alike = widths.min() == widths.max()
        for width in widths[:1] if alike else np.flatnonzero(np.bincount(widths)):
            chosen = slice(None) if alike else np.flatnonzero(widths == width)
            words = text.windows(text.starts[chosen], f"V{8 * width}").view("<u8").reshape(-1, width)
            in_last = text.lengths[chosen] & 7  # its other bytes are cleared, and the top one says how many
            words[:, -1] = words[:, -1] & _KEEP_BYTES[in_last] | (in_last << 56).view(np.uint64)
            yield rows[chosen], words


class _Table:
    """Open addressing with linear probing. Values are told apart by their words, never by a hash.

    No position is out of range, and `take` is quicker when it need not check that.
    """

    def __init__(self, width: int) -> None:
        self._size = 0
        self._words = np.empty((0, width), np.uint64)
        self._codes = np.empty(0, np.int32)
        self._slots = np.empty(0, np.int32)  # positions in `_words` and `_codes`; -1 where free
        self._factors = np.multiply.accumulate(np.full(width, _MIXER))

    def add(self, words: Array, codes: Array) -> None:
        """Take in distinct values that are new here."""
        self._reserve(self._size + len(words))
        self._place(self._append(words, codes), self._first_slots(words))

    def encode(self, words: Array, next_code: int) -> tuple[Array, Array]:
        """Each row's code, and the rows that brought the new codes, which count up from `next_code`."""
        self._reserve(self._size + len(words))
        found: Array = None
        new = [np.empty(0, np.int64)]
        rows, slots = np.arange(len(words)), self._first_slots(words)
        while len(rows):
            positions: Array = self._slots.take(slots, mode="wrap")
            if len(free := np.flatnonzero(positions < 0)):
                winners = free[self._claim(slots[free])]
                codes = next_code + np.arange(len(winners))
                next_code += len(winners)
                self._slots[slots[winners]] = self._append(words.take(winners, axis=0), codes)
                new.append(rows[winners])
                positions[free] = self._slots[slots[free]]
            if found is None:
                found = positions
            else:
                found[rows] = positions
            differs = self._words.take(positions, axis=0, mode="wrap") != words
            others = np.flatnonzero(differs @ np.ones(words.shape[1], bool))
            rows, words, slots = rows[others], words.take(others, axis=0), self._next(slots[others])
        is_alone = next_code == self._size  # without other tables, a position is its code
        return found if is_alone else self._codes.take(found, mode="wrap"), np.concatenate(new)

    def _first_slots(self, words: Array) -> Array:
        hashes = (words ^ words >> 32) @ self._factors
        hashes ^= hashes >> 32
        hashes *= _MIXER
        hashes >>= 65 - len(self._slots).bit_length()
        return hashes.view(np.int64)

    def _next(self, slots: Array) -> Array:
        return (slots + 1) & (len(self._slots) - 1)

    def _claim(self, slots: Array) -> Array:
        """bool: of the rows that want a free slot, one for each slot. The caller then fills those slots."""
        tickets = np.arange(len(slots), dtype=np.int32)
        self._slots[slots] = tickets
        return self._slots[slots] == tickets

    def _append(self, words: Array, codes: Array) -> Array:
        start, self._size = self._size, self._size + len(words)
        self._words[start : self._size], self._codes[start : self._size] = words, codes
        return np.arange(start, self._size, dtype=np.int32)

    def _place(self, positions: Array, slots: Array) -> None:
        while len(positions):
            held = self._slots[slots]
            self._slots[slots] = np.where(held < 0, positions, held)
            others = np.flatnonzero(self._slots[slots] != positions)
            positions, slots = positions[others], self._next(slots[others])

    def _reserve(self, size: int) -> None:
        if size <= len(self._codes):
            return
        words, codes, self._size = self._words[: self._size], self._codes[: self._size], 0
        self._slots = np.full(1 << (2 * SLOTS_PER_VALUE * size).bit_length() - 1, -1, np.int32)
        self._codes = np.empty(len(self._slots) // SLOTS_PER_VALUE, np.int32)
        self._words = np.empty((len(self._codes), words.shape[1]), np.uint64)
        step = max(PIECE_BYTES // (8 * words.shape[1] + 16), 1)
        for start in range(0, len(words), step):
            self.add(words[start : start + step], codes[start : start + step])

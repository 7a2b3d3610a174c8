"""A column of ids becomes a number a row. Ids are tidied once each, not once for each row."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import TEXT, text_bytes, texts, to_arrow, to_numpy
from alsobought.contract import Array, Namespace
from alsobought.ids import Ids
from alsobought.reading.log import Coded, Column

# Arrow keeps no hash table between calls, so each call hashes the known ids again. Waiting for this many
# new rows for each known id keeps that a small share of the work, and the waiting rows few.
ROWS_PER_KNOWN_ID = 8
LEAST_ROWS_TO_HASH = 1 << 21
SLOTS_PER_ROW = 4  # small whole numbers index a table directly while it is no longer than this


class UnusableColumn(Exception):
    """A column's type does not suit its role. Whoever knows the file and the column adds them."""


class Numbered(NamedTuple):
    numbers: Array  # int32[rows]: positions in `ids`, or -1 where a row has none
    ids: Ids

    def among(self, chosen: Array, xp: Namespace) -> Array:
        """bool[rows]: the rows with one of the `chosen` numbers, of which any may be -1 for none."""
        marks = np.zeros(len(self.ids) + 1, bool)
        marks[chosen] = True
        marks[-1] = False
        return xp.asarray(marks).take(self.numbers)


class IdColumn:
    """Takes a column batch by batch, and keeps four bytes a row and the distinct values."""

    def __init__(self, xp: Namespace = np, *, absent: Collection[str] = (), words: bool = False) -> None:
        """`absent` words, in lower case, stand for no id. `words` are not ids but text, such as names."""
        self._xp, self._absent, self._words = xp, absent, words
        self._stays_text = words
        self._codes: list[Array] = []
        self._known: pa.Array | None = None  # None while the codes are the ids themselves
        self._waiting: list[tuple[Array | None, pa.Array]] = []

    def add(self, column: Column, typed: bool = True) -> None:
        codes, values = split(column)
        self._stays_text |= typed and _is_text(values.type) and values.null_count < len(values)
        values = as_text(values) if self._words else _as_ids(values)
        if self._known is None:
            small = _small_numbers(values) if self._xp is np else None
            if small is not None:
                self._codes.append(small if codes is None else np.append(small, np.int32(-1)).take(codes))
                return
            self._known = self._code_small_numbers()
        self._waiting.append((codes, values))
        enough = max(LEAST_ROWS_TO_HASH, ROWS_PER_KNOWN_ID * len(self._known))
        if sum(len(values) for _, values in self._waiting) >= enough:
            self._hash_waiting(self._known)

    def finish(self) -> Numbered:
        if self._known is None and not self._absent_numbers():
            ids, numbers = Ids(self._code_small_numbers()), None
        else:
            self._hash_waiting(self._code_small_numbers() if self._known is None else self._known)
            ids, numbers = Ids.of(self._tidy(self._known))
        if self._stays_text:
            ids = Ids(ids.values.cast(TEXT))
        if numbers is not None:
            self._recode(numbers)
        codes, self._codes = self._codes, []
        return Numbered(self._xp.concatenate([self._xp.empty(0, np.int32), *codes]), ids)

    def _absent_numbers(self) -> bool:
        return any(word.isdecimal() for word in self._absent)

    def _recode(self, new_codes: Array) -> None:
        table = self._xp.asarray(np.append(new_codes, np.int32(-1)))
        for at, codes in enumerate(self._codes):
            self._codes[at] = table.take(codes)

    def _code_small_numbers(self) -> pa.Array:
        """Turn codes that are the ids themselves into positions in the ascending ids, and return those."""
        largest = max((int(codes.max(initial=-1)) for codes in self._codes), default=-1)
        if largest < SLOTS_PER_ROW * sum(map(len, self._codes)):
            seen = np.zeros(largest + 2, bool)
            for codes in self._codes:
                seen[codes] = True
            if not seen[:-1].all():
                self._recode(np.cumsum(seen[:-1], dtype=np.int32) - 1)
            return to_arrow(np.flatnonzero(seen[:-1]).astype(np.int64))
        joined = np.concatenate(self._codes)
        ids, numbers = Ids.of(to_arrow(joined, joined >= 0))
        self._codes = [numbers]
        return ids.values.cast(pa.int64())

    def _hash_waiting(self, known: pa.Array) -> None:
        """The known ids go first, so they keep their codes."""
        waiting = [(codes, values) for codes, values in self._waiting]
        chunks = [known, *(values for _, values in waiting)]
        if any(chunk.type == TEXT for chunk in chunks):
            chunks = [chunk.cast(TEXT) for chunk in chunks]
        coded = pa.chunked_array(chunks).dictionary_encode()
        self._known, self._waiting = coded.chunk(0).dictionary if coded.num_chunks else known, []
        hashed = iter(coded.chunks[1:] if len(known) else coded.chunks)  # empty chunks have gone
        for codes, values in waiting:
            new = to_numpy(next(hashed).indices, -1) if len(values) else np.empty(0, np.int32)
            self._codes.append(
                new if codes is None else self._xp.asarray(np.append(new, np.int32(-1))).take(codes)
            )

    def _tidy(self, values: pa.Array) -> pa.Array:
        """Without spaces around them, null for those that mean none, and whole numbers as such."""
        ids = values if values.type != TEXT else _without(trimmed(values), self._absent)
        if ids.type == TEXT and not self._words and _all_match(ids, r"^(0|-?[1-9]\d*)([.,]0+)?$"):
            ids = pc.replace_substring_regex(ids, r"[.,]0+$", "")
            try:
                ids = ids.cast(pa.int64())
            except pa.ArrowInvalid:
                return _without(ids, self._absent)  # too long for 64 bits
        return ids if ids.type == TEXT or not self._absent else _without(ids, self._absent)


def split(column: Column) -> tuple[Array | None, pa.Array]:
    """A column as codes and the values that they point to; or as no codes, and a value for each row."""
    if not isinstance(column, pa.Array):
        return column.coded()
    if pa.types.is_dictionary(column.type):
        return Coded(to_numpy(column.indices.cast(pa.int32()), -1), column.dictionary)
    return None, column


def as_text(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_fixed_size_binary(values.type):  # UUIDs and hashes
        return texts(value and value.hex() for value in values.to_pylist())
    if pa.types.is_floating(values.type):
        values = to_arrow(numbers := to_numpy(values, np.nan), ~np.isnan(numbers))
    try:
        return values.cast(TEXT)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise UnusableColumn(f"holds {values.type}, where one number or text a row is needed") from None


def trimmed(values: pa.Array) -> pa.Array:
    """Text without the spaces around it, and null where nothing is left."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        raise UnusableColumn("holds damaged text that is not UTF-8") from None
    values = pc.utf8_trim_whitespace(values)
    return only(values, pc.binary_length(values).cast(pa.bool_()))


def only(values: pa.Array, wanted: pa.Array) -> pa.Array:
    """The values that are `wanted`, and null in place of the others."""
    return pc.if_else(wanted, values, pa.nulls(1, values.type)[0]) if wanted.false_count else values


def _without(ids: pa.Array, words: Collection[str]) -> pa.Array:
    if not words:
        return ids
    return only(ids, pc.invert(pc.is_in(pc.utf8_lower(ids.cast(TEXT)), value_set=texts(words))))


def _all_match(values: pa.Array, pattern: str) -> bool:
    """The first few settle most columns."""
    return all(not pc.match_substring_regex(part, pattern).false_count for part in (values[:64], values))


def _is_text(type: pa.DataType) -> bool:
    return type in (pa.string(), TEXT, pa.string_view())


def _as_ids(values: pa.Array) -> pa.Array:
    """int64 if these are whole numbers of a numeric type, or else large_string."""
    if pa.types.is_floating(values.type):
        numbers = to_numpy(values, np.nan)
        present = ~np.isnan(numbers)
        if (np.abs(numbers) > 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).any():
            raise UnusableColumn(
                "holds ids that lost digits when they were saved as floats. Save them as text"
            )
        if (numbers == np.rint(numbers))[present].all():
            return to_arrow(np.where(present, numbers, 0).astype(np.int64), present)
    elif pa.types.is_integer(values.type) or pa.types.is_null(values.type):
        if values.type != pa.uint64() or to_numpy(values).max(initial=0) < 2**63:
            return values.cast(pa.int64())
    return as_text(values)


def _small_numbers(ids: pa.Array) -> Array | None:
    """int32, with -1 for null, if every id is a number from 0 to 2**31 - 1 and is spelled like one."""
    try:
        ids[:64].cast(pa.int32())  # a failing cast is slow, so let it fail early
        numbers = ids.cast(pa.int32())
    except pa.ArrowInvalid:
        return None
    if to_numpy(numbers).min(initial=0) < 0:
        return None
    if ids.type == TEXT and ids.null_count < len(ids):
        offsets, data = text_bytes(ids)  # the cast also takes 007, -0 and 0x7, which are other ids
        odd = (data.take(offsets[:-1], mode="clip") < ord("1")) & (np.diff(offsets) > 1)
        if odd.any():
            return None
    return to_numpy(numbers, -1)

"""The mapping between a shop's ids and the numbers that jobs use."""

import re
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, Spelling, few, firsts, to_arrow, to_numpy
from alsobought.contract import Array

MOST_IDS = 2**31 - 1
NATURAL = re.compile("0|[1-9][0-9]{0,18}")  # as an int64 from 0 up is spelled
LONG_TEXT = 256  # bytes; longer ids would take more rounds of sorting than Arrow's comparisons cost


def id_order(id: object) -> tuple[int, bytes]:
    """The key that sorts ids: fewer UTF-8 bytes first, then by bytes. So 9 precedes 10, as number or text."""
    spelled = str(id).encode(errors="replace")
    return len(spelled), spelled


def as_written(id: object) -> str:
    """An id that a caller asks for. pandas gives whole numbers as floats, in a column with gaps."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id).strip()


class Ids:
    """Distinct ids in table order. An id's number is its position."""

    def __init__(self, values: pa.Array) -> None:
        self.values = values  # int64 or large_string

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, number: int) -> int | str:
        id: int | str = self.values[number].as_py()
        return id

    @staticmethod
    def of(column: pa.Array) -> tuple["Ids", Array]:
        """The distinct ids of an int64 or large_string column, and each row's int32 number (-1: null)."""
        coded = column.dictionary_encode()
        ids, numbers = Ids.of_few_repeats(coded.dictionary)
        return ids, np.append(numbers, np.int32(-1)).take(to_numpy(coded.indices, -1))

    @staticmethod
    def of_few_repeats(column: pa.Array) -> tuple["Ids", Array]:
        """The same as `of`, by sorting alone."""
        present, numbers = column.drop_null(), np.full(len(column), -1, np.int32)
        if not len(present):
            return Ids(present), numbers
        numbers[to_numpy(column.is_valid())] = ranks = _ranks(present)
        examples = np.empty(ranks.max() + 1, np.int32)
        examples[ranks] = np.arange(len(ranks), dtype=np.int32)
        return Ids(present.take(to_arrow(examples))), numbers

    def at(self, numbers: Array) -> list[int | str]:
        """The ids of a few numbers."""
        if self._ascending is None:
            return few(self.values, numbers)
        return list(self._ascending.take(numbers).tolist())

    def find(self, id: object) -> int | None:
        """The number of an id, given as text or as an integer, or None if there is no such id."""
        text = as_written(id)
        if self._ascending is not None:
            return _place_in(self._ascending, int(text)) if NATURAL.fullmatch(text) else None
        if len(spelled := text.encode(errors="replace")) not in self._by_length:
            return None
        first, as_long = self._by_length[len(spelled)]
        place = _place_in(as_long, spelled.rstrip(b"\0"))  # as NumPy gives them
        return None if place is None else first + place

    @cached_property
    def _ascending(self) -> Array | None:
        """The ids, if they are numbers whose table order is their own."""
        numbers = None if self.values.type == TEXT else to_numpy(self.values)
        return numbers if numbers is not None and numbers.min(initial=0) >= 0 else None

    @cached_property
    def _by_length(self) -> dict[int, tuple[int, Array]]:
        """The first id of each length, and a view of all that are as long: they lie end to end, in order."""
        text = Spelling(self.values if self.values.type == TEXT else self.values.cast(TEXT))
        edges = [*np.flatnonzero(firsts(text.lengths)).tolist(), len(self)]
        return {
            length: (first, np.ndarray(last - first, f"S{length}", text.data, text.starts[first]))
            for (first, last), length in zip(pairwise(edges), text.lengths[edges[:-1]].tolist(), strict=True)
        }

    def locate(self, ids: "Ids | pa.Array") -> Array:
        """int64: the number of each of these ids, or -1 where there is no such id."""
        import pyarrow.compute as pc

        wanted, known = _alike(ids.values if isinstance(ids, Ids) else ids, self.values)
        return to_numpy(pc.index_in(wanted, value_set=known), -1).astype(np.int64)

    def where(self, chosen: Array) -> "Ids":
        """The ids at which a boolean array is true."""
        return Ids(self.values.filter(to_arrow(chosen)))

    def union(self, other: "Ids") -> "Ids":
        return Ids.of(pa.concat_arrays(_alike(self.values, other.values)))[0]


class Positions(Ids):
    """The ids of a matrix's rows or columns, 0 to `count - 1`. They take no memory until asked for."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> int:
        return range(self.count)[number]

    def at(self, numbers: Array) -> list[int | str]:
        return list(numbers.tolist())

    def find(self, id: object) -> int | None:
        text = as_written(id)
        return int(text) if NATURAL.fullmatch(text) and int(text) < self.count else None

    @cached_property
    def values(self) -> pa.Array:
        return to_arrow(np.arange(self.count, dtype=np.int64))


def _place_in(ascending: Array, wanted: int | bytes) -> int | None:
    place = int(ascending.searchsorted(wanted))
    return place if place < len(ascending) and ascending.item(place) == wanted else None


def _alike(first: pa.Array, second: pa.Array) -> list[pa.Array]:
    return [first, second] if first.type == second.type else [first.cast(TEXT), second.cast(TEXT)]


def _ranks(ids: pa.Array) -> Array:
    """Each id's position among the distinct ids in `id_order`.

    Text is ranked by length and then by up to eight more bytes at a time, while any ids tie. Those are sorts
    of integers, several times as fast as a sort of strings.
    """
    import pyarrow.compute as pc

    if ids.type != TEXT and to_numpy(ids).min() >= 0:
        return np.unique(to_numpy(ids), return_inverse=True)[1]
    text = Spelling(ids := ids.cast(TEXT))
    if text.lengths.max() > LONG_TEXT:
        by_bytes = to_numpy(pc.rank(ids, tiebreaker="dense")).view(np.int64)
        return np.unique(text.lengths << 32 | by_bytes, return_inverse=True)[1]

    least, most = (end.encode() for end in pc.min_max(ids).as_py().values())
    done = next((at for at, byte in enumerate(least) if byte != most[at]), len(least))  # all start alike
    tied, groups = np.arange(len(ids), dtype=np.int32), (text.lengths - text.lengths.min()).view(np.uint64)
    order, new = tied.copy(), np.ones(len(ids), bool)  # as far as it is known, and where the ids change in it
    while len(tied):
        step, rows = (64 - int(groups.max()).bit_length()) // 8, order[tied]
        keys = text.windows(text.starts[rows] + done, ">u8").astype(np.uint64)
        keys >>= 64 - 8 * np.minimum(text.lengths[rows] - done, step).astype(np.uint8)
        keys |= groups << 8 * step
        by_key, done = np.argsort(keys), done + step
        order[tied] = rows = rows[by_key]
        new[tied] = first = firsts(keys[by_key])
        unsettled = np.flatnonzero(~(first & np.append(first[1:], True)))
        unsettled = unsettled[text.lengths[rows[unsettled]] > done]
        tied, groups = tied[unsettled], np.cumsum(first[unsettled], dtype=np.uint64)
    ranks = np.empty(len(ids), np.int32)
    ranks[order] = np.cumsum(new, dtype=np.int32) - 1
    return ranks

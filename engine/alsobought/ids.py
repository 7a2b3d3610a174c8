"""The mapping between a shop's ids and the numbers that jobs use."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, to_arrow, to_numpy
from alsobought.contract import Array


def id_order(id: object) -> tuple[int, bytes]:
    """The key that sorts ids: fewer UTF-8 bytes first, then by bytes. So 9 precedes 10, as number or text."""
    spelled = str(id).encode(errors="replace")
    return len(spelled), spelled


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
        """The distinct ids of an int64 or large_string column, and each row's int32 number, or -1 for null."""
        coded = column.dictionary_encode()
        order = _argsort(coded.dictionary)
        numbers = np.full(len(order) + 1, -1, np.int32)
        numbers[order] = np.arange(len(order), dtype=np.int32)
        return Ids(coded.dictionary.take(to_arrow(order))), numbers.take(to_numpy(coded.indices, -1))

    def find(self, id: object) -> int | None:
        """The number of an id, given as text or as an integer, or None if there is no such id."""
        wanted = id_order(str(id).strip())
        number = bisect_left(self, wanted, key=id_order)
        return number if number < len(self) and id_order(self[number]) == wanted else None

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
    """The ids of a matrix's rows or columns, 0 to `count - 1`. They take no memory until they are asked for."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> int:
        return range(self.count)[number]

    @cached_property
    def values(self) -> pa.Array:
        return to_arrow(np.arange(self.count, dtype=np.int64))


def _alike(first: pa.Array, second: pa.Array) -> list[pa.Array]:
    return [first, second] if first.type == second.type else [first.cast(TEXT), second.cast(TEXT)]


def _argsort(ids: pa.Array) -> Array:
    """The positions of distinct ids in `id_order`."""
    import pyarrow.compute as pc

    if ids.type != TEXT and to_numpy(ids).min(initial=0) >= 0:
        return np.argsort(to_numpy(ids))
    spelled = ids.cast(TEXT)
    keys = pa.record_batch([pc.binary_length(spelled), spelled], names=["length", "bytes"])
    return to_numpy(pc.sort_indices(keys, [("length", "ascending"), ("bytes", "ascending")])).view(np.int64)

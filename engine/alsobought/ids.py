"""The mapping between a shop's ids and the numbers that jobs use."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids in table order: fewer UTF-8 bytes first, then by bytes. An id's number is its position."""

    values: pa.Array  # int64 or large_string

    def __len__(self) -> int:
        return len(self.values)

    def find(self, id: object) -> int | None:
        """The number of an id, given as text or as an integer, or None if there is no such id."""
        text = str(id).strip()

        def order(number: int) -> tuple[int, bytes]:
            spelled = str(self.values[number].as_py()).encode()
            return len(spelled), spelled

        from bisect import bisect_left

        wanted = len(text.encode()), text.encode()
        number = bisect_left(range(len(self)), wanted, key=order)
        return number if number < len(self) and order(number) == wanted else None

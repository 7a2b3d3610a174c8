"""Rows in a saved table. A look-up reads only the row group that it needs."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, to_arrow, to_numpy
from alsobought.errors import InputError
from alsobought.ids import Ids, Positions, id_order
from alsobought.table.provenance import METADATA_KEY, Provenance
from alsobought.table.rows import Neighbour, Numbered, as_neighbours, list_starts, no_rows, table_schema
from alsobought.table.versions import Part, Version, open_parts, replaced

GROUPS_KEPT = 32  # row groups that look-ups keep in memory, at 7 MB each with integer ids


class Stored:
    """The rows are always those of the table that was loaded, even if a new build takes its place."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._parts = open_parts(path)
        first = self._parts[0]
        self.provenance, self.schema = Provenance.from_metadata(first.metadata, path), first.schema
        making = first.metadata[METADATA_KEY], self.schema
        if any((part.metadata.get(METADATA_KEY), part.schema) != making for part in self._parts):
            raise InputError(f"{path} mixes the parts of different tables. Build the table again.")
        layouts = [table_schema(ids, labels) for ids in (pa.int64(), TEXT) for labels in (False, True)]
        if self.schema not in layouts:
            raise InputError(f"The columns of {path} were changed after it was built. Build the table again.")
        self._groups = [(part, nth) for part in self._parts for nth in part.groups]
        self._kept = lru_cache(GROUPS_KEPT)(_Lists)

    def __len__(self) -> int:
        return sum(sum(part.groups.values()) for part in self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._path, self.versions())

    def versions(self) -> list[Version]:
        return [part.version for part in self._parts]

    def close(self) -> None:
        for part in self._parts:
            part.close()

    @cached_property
    def items(self) -> Ids:
        """A matrix's column numbers; for a log, the ids that stand in the table."""
        if self.provenance.matrix_columns is not None:
            return Positions(self.provenance.matrix_columns)
        found = [pa.nulls(0, self.schema.field("item").type)]
        for part, nth in self._groups:
            found += [ids.unique() for ids in part.read([nth], ["item", "neighbour"]).columns]
            if sum(map(len, found)) > 2 * len(found[0]):  # so memory follows the items, and not the rows
                found = [pa.chunked_array(found).unique()]
        return Ids.of(pa.concat_arrays(found))[0]

    def groups(self) -> Iterator[pa.Table]:
        return (part.read([nth]) for part, nth in self._groups)

    def whole(self, columns: list[str] | None = None) -> pa.Table:
        read = [part.read(list(part.groups), columns) for part in self._parts if part.groups]
        return pa.concat_tables(read or [no_rows(self.schema).select(columns or self.schema.names)])

    def of_item(self, item: str, n: int) -> list[Neighbour]:
        nth = bisect_right(self._groups, id_order(item), key=lambda group: group[0].first_item(group[1]))
        return self._kept(*self._groups[nth - 1]).of_item(item, n) if nth else []

    def numbered(self) -> Numbered:
        if not self._groups:
            return Numbered(
                np.zeros(len(self.items), np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
            )
        rows = self.whole(["item", "rank", "neighbour", "score"])
        starts, neighbours = list_starts(rows), rows["neighbour"].dictionary_encode().combine_chunks()
        owners = rows["item"].take(to_arrow(starts)).combine_chunks()
        if self.provenance.matrix_columns is None:  # which spares reading the rows again
            self.items = Ids.of(pa.concat_arrays([owners, neighbours.dictionary]))[0]
        lengths = np.zeros(len(self.items), np.int32)
        lengths[self.items.locate(owners)] = np.diff(starts, append=len(rows))
        numbers = self.items.locate(neighbours.dictionary).astype(np.int32)
        scores = np.concatenate(list(map(to_numpy, rows["score"].chunks)))
        return Numbered(lengths, numbers.take(to_numpy(neighbours.indices)), scores)


class _Gone:
    """Stands for a table that could not be opened again after it was pickled, and fails on any use.

    An error during the unpickling itself would make a process pool wait for ever.
    """

    def __init__(self, message: str) -> None:
        self._message = message

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else InputError(self._message)

    def __len__(self) -> int:
        raise InputError(self._message)


def _reopened(path: Path, versions: list[Version]) -> Stored | _Gone:
    try:
        rows = Stored(path)
    except InputError as error:
        return _Gone(str(error))
    return rows if rows.versions() == versions else _Gone(str(replaced(path)))


class _Lists:
    """A row group that is ready for look-ups."""

    def __init__(self, part: Part, group: int) -> None:
        rows = part.read([group])
        starts = list_starts(rows)
        columns = [each.chunk(0) for each in rows.combine_chunks().columns]
        self._owners = Ids(columns[0].take(to_arrow(starts)))
        # NumPy slices in a fraction of Arrow's time, but holds neither text nor nulls.
        self._columns = [each if each.type == TEXT or each.null_count else to_numpy(each) for each in columns]
        self._unlabelled = [repeat(None)] * (len(Neighbour._fields) - len(columns))
        self._starts = np.append(starts, len(rows))

    def of_item(self, item: str, n: int) -> list[Neighbour]:
        if (number := self._owners.find(item)) is None:
            return []
        start, stop = self._starts[number : number + 2].tolist()
        rows = slice(start, min(stop, start + n))
        return as_neighbours(*[each[rows].tolist() for each in self._columns], *self._unlabelled)

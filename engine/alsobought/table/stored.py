"""Rows in a saved table. A look-up reads only the row group that it needs."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import repeat
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.arrays import TEXT, to_arrow, to_numpy
from alsobought.errors import InputError
from alsobought.ids import Ids, Positions, id_order
from alsobought.table.parquet import PARTS, first_items, part_names
from alsobought.table.provenance import METADATA_KEY, Provenance
from alsobought.table.rows import Neighbour, Numbered, as_neighbours, list_starts, no_rows, table_schema
from alsobought.workplace import standing

GROUPS_KEPT = 32  # row groups that look-ups keep in memory, at 7 MB each with integer ids


class Stored:
    """The files stay open, so the rows are one table's even if a new build takes its place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._parts = [_Part(file, path) for file in _files(standing(path))]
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

    def __reduce__(self) -> tuple[type["Stored"], tuple[Path]]:
        return Stored, (self._path.absolute(),)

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


class _Part:
    """One open file of a table."""

    def __init__(self, file: Path, table: Path) -> None:
        self._table, self._lock = table, Lock()  # Arrow's reader serves one thread at a time
        with self._reading():
            self._file = pq.ParquetFile(file, page_checksum_verification=True)
        footer = self._file.metadata
        self.metadata, self.schema = footer.metadata or {}, self._file.schema_arrow.remove_metadata()
        sizes = [footer.row_group(nth).num_rows for nth in range(footer.num_row_groups)]
        self.groups: dict[int, int] = {nth: rows for nth, rows in enumerate(sizes) if rows}
        self._firsts = first_items(self.metadata, sizes)

    def first_item(self, group: int) -> tuple[int, bytes]:
        if self._firsts[group] is None:
            self._firsts[group] = self.read([group], ["item"])[0][0].as_py()
        return id_order(self._firsts[group])

    def read(self, groups: list[int], columns: list[str] | None = None) -> pa.Table:
        """These row groups, checked to be whole lists in order. The columns must include `item`."""
        with self._lock, self._reading():
            rows = self._file.read_row_groups(groups, columns and list({*columns, "rank"}))
        start = 0
        for group in groups:
            if not _in_order(rows.slice(start, self.groups[group]), self._firsts[group]):
                raise InputError(
                    f"Another program has rearranged the rows of {self._table}. Build the table again."
                )
            start += self.groups[group]
        return rows.select(columns or self.schema.names).replace_schema_metadata()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:  # Arrow's is also an ArrowException
            raise
        except PermissionError as error:
            raise InputError(f"{self._table} may not be read by this user. Check its permissions.") from error
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if self._table.suffix in ("", ".parquet"):
                raise InputError(
                    f"{self._table} is damaged, or is not Parquet. Copy or build the table again."
                ) from error
            raise InputError(
                f"{self._table} is not a table. Give the .parquet file or the folder that `alsobought build` "
                "wrote, before any log; CSV and JSON Lines are exports only."
            ) from error


class _Lists:
    """A row group that is ready for look-ups."""

    def __init__(self, part: _Part, group: int) -> None:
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


def _in_order(group: pa.Table, first_item: int | str | None) -> bool:
    ranks = to_numpy(group["rank"].combine_chunks())
    rising = ranks[0] == 1 and ((ranks[1:] == 1) | (np.diff(ranks) == 1)).all()
    return bool(rising) and first_item in (None, group["item"][0].as_py())


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no table at {path}. Check the path, or make one with `alsobought build`.")
    if not path.is_dir():
        return [path]
    parts = sorted(path.glob(PARTS))
    if not parts:
        raise InputError(f"{path} holds no parts of a table. Give the path that `alsobought build` wrote.")
    if [part.name for part in parts] != part_names(len(parts)):
        raise InputError(f"{path} does not hold exactly one table's parts. Copy or build the table again.")
    return parts

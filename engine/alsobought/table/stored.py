"""Rows in a saved table. A look-up reads only the row group that it needs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.arrays import TEXT, to_numpy
from alsobought.errors import InputError
from alsobought.ids import Ids, Positions, id_order
from alsobought.table.parquet import PARTS, first_items, part_names
from alsobought.table.provenance import METADATA_KEY, Provenance
from alsobought.table.rows import Numbered, no_rows, table_schema
from alsobought.workplace import standing

GROUPS_KEPT = 32  # row groups that look-ups keep in memory, at 7 MB each with integer ids


class Stored:
    """The files stay open, so the rows are one table's even if a new build takes its place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reading():
            files = [pq.ParquetFile(part, page_checksum_verification=True) for part in _parts(standing(path))]
        self.provenance = Provenance.from_metadata(files[0].metadata.metadata, path)
        self.schema = files[0].schema_arrow.remove_metadata()
        makings = {(file.metadata.metadata or {}).get(METADATA_KEY) for file in files}
        if len(makings) > 1 or any(not file.schema_arrow.equals(self.schema) for file in files):
            raise InputError(f"{path} mixes the parts of different tables. Build the table again.")
        layouts = [table_schema(ids, labels) for ids in (pa.int64(), TEXT) for labels in (False, True)]
        if self.schema not in layouts:
            raise InputError(f"The columns of {path} were changed after it was built. Build the table again.")

        self._groups = [
            (file, nth, first)
            for file in files
            for nth, first in enumerate(first_items(file.metadata))
            if file.metadata.row_group(nth).num_rows
        ]
        self._length = sum(int(file.metadata.num_rows) for file in files)
        self._lock = Lock()  # Arrow's reader serves one thread at a time
        self._first_item = cache(self._find_first_item)
        self._kept_group = lru_cache(GROUPS_KEPT)(self._read)

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[type["Stored"], tuple[Path]]:
        return Stored, (self._path.absolute(),)

    @cached_property
    def items(self) -> Ids:
        """A matrix's column numbers; for a log, the ids that stand in the table."""
        if self.provenance.matrix_columns is not None:
            return Positions(self.provenance.matrix_columns)
        found = [pa.nulls(0, self.schema.field("item").type)]
        for nth in range(len(self._groups)):
            found += [ids.unique() for ids in self._read(nth, ["item", "neighbour"]).columns]
            if sum(map(len, found)) > 2 * len(found[0]):  # so memory follows the items, and not the rows
                found = [pa.chunked_array(found).unique()]
        return Ids.of(pa.concat_arrays(found))[0]

    def groups(self) -> Iterator[pa.Table]:
        return map(self._read, range(len(self._groups)))

    def of_item(self, item: str) -> pa.Table:
        wanted = id_order(item)
        nth = bisect_right(range(len(self._groups)), wanted, key=self._first_item) - 1
        if nth < 0:
            return no_rows(self.schema)
        group = self._kept_group(nth)
        start, stop = (
            edge(group["item"], wanted, key=lambda id: id_order(id.as_py()))
            for edge in (bisect_left, bisect_right)
        )
        return group.slice(start, stop - start)

    def numbered(self) -> Numbered:
        items, neighbours, scores = self._columns(["item", "neighbour", "score"]).columns
        return Numbered(
            np.bincount(self.items.locate(items.combine_chunks()), minlength=len(self.items)),
            self.items.locate(neighbours.combine_chunks()).astype(np.int32),
            to_numpy(scores.combine_chunks()).copy(),
        )

    def _find_first_item(self, nth: int) -> tuple[int, bytes]:
        *_, recorded = self._groups[nth]
        return id_order(self._read(nth, ["item"])[0][0].as_py() if recorded is None else recorded)

    def _columns(self, names: list[str]) -> pa.Table:
        groups = (self._read(nth, names) for nth in range(len(self._groups)))
        return pa.concat_tables([no_rows(self.schema).select(names), *groups])

    def _read(self, nth: int, columns: list[str] | None = None) -> pa.Table:
        file, group, first = self._groups[nth]
        with self._lock, self._reading():
            rows = file.read_row_group(group, columns and [*columns, "rank"]).replace_schema_metadata()
        ranks = to_numpy(rows["rank"].combine_chunks())
        moved = columns is None and first is not None and rows["item"][0].as_py() != first
        if moved or ranks[0] != 1 or not ((ranks[1:] == 1) | (np.diff(ranks) == 1)).all():
            raise InputError(
                f"Another program has rearranged the rows of {self._path}. Build the table again."
            )
        return rows.select(columns) if columns else rows

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self._path} cannot be read as a table: it is damaged, or is not Parquet ({error}). "
                "Give the .parquet file or the folder that `alsobought build` wrote; "
                "CSV and JSON Lines are exports only."
            ) from error


def _parts(path: Path) -> list[Path]:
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

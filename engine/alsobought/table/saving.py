"""Writing a table in the form that its path asks for."""

import os
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from alsobought.output import Output
from alsobought.table import exports, parquet
from alsobought.table.provenance import Provenance
from alsobought.workplace import Workplace

WRITERS: dict[str, Callable[[Path, Iterator[pa.Table], pa.Schema], None]] = {
    ".parquet": parquet.write_file,
    ".csv": exports.write_csv,
    ".jsonl": exports.write_json_lines,
    "": parquet.write_folder,
}
EMPTY = (
    "the new table is empty, and the one there has rows. Check the input and the filters, "
    "try --min-support 1, or remove the old table first."
)


class Target(Output):
    """Where a table will go."""

    when_full = "Free some space, lower -k, or write to another disk"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, WRITERS, mark="neighbour")
        with self.reporting():
            if not self.suffix and self._path.exists():
                self._check_folder_is_ours()

    def write(self, groups: Iterator[pa.Table], schema: pa.Schema, provenance: Provenance) -> None:
        first = list(islice(groups, 1))
        with self.drafting() as draft:
            if not first and self._holds_rows():
                raise self._refusal(EMPTY)
            WRITERS[self.suffix](draft, chain(first, groups), schema.with_metadata(provenance.to_metadata()))

    def adopt(self, parts: Path) -> None:
        """Take a whole table from a folder of parts in the workplace."""
        from alsobought.table.stored import Stored

        with self.claimed() as workplace:
            if not any(map(parquet.rows_in, parts.iterdir())) and self._holds_rows():
                workplace.drop_parts()
                raise self._refusal(EMPTY)
            if self.suffix:
                rows = Stored(parts)
                self.write(rows.groups(), rows.schema, rows.provenance)
            else:
                self._publish(parts, workplace)

    def _publish(self, draft: Path, workplace: Workplace) -> None:
        if self._path.is_dir():
            self._check_folder_is_ours()  # once more, as the build may have taken hours
        workplace.publish(draft)

    def _check_folder_is_ours(self) -> None:
        for entry in self._path.iterdir():
            if not entry.match(parquet.PARTS) or parquet.rows_in(entry) is None:
                raise self._refusal(
                    f"the folder holds {entry.name}, which is no part of a table and would be lost. "
                    "Choose a new or empty folder."
                )

    def _holds_rows(self) -> bool:
        if not self._path.exists():
            return False
        if self.suffix in (".csv", ".jsonl"):
            with self._path.open("rb") as file:
                return any(islice(file, 1 if self.suffix == ".csv" else 0, None))
        return any(map(parquet.rows_in, [self._path] if self.suffix else self._path.iterdir()))

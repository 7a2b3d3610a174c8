"""Writing a table in the form that its path asks for."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from alsobought import disk
from alsobought.errors import GuardError
from alsobought.output import Output
from alsobought.table import exports, guard, parquet
from alsobought.table.provenance import Provenance
from alsobought.table.rows import list_starts
from alsobought.table.standing import EXPORTS, Standing, label_export
from alsobought.workplace import Workplace

WRITERS: dict[str, Callable[[Path, Iterator[pa.Table], pa.Schema], None]] = {
    ".parquet": parquet.write_file,
    ".csv": exports.write_csv,
    ".jsonl": exports.write_json_lines,
    "": parquet.write_folder,
}


class Target(Output):
    """Where a table will go. Unless it is forced, a table that looks worse does not replace the one there."""

    when_full = "Free some space, lower -k, or write to another disk"

    def __init__(self, path: str | os.PathLike[str], force: bool = False) -> None:
        super().__init__(path, WRITERS, mark="neighbour")
        self._force = force
        with self.reporting():
            if not self.suffix and self._path.exists():
                self._check_folder_is_ours()

    def guard(self, new: Provenance, lists: int | None = None) -> None:
        """Raise `GuardError` if such a table must not replace the one here. `lists` is its number of them."""
        if self._force:
            return
        standing = Standing(self._path, self.suffix)
        old = standing.provenance()
        objection, advice = old and guard.by_logs(old, new), "Check that the export is whole"
        if not objection and lists == 0 and standing.lists():
            objection = "the new table is empty, and the one there has rows"
            advice = "Check the input and the filters, or try --min-support 1"
        if not objection and lists:
            objection = guard.by_lists(old, new, standing.lists, lists)
        if objection:
            raise GuardError(
                f"Kept {self._given}: {objection}. {advice}. To replace it anyway, give --force."
            )

    def write(self, groups: Iterator[pa.Table], schema: pa.Schema, provenance: Provenance) -> tuple[int, int]:
        """Write a table, and return its numbers of rows and of lists."""
        with self.drafting() as draft:
            return self._draft(draft, groups, schema, provenance)

    def _draft(
        self, draft: Path, groups: Iterator[pa.Table], schema: pa.Schema, provenance: Provenance
    ) -> tuple[int, int]:
        rows = lists = 0

        def tallied(group: pa.Table) -> pa.Table:
            nonlocal rows, lists
            rows, lists = rows + len(group), lists + len(list_starts(group))
            return group

        self.guard(provenance)
        WRITERS[self.suffix](draft, map(tallied, groups), schema.with_metadata(provenance.to_metadata()))
        self.guard(provenance, lists)
        if self.suffix in EXPORTS:
            label_export(draft, provenance)
        return rows, lists

    def adopt(self, parts: Path) -> None:
        """Take a whole table from a folder of parts in the workplace."""
        from alsobought.table.stored import Stored

        with self.claimed() as workplace:
            try:
                # The parts are closed first: Windows, NFS and FUSE do not move or delete an open file.
                if self.suffix:
                    with self.drafting() as draft, closing(Stored(parts)) as rows:
                        self._draft(draft, rows.groups(), rows.schema, rows.provenance)
                else:
                    with closing(Stored(parts)) as rows:
                        lists = sum(parquet.tally(part)[1] for part in parts.glob(parquet.PARTS))
                        self.guard(rows.provenance, lists)
                    self._publish(parts, workplace)
            except GuardError:
                workplace.drop_parts()
                raise

    def _publish(self, draft: Path, workplace: Workplace) -> None:
        if self._path.is_dir():
            self._check_folder_is_ours()  # once more, as the build may have taken hours
        super()._publish(draft, workplace)

    def _check_folder_is_ours(self) -> None:
        for entry in disk.entries(self._path):
            if not entry.match(parquet.PARTS) or parquet.rows_in(entry) is None:
                raise self._refusal(
                    f"the folder holds {entry.name}, which is no part of a table and would be lost. "
                    "Choose a new or empty folder."
                )

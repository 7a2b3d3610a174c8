"""Putting a table in its place without ever spoiling what is there."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from alsobought.errors import OutputError
from alsobought.table import exports, parquet
from alsobought.table.provenance import Provenance

WRITERS: dict[str, Callable[[Path, Iterator[pa.Table], pa.Schema], None]] = {
    ".parquet": parquet.write_file,
    ".csv": exports.write_csv,
    ".jsonl": exports.write_json_lines,
    "": parquet.write_folder,
}


class Target:
    """Where a table will go. Making one checks the place, so that a mistake shows before the work."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._given = os.fspath(path)
        self._suffix = "" if self._given.endswith(("/", os.sep)) else Path(path).suffix.lower()
        self._path = Path(path).expanduser().resolve()  # a link stays, and what it points to is replaced
        with self._reporting():
            self._check_place()
            if not self._suffix and self._path.exists():
                self._check_folder_is_ours()

    def keep_apart_from(self, inputs: Iterable[Path]) -> None:
        places = [place for place in (self._path, *self._path.parents) if place.exists()]
        for source in filter(os.path.exists, inputs):
            for place in filter(source.samefile, places):
                clash = "it is also an input" if place is self._path else f"it is inside the input {source}"
                raise self._refusal(f"{clash}. Choose another path for the table.")

    def write(self, groups: Iterator[pa.Table], schema: pa.Schema, provenance: Provenance) -> None:
        """Write beside the target, and then rename."""
        first = list(islice(groups, 1))
        with self._reporting():
            if not first and self._holds_rows():
                raise self._refusal(
                    "the new table is empty, and the one there has rows. Check the input and the filters, "
                    "try --min-support 1, or remove the old table first."
                )
            with TemporaryDirectory(prefix=".alsobought-", dir=self._path.parent) as scratch:
                draft = Path(scratch, "new")
                WRITERS[self._suffix](
                    draft, chain(first, groups), schema.with_metadata(provenance.to_metadata())
                )
                self._publish(draft)

    def _publish(self, draft: Path) -> None:
        if self._path.exists():
            shutil.copymode(self._path, draft)
        if not self._path.is_dir():
            draft.replace(self._path)
            return
        self._check_folder_is_ours()  # once more, as the build may have taken hours
        old = draft.with_name("old")
        try:
            self._path.rename(old)
            draft.rename(self._path)
        finally:
            if not self._path.exists():
                old.rename(self._path)

    def _check_place(self) -> None:
        if self._suffix not in WRITERS or self._given in ("", "-") or "://" in self._given:
            raise self._refusal(
                "give a local path that ends in .parquet, .csv or .jsonl, or has no suffix for a folder."
            )
        if not self._path.parent.is_dir():
            raise self._refusal(f"there is no folder {self._path.parent}. Make it first.")
        if not os.access(self._path.parent, os.W_OK):
            raise self._refusal(f"the folder {self._path.parent} cannot be written to. Choose another.")
        if self._path.exists() and not (self._path.is_file() if self._suffix else self._path.is_dir()):
            kind = "a file" if self._suffix else "a folder, as a path with no suffix would be"
            raise self._refusal(f"it exists, and is not {kind}. Choose another name.")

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
        if self._suffix in (".csv", ".jsonl"):
            with self._path.open("rb") as file:
                return any(islice(file, 1 if self._suffix == ".csv" else 0, None))
        return any(map(parquet.rows_in, [self._path] if self._suffix else self._path.iterdir()))

    def _refusal(self, why: str) -> OutputError:
        return OutputError(f"Cannot write {self._given}: {why}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OutputError:
            raise
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            way_out = (
                "Free some space, lower -k, or write to another disk" if full else "Choose another place"
            )
            raise self._refusal(f"{cause}. {way_out}. What was there is unchanged.") from error

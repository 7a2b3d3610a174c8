"""Opening the files of one version of a table, while a build may be putting another in its place."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.arrays import to_numpy
from alsobought.errors import AlsoboughtError, InputError
from alsobought.ids import id_order
from alsobought.table.parquet import PARTS, first_items, part_names
from alsobought.workplace import standing

KEEP_OPEN = os.name == "posix"  # on Windows, an open file would block the next build
ATTEMPTS = 8  # each further one needs a further replacement during the load


class Version(NamedTuple):
    """What tells a file from another that takes its place. Inode numbers do not last on every mount."""

    size: int
    modified: int

    @classmethod
    def of(cls, file: Path | int) -> "Version":
        facts = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
        return cls(facts.st_size, facts.st_mtime_ns)


def replaced(table: Path) -> InputError:
    return InputError(f"{table} was replaced or changed after it was loaded. Load it again.")


def open_parts(table: Path) -> list["Part"]:
    """The files of a table, all of one version. If it is replaced meanwhile, they are the new one's."""
    for _ in range(ATTEMPTS):
        before = _versions(table)
        try:
            parts = [Part(file, table) for file in _files(table)]
        except InputError:
            if _versions(table) == before:
                raise
        else:
            if [part.version for part in parts] == before:
                return parts
    raise InputError(f"{table} keeps changing while it is loaded. Load it again once it is written.")


class Part:
    """One file of a table. It holds no lock, so threads and forked processes can all read it at once."""

    def __init__(self, file: Path, table: Path) -> None:
        self._path, self._table = file.absolute(), table
        with _explaining(table), ExitStack() as stack:
            source = stack.enter_context(pa.OSFile(str(file)))
            self.version = Version.of(source.fileno())
            reader = pq.ParquetFile(source)
            self._footer = footer = reader.metadata
            self.metadata, self.schema = footer.metadata or {}, reader.schema_arrow.remove_metadata()
            sizes = [footer.row_group(nth).num_rows for nth in range(footer.num_row_groups)]
            if sum(sizes) != footer.num_rows:
                raise ValueError("The footer counts its rows in two ways.")
            self.groups: dict[int, int] = {nth: rows for nth, rows in enumerate(sizes) if rows}
            self._firsts = first_items(self.metadata, sizes)
            self._source = source if KEEP_OPEN else None
            if KEEP_OPEN:
                stack.pop_all()

    def close(self) -> None:
        if self._source is not None:
            self._source.close()

    def first_item(self, group: int) -> tuple[int, bytes]:
        if self._firsts[group] is None:
            self._firsts[group] = self.read([group], ["item"])[0][0].as_py()
        return id_order(self._firsts[group])

    def read(self, groups: list[int], columns: list[str] | None = None) -> pa.Table:
        """These row groups, checked to be whole lists in order. The columns must include `item`."""
        with _explaining(self._table), self._unchanged() as source:
            # A reader serves one thread at a time, and the file beneath it any number.
            reader = pq.ParquetFile(source, metadata=self._footer, page_checksum_verification=True)
            rows = reader.read_row_groups(groups, columns and list({*columns, "rank"}))
            if len(rows) != sum(self.groups[group] for group in groups):
                raise ValueError("The footer counts other rows than there are.")
            start = 0
            for group in groups:
                if not _in_order(rows.slice(start, self.groups[group]), self._firsts[group]):
                    raise InputError(
                        f"Another program has rearranged the rows of {self._table}. Build the table again."
                    )
                start += self.groups[group]
            return rows.select(columns or self.schema.names).replace_schema_metadata()

    @contextmanager
    def _unchanged(self) -> Iterator[Any]:
        """The open file. Whatever was read from it counts only if it is still the version that was loaded."""
        try:
            opened = pa.OSFile(str(self._path)) if self._source is None else nullcontext(self._source)
        except FileNotFoundError:
            raise replaced(self._table) from None
        with opened as source:
            try:
                yield source
            finally:
                version = None
                with suppress(OSError):  # NFS forgets a file that another machine has replaced
                    version = Version.of(source.fileno())
                if version != self.version:
                    raise replaced(self._table) from None


@contextmanager
def _explaining(table: Path) -> Iterator[None]:
    """Turn whatever Arrow or a parser raises about a table's bytes into one message."""
    try:
        yield
    except (AlsoboughtError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"{table} may not be read by this user. Check its permissions.") from error
    except Exception as error:
        if table.suffix in ("", ".parquet"):
            raise InputError(
                f"{table} is damaged, or is not Parquet. Copy or build the table again."
            ) from error
        raise InputError(
            f"{table} is not a table. Give the .parquet file or the folder that `alsobought build` "
            "wrote, before any log; CSV and JSON Lines are exports only."
        ) from error


def _in_order(group: pa.Table, first_item: int | str | None) -> bool:
    ranks = to_numpy(group["rank"].combine_chunks())
    rising = ranks[0] == 1 and ((ranks[1:] == 1) | (np.diff(ranks) == 1)).all()
    return bool(rising) and first_item in (None, group["item"][0].as_py())


def _versions(table: Path) -> list[Version]:
    """The versions of the files that stand there now, or none if they are no whole table."""
    try:
        return list(map(Version.of, _files(table)))
    except (InputError, OSError):
        return []


def _files(table: Path) -> list[Path]:
    with _explaining(table):
        path = standing(table)
        if not path.exists():
            raise InputError(
                f"There is no table at {table}. Check the path, or make one with `alsobought build`."
            )
        if path.is_file():
            return [path]
        parts = sorted(path.glob(PARTS))
    if not parts:
        raise InputError(f"{table} holds no parts of a table. Give the path that `alsobought build` wrote.")
    if [part.name for part in parts] != part_names(len(parts)):
        raise InputError(f"{table} does not hold exactly one table's parts. Copy or build the table again.")
    return parts

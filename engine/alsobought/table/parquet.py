"""A table as Parquet: one file, or a folder of parts."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.arrays import TEXT
from alsobought.table.provenance import METADATA_KEY
from alsobought.table.rows import list_starts

GROUPS_PER_PART = 64  # about 17 million rows
CONTENTS_KEY = b"alsobought.row_groups"  # JSON: the first item, the rows and the lists of each
PARTS = "part-*-of-*.parquet"


def part_names(count: int) -> list[str]:
    """Each name says how many parts there are, so that a missing one is noticed."""
    return [f"part-{nth:05}-of-{count:05}.parquet" for nth in range(1, count + 1)]


def rows_in(path: Path) -> int | None:
    """The rows in a file or part of a table, of any release, or None if it is something else."""
    try:
        footer = pq.read_metadata(path)
    except (pa.ArrowException, OSError, ValueError):
        return None
    return int(footer.num_rows) if METADATA_KEY in (footer.metadata or {}) else None


def tally(path: Path) -> tuple[int, int]:
    """The rows and the lists in a file that was just written."""
    groups = json.loads(pq.read_metadata(path).metadata[CONTENTS_KEY])
    return sum(rows for _, rows, _ in groups), sum(lists for *_, lists in groups)


def first_items(metadata: dict[bytes, bytes], sizes: list[int]) -> list[int | str | None]:
    """Of row groups of these sizes. They are None where another program has regrouped the rows."""
    groups = json.loads(metadata.get(CONTENTS_KEY, "[]"))
    if not all(isinstance(item, int | str) for item, *_ in groups):
        raise ValueError("A row group's first item is no id.")
    return [item for item, *_ in groups] if sizes == [rows for _, rows, _ in groups] else [None] * len(sizes)


def write_file(path: Path, groups: Iterator[pa.Table], schema: pa.Schema) -> None:
    # Dictionaries pay for text alone. Integer neighbours do not compress, but their differences pack well.
    text = [column.name for column in schema if column.type == TEXT]
    contents = []  # Parquet's own statistics do not follow our order of ids
    with pq.ParquetWriter(
        path,
        schema,
        compression="snappy",
        use_dictionary=text or False,
        column_encoding=None if "neighbour" in text else {"neighbour": "DELTA_BINARY_PACKED"},
        write_statistics=["item"],
        write_batch_size=1 << 14,
        write_page_checksum=True,
    ) as writer:
        for group in groups:
            writer.write_table(group, row_group_size=len(group))
            contents.append((group["item"][0].as_py(), len(group), len(list_starts(group))))
        writer.add_key_value_metadata({CONTENTS_KEY: json.dumps(contents)})


def write_folder(path: Path, groups: Iterator[pa.Table], schema: pa.Schema) -> None:
    path.mkdir()
    parts: list[Path] = []
    while (first := list(islice(groups, 1))) or not parts:
        parts.append(path / str(len(parts)))
        write_file(parts[-1], chain(first, islice(groups, GROUPS_PER_PART - 1)), schema)
    for part, name in zip(parts, part_names(len(parts)), strict=True):
        part.rename(path / name)

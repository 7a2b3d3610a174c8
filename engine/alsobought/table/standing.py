"""What can be told of the table that stands at a path, in any of the forms that we write."""

import csv
import os
import sys
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.table import parquet
from alsobought.table.provenance import METADATA_KEY, Provenance
from alsobought.table.rows import list_starts

EXPORTS = (".csv", ".jsonl")
ATTRIBUTE = "user.alsobought"  # an export has no metadata, so an extended attribute of its file holds that
ATTRIBUTE_BYTES = 3500  # ext4 keeps all of a file's attributes in 4 KiB


def label_export(path: Path, provenance: Provenance) -> None:
    """Keep the provenance with an export, where the system can. If it is too long, the oldest days go."""
    counts = provenance.counts or {"days": []}
    while len(label := zlib.compress(provenance.to_metadata()[METADATA_KEY])) > ATTRIBUTE_BYTES:
        if not (days := counts["days"][len(counts["days"]) // 4 + 1 :]):
            break
        counts = counts | {"days": days, "days_from": days[0][0]}
        provenance = replace(provenance, counts=counts)
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(path, ATTRIBUTE, label)


class Standing:
    """The table at a path. What is absent or damaged has nothing worth keeping, and counts as empty."""

    def __init__(self, path: Path, suffix: str) -> None:
        self._suffix = suffix
        self._files = sorted(path.glob(parquet.PARTS)) if path.is_dir() else [path] * path.exists()

    def provenance(self) -> Provenance | None:
        with suppress(OSError, pa.ArrowException, ValueError, zlib.error):
            for file in self._files:
                if self._suffix not in EXPORTS:
                    return Provenance.from_metadata(pq.read_metadata(file).metadata, file)
                if sys.platform == "linux":
                    stored = zlib.decompress(os.getxattr(file, ATTRIBUTE))
                    return Provenance.from_metadata({METADATA_KEY: stored}, file)
        return None

    def lists(self) -> int:
        """The number of items that have a list."""
        with suppress(pa.ArrowException, OSError, LookupError, ValueError, csv.Error):
            return sum(map(self._lists_in, self._files))
        return 0

    def _lists_in(self, file: Path) -> int:
        if self._suffix not in EXPORTS:
            ranks = pq.ParquetFile(file).iter_batches(columns=["rank"])
            return sum(len(list_starts(pa.table(batch))) for batch in ranks)
        with file.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            if self._suffix == ".jsonl":
                return sum(1 for _ in lines)
            return sum(row[1:2] == ["1"] for row in csv.reader(lines))

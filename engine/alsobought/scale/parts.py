"""A table as ranges of rows with equal work. Each is a Parquet file, with a checksum kept beside it."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from hashlib import file_digest, sha256
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alsobought import disk
from alsobought.arrays import Spelling, to_numpy
from alsobought.blocks import part_of
from alsobought.contract import Array, Block, Job, Sparse, to_host
from alsobought.counting import Prepared, Progress, counting
from alsobought.errors import OutputError
from alsobought.ids import Ids
from alsobought.table import parquet
from alsobought.table.provenance import Provenance
from alsobought.table.rows import in_groups, schema_for
from alsobought.workplace import Workplace

# Work is counted in pair updates. These set where parts end, so they are the same on every machine.
VISIT_WORK, ENTRY_WORK = 15, 50  # finding a buyer's history; choosing and writing one neighbour
SMALLEST_WORK = 1 << 22  # n parts have n times this much each: a larger job has more parts, and larger ones
MOST_PARTS = 200  # a loaded table keeps them all open
CUSTOMERS_AT_A_TIME = 1 << 14
MARKER = "unfinished"  # no Parquet file, so that a reader fails on a folder that has it

log = logging.getLogger("alsobought")


class Wording(NamedTuple):
    """What turns blocks into rows of the table."""

    items: Ids
    labels: pa.Array | None
    schema: pa.Schema

    @classmethod
    def of(cls, prepared: Prepared, record: dict[str, Any]) -> "Wording":
        items, labels = prepared.purchases.items, prepared.purchases.labels
        provenance = Provenance.of(prepared.purchases, prepared.settings, record)
        return cls(items, labels, schema_for(items, labels).with_metadata(provenance.to_metadata()))


@dataclass(frozen=True)
class Parts:
    folder: Path
    sums: Path  # has an empty file for each finished part, named after its checksum
    scratch: Path
    edges: tuple[int, ...]  # part n has the chosen rows from `edges[n]` up to `edges[n + 1]`

    @classmethod
    def of(cls, job: Job, prepared: Prepared, workplace: Workplace) -> "Parts":
        """With those that an earlier run finished, if it was of the very same table."""
        purchases, edges = prepared.purchases, equal_work(job)
        made = asdict(Provenance.of(purchases, prepared.settings))
        # A search tunes itself on the rows that it is given, so its parts fit no other run's.
        salt = os.urandom(8) if prepared.method.method != "exact" else prepared.method.vectors is None
        key = _digest(made, salt, edges, job, purchases.items.values, purchases.labels)
        parts = cls(workplace.parts(key), workplace.sums, workplace.scratch, edges)
        (parts.folder / MARKER).write_text("Run the same build again to finish this table.\n")
        for part in parts._drop_damaged():
            log.warning("%s of an earlier run is damaged, and is counted again.", part.name)
        if done := len(parts) - len(parts.missing()):
            log.info("Resuming: an earlier run finished %s of %s parts.", done, len(parts))
        return parts

    def __len__(self) -> int:
        return len(self.edges) - 1

    def path(self, nth: int) -> Path:
        return self.folder / parquet.part_names(len(self))[nth]

    def missing(self) -> list[int]:
        return [nth for nth in range(len(self)) if not self.path(nth).exists()]

    def rows(self, job: Job, chosen: Iterable[int]) -> Array:
        """int32, on the host: the job's rows in these parts."""
        wanted = np.zeros(job.left.width, bool)
        for nth in chosen:
            wanted[self.edges[nth] : self.edges[nth + 1]] = True
        if job.rows is None:
            return np.flatnonzero(wanted).astype(np.int32)
        return to_host(job.rows)[wanted[to_host(job.rows)]]

    def write(self, nth: int, blocks: Iterable[Block], wording: Wording) -> None:
        draft = self.scratch / os.urandom(8).hex()  # two workers may be given one part
        parquet.write_file(draft, in_groups(blocks, wording.items, wording.labels), wording.schema)
        self._receipt(nth, draft).touch()
        disk.sync(draft)
        draft.replace(self.path(nth))

    def write_all(self, blocks: Iterable[Block], wording: Wording) -> None:
        """Write the missing parts from the blocks of their rows."""
        for nth, pieces in groupby(self._cut(blocks), itemgetter(0)):
            self.write(nth, map(itemgetter(1), pieces), wording)
        for nth in self.missing():  # none of its rows was chosen
            self.write(nth, [], wording)

    def tally(self) -> tuple[int, int]:
        """The table's rows and lists."""
        rows, lists = zip(*(parquet.tally(self.path(nth)) for nth in range(len(self))), strict=True)
        return sum(rows), sum(lists)

    def whole(self) -> Path:
        """The folder, once every part is there and is still as it was written."""
        for part in self._drop_damaged():
            raise OutputError(
                f"{part} was damaged after it was written. Check the disk, and run the build again."
            )
        (self.folder / MARKER).unlink()
        return self.folder

    def _receipt(self, nth: int, file: Path) -> Path:
        """The file that exists if the nth part was written with these bytes."""
        with file.open("rb") as stream:
            return self.sums / f"{nth}-{file_digest(stream, 'sha256').hexdigest()[:32]}"

    def _drop_damaged(self) -> list[Path]:
        """Delete the parts that do not match their checksums, and return their paths."""
        damaged = []
        for nth in range(len(self)):
            if (part := self.path(nth)).exists() and not self._receipt(nth, part).exists():
                part.unlink()
                damaged.append(part)
        return damaged

    def _cut(self, blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
        for block in blocks:
            starts = np.concatenate([[0], block.lengths.cumsum(dtype=np.int64)])
            for nth, (first, last) in enumerate(pairwise(block.rows.searchsorted(self.edges).tolist())):
                if first < last:
                    yield nth, part_of(block, slice(first, last), slice(starts[first], starts[last]))


def count_parts(
    prepared: Prepared, workplace: Workplace, progress: Progress | None
) -> tuple[Parts, str, dict[str, Any]]:
    """Count the missing parts in this process. Also gives the back end's name and the method's record."""
    found: list[Parts] = []

    def narrow(job: Job) -> Job:
        found.append(parts := Parts.of(job, prepared, workplace))
        if len(missing := parts.missing()) == len(parts):
            return job
        return replace(job, rows=job.left.xp.asarray(parts.rows(job, missing)))

    with counting(prepared, progress, narrow) as (backend, record, blocks):
        found[-1].write_all(blocks, Wording.of(prepared, record))
    return found[-1], backend, record


def equal_work(job: Job) -> tuple[int, ...]:
    """The rows at which parts begin, and last the number of rows."""
    work = _row_work(job)
    if job.rows is not None:
        chosen = np.zeros(len(work), bool)
        chosen[to_host(job.rows)] = True
        work *= chosen
    totals = work.cumsum()
    total = int(totals[-1]) if len(totals) else 0
    count = min(max(math.isqrt(total // SMALLEST_WORK), 1), MOST_PARTS)
    inner = totals.searchsorted([total * nth // count for nth in range(1, count)]) + 1
    return (0, *sorted(set(inner.tolist()) - {len(work)}), len(work))


def _row_work(job: Job) -> Array:
    left, right_starts = job.left.on(np), to_host(job.right.starts)
    updates = np.zeros(left.width, np.int64)
    for first in range(0, left.height, CUSTOMERS_AT_A_TIME):
        customers = slice(first, first + CUSTOMERS_AT_A_TIME + 1)
        starts = left.starts[customers]
        histories = np.diff(right_starts[customers]).repeat(np.diff(starts))
        np.add.at(updates, left.indices[starts[0] : starts[-1]], histories)
    return updates + VISIT_WORK * to_host(job.left.column_counts) + ENTRY_WORK * np.minimum(updates, job.k)


def _digest(*things: Any) -> str:
    digest = sha256()
    for thing in _leaves(things):
        if hasattr(thing, "dtype") and thing.ndim:
            digest.update(f"{thing.dtype}{thing.shape}".encode())
            digest.update(np.ascontiguousarray(to_host(thing)).data)
        else:
            digest.update(f"{thing!r};".encode())
    return digest.hexdigest()[:32]


def _leaves(thing: Any) -> Iterator[Any]:
    """The arrays and plain values that something consists of, wherever its arrays live."""
    if isinstance(thing, Job) and thing.left is thing.right:
        thing = [getattr(thing, each.name) for each in fields(thing) if each.name != "right"]
    elif isinstance(thing, Sparse):
        thing = thing.starts, thing.indices, thing.values, thing.width
    elif is_dataclass(thing):
        thing = [getattr(thing, each.name) for each in fields(thing)]
    elif isinstance(thing, pa.LargeStringArray):
        text = Spelling(thing)
        thing = text.lengths, text.data, to_numpy(thing.is_valid())
    elif isinstance(thing, pa.Array):
        thing = to_numpy(thing)
    if isinstance(thing, list | tuple):
        yield type(thing).__name__
        for each in thing:
            yield from _leaves(each)
    else:
        yield thing

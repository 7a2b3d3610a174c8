"""A `shop`-shaped log of any size, written a row group at a time."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_matrix

from alsobought.arrays import firsts
from alsobought.contract import Array
from alsobought.machine import allowed_threads
from alsobought.reading.pairs import ITEM_BITS, ITEM_MASK, distinct, pair_keys
from benchmarks import datasets

SHAPE = datasets.GENERATED["shop"]
LOG_MEAN = 1.8  # with the shape's sigma, ten lines a customer
LINES_PER_GROUP = 1_000_000
GROUPS_PER_FILE = 50
LINES_PER_ITEM = 100
SCHEMA = pa.schema({"user": pa.int32(), "item": pa.int32()})


@dataclass(frozen=True)
class Shop:
    """Each row group has customers from all over the range of ids, and its lines are shuffled."""

    millions: int  # of lines
    items: int

    @classmethod
    def of_size(cls, millions: int) -> "Shop":
        """A shop whose catalogue is in the usual proportion to its lines."""
        return cls(millions, millions * 10**6 // LINES_PER_ITEM)

    @property
    def name(self) -> str:
        return f"shop-{self.millions}m-{self.items}"

    def log(self) -> Path:
        """A folder of Parquet files, which is made on first use and kept in `data/`."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for first in range(0, self.millions, GROUPS_PER_FILE):
                self._write(
                    range(first, min(first + GROUPS_PER_FILE, self.millions)), folder / f"{first}.parquet"
                )

        return datasets.cached(self.name, write)

    def matrix(self) -> csr_matrix:
        """The log's purchases as a customers x items matrix of ones, made without writing the log."""

        def histories(group: int) -> tuple[Array, Array]:
            pairs = distinct(pair_keys(*self._lines(group)), np)
            starts = np.flatnonzero(firsts(pairs >> ITEM_BITS))
            return np.diff(starts, append=len(pairs)), (pairs & ITEM_MASK).astype(np.int32)

        with ThreadPoolExecutor(allowed_threads()) as pool:
            lengths, items = map(np.concatenate, zip(*pool.map(histories, range(self.millions)), strict=True))
        entries = np.ones(len(items), np.float32), items, np.append(0, lengths.cumsum())
        return csr_matrix(entries, shape=(len(lengths), self.items))

    def pair_updates(self) -> int:
        """The work of the plain algorithm: the sum over customers of their distinct items squared."""

        def count(path: Path) -> None:
            total = 0
            for file in map(pq.ParquetFile, self.log().iterdir()):
                for group in map(file.read_row_group, range(file.num_row_groups)):
                    pairs = distinct(pair_keys(*(column.to_numpy() for column in group.columns)), np)
                    starts = np.flatnonzero(firsts(pairs >> ITEM_BITS))
                    total += int(np.square(np.diff(starts, append=len(pairs))).sum())
            path.write_text(str(total))

        return int(datasets.cached(f"{self.name}.updates", count).read_text())

    def _write(self, groups: range, path: Path) -> None:
        with pq.ParquetWriter(path, SCHEMA, use_dictionary=False) as writer:
            for group in groups:
                writer.write_table(pa.table(self._lines(group), schema=SCHEMA))

    def _lines(self, group: int) -> list[Array]:
        random = np.random.default_rng([self.millions, group])
        draws = random.lognormal(LOG_MEAN, SHAPE.sigma, LINES_PER_GROUP // 8).astype(np.int64)
        buyers = np.arange(len(draws)).repeat(np.maximum(draws, SHAPE.fewest_draws))[:LINES_PER_GROUP]
        random.shuffle(buyers)

        # Popularity falls as 1 / (rank + shift), whose distribution function has this inverse.
        ranks = SHAPE.shift * (1 + self.items / SHAPE.shift) ** random.random(len(buyers)) - SHAPE.shift
        ranks = ranks.astype(np.int32)
        tastes = random.integers(SHAPE.clusters, size=len(draws), dtype=np.int32).take(buyers)
        to_taste = random.random(len(ranks), np.float32) < SHAPE.clustered
        ranks += to_taste * (tastes - ranks % SHAPE.clusters)
        return [(buyers * self.millions + group + 1).astype(np.int32), self._ids.take(ranks, mode="wrap")]

    @cached_property
    def _ids(self) -> Array:
        return np.random.default_rng(self.items).permutation(self.items).astype(np.int32)

"""The cases that use a table: look-ups, conversions and exports, in memory and from a file."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.sparse import csr_array

import alsobought
from benchmarks.sweep.by_hand import N
from benchmarks.sweep.racing import Case
from benchmarks.sweep.shop import Shop

LOOK_UPS = 1000


class Lists:
    """What a user holds after calling a peer, here sorted and with support for free: arrays, and the ids."""

    def __init__(self, table: alsobought.Table) -> None:
        rows, self.ids = table.to_pandas(), pd.Index(table.items.to_pandas())
        owners = self.ids.get_indexer(rows["item"])
        self.neighbours = self.ids.get_indexer(rows["neighbour"]).astype(np.int32)
        self.starts = owners.searchsorted(np.arange(len(self.ids) + 1)).astype(np.int32)
        self.columns = {name: rows[name].to_numpy() for name in ("score", "support")}
        labelled = "item_label" in rows
        self.labels = rows.groupby("item")["item_label"].first().reindex(self.ids).array if labelled else None

    def similar(self, item: Any, n: int) -> list[tuple[Any, ...]]:
        number = self.ids.get_loc(item)
        entries = slice(self.starts[number], min(self.starts[number] + n, self.starts[number + 1]))
        names = (each.take(self.neighbours[entries]) for each in (self.ids, self.labels) if each is not None)
        columns = *names, *(each[entries] for each in self.columns.values())
        return list(zip(*(each.tolist() for each in columns), strict=True))

    def to_pandas(self) -> pd.DataFrame:
        lengths = np.diff(self.starts)
        numbers = {"item": np.arange(len(self.ids)).repeat(lengths), "neighbour": self.neighbours}
        ranks = np.arange(1, len(self.neighbours) + 1, dtype=np.int32) - self.starts[:-1].repeat(lengths)
        columns = {name: self.ids.take(each) for name, each in numbers.items()}
        if self.labels is not None:
            columns |= {f"{name}_label": self.labels.take(each) for name, each in numbers.items()}
        return pd.DataFrame({**columns, "rank": ranks, **self.columns}, copy=False)

    def to_arrow(self) -> pa.Table:
        return pa.table(self.to_pandas())

    def to_scipy(self) -> csr_array:
        return csr_array((self.columns["score"], self.neighbours, self.starts)).sorted_indices()

    def to_json_lines(self, path: Path) -> None:
        lists = pl.from_pandas(self.to_pandas()).group_by("^item.*$", maintain_order=True)
        lists.agg(neighbours=pl.struct(pl.exclude("^item.*$"))).write_ndjson(path)


def tables(shop: Shop, folder: Path) -> Iterator[Case]:
    yield from _of_table(shop, folder / "usual", "")
    yield from _of_table(Shop(shop.lines // 4, "text"), folder / "text", ", long ids")


def _of_table(shop: Shop, folder: Path, note: str) -> Iterator[Case]:
    folder.mkdir()  # one for each shop, since a smaller log's table may not replace a larger one's
    table, saved = alsobought.build(shop.log, min_support=1), folder / "table.parquet"
    table.save(saved)
    lists, load = Lists(table), partial(alsobought.load, saved)
    items = np.random.default_rng(0).choice(lists.ids[np.diff(lists.starts) > 0], LOOK_UPS).tolist()

    def look_up(table: alsobought.Table | Lists, items: list[Any]) -> list[Any]:
        return [row for item in items for row in table.similar(item, N)]

    def many_of_file() -> list[Any]:
        rows = pd.read_parquet(saved)
        places, columns = rows.groupby("item").indices, [rows[name].to_numpy() for name in rows]
        lists = (zip(*(each[places[item][:N]].tolist() for each in columns), strict=True) for item in items)
        return list(chain.from_iterable(lists))

    def one_of_file() -> list[Any]:
        return pq.read_table(saved, filters=[("item", "==", items[0])]).slice(0, N).to_pylist()

    def matrix_of_file() -> csr_array:
        rows = pd.read_parquet(saved, columns=["item", "neighbour", "score"])
        numbers, _ = pd.factorize(pd.concat([rows["item"], rows["neighbour"]]))
        return csr_array((rows["score"], np.split(numbers, 2)))

    def case(name: str, ours: Any, peer: str, theirs: Any, gist: Any = len) -> Case:
        return Case(name + note, ours, {peer: theirs}, gist)

    def export(suffix: str, peer: str, write: Any) -> Case:
        ours = partial(table.save, folder / f"ours.{suffix}")
        return case(f"save .{suffix}", ours, peer, partial(write, folder / f"theirs.{suffix}"), None)

    yield case("similar", partial(look_up, table, items), "NumPy", partial(look_up, lists, items))
    yield case("to_arrow", table.to_arrow, "pandas", lists.to_arrow)
    yield case("to_pandas", table.to_pandas, "pandas", lists.to_pandas)
    yield case("to_scipy", table.to_scipy, "SciPy", lists.to_scipy, csr_array.sum)
    yield export("parquet", "pandas", lambda path: lists.to_pandas().to_parquet(path))
    yield export("csv", "PyArrow", lambda path: pa.csv.write_csv(lists.to_arrow(), path))
    yield export("jsonl", "Polars", lists.to_json_lines)
    yield case("load, one similar", lambda: load().similar(items[0], N), "PyArrow", one_of_file)
    yield case("load, similar", lambda: look_up(load(), items), "pandas", many_of_file)
    yield case("load, to_pandas", lambda: load().to_pandas(), "pandas", partial(pd.read_parquet, saved))
    yield case("load, to_scipy", lambda: load().to_scipy(), "pandas", matrix_of_file, csr_array.sum)

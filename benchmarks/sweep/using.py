"""The cases that use a table or a log: look-ups and exports, the other Python calls, and the commands."""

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
from benchmarks import with_pandas
from benchmarks.sweep import by_hand
from benchmarks.sweep.by_hand import CASES, COLUMNS, THREADS, K, N
from benchmarks.sweep.racing import Case
from benchmarks.sweep.shop import Shop
from benchmarks.timing import run_python

LOOK_UPS = 1000


class Lists:
    """What a user holds after calling a peer, here sorted and with support for free: arrays, and the ids."""

    def __init__(self, table: alsobought.Table) -> None:
        rows, self.ids = table.to_pandas(), pd.Index(table.items.to_pandas())
        owners, self.neighbours = (
            self.ids.get_indexer(rows[name]).astype(np.int32) for name in ("item", "neighbour")
        )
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
        columns = (
            {name: self.ids.take(each) for name, each in numbers.items()} | {"rank": ranks} | self.columns
        )
        if self.labels is not None:
            columns |= {f"{name}_label": self.labels.take(each) for name, each in numbers.items()}
        return pd.DataFrame(columns, copy=False)

    def to_arrow(self) -> pa.Table:
        return pa.table(self.to_pandas())

    def to_scipy(self) -> csr_array:
        return csr_array((self.columns["score"], self.neighbours, self.starts)).sorted_indices()

    def to_json_lines(self, path: Path) -> None:
        rows = pl.from_pandas(self.to_pandas())
        lists = rows.group_by("^item.*$", maintain_order=True).agg(
            neighbours=pl.struct(pl.exclude("^item.*$"))
        )
        lists.write_ndjson(path)


def tables(shop: Shop, folder: Path) -> Iterator[Case]:
    yield from _of_table(shop, folder, "")
    yield from _of_table(Shop(shop.lines // 4, "text"), folder, ", long ids")


def _of_table(shop: Shop, folder: Path, note: str) -> Iterator[Case]:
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
        ours, theirs = (
            partial(table.save, folder / f"ours.{suffix}"),
            partial(write, folder / f"theirs.{suffix}"),
        )
        return case(f"save .{suffix}", ours, peer, theirs, None)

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


def calls(shop: Shop, folder: Path) -> Iterator[Case]:
    log, table, pair = _prepared(shop, folder)

    def case(name: str, ours: Any, peer: str, *arguments: Any, gist: Any = None) -> Case:
        return Case(name, ours, {peer: partial(getattr(by_hand, name), *arguments)}, gist)

    def score_and_rank(result: Any) -> tuple[float, int]:
        return result if isinstance(result, tuple) else (result.score, result.rank)

    output = folder / "theirs.parquet"
    script = partial(with_pandas.main, "sparse_dot_topn", log, output, K, THREADS, *COLUMNS)
    for name, target in {"build_into": table, "build_into a folder": folder / "parts"}.items():
        ours = partial(alsobought.build_into, target, log, min_support=1)
        yield Case(name, ours, {"pandas + sparse_dot_topn": script})
    yield case("verify", partial(alsobought.verify, table, log), "pandas + SciPy", table, log, gist=bool)
    ours = partial(alsobought.explain, log, *pair, min_support=1)
    yield case("explain", ours, "pandas + SciPy", log, *pair, gist=score_and_rank)
    ours = partial(alsobought.embed, log, output=folder / "vectors.parquet")
    yield case("embed", ours, "scikit-learn", log, output)
    yield case(
        "recommend",
        partial(alsobought.recommend_into, folder / "lists.parquet", log),
        "implicit",
        log,
        output,
    )

    matrix = shop.matrix.astype(np.float64)
    recommender, model = alsobought.Recommender(matrix), by_hand.fitted(matrix)
    users = np.random.default_rng(0).integers(matrix.shape[0], size=LOOK_UPS).tolist()
    carts = [matrix[user].indices.tolist() for user in users]
    peers = {"implicit": lambda: [model.recommend(user, matrix[user], N) for user in users]}
    yield Case("for_customer", lambda: list(map(recommender.for_customer, users)), peers)
    yield Case("for_cart", lambda: list(map(recommender.for_cart, carts)), peers)

    yield case("evaluate", partial(alsobought.evaluate, log, goal="discover", sample=CASES), "implicit", log)
    yield case(
        "report",
        partial(alsobought.report, table, folder / "ours.html"),
        "pandas",
        table,
        folder / "theirs.html",
    )


def commands(shop: Shop, folder: Path) -> Iterator[Case]:
    """Whole processes, beside scripts."""
    log, table, pair = _prepared(shop, folder)
    output, demo = folder / "theirs.parquet", folder / "demo.parquet"
    pq.write_table(alsobought.demo_shop(), demo)

    def case(command: list[Any], peer: str, *script: Any, floor: bool = False) -> Case:
        ours = partial(run_python, "-m", "alsobought", *command)
        return Case(command[0], ours, {peer: partial(run_python, *script)}, floor=floor)

    def beside_job(command: list[Any], peer: str, *arguments: Any) -> Case:
        return case(command, peer, "-m", by_hand.__name__, command[0], *arguments)

    def beside_build(command: list[Any], log: Path, *columns: str) -> Case:
        script = "-m", with_pandas.__name__, "sparse_dot_topn", log, output, K, THREADS, *columns
        return case(command, "pandas + sparse_dot_topn", *script)

    look_up = (
        f"import pandas; print(pandas.read_parquet({str(table)!r}, filters=[('item', '==', {pair[0]})]))"
    )
    yield case(["--help"], "importing Typer and Rich", "-c", "import typer.rich_utils", floor=True)
    yield case(
        ["doctor"],
        "importing Numba, PyArrow and SciPy",
        "-c",
        "import numba, pyarrow, scipy.sparse",
        floor=True,
    )
    yield beside_build(["demo"], demo, "customer", "item", "quantity")
    yield beside_build(["build", log, "-o", table, "--min-support", 1], log, *COLUMNS)
    yield case(["similar", table, pair[0]], "pandas", "-c", look_up)
    yield beside_job(["verify", table, log], "pandas + SciPy", table, log)
    yield beside_job(["explain", log, *pair], "pandas + SciPy", log, *pair)
    yield beside_job(["embed", log, "-o", folder / "vectors.parquet"], "scikit-learn", log, output)
    yield beside_job(["recommend", log, "-o", folder / "lists.parquet"], "implicit", log, output)
    yield beside_job(["evaluate", log, "--goal", "discover", "--sample", CASES], "implicit", log)
    yield beside_job(["tune", log, "-o", folder / "recipe.json"], "implicit", log)._replace(slow=True)
    yield beside_job(["report", table, "-o", folder / "ours.html"], "pandas", table, folder / "theirs.html")


def _prepared(shop: Shop, folder: Path) -> tuple[Path, Path, tuple[int, int]]:
    """The log, its table, and the best seller with its first neighbour."""
    log, table = shop.file("parquet"), folder / "table.parquet"
    alsobought.build_into(table, log, min_support=1)
    first = alsobought.load(table).similar(shop.log["item"].mode()[0])[0]
    return log, table, (first.item, first.neighbour)

"""The cases from file to file, as Python calls and as commands."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import alsobought
from benchmarks import with_pandas
from benchmarks.sweep import by_hand
from benchmarks.sweep.by_hand import CASES, COLUMNS, THREADS, K, N
from benchmarks.sweep.racing import Case
from benchmarks.sweep.shop import Shop
from benchmarks.sweep.tables import LOOK_UPS
from benchmarks.timing import run_python

PEERS = {
    "build": "pandas + sparse_dot_topn",
    "verify": "pandas + SciPy",
    "explain": "pandas + SciPy",
    "embed": "scikit-learn",
    "recommend": "implicit",
    "evaluate": "implicit",
    "tune": "implicit",
    "report": "pandas",
}


def calls(shop: Shop, folder: Path) -> Iterator[Case]:
    log, table, pair = _prepared(shop, folder)
    output = folder / "theirs.parquet"

    def beside(job: str, *arguments: Any) -> dict[str, Any]:
        return {PEERS[job]: partial(getattr(by_hand, job), *arguments)}

    def score_and_rank(result: Any) -> tuple[float, int]:
        return result if isinstance(result, tuple) else (result.score, result.rank)

    script = {PEERS["build"]: partial(with_pandas.main, "sparse_dot_topn", log, output, K, THREADS, *COLUMNS)}
    for name, target in {"build_into": table, "build_into a folder": folder / "parts"}.items():
        yield Case(name, partial(alsobought.build_into, target, log, min_support=1), script)
    yield Case("verify", partial(alsobought.verify, table, log), beside("verify", table, log), bool)
    ours = partial(alsobought.explain, log, *pair, min_support=1)
    yield Case("explain", ours, beside("explain", log, *pair), score_and_rank)
    ours = partial(alsobought.embed, log, output=folder / "vectors.parquet", min_support=1)
    yield Case("embed", ours, beside("embed", log, output))
    ours = partial(alsobought.recommend_into, folder / "lists.parquet", log, min_support=1)
    yield Case("recommend_into", ours, beside("recommend", log, output))
    ours = partial(alsobought.evaluate, log, goal="discover", sample=CASES, min_support=1)
    yield Case("evaluate", ours, beside("evaluate", log))
    ours = partial(alsobought.report, table, folder / "ours.html")
    yield Case("report", ours, beside("report", table, folder / "theirs.html"))

    matrix = shop.matrix.astype(np.float64)
    recommender, model = alsobought.Recommender(matrix), by_hand.fitted(matrix)
    users = np.random.default_rng(0).integers(matrix.shape[0], size=LOOK_UPS).tolist()
    carts = [matrix[user].indices.tolist() for user in users]
    peers = {"implicit": lambda: [model.recommend(user, matrix[user], N) for user in users]}
    yield Case("for_customer", lambda: list(map(recommender.for_customer, users)), peers)
    yield Case("for_cart", lambda: list(map(recommender.for_cart, carts)), peers)

    log, table, _ = _prepared(Shop(shop.lines, "robot"), folder)
    ours = partial(alsobought.verify, table, log)
    yield Case("verify, robot", ours, beside("verify", table, log), bool)


def commands(shop: Shop, folder: Path) -> Iterator[Case]:
    """Whole processes, beside scripts."""
    log, table, pair = _prepared(shop, folder)
    output, demo = folder / "theirs.parquet", folder / "demo.parquet"
    pq.write_table(alsobought.demo_shop(), demo)

    def case(command: list[Any], peer: str, *script: Any, **kind: bool) -> Case:
        ours = partial(run_python, "-m", "alsobought", *command)
        return Case(command[0], ours, {peer: partial(run_python, *script)}, **kind)

    def beside_job(command: list[Any], *arguments: Any, **kind: bool) -> Case:
        return case(command, PEERS[command[0]], "-m", by_hand.__name__, command[0], *arguments, **kind)

    def beside_build(command: list[Any], log: Path, *columns: str) -> Case:
        script = "-m", with_pandas.__name__, "sparse_dot_topn", log, output, K, THREADS, *columns
        return case(command, PEERS["build"], *script)

    for command, modules in {"--help": "typer", "doctor": "numba, pyarrow, scipy.sparse"}.items():
        yield case([command], f"`import {modules}`", "-c", f"import {modules}", floor=True)
    yield beside_build(["demo"], demo, "customer", "item", "quantity")
    yield beside_build(["build", log, "-o", table, "--min-support", 1], log, *COLUMNS)
    rows = f"pandas.read_parquet({str(table)!r}, filters=[('item', '==', {pair[0]})])"
    yield case(["similar", table, pair[0]], "pandas", "-c", f"import pandas; print({rows})")
    yield beside_job(["verify", table, log], table, log)
    yield beside_job(["explain", log, *pair], log, *pair)
    every_pair = "--min-support", 1  # as the peers have it
    yield beside_job(["embed", log, "-o", folder / "vectors.parquet", *every_pair], log, output)
    yield beside_job(["recommend", log, "-o", folder / "lists.parquet", *every_pair], log, output)
    yield beside_job(["evaluate", log, "--goal", "discover", "--sample", CASES, *every_pair], log)
    yield beside_job(["tune", log, "-o", folder / "recipe.json", *every_pair], log, slow=True)
    yield beside_job(["report", table, "-o", folder / "ours.html"], table, folder / "theirs.html")


def _prepared(shop: Shop, folder: Path) -> tuple[Path, Path, tuple[int, int]]:
    """The log, its table, and the best seller with its first neighbour."""
    log, table = shop.file("parquet"), folder / f"{shop.kind}.parquet"
    alsobought.build_into(table, log, min_support=1)
    first = alsobought.load(table).similar(shop.log["item"].mode()[0])[0]
    return log, table, (first.item, first.neighbour)

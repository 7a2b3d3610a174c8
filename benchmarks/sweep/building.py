"""The cases from an input to a table in memory: input kinds, shapes, measures, filters and vectors."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.json

import alsobought
from benchmarks import approximate, datasets, tools
from benchmarks import measures as library
from benchmarks.sweep import by_hand
from benchmarks.sweep.by_hand import COLUMNS, THREADS, K, N, cosine, cosines, purchases, scored
from benchmarks.sweep.racing import Case, Work, score_total
from benchmarks.sweep.shop import Shop

ROBOT_LISTS = 1000  # that the peer computes: all of them would take it minutes
PANDAS = "pandas + sparse_dot_topn"


def inputs(shop: Shop, folder: Path) -> Iterator[Case]:
    """`read`, beside making the same customers x items matrix."""

    def sizes(result: Any) -> tuple[int, int, int]:
        if isinstance(result, alsobought.Purchases):
            return result.summary.customers, result.summary.items, result.summary.pairs
        return *result.shape, result.nnz

    def case(name: str, source: Any, peer: str = "pandas", frame: Any = lambda same: same) -> Case:
        ours = partial(alsobought.read, source, label="none")
        return Case(name, ours, {peer: lambda: purchases(frame(source))[0]}, sizes)

    def of_workbook(path: Path) -> pd.DataFrame:
        return pl.read_excel(path, columns=COLUMNS).to_pandas()

    def of_arrow(table: pa.Table) -> pd.DataFrame:
        return table.select(COLUMNS).to_pandas()

    text = Shop(shop.lines, "text")
    yield case("CSV", shop.file("csv"))
    yield case("CSV, long ids", text.file("csv"))
    yield case("gzip", shop.file("csv.gz"))
    yield case("Parquet", shop.file("parquet"))
    yield case("Parquet, long ids", text.file("parquet"))
    yield case("JSON Lines", shop.file("jsonl"), "PyArrow", lambda path: of_arrow(pa.json.read_json(path)))
    yield case("workbook", shop.file("xlsx"), "Polars", of_workbook)
    baskets = shop.file("dat")
    ours = partial(alsobought.read, baskets, format="baskets")
    yield Case("baskets", ours, {"PyArrow": partial(datasets.read_baskets, baskets)}, sizes)
    yield case("pandas", shop.log)
    yield case("pandas, long ids", text.log)
    yield case("Polars", pl.from_pandas(shop.log), frame=lambda frame: frame.select(COLUMNS).to_pandas())
    yield case("Arrow", pa.table(shop.log), frame=of_arrow)
    entries = shop.matrix.tocoo()
    yield Case("COO matrix", partial(alsobought.read, entries), {"SciPy": entries.tocsr}, sizes, floor=True)


def shapes(shop: Shop, folder: Path) -> Iterator[Case]:
    """The cosine table of a CSR matrix, beside all three peers."""
    from sparse_dot_topn import sp_matmul_topn

    kinds = {kind: (Shop(shop.lines, kind).matrix, K) for kind in ("usual", "flat", "skewed")}
    for name, (matrix, k) in (kinds | {f"k = {k:,}": (shop.matrix, k) for k in (1, 1000)}).items():
        peers = {name: partial(peer, matrix, k, THREADS) for name, peer in tools.PEERS.items()}
        yield _built(name, matrix, peers, k=k)

    matrix = Shop(shop.lines, "robot").matrix
    unit = tools.unit_columns(matrix)
    some = unit.T.tocsr()[:: max(unit.shape[1] // ROBOT_LISTS, 1)]
    peers = {"sparse_dot_topn": partial(sp_matmul_topn, some, unit, top_n=K + 1, n_threads=THREADS)}
    for name, options in {
        "robot": {},
        "robot, min_support=2": {"min_support": 2},
        "robot, llr": {"measure": "llr"},
        "robot, bm25": {"weighting": "bm25"},
    }.items():
        ours = _built(name, matrix, peers, **options).ours
        yield Case(name, ours, peers, share=some.shape[0] / unit.shape[1], slow="bm25" in name)


def measures(shop: Shop, folder: Path) -> Iterator[Case]:
    matrix, log = shop.matrix, shop.log
    for name, case in library.CASES.items():
        if case.peers and name != "cosine":
            source = matrix.copy()
            if case.ratings:
                source.data = np.random.default_rng(0).integers(1, 6, matrix.nnz).astype(np.float32)
            peers = {tool: partial(peer, source, K, THREADS) for tool, peer in case.peers.items()}
            yield _built(name, source, peers, **case.options)

    customers = matrix.shape[0]
    others = matrix.T @ (np.diff(matrix.indptr) - 1) / matrix.nnz  # times n_j, this is E to the first order
    for name, score in {
        "lift": lambda c, i, j, n: c * customers / (n[i] * n[j]),
        "llr": partial(by_hand.llr, customers),
        "excess": lambda c, i, j, n: c - others[i] * n[j],
        "excess-ratio": lambda c, i, j, n: c / (others[i] * n[j] + 1e-30) - 1,
        "chi": lambda c, i, j, n: (c - (e := others[i] * n[j])) / np.sqrt(e + 1e-30),
    }.items():
        case = _built(name, matrix, {"SciPy": partial(scored, matrix, score)}, measure=name)
        yield case if name in ("lift", "llr") else case._replace(gist=None)

    for name, ordered in {"within": False, "ordered": True}.items():
        peers = {"Polars": partial(by_hand.cosines_within, log, "7D", ordered)}
        yield _built(name, log, peers, within="7d", ordered=ordered)
    yield _built("half-life", log, {PANDAS: partial(by_hand.faded_cosines, log, "90D")}, half_life="90d")
    sold = log[log["quantity"] > 0]
    peers = {PANDAS: partial(by_hand.weighted_cosines, sold["quantity"], sold)}
    yield _built("weight", sold, peers, weight="quantity")
    yield _built("per basket", log, {PANDAS: partial(cosines, log, user="order")}, per="basket")
    events = log.assign(event=np.where(log.index % 4, "view", "purchase"))
    peers = {PANDAS: partial(by_hand.event_cosines, events, "view", "purchase")}
    yield _built("events", events, peers, from_event="view", to_event="purchase")
    peers = {"scikit-learn + sparse_dot_topn": partial(by_hand.text_cosines, shop.catalogue["text"])}
    yield _built("text", shop.catalogue, peers, text="text")


def filters(shop: Shop, folder: Path) -> Iterator[Case]:
    import similaripy

    matrix, log, catalogue = shop.matrix, shop.log, shop.catalogue
    items, users = np.arange(0, matrix.shape[1], 3), np.arange(0, matrix.shape[0], 3)

    def of_rows(name: str, kept: Work, **options: Any) -> Case:
        return _built(name, log, {PANDAS: lambda: cosines(log, kept())}, **options)

    def short_histories() -> Any:
        bought = purchases(log)[0]
        return tools.sparse_dot_topn(bought[np.diff(bought.indptr) <= 50], K, THREADS)

    since, until = "2024-04-01", "2024-10-01"
    yield of_rows("since, until", lambda: log["time"].between(since, until, "left"), since=since, until=until)
    yield of_rows("exclude-items", lambda: ~log["item"].isin(items), exclude_items=items)
    yield of_rows("exclude-users", lambda: ~log["user"].isin(users), exclude_users=users)
    yield _built("max-history", log, {PANDAS: short_histories}, max_history=50)

    peer = partial(similaripy.cosine, matrix.T, k=K + 1, verbose=False, format_output="csr")
    yield _built("min-score", matrix, {"similaripy": partial(peer, threshold=0.05)}, min_score=0.05)
    yield _built("candidates", matrix, {"similaripy": partial(peer, target_cols=items)}, candidates=items)
    yield _built("only-items", matrix, {"similaripy": partial(peer, target_rows=items)}, only_items=items)

    def of_pairs(name: str, kept: Any, **options: Any) -> Case:
        peers = {"SciPy": partial(scored, matrix, lambda c, i, j, n: cosine(c, i, j, n) * kept(c, i, j))}
        return _built(name, matrix, peers, **options)

    group = catalogue["category"].to_numpy()
    yield of_pairs("min-support", lambda c, i, j: c >= 3, min_support=3)
    for name, test in {"same": np.equal, "different": np.not_equal}.items():
        options = {"catalogue": catalogue, name: "category"}
        yield of_pairs(name, lambda c, i, j, test=test: test(group[i], group[j]), **options)


def vectors(shop: Shop, folder: Path) -> Iterator[Case]:
    """A vector of 64 numbers for every 80 lines."""
    points = approximate.clustered(shop.lines // 80, clusters=100)
    build = partial(alsobought.build, vectors=points, k=N)
    flat = {"FAISS `IndexFlatIP`": partial(by_hand.nearest, points)}
    yield Case("exact", build, flat, partial(score_total, N))
    chosen = build(method="faiss").provenance.extra
    same = partial(by_hand.nearest, points, chosen.get("index") or "Flat", chosen.get("probes"))
    yield Case("faiss", partial(build, method="faiss"), {"FAISS with our settings": same}, floor=True)


def _built(name: str, source: Any, peers: dict[str, Work], **options: Any) -> Case:
    """No peer has a minimum support."""
    options = {"k": K, "min_support": 1} | options
    return Case(name, partial(alsobought.build, source, **options), peers, partial(score_total, options["k"]))

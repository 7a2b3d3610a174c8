"""What a user would write without alsobought. A library is imported where it is used, as in a short script.

The jobs that take a path also run as processes: python -m benchmarks.sweep.by_hand JOB ARGUMENT...
"""

import sys
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from alsobought.machine import allowed_threads
from benchmarks import with_pandas
from benchmarks.tools import ones, sparse_dot_topn, unit_columns

K, N = 50, 10  # the length of an item's list, and of a customer's
CASES = 2_000  # customers that a recommender is scored on
THREADS = allowed_threads()
COLUMNS = "user", "item", "quantity"

Score = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # of c, i, j and n


def purchases(log: Path | str | pd.DataFrame) -> tuple[csr_matrix, pd.Index]:
    frame = log if isinstance(log, pd.DataFrame) else with_pandas.read(log, *COLUMNS)
    return with_pandas.numbered(frame, *COLUMNS)


def cosines(log: pd.DataFrame, kept: pd.Series | bool = True, user: str = "user") -> csr_matrix:
    sold = log.loc[(log["quantity"] > 0) & kept, [user, "item"]]
    return sparse_dot_topn(with_pandas.numbered(sold, user, "item")[0], K, THREADS)


def weighted_cosines(weights: pd.Series, log: pd.DataFrame) -> csr_matrix:
    """Repeated purchases add up."""
    places = pd.factorize(log["user"])[0], pd.factorize(log["item"])[0]
    return sparse_dot_topn(csr_matrix((weights.to_numpy(np.float32), places)), K, THREADS)


def faded_cosines(log: pd.DataFrame, half_life: str) -> csr_matrix:
    """The log is in order of time."""
    latest = log[log["quantity"] > 0].drop_duplicates(["user", "item"], keep="last")
    return weighted_cosines(
        0.5 ** ((latest["time"].max() - latest["time"]) / pd.Timedelta(half_life)), latest
    )


def event_cosines(log: pd.DataFrame, first: str, second: str) -> csr_matrix:
    from sparse_dot_topn import sp_matmul_topn

    log = log[log["quantity"] > 0]
    (users, customers), (items, ids) = pd.factorize(log["user"]), pd.factorize(log["item"])
    left, right = (
        unit_columns(ones(users[rows], items[rows], (len(customers), len(ids))))
        for rows in ((log["event"] == kind).to_numpy() for kind in (first, second))
    )
    return sp_matmul_topn(left.T.tocsr(), right, top_n=K + 1, n_threads=THREADS)


def text_cosines(texts: pd.Series) -> csr_matrix:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    words = TfidfVectorizer(dtype=np.float32).fit_transform(texts)
    return sp_matmul_topn(words, words.T.tocsr(), top_n=K + 1, n_threads=THREADS)


def scored(matrix: csr_matrix, score: Score) -> csr_matrix:
    """For a score that no library has: every pair's count from SciPy, and then each row's best."""
    counts = matrix.T.tocsr() @ matrix
    rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
    scores = score(counts.data, rows, counts.indices, counts.diagonal().astype(np.float64))
    counts.data = np.where((rows != counts.indices) & (scores > 0), scores, 0)
    counts.eliminate_zeros()
    for row in np.flatnonzero(np.diff(counts.indptr) > K):
        scores = counts.data[counts.indptr[row] : counts.indptr[row + 1]]
        scores[scores.argpartition(-K)[:-K]] = 0
    counts.eliminate_zeros()
    return counts


def cosine(c: np.ndarray, i: np.ndarray, j: np.ndarray, n: np.ndarray) -> np.ndarray:
    return c / np.sqrt(n[i] * n[j])


def llr(customers: int, c: np.ndarray, i: np.ndarray, j: np.ndarray, n: np.ndarray) -> np.ndarray:
    def x_log_x(x: Any) -> np.ndarray:
        return x * np.log(np.maximum(x, 1))

    margins, c = x_log_x(n) + x_log_x(customers - n), c.astype(np.float64)
    cells = sum(map(x_log_x, (c, n[i] - c, n[j] - c, customers - n[i] - n[j] + c)))
    return 2 * (cells - margins[i] - margins[j] + x_log_x(customers)) * (c * customers > n[i] * n[j])


def cosines_within(log: pd.DataFrame, window: str, ordered: bool) -> csr_matrix:
    """Polars joins the log to itself."""
    import polars as pl

    lines = pl.from_pandas(log[[*COLUMNS, "time"]]).lazy().filter(pl.col("quantity") > 0).drop("quantity")
    gap, span = pl.col("time_right") - pl.col("time"), pd.Timedelta(window)
    near = gap.is_between(pd.Timedelta(0), span, "right") if ordered else gap.abs() <= span
    buyers = lines.group_by("item").agg(n=pl.col("user").n_unique().cast(pl.Float64))
    pairs = (
        lines.join(lines, on="user")
        .filter(near, pl.col("item") != pl.col("item_right"))
        .unique(["user", "item", "item_right"])
        .group_by("item", "item_right")
        .len()
        .join(buyers, on="item")
        .join(buyers, left_on="item_right", right_on="item")
        .with_columns(score=pl.col("len") / (pl.col("n") * pl.col("n_right")).sqrt())
        .filter(pl.col("score").rank("ordinal", descending=True).over("item") <= K)
        .collect()
        .to_pandas()
    )
    return csr_matrix((pairs["score"], (pairs["item"], pairs["item_right"])))


def nearest(vectors: np.ndarray, index: str = "Flat", probes: int | None = None) -> csr_matrix:
    import faiss

    units = vectors.copy()
    faiss.normalize_L2(units)
    search = faiss.index_factory(units.shape[1], index, faiss.METRIC_INNER_PRODUCT)
    search.train(units)
    search.add(units)
    if index != "Flat":
        search.nprobe = probes
    scores, neighbours = search.search(units, N + 1)
    return csr_matrix((scores.ravel(), neighbours.ravel().clip(0), np.arange(0, scores.size + 1, N + 1)))


def verify(table: str, log: str) -> bool:
    """Whether the lists of 20 best sellers and 180 other items have the right scores."""
    matrix, ids = purchases(log)
    rows = np.argsort(-np.bincount(matrix.indices))
    np.random.default_rng(0).shuffle(rows[20:])
    unit, rows = unit_columns(matrix), rows[:200]
    true = unit[:, rows].T.tocsr() @ unit
    listed = pd.read_parquet(table, filters=[("item", "in", list(ids[rows]))]).groupby("item")["score"]
    lists = {item: scores.to_numpy() for item, scores in listed}
    best = (-np.sort(-scores)[1 : K + 1] for scores in np.split(true.data, true.indptr[1:-1]))
    return all(
        np.allclose(lists.get(id, []), scores, 1e-3) for id, scores in zip(ids[rows], best, strict=True)
    )


def explain(log: str, item: str, neighbour: str) -> tuple[float, int]:
    """A pair's score, and its rank."""
    matrix, ids = purchases(log)
    i, j = ids.get_indexer([int(item), int(neighbour)])
    buyers = np.bincount(matrix.indices)
    scores = matrix.T @ matrix[:, i].toarray().ravel() / np.sqrt(buyers * buyers[i])
    return scores[j], (scores > scores[j]).sum()


def embed(log: str, output: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from sklearn.decomposition import TruncatedSVD

    matrix, ids = purchases(log)
    vectors = TruncatedSVD(min(64, len(ids)), random_state=0).fit_transform(unit_columns(matrix).T)
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(pa.table({"item": ids, "vector": lists}), output)


def fitted(matrix: csr_matrix, model: str = "CosineRecommender", k: int = 100) -> Any:
    from implicit import nearest_neighbours

    recommender = getattr(nearest_neighbours, model)(K=k)
    recommender.fit(matrix, show_progress=False)
    return recommender


def recommend(log: str, output: str) -> None:
    matrix, ids = purchases(log)
    items, scores = fitted(matrix).recommend(np.arange(matrix.shape[0]), matrix.astype(np.float64), N)
    users = np.arange(len(items)).repeat(N)
    pd.DataFrame({"user": users, "item": ids.take(items.ravel()), "score": scores.ravel()}).to_parquet(output)


def evaluate(log: str) -> list[dict[str, float]]:
    """Two models, each scored on the last tenth in time."""
    return _scores(log, [("BM25Recommender", 100), ("CosineRecommender", 100)], [0.9])


def tune(log: str) -> list[dict[str, float]]:
    """A grid of six models, each scored on each of the last three tenths in time."""
    models = product(["CosineRecommender", "TFIDFRecommender", "BM25Recommender"], [50, 200])
    return _scores(log, list(models), [0.7, 0.8, 0.9])


def _scores(path: str, models: list[tuple[str, int]], starts: list[float]) -> list[dict[str, float]]:
    from implicit.evaluation import ranking_metrics_at_k

    log = with_pandas.read(path, *COLUMNS, "time").query("quantity > 0")
    (users, customers), (items, ids) = pd.factorize(log["user"]), pd.factorize(log["item"])
    tenth, shape, scores = log["time"].rank(pct=True).to_numpy(), (len(customers), len(ids)), []
    for start in starts:
        before, after = tenth < start, (tenth >= start) & (tenth < start + 0.1)
        after &= np.isin(users, np.intersect1d(users[before], users[after])[:CASES])
        past, future = (ones(users[rows], items[rows], shape).astype(np.float64) for rows in (before, after))
        scores += [ranking_metrics_at_k(fitted(past, *each), past, future, N, False) for each in models]
    return scores


def report(table: str, output: str) -> None:
    """The spread of scores and support, and the 5,000 best-supported lists as JSON in a page."""
    rows = pd.read_parquet(table)
    shown = rows.groupby("item")["support"].sum().nlargest(5_000).index
    lists = rows[rows["item"].isin(shown) & (rows["rank"] <= 20)].to_json(orient="values")
    spread = [np.histogram(rows[name]) for name in ("score", "support")]
    Path(output).write_text(f"<p>{rows['neighbour'].nunique()} {spread}<script>lists = {lists}</script>")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # implicit warns about its own conversions
    print(globals()[sys.argv[1]](*sys.argv[2:]))

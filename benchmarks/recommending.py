"""Recommending for every customer, beside implicit's item-item `recommend` on the very same table.

    python -m benchmarks.recommending --data FOLDER

Our time includes each item's reason and cause, the filling of short lists, and the Arrow table.
implicit answers one customer after another, so it is timed on a random sample and scaled to all of them.
`online_retail_tuned` times `tune`, and one customer's list with the ranker that it learns.
"""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from alsobought import Recommender, tune
from alsobought.contract import Sparse
from alsobought.recommending.serving.voting import SHARE_BITS
from benchmarks import datasets
from benchmarks.reporting import common_arguments
from benchmarks.timing import best_time, describe_machine, timed

N = 10
RANKED = "online_retail_tuned"


def compare(name: str, matrix: csr_matrix, threads: int, sample: int) -> None:
    from implicit.nearest_neighbours import ItemItemRecommender, NearestNeighboursScorer

    Recommender(matrix[:1000], backend="numba").for_all()  # loads the compiled code
    learning, recommender = timed(lambda: Recommender(matrix, threads=threads, backend="numba"))
    ours = best_time(partial(recommender.for_all, N), runs=1, seconds=2)
    customers = np.random.default_rng(0).permutation(matrix.shape[0])[:sample]
    singles = [timed(partial(recommender.for_customer, int(each), N)) for each in customers[:2000]]

    source, peer = recommender._lister.also_bought, ItemItemRecommender(num_threads=threads)
    peer.similarity = csr_matrix(Sparse(*source.lists, source.items).to_scipy(), dtype=np.float64)
    peer.similarity.data /= 2**SHARE_BITS * source.divisors.take(peer.similarity.indices)
    peer.scorer = NearestNeighboursScorer(peer.similarity)
    histories = matrix[customers].astype(np.float64)
    ask = partial(peer.recommend, customers.astype(np.int32), histories, N)
    seconds, (_, scores) = min((timed(ask) for _ in range(2)), key=lambda run: run[0])
    theirs = seconds * matrix.shape[0] / len(customers)

    for (_, listed), expected in zip(singles, scores, strict=False):
        voted = [row.score for row in listed if row.reason == "also-bought"]
        if not np.allclose(voted, expected[expected > 0], rtol=1e-5):
            raise SystemExit(f"{name}: the scores of customer {listed[0].user} disagree.")
    print(
        f"{name}: {matrix.shape[0]:,} customers, {peer.similarity.nnz:,} table rows\n"
        f"  learning: {learning:.2f} s\n"
        f"  all customers: {ours:.2f} s, implicit {theirs:.2f} s "
        f"(from {len(customers):,}): {theirs / ours:.1f}x\n"
        f"{_latency([seconds for seconds, _ in singles])}",
        flush=True,
    )


def time_ranker(log: Path, threads: int) -> None:
    options = {"until": "2011-11-01", "min_support": 1, "threads": threads, "backend": "numba"}
    tuning, recipe = timed(lambda: tune(log, **options))
    recommender = Recommender(log, recipe=recipe, **options)
    customers = recommender.for_all(1)["user"].to_pylist()
    singles = [timed(partial(recommender.for_customer, each, N))[0] for each in customers]
    print(f"{RANKED}: {len(recipe.ranker)} weights\n  tuning: {tuning:.1f} s\n{_latency(singles)}")


def _latency(seconds: list[float]) -> str:
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    return f"  one customer: median {median:.2f} ms, 99th percentile {slow:.2f} ms"


def main() -> None:
    parser = common_arguments(__doc__, ["--data", "--threads"])
    parser.add_argument("--sets", nargs="+", default=["gowalla", "shop", RANKED])
    parser.add_argument("--sample", type=int, default=50_000, help="the customers that implicit answers")
    arguments = parser.parse_args()
    print(f"{describe_machine([])['processor']}, {arguments.threads} threads")
    for name in arguments.sets:
        if name != RANKED:
            compare(name, datasets.load(name, arguments.data), arguments.threads, arguments.sample)
        elif arguments.data is None:
            parser.error(f"{RANKED} needs --data.")
        else:
            time_ranker(arguments.data / "online_retail.parquet", arguments.threads)


if __name__ == "__main__":
    main()

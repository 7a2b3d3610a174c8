"""Recommending for every customer, beside implicit's item-item `recommend` on the very same table.

    python -m benchmarks.recommending --data FOLDER

Our time includes each item's reason and cause, the filling of short lists, and the Arrow table.
implicit answers one customer after another, so it is timed on a random sample and scaled to all of them.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from alsobought import Recommender
from alsobought.contract import Sparse
from alsobought.machine import allowed_threads
from alsobought.recommending.runner import to_scipy
from alsobought.recommending.serving.voting import SHARE_BITS
from benchmarks import datasets
from benchmarks.timing import best_time, describe_machine, timed

N = 10


def compare(name: str, matrix: csr_matrix, threads: int, sample: int) -> None:
    from implicit.nearest_neighbours import ItemItemRecommender, NearestNeighboursScorer

    Recommender(matrix[:1000], backend="numba").for_all()  # loads the compiled code
    learning, recommender = timed(lambda: Recommender(matrix, threads=threads, backend="numba"))
    ours = best_time(partial(recommender.for_all, N), runs=1, seconds=2)
    customers = np.random.default_rng(0).permutation(matrix.shape[0])[:sample]
    singles = [timed(partial(recommender.for_customer, int(each), N)) for each in customers[:2000]]

    source, peer = recommender._lister.also_bought, ItemItemRecommender(num_threads=threads)
    peer.similarity = csr_matrix(to_scipy(Sparse(*source.lists, source.items)), dtype=np.float64)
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
    median, slow = np.quantile([1000 * seconds for seconds, _ in singles], [0.5, 0.99])
    print(
        f"{name}: {matrix.shape[0]:,} customers, {peer.similarity.nnz:,} table rows\n"
        f"  learning: {learning:.2f} s\n"
        f"  all customers: {ours:.2f} s, implicit {theirs:.2f} s "
        f"(from {len(customers):,}): {theirs / ours:.1f}x\n"
        f"  one customer: median {median:.2f} ms, 99th percentile {slow:.2f} ms",
        flush=True,
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of real data sets")
    parser.add_argument("--sets", nargs="+", default=["gowalla", "shop"])
    parser.add_argument("--threads", type=int, default=allowed_threads())
    parser.add_argument("--sample", type=int, default=50_000, help="the customers that implicit answers")
    arguments = parser.parse_args()
    print(f"{describe_machine([])['processor']}, {arguments.threads} threads")
    for name in arguments.sets:
        compare(name, datasets.load(name, arguments.data), arguments.threads, arguments.sample)


if __name__ == "__main__":
    main()

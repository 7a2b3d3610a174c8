"""Speed against recall: FAISS beside a flat index on vectors, and beside our exact path on purchases.

Example: python -m benchmarks.approximate --data ../shared/data --sets clustered gowalla -k 10
"""

import json
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

import alsobought
from alsobought.contract import Array
from benchmarks import datasets
from benchmarks.approximate_chart import draw
from benchmarks.reporting import common_arguments, write_results
from benchmarks.timing import best_time, describe_machine, timed

Records = Iterator[dict[str, Any]]

# The recalls that are asked for on each set.
VECTORS = {"clustered": [0.8, 0.9, 0.95, 0.99], "gowalla_embedded": [0.9, 0.95, 0.99], "million": [0.95]}
PURCHASES = {name: [0.9] for name in ("online_retail", "gowalla", "ratings", "heavy")}
FLAT_PAIRS = 4e9  # the flat index answers this many pairs' worth of queries, and its time is scaled
FLAT_ERROR = 1e-6  # of its float32 cosines


def clustered(count: int, dimensions: int = 64, clusters: int = 256) -> Array:
    """Normal centres with log-normal shares of the items, and normal noise as large as the centres."""
    random = np.random.default_rng(0)
    shares = random.lognormal(size=clusters)
    centres = random.standard_normal((clusters, dimensions), np.float32)
    noise = random.standard_normal((count, dimensions), np.float32)
    return centres[random.choice(clusters, count, p=shares / shares.sum())] + noise


def lists_of(table: alsobought.Table, k: int) -> Array:
    """float32[items, k]: the scores by rank, with 0 past a list's end. The ids are positions."""
    rows, scores = table.to_arrow(), np.zeros((len(table.items), k), np.float32)
    scores[rows["item"].to_numpy(), rows["rank"].to_numpy() - 1] = rows["score"].to_numpy()
    return scores


def true_recalls(found: Array, truth: Array, tolerance: float = 0) -> Array:
    """Of each list that is not empty in truth. A tie with its last score is as good."""
    lengths = (truth > tolerance).sum(axis=1)
    found, truth, lengths = found[lengths > 0], truth[lengths > 0], lengths[lengths > 0]
    last = truth[np.arange(len(truth)), lengths - 1]
    return np.minimum((found >= last[:, None] - tolerance).sum(axis=1) / lengths, 1)


def _flat(vectors: Array, k: int, threads: int) -> tuple[float, Array, Array]:
    """Its time for all items, the items that it was asked about, and their scores without their own."""
    import faiss

    faiss.omp_set_num_threads(threads)
    units, index = vectors.copy(), faiss.IndexFlatIP(vectors.shape[1])
    faiss.normalize_L2(units)
    index.add(units)
    items = np.random.default_rng(1).permutation(len(units))[: int(FLAT_PAIRS / len(units))]
    seconds, (scores, _) = timed(lambda: index.search(units[items], k + 1))
    return seconds * len(units) / len(items), items, scores[:, 1:]


def _on_vectors(name: str, k: int, arguments: Namespace) -> Records:
    if name == "gowalla_embedded":
        vectors = np.stack(alsobought.embed(datasets.load("gowalla", arguments.data))["vector"].to_numpy())
    else:
        vectors = clustered({"clustered": 200_000, "million": 1_000_000}[name])
    seconds, items, truth = _flat(vectors, k, arguments.threads)
    yield {"tool": "IndexFlatIP", "seconds": seconds, "recall": 1.0, "sampled": len(items) / len(vectors)}

    build = partial(alsobought.build, k=k, backend="numba", threads=arguments.threads)
    build(vectors=vectors[:2000], method="faiss", recall=0.5)  # imports, and loads the compiled code
    methods = [{"method": "faiss", "recall": recall} for recall in arguments.recall or VECTORS[name]]
    for method in methods if name == "million" else [{"method": "exact"}, *methods]:
        seconds, table = timed(partial(build, vectors=vectors, **method))
        recall = true_recalls(lists_of(table, k)[items], truth, FLAT_ERROR).mean()
        yield {"tool": method["method"], "seconds": seconds, "recall": recall, "said": table.provenance.extra}


def _on_purchases(name: str, k: int, arguments: Namespace) -> Records:
    matrix = datasets.load(name, arguments.data)
    build = partial(alsobought.build, k=k, backend="numba", threads=arguments.threads)
    build(datasets.load("small"), method="faiss", recall=0.5)
    truth = lists_of(build(matrix), k)
    seconds = best_time(partial(build, matrix), runs=1)
    yield {"tool": "exact", "seconds": seconds, "recall": 1.0, "pair_updates": datasets.pair_updates(matrix)}
    for target in arguments.recall or PURCHASES[name]:
        seconds, table = timed(partial(build, matrix, method="faiss", recall=target))
        recalls, said = true_recalls(lists_of(table, k), truth), table.provenance.extra
        # The other lists are exact, so whatever is missing is missing from the searched ones.
        of_searched = 1 - (1 - recalls).sum() / max(said["searched"] * len(truth), 1)
        yield {
            "tool": "faiss",
            "seconds": seconds,
            "recall": of_searched,
            "whole": recalls.mean(),
            "said": said,
        }


def main() -> None:
    parser = common_arguments(__doc__, ["--data", "--threads", "--out"])
    parser.add_argument("--sets", nargs="*", choices=[*VECTORS, *PURCHASES], help="none: only draw the chart")
    parser.add_argument("-k", nargs="+", type=int, default=[10, 100])
    parser.add_argument("--recall", nargs="+", type=float, help="in place of each set's own")
    arguments = parser.parse_args()
    if arguments.sets is None:
        real = [*datasets.REAL, "gowalla_embedded"]
        arguments.sets = [name for name in VECTORS | PURCHASES if arguments.data or name not in real]

    # A run replaces the cases that it measures, and keeps the others.
    path = arguments.out / "approximate.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    for name, k in ((name, k) for name in arguments.sets for k in arguments.k):
        records = []
        for record in (_on_vectors if name in VECTORS else _on_purchases)(name, k, arguments):
            print(f"{name}, k = {k}: {json.dumps(record)}", flush=True)
            records.append(record)
        blas = {each["prefix"]: each["architecture"] for each in threadpool_info() if "architecture" in each}
        machine = describe_machine([]) | {"threads": arguments.threads, "blas_kernels": blas}
        results.setdefault(name, {})[str(k)] = {"machine": machine, "records": records}
        write_results(path, results)
    draw({name: results[name] for name in VECTORS | PURCHASES if name in results}, path.with_suffix(".png"))
    print(f"Wrote {path} and its chart.")


if __name__ == "__main__":
    main()

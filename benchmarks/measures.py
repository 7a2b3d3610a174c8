"""Each measure's time beside cosine's, and beside the fastest peer that has it.

Example: python -m benchmarks.measures --data ../shared/data --sets gowalla --cases llr bm25 -k 10
"""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from benchmarks import agreement, datasets
from benchmarks.reporting import common_arguments, environment, write_results
from benchmarks.timing import best_time, describe_machine, in_own_process
from benchmarks.tools import OURS, PEERS, Tool

DAY = 86_400 * 10**6


def _similaripy(function: str, matrix: csr_matrix, k: int, threads: int, **parameters: float) -> Any:
    import similaripy

    options = {"k": k + 1, "num_threads": threads, "verbose": False, "format_output": "csr"}
    return getattr(similaripy, function)(matrix.T, **options, **parameters)


def _implicit(kind: str, matrix: csr_matrix, k: int, threads: int) -> Any:
    from implicit import nearest_neighbours

    model = getattr(nearest_neighbours, kind)(K=k + 1, num_threads=threads)
    model.fit(matrix.astype(np.float64) if kind == "ItemItemRecommender" else matrix, show_progress=False)
    return model.similarity


def _plain_product(matrix: csr_matrix, k: int, threads: int) -> Any:
    from sparse_dot_topn import sp_matmul_topn

    return sp_matmul_topn(matrix.T.tocsr(), matrix, top_n=k + 1, n_threads=threads)


def in_similaripy(function: str, **parameters: float) -> dict[str, Tool]:
    return {"similaripy": partial(_similaripy, function, **parameters)}


def in_implicit(kind: str) -> dict[str, Tool]:
    return {"implicit": partial(_implicit, kind)}


class Case(NamedTuple):
    options: Mapping[str, Any]
    most: float | None = None  # the goal for our time over that of our cosine
    peers: Mapping[str, Tool] = {}
    least: float = 2  # the goal for the fastest peer's time over ours
    ratings: bool = False  # weights from 1 to 5 in place of ones


COUNTERS = (
    in_similaripy("dot_product") | in_implicit("ItemItemRecommender") | {"sparse_dot_topn": _plain_product}
)
TVERSKY = {"alpha": 0.8, "beta": 0.2}
CASES = {
    "cosine": Case({}, peers=PEERS),
    "min-support-2": Case({"min_support": 2}, 1),
    "asymmetric": Case(
        {"alpha": 0.3, "shrink": 20}, 1.5, in_similaripy("asymmetric_cosine", alpha=0.3, shrink=20)
    ),
    "jaccard": Case({"measure": "jaccard"}, 1.5, in_similaripy("jaccard")),
    "dice": Case({"measure": "dice"}, 1.5, in_similaripy("dice")),
    "tversky": Case({"measure": "tversky", **TVERSKY}, 1.5, in_similaripy("tversky", **TVERSKY)),
    "count": Case({"measure": "count"}, 1.5, COUNTERS),
    "confidence": Case({"measure": "confidence"}, 1.5, in_similaripy("asymmetric_cosine", alpha=1)),
    "lift": Case({"measure": "lift"}, 1.5),
    **{name: Case({"measure": name}, 3) for name in ("llr", "excess", "excess-ratio", "chi")},
    "weighted-cosine": Case({}, peers=PEERS, least=3, ratings=True),
    "tfidf": Case({"weighting": "tfidf"}, peers=in_implicit("TFIDFRecommender")),
    "bm25": Case({"weighting": "bm25"}, peers=in_implicit("BM25Recommender"), least=3),
    "rp3beta": Case({"measure": "rp3beta"}, peers=in_similaripy("rp3beta", alpha=1, beta=0.5), least=3),
    # No peer has windows, so these stand beside the peers' plain cosine.
    "window": Case({"within": "7d"}, least=0.5),
    "ordered-windows": Case({"within": "1d,7d,30d", "ordered": True}, least=0.5),
}


class Timing(NamedTuple):
    seconds: float
    best_scores: np.ndarray  # float[sampled items, k], descending and padded with zeros


def time_case(name: str, tool: str, data: str, k: int, arguments: Namespace) -> Timing:
    """Run in a process of its own. The first run, which may compile, gives the answer and is not timed."""
    warnings.simplefilter("ignore")  # implicit warns about its own conversions
    case, matrix = CASES[name], datasets.load(data, arguments.data)
    if case.ratings:
        matrix.data = np.random.default_rng(0).integers(1, 6, matrix.nnz).astype(np.float32)
    if tool == OURS:
        work = _ours(matrix, {"k": k, "threads": arguments.threads, **case.options})
    else:
        work = partial(case.peers[tool], matrix, k, arguments.threads)
    items = agreement.sample_items(matrix)
    best_scores = _best_scores(agreement.answer_of(work(), items).sampled, items, k)
    return Timing(best_time(work, arguments.runs, arguments.seconds), best_scores)


def _ours(matrix: csr_matrix, options: dict[str, Any]) -> Callable[[], Any]:
    from alsobought import build, read
    from alsobought.purchases import Times

    if "within" not in options:
        return partial(build, matrix, backend="numba", **options)
    # Each purchase falls in the same 90 days, and one in ten is repeated within the next 30.
    random = np.random.default_rng(0)
    counts = 1 + (random.random(matrix.nnz) < 0.1)
    starts = np.concatenate([[0], counts.cumsum()])
    moments = random.integers(90 * DAY, size=matrix.nnz).repeat(counts)
    repeats = starts[:-1][counts == 2] + 1
    moments[repeats] += random.integers(1, 30 * DAY, size=len(repeats))
    return lambda: build(replace(read(matrix), times=Times(starts, moments)), backend="numba", **options)


def _best_scores(lists: csr_array, items: np.ndarray, k: int) -> np.ndarray:
    best = np.zeros((len(items), k))
    for nth, item in enumerate(items):
        row = slice(*lists.indptr[nth : nth + 2])
        scores = np.sort(lists.data[row][lists.indices[row] != item])[::-1][:k]
        best[nth, : len(scores)] = scores
    return best


def _results(data: str, k: int, arguments: Namespace) -> Iterator[dict[str, Any]]:
    @cache
    def timing(name: str, tool: str) -> Timing:
        return in_own_process(time_case, name, tool, data, k, arguments, environment=environment(arguments))

    for name in arguments.cases:
        case, ours = CASES[name], timing(name, OURS)
        theirs = "cosine" if "within" in case.options else name
        peers = {tool: timing(theirs, tool) for tool in CASES[theirs].peers if tool in arguments.tools}
        over_cosine = ours.seconds / timing("cosine", OURS).seconds
        lead = min(peer.seconds for peer in peers.values()) / ours.seconds if peers else None
        comparable = peers.values() if theirs == name else []
        yield {
            "data": data,
            "k": k,
            "case": name,
            "seconds": ours.seconds,
            "over_cosine": over_cosine,
            "peer_seconds": {tool: peer.seconds for tool, peer in peers.items()},
            "peer_over_ours": lead,
            "meets_goals": over_cosine <= (case.most or np.inf) and (lead or np.inf) >= case.least,
            "agrees": all(
                np.allclose(peer.best_scores, ours.best_scores, agreement.PEER_TOLERANCE, 0)
                for peer in comparable
            ),
        }


def _line(result: dict[str, Any]) -> str:
    line = "{data:<14} k={k:<4} {case:<16} {seconds:7.4f} s | {over_cosine:5.2f} of cosine".format(**result)
    if peers := result["peer_seconds"]:
        line += f" | {result['peer_over_ours']:.1f}x {min(peers, key=peers.get)}"
    return line + " | MISSES ITS GOAL" * (not result["meets_goals"]) + " | DISAGREES" * (not result["agrees"])


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*datasets.REAL, *datasets.GENERATED])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("-k", nargs="+", type=int, default=[10, 100])
    parser.add_argument(
        "--seconds", type=float, default=0.5, help="further runs count while they fit in this"
    )
    arguments = parser.parse_args()

    machine = in_own_process(describe_machine, arguments.tools, environment=environment(arguments))
    results: list[dict[str, Any]] = []
    path = Path(arguments.out, f"measures{'-avx2' * arguments.avx2}.json")
    for data in arguments.sets or datasets.available(arguments.data):
        for result in (result for k in arguments.k for result in _results(data, k, arguments)):
            print(_line(result), flush=True)
            results.append(result)
            write_results(path, {"machine": machine, "threads": arguments.threads, "cases": results})
    print(f"Wrote {path}.")
    if not all(result["agrees"] for result in results):
        raise SystemExit("Some answers disagree.")


if __name__ == "__main__":
    from benchmarks import measures  # under its own name, by which the measured processes find `time_case`

    measures.main()

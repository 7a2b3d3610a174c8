"""A case of the sweep: how it is timed, and how the answers are compared."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from alsobought import Table
from benchmarks.agreement import PEER_TOLERANCE
from benchmarks.timing import best_time, timed

Work = Callable[[], Any]


class Case(NamedTuple):
    name: str
    ours: Work
    peers: Mapping[str, Work]  # the fastest counts
    gist: Callable[[Any], Any] | None = None  # numbers that our result and a peer's must share
    floor: bool = False  # the peer does only a part of the job, which no tool could leave out
    share: float = 1.0  # of its job that the peer does; its time is scaled to the whole


def race(case: Case, runs: int, seconds: float) -> dict[str, Any]:
    def measured(work: Work) -> tuple[float, Any]:
        first, result = timed(work)
        gist = case.gist and case.gist(result)
        del result
        return min(first, best_time(work, runs - 1, seconds - first)), gist

    ours, gist = measured(case.ours)
    theirs = {name: measured(work) for name, work in case.peers.items()}
    fastest = min(theirs, key=lambda name: theirs[name][0])
    agrees = case.gist and all(np.allclose(each, gist, PEER_TOLERANCE, 0) for _, each in theirs.values())
    peer_seconds = theirs[fastest][0] / case.share
    return {
        "case": case.name,
        "seconds": ours,
        "peer": fastest,
        "peer_seconds": peer_seconds,
        "ratio": peer_seconds / ours,
        "floor": case.floor,
        "agrees": agrees,
    }


def score_total(k: int, result: Any) -> float:
    """The sum of all lists' scores. A peer's list may hold the item itself, or one neighbour too many."""
    lists = csr_array(result.to_scipy() if isinstance(result, Table) else result)
    lists.data[lists.indices == np.arange(lists.shape[0]).repeat(np.diff(lists.indptr))] = 0
    lists.eliminate_zeros()
    lengths = np.diff(lists.indptr)
    lowest = np.minimum.reduceat(lists.data, lists.indptr[:-1][lengths > 0])
    return lists.data.sum(dtype=float) - lowest[lengths[lengths > 0] > k].sum(dtype=float)

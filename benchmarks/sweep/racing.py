"""A case of the sweep: how it is timed, and how the answers are compared."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from alsobought import Table
from benchmarks.agreement import PEER_TOLERANCE
from benchmarks.timing import best_time, timed
from benchmarks.tools import OURS

Work = Callable[[], Any]

LONG = 3.0  # seconds


class Case(NamedTuple):
    name: str
    ours: Work
    peers: Mapping[str, Work]  # the fastest counts
    gist: Callable[[Any], Any] | None = None  # numbers that our result and a peer's must share
    floor: bool = False  # the peer does only a part of the job, which no tool could leave out
    share: float = 1.0  # of its job that the peer does; its time is scaled to the whole
    slow: bool = False  # a run of over `LONG` is not repeated, so any compiling counts


def race(case: Case, runs: int, seconds: float) -> dict[str, Any]:
    """The sides take turns, so that neither alone pays for fresh memory. The first turn gives the answers."""
    sides, times, gists = {OURS: case.ours, **case.peers}, {}, {}
    for name, work in sides.items():
        times[name], result = timed(work)
        gists[name] = case.gist and case.gist(result)
        del result
    for _, name in product(range(runs - 1), sides):
        if not (case.slow and times[name] > LONG):
            times[name] = min(times[name], best_time(sides[name], 1, seconds / (runs - 1)))

    peer = min(case.peers, key=times.get)
    agrees = case.gist and all(np.allclose(gist, gists[OURS], PEER_TOLERANCE, 0) for gist in gists.values())
    return {
        "case": case.name,
        "seconds": times[OURS],
        "peer": peer,
        "peer_seconds": times[peer] / case.share,
        "ratio": times[peer] / case.share / times[OURS],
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

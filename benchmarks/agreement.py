"""Whether a tool's lists are right. Any order among equal scores is accepted."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix

SAMPLED_ROWS = 300
OUR_TOLERANCE = 2.0**-23  # one rounding to float32
PEER_TOLERANCE = 2e-3  # peers that add in float32 drift this far over 100,000 buyers


class Answer(NamedTuple):
    """Enough of a result to check it, and small enough to pass between processes."""

    sampled: csr_array  # the lists of the sampled items
    totals: NDArray[np.float64]  # each item's sum of scores


def sample_items(matrix: csr_matrix) -> NDArray[np.intp]:
    """Half drawn from the items and half from the purchases, so that both ends of popularity are in."""
    random = np.random.default_rng(0)
    half = SAMPLED_ROWS // 2
    return np.union1d(random.integers(matrix.shape[1], size=half), random.choice(matrix.indices, half))


def answer_of(result: Any, items: NDArray[np.intp]) -> Answer:
    """A peer's list also holds the item itself, or a twin in its place, with a score of 1."""
    ours = hasattr(result, "to_scipy")
    lists = csr_array(result.to_scipy() if ours else result)
    totals = lists @ np.ones(lists.shape[1])
    return Answer(lists[items], totals if ours else totals - (totals > 0))


def true_cosines(matrix: csr_matrix, items: NDArray[np.intp]) -> csr_array:
    """The sampled items' cosines with every item, in float64."""
    exact = csr_array(matrix, dtype=np.float64)
    lengths = np.sqrt(np.bincount(exact.indices, exact.data**2, exact.shape[1]))
    dots = (exact[:, items].T.tocsr() @ exact).sorted_indices()
    dots.data /= lengths[dots.indices] * lengths[items].repeat(np.diff(dots.indptr))
    return dots


def deviation(sampled: csr_array, truth: csr_array, items: NDArray[np.intp], k: int) -> float:
    """The largest relative error of a score, against its pair's true one and the true one of its rank.

    It is infinite where a list is too short or long, repeats a neighbour, or holds an unrelated one.
    """
    worst = 0.0
    for nth, item in enumerate(items):
        neighbours, scores = _ranked(sampled, nth, item, k)
        _, best = _ranked(truth, nth, item, k)
        true = truth[[nth]][:, neighbours].toarray()[0]
        if len(set(neighbours)) != len(best) or len(neighbours) != len(best) or not true.all():
            return np.inf
        worst = max(worst, np.abs(scores / np.stack([true, best]) - 1).max(initial=0))
    return float(worst)


def same_totals(one: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    return one.shape == other.shape and bool(
        np.allclose(one, other, rtol=PEER_TOLERANCE, atol=PEER_TOLERANCE)
    )


def _ranked(lists: csr_array, nth: int, item: int, k: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    row = slice(*lists.indptr[nth : nth + 2])
    neighbours, scores = lists.indices[row], lists.data[row]
    others = np.flatnonzero((neighbours != item) & (scores > 0))
    best = others[np.argsort(-scores[others])[:k]]
    return neighbours[best], scores[best]

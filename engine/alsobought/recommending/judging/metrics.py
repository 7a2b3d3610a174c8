"""How good lists are, case by case, and how sure the mean is."""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.contract.arithmetic import LN2, log
from alsobought.reading.pairs import ITEM_BITS, pair_keys
from alsobought.recommending.history import keys_of
from alsobought_cpu.votes import Picks

METRICS = ("precision", "hit_rate", "recall", "ndcg")
RESAMPLES, AT_ONCE = 1000, 25
BYTES_PER_SCORED_PLACE = 56  # a place in a list, and the keys that look it up among the purchases


class Interval(NamedTuple):
    """A mean, and its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Wanted:
    """What each case, a customer or a basket, went on to buy, less what it `had`."""

    def __init__(self, bought: Sparse, had: Sparse | None = None) -> None:
        keys = keys_of(bought)
        self._keys = keys if had is None else keys[~_among(keys, keys_of(had))]
        self.sizes = np.bincount(self._keys >> ITEM_BITS, minlength=bought.height)

    def hits(self, cases: Array, picks: Picks) -> Array:
        """bool[cases, room]"""
        keys = pair_keys(np.broadcast_to(cases[:, None], picks.items.shape), picks.items)
        return _among(keys, self._keys) & picks.filled()

    def scores(self, cases: Array, hits: Array, n: int) -> dict[str, Array]:
        """Each of the METRICS for each case. A case with nothing to find scores 0."""
        hits, sizes = hits[:, :n], self.sizes[cases].clip(1)
        found = hits.sum(axis=1)
        gains = LN2 / log(np.arange(max(hits.shape[1], min(n, sizes.max()))) + 2.0)
        ndcg = (hits * gains[: hits.shape[1]]).sum(axis=1) / gains.cumsum()[sizes.clip(max=len(gains)) - 1]
        return dict(zip(METRICS, (found / n, (found > 0) * 1.0, found / sizes, ndcg), strict=True))


class Tally:
    """Each method's figures, which are added up a batch of cases at a time so that no list is kept."""

    def __init__(self, wanted: Wanted, n: int, items: int) -> None:
        self._wanted, self._n, self._items = wanted, n, items
        self._scores: dict[str, list[dict[str, Array]]] = {}
        self.hits: dict[str, int] = {}
        self.exposure: dict[str, Array] = {}  # int64[items]: the lists that each is in

    def add(self, method: str, cases: Array, picks: Picks) -> None:
        hits = self._wanted.hits(cases, picks)
        self._scores.setdefault(method, []).append(self._wanted.scores(cases, hits, self._n))
        self.hits[method] = self.hits.get(method, 0) + int(hits.sum())
        listed = np.bincount(picks.items[picks.filled()], minlength=self._items)
        self.exposure[method] = self.exposure.get(method, 0) + listed

    def scores(self, method: str) -> dict[str, Array]:
        """Each of the METRICS for each case."""
        return {metric: np.concatenate([each[metric] for each in self._scores[method]]) for metric in METRICS}


def intervals(values: list[Array], seed: int) -> list[Interval]:
    """Of several figures for the same cases, by resampling the cases."""
    figures, random = np.stack(values), np.random.default_rng(seed)
    cases = figures.shape[1]
    means = []
    for _ in range(RESAMPLES // AT_ONCE):
        draws = [np.bincount(random.integers(cases, size=cases), minlength=cases) for _ in range(AT_ONCE)]
        means.append(np.array(draws, np.float64) @ figures.T / cases)
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975], axis=0)
    return [Interval(*map(float, each)) for each in zip(figures.mean(axis=1), low, high, strict=True)]


def _among(keys: Array, ascending: Array) -> Array:
    return np.append(ascending, -1).take(ascending.searchsorted(keys)) == keys

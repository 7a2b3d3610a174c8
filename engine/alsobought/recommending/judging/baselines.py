"""What a shop could do without a recommender, and the textbook's item-to-item method."""

from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from alsobought.arrays import firsts
from alsobought.contract import Array, Job, Sparse
from alsobought.contract.forms import Ratio
from alsobought.planning.decay import DAY
from alsobought.planning.entries import history_lengths, spread
from alsobought.recommending.history import History
from alsobought.recommending.runner import Runner, from_scipy, to_scipy
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import voting_for_itself
from alsobought.recommending.serving.voting import SHARE_BITS, Reason, Voters, offer_of
from alsobought_cpu.votes import Picks

RECENT_DAYS = 30  # in which the bestsellers are counted
OVERLAPS_AT_ONCE = 1 << 23  # bounds the memory of the item-to-item baseline


class Baselines:
    def __init__(
        self, history: History, cutoff: int | None, candidates: Array | None, n: int, runner: Runner
    ) -> None:
        self._history, self._runner, bought = history, runner, history.bought
        days_left = RECENT_DAYS - (0 if cutoff is None else (cutoff - history.newest) / DAY)
        self.shelf = Shelf(np.bincount(bought.indices, history.ages <= days_left, bought.width), candidates)
        self.room = min(n, self.shelf.longest)

    def bestsellers(self, customers: Array, owned: Sparse | None = None) -> Picks:
        """The items with most buyers in the last 30 days, or ever where there are no times."""
        picks = Picks.empty(len(customers), self.room)
        self.shelf.add_popular(picks, customers, self.room, owned)
        return picks

    def bestsellers_new(self, customers: Array) -> Picks:
        return self.bestsellers(customers, self._history.bought)

    def buy_again(self, customers: Array) -> Picks:
        """The customer's own items, by the number of baskets that held them."""
        picks, voters = Picks.empty(len(customers), self.room), Voters.of(self._history.habits(None))
        source = voting_for_itself(voters, np.ones(self._history.bought.width), self._runner)
        self.shelf.add_voted(picks, customers, source)
        return picks

    def item_to_item_new(self, customers: Array) -> Picks:
        """The sum of plain cosines to the customer's items, with no list cut short.

        The uncut matrix may fit no memory, so the sum is taken the other way round: first each customer's
        overlap with every other, and then those others' purchases.
        """
        bought, picks = self._history.bought, Picks.empty(len(customers), self.room)
        norms, purchases = np.sqrt(bought.column_counts.clip(1)), to_scipy(bought)
        buyers, asking = purchases.T.tocsr(), purchases[customers]
        weights = 1.0 / norms.take(asking.indices)
        scales = 2.0**SHARE_BITS / np.add.reduceat(weights, asking.indptr[:-1])  # no overlap leaves int32
        asking.data = np.rint(weights * spread(scales, asking.indptr, np)).astype(np.int32)
        batches = (purchases[customers] @ bought.column_counts).cumsum() // OVERLAPS_AT_ONCE
        for part in starmap(slice, pairwise([*np.flatnonzero(firsts(batches)), len(customers)])):
            job = Job(
                left=from_scipy((asking[part] @ buyers).T.tocsr()),
                right=bought,
                form=Ratio(),
                row_terms=np.stack([scales[part], 0 * scales[part]], axis=1),
                column_terms=np.stack([norms, 0 * norms]),
                k=self.room,
                candidates=self.shelf.candidates,
                exclusions=replace(from_scipy(asking[part]), values=None),
            )
            for block in self._runner.blocks(job):
                offer = offer_of(block.lengths, block.neighbours, block.scores, Reason.ALSO_BOUGHT)
                self.shelf.add(picks, block.rows.astype(np.int64) + part.start, self.room, offer)
        return picks


def item_to_item_work(bought: Sparse, customers: Array) -> float:
    """At most how many counter updates that baseline takes for an average one of these customers."""
    purchases = to_scipy(bought)
    return float((purchases[customers] @ (purchases.T @ (history_lengths(bought) * 1.0))).mean())

"""What a shop could do without a recommender, and the textbook's item-to-item method."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np
from scipy.sparse import hstack, vstack

from alsobought.arrays import firsts
from alsobought.contract import Array, Sparse
from alsobought.days import DAY
from alsobought.planning.entries import history_lengths, spread
from alsobought.recommending.history import History
from alsobought.recommending.resources import Resources
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import own_items
from alsobought.recommending.serving.voting import SHARE_BITS, Reason, offer_of, voting_job
from alsobought_cpu.votes import Picks

RECENT_DAYS = 30  # in which the bestsellers are counted
ENTRIES_AT_ONCE = 1 << 23  # of overlaps, and of the uncut matrix: bounds the item-to-item baseline's memory
FEWEST_USES = 4  # of a row of that matrix, to pay for making it
BYTES_PER_ENTRY = 28  # of either kind: made, stacked, transposed and laid out


class Baselines:
    def __init__(
        self, history: History, cutoff: int | None, candidates: Array | None, n: int, resources: Resources
    ) -> None:
        self._history, self._n, bought = history, n, history.bought
        self._runner, self._budget = resources.runner, resources.budget
        days_left = RECENT_DAYS - (0 if cutoff is None else (cutoff - history.newest) / DAY)
        self.shelf = Shelf(np.bincount(bought.indices, history.ages <= days_left, bought.width), candidates)

    def for_customers(self, customers: Array) -> Iterator[tuple[str, Picks]]:
        """Each baseline's name and lists, one at a time."""
        yield "bestsellers", self.bestsellers(customers)
        yield "buy-again", self._buy_again(customers)
        yield "bestsellers-new", self.bestsellers(customers, self._history.bought)
        yield "item-to-item-new", self.item_to_item_new(customers)

    def bestsellers(self, customers: Array, owned: Sparse | None = None) -> Picks:
        """The items with most buyers in the last 30 days, or ever where there are no times."""
        picks = self.shelf.empty_lists(len(customers), self._n)
        self.shelf.add_popular(picks, customers, owned)
        return picks

    def _buy_again(self, customers: Array) -> Picks:
        """The customer's own items, by the number of baskets that held them."""
        self._history.require_room(self._budget)
        picks, habits = self.shelf.empty_lists(len(customers), self._n), self._history.habits(None)
        self.shelf.add_voted(picks, customers, own_items(habits, np.ones(habits.width), self._runner))
        return picks

    def item_to_item_new(self, customers: Array) -> Picks:
        """The sum of plain cosines to the customer's items, with no list cut short.

        The uncut matrix may fit no memory, so only its most used rows are made. For other items the sum is
        taken the other way round: the customer's overlap with every other, and then those others' purchases.
        """
        bought, picks = self._history.bought, self.shelf.empty_lists(len(customers), self._n)
        self._history.require_room(self._budget)
        norms, purchases = np.sqrt(bought.column_counts.clip(1)), bought.to_scipy()
        buyers, asking = purchases.T.tocsr(), purchases[customers]
        weights = 1.0 / norms.take(asking.indices)
        scales = 2.0**SHARE_BITS / np.add.reduceat(weights, asking.indptr[:-1])  # no overlap leaves int32
        asking.data = np.rint(weights * spread(scales, asking.indptr, np)).astype(np.int32)

        made, made_entries = _most_used(bought, asking.indices)
        self._history.require_room(self._budget, BYTES_PER_ENTRY * made_entries)
        others = np.setdiff1d(np.arange(bought.width), made, assume_unique=True)
        right = Sparse.from_scipy(vstack([purchases, (buyers[made] @ purchases).sorted_indices()]))
        of_made, of_others, buyers = asking[:, made], asking[:, others], buyers[others]
        overlaps = np.bincount(
            of_others.tocoo().row, np.diff(buyers.indptr)[of_others.indices], len(customers)
        )
        batches = overlaps.cumsum() // ENTRIES_AT_ONCE
        for part in starmap(slice, pairwise([*np.flatnonzero(firsts(batches)), len(customers)])):
            at_once = made_entries + int(overlaps[part].clip(max=bought.height).sum())
            self._history.require_room(self._budget, BYTES_PER_ENTRY * at_once)
            job = voting_job(
                Sparse.from_scipy(hstack([of_others[part] @ buyers, of_made[part]]).T.tocsr()),
                right,
                scales[part],
                norms,
                k=picks.room,
                candidates=self.shelf.candidates,
                exclusions=replace(Sparse.from_scipy(asking[part]), values=None),
            )
            for block in self._runner.blocks(job):
                offer = offer_of(block.lengths, block.neighbours, block.scores, Reason.ALSO_BOUGHT)
                self.shelf.add(picks, block.rows.astype(np.int64) + part.start, offer)
        return picks


def item_to_item_work(bought: Sparse, customers: Array) -> float:
    """At most how many counter updates that baseline takes for an average one of these customers."""
    return float((bought.to_scipy()[customers] @ _row_work(bought)).mean())


def _row_work(bought: Sparse) -> Array:
    """float64[items]: the counter updates in each row of the uncut matrix."""
    return (history_lengths(bought) * 1.0) @ bought.to_scipy()


def _most_used(bought: Sparse, asked: Array) -> tuple[Array, int]:
    """The items whose rows of the uncut matrix are worth making and fit, and the most entries in those."""
    uses = np.bincount(asked, minlength=bought.width)
    order = np.argsort(-uses, kind="stable")
    entries = _row_work(bought).clip(max=bought.width)[order].cumsum()
    chosen = (uses[order] >= FEWEST_USES) & (entries <= ENTRIES_AT_ONCE)
    return order[chosen], int(entries[chosen].max(initial=0))

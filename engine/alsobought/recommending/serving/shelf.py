"""Filling lists from one offer after another, within what the shop allows."""

from functools import cached_property

import numpy as np

from alsobought.arrays import firsts
from alsobought.contract import Array, Sparse
from alsobought.recommending.serving.voting import Reason, Source
from alsobought_cpu.votes import Offer, Picks, Rows, Spans, Votes, extend, scratch

DEEPER = 8  # how much further to look where full groups kept a list short


class Shelf:
    """The items on offer. A list has at most `most` of each of the `groups`: int32, below the item count."""

    def __init__(
        self,
        popularity: Array,
        candidates: Array | None = None,
        groups: Array | None = None,
        most: int | None = None,
    ) -> None:
        items = len(popularity)
        self.candidates = np.ones(items, bool) if candidates is None else candidates
        self._groups = np.zeros(items, np.int32) if groups is None else groups
        self._most = min(most or items, items)
        self.longest_list = int(np.bincount(self._groups[self.candidates]).clip(max=self._most).sum())

        order = np.argsort(-popularity, kind="stable").astype(np.int32)
        order = order[self.candidates[order]]
        reasons = np.where(popularity[order] > 0, Reason.POPULAR, Reason.IN_CATALOGUE).astype(np.int8)
        no_cause = np.full(len(order), -1, np.int32)
        self._popular = order, popularity[order].astype(np.float32), reasons, no_cause

    def empty_lists(self, rows: int, n: int) -> Picks:
        return Picks.empty(rows, min(n, self.longest_list))

    def add(self, picks: Picks, rows: Array, offer: Offer, barred: Spans | None = None) -> None:
        cells = scratch.for_items(len(self._groups))
        barred = barred or Spans(offer.starts, offer.starts, offer.items)
        extend(picks, rows, offer, barred, self._groups, self._most, cells.marks, cells.counts)

    def add_voted(self, picks: Picks, customers: Array, source: Source) -> None:
        """Fill the lists as far as the source can, each item with the purchase that gave it most."""
        depth, rows = picks.room, np.flatnonzero(picks.lengths < picks.room)
        while len(rows):
            has_more = np.zeros(len(rows), bool)
            for part, offer in source.offers(customers[rows], depth, self.candidates):
                votes = source.trace(customers[rows[part]], offer, Votes.none(len(offer.items)))
                self.add(picks, rows[part], offer._replace(because=source.purchases_at(votes.entries)))
                has_more[part] = offer.stops - offer.starts == depth
            rows, depth = rows[has_more & (picks.lengths[rows] < picks.room)], depth * DEEPER

    def add_popular(self, picks: Picks, customers: Array, owned: Rows | Sparse | None) -> None:
        """Fill the lists with the most popular items that the customer does not own."""
        if not len(rows := np.flatnonzero(picks.lengths < picks.room)):
            return
        popular, barred, longest_history = self._popular, None, 0
        if owned is not None:
            barred = Spans(owned.starts[customers[rows]], owned.starts[customers[rows] + 1], owned.indices)
            longest_history = int((barred.stops - barred.starts).max())
        if len(rows) > 1 and self._most < picks.room:  # or each would walk through all of the full groups
            reachable = self._places_in_groups < self._most + longest_history
            popular = tuple(column[reachable] for column in popular)
        offer = Offer(np.zeros(len(rows), np.int64), np.full(len(rows), len(popular[0])), *popular)
        self.add(picks, rows, offer, barred)

    @cached_property
    def _places_in_groups(self) -> Array:
        """For each of the popular items, how many of its group come before it."""
        groups = self._groups[self._popular[0]]
        order, counting = np.argsort(groups, kind="stable"), np.arange(len(groups))
        places = np.empty(len(groups), np.int64)
        places[order] = counting - np.maximum.accumulate(counting * firsts(groups[order]))
        return places

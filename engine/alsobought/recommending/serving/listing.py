"""The order in which a list is filled: by the ranker, by votes, and then by popularity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.memory.budget import Budget
from alsobought.options.recommending import RESTOCK
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.serving.ranking import Ranker
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Source, Voters
from alsobought_cpu.votes import Picks

PLACES_AT_ONCE = 1 << 23  # in a batch's lists. More take memory; with fewer, the table is laid out more often
SMALLEST_BATCH = 1 << 12  # customers; with fewer, laying the table out for each batch is most of the work
BYTES_PER_PLACE = 24  # a list, and the offer that fills it
BYTES_PER_PURCHASE = 48  # of a batch's customers: chosen, transposed and laid out
BYTES_PER_PAIR, BYTES_PER_ITEM_AND_THREAD = 12, 200  # of the table that votes, as the back end lays it out
# Offers and signals on their way, and rows that are being written: at most, and for each place.
WORKING_BYTES, WORKING_BYTES_PER_PLACE = 160 * 10**6, 400


@dataclass(frozen=True, eq=False)
class Lister:
    shelf: Shelf
    also_bought: Source
    bought_before: Source | None = None  # for restocking
    ranker: Ranker | None = None

    @classmethod
    def of(cls, sources: Sources, recipe: Recipe, shelf: Shelf) -> "Lister":
        return cls(
            shelf,
            sources.also_bought(recipe),
            sources.bought_before(recipe) if recipe.goal == RESTOCK else None,
            Ranker(sources, recipe, shelf.candidates) if recipe.ranker else None,
        )

    def for_cart(self, items: Array) -> "Lister":
        """Its customer 0 has just bought these ascending items, and nothing else."""
        cart = Sparse(np.array([0, len(items)]), items.astype(np.int32), None, self.also_bought.items)
        return Lister(self.shelf, replace(self.also_bought, voters=Voters.of(cart)))

    def picks(self, customers: Array, n: int) -> Picks:
        picks, owned = self.shelf.empty_lists(len(customers), n), self.also_bought.voters.rows
        if self.ranker is not None:
            known = np.flatnonzero(owned.starts[customers + 1] > owned.starts[customers])
            for rows, offer in self.ranker.offers(customers[known]):
                self.shelf.add(picks, known[rows], offer)
        for source in filter(None, (self.bought_before, self.also_bought)):
            self.shelf.add_voted(picks, customers, source)
        self.shelf.add_popular(picks, customers, owned)
        return picks

    def in_batches(self, customers: Array, n: int, budget: Budget) -> Iterator[tuple[Array, Picks]]:
        """Some of the customers at a time, with their lists. A small budget makes the batches smaller."""
        places = min(n, self.shelf.longest_list) + (self.ranker.room if self.ranker else 0)
        size, start = max(PLACES_AT_ONCE // places, 1), 0
        while start < len(customers):
            batch = customers[start : start + size]
            if size > SMALLEST_BATCH and not budget.fits(self.memory(batch, places)):
                size = len(batch) // 2 or 1
                continue
            budget.require(self.memory(batch, places), "to fill the lists")
            yield batch, self.picks(batch, n)
            start += len(batch)

    def all_picks(self, customers: Array, n: int, budget: Budget) -> Picks:
        batches = [picks for _, picks in self.in_batches(customers, n, budget)]
        return Picks(*map(np.concatenate, zip(*batches, strict=True)))

    def memory(self, customers: Array, places: int) -> int:
        """The most bytes that it takes to fill so many places for each of these customers."""
        source, starts = self.also_bought, self.also_bought.voters.rows.starts
        places *= len(customers)
        return (
            BYTES_PER_PLACE * places
            + min(WORKING_BYTES, WORKING_BYTES_PER_PLACE * places)
            + BYTES_PER_PURCHASE * int((starts[customers + 1] - starts[customers]).sum())
            + BYTES_PER_PAIR * len(source.lists.indices)
            + BYTES_PER_ITEM_AND_THREAD * source.items * source.runner.threads
        )

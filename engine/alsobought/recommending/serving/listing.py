"""The order in which a list is filled: by the ranker, by votes, and then by popularity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.options.recommending import RESTOCK
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.serving.ranking import Ranker
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Source, Voters
from alsobought_cpu.votes import Picks

PLACES_AT_ONCE = 1 << 23  # in a batch's lists. More take memory; with fewer, the table is laid out more often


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

    def in_batches(self, customers: Array, n: int) -> Iterator[tuple[Array, Picks]]:
        places = min(n, self.shelf.longest_list) + (self.ranker.room if self.ranker else 0)
        size = max(PLACES_AT_ONCE // places, 1)
        for start in range(0, len(customers), size):
            yield customers[start : start + size], self.picks(customers[start : start + size], n)

    def all_picks(self, customers: Array, n: int) -> Picks:
        batches = [picks for _, picks in self.in_batches(customers, n)]
        return Picks(*map(np.concatenate, zip(*batches, strict=True)))
